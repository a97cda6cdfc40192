"""The private methods as scikit-learn's estimators. Only these open a table for `publish`."""
