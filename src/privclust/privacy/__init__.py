"""What a result protects, what that costs, and the noise that pays for it."""
