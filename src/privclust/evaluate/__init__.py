"""What each method keeps and what it leaks, measured on the holder's own table."""
