"""Fitting a mixture to noisy answers: its columns, its start, and its rounds of EM."""
