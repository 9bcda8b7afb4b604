"""Notebooks 14 to 16."""
