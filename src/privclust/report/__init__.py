"""Self-contained HTML pages, made from finished results and never from a table."""
