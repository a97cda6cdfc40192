"""A synthetic copy: many small private segments, each with its own histograms."""
