"""Plain, weighted algorithms on arrays. Nothing here knows of privacy, files or keys."""
