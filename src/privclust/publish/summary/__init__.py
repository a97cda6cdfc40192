"""The private summary: noisy microclusters that stand for the rows."""
