"""Columns of raw cells as numbers, categories and times."""
