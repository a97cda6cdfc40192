"""What is public about a table: its columns, its unit and its layout."""
