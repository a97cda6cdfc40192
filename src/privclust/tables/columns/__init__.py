"""Cells to values, and rows to people."""
