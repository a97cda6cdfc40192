"""How a file is written: its header, separator, quotes and marks."""
