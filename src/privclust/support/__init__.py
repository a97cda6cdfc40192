"""Plumbing that knows nothing of clustering or privacy."""
