"""From rows to units: people, rows, or a few of each person's rows."""
