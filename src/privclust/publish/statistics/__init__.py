"""The figures that describe each segment, with their intervals."""
