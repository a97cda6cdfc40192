"""Every method on the holder's own table."""
