"""A first schema for a table."""
