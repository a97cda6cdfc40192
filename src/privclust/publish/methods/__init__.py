"""The ways to divide units into segments, from noisy answers alone."""
