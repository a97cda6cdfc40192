"""A protected copy for an analyst, and the way back from their result."""
