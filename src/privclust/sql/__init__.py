"""A release as one SELECT, which scores a table where it lies."""
