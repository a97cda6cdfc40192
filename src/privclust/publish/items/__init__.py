"""Sets of items: their vocabulary, and the themes that they fall into."""
