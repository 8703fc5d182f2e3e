"""The project folder: atomic writes, versions and staleness."""
