"""What a budget would buy: the real methods, run many times on rows that need no protection."""
