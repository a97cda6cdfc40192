"""Files and frames in, blocks of rows out; the schema; writing results."""
