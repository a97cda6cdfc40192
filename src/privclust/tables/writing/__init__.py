"""Tables as CSV, Parquet and Excel files."""
