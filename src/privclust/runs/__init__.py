"""Whole runs from files to a result's folder, and the registry of methods."""
