"""What must be known before a method starts: the count, the bounds and the levels."""
