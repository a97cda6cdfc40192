"""A release as plain data, and its file. Nothing here reads a table or draws a page."""
