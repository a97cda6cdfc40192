"""Differentially private segments and copies, from a curator's noisy answers alone."""
