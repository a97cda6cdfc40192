"""A table as exact points, for the routes that give no differential privacy."""
