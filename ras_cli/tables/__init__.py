"""Users' files in, validated cohorts out; and results out to files."""
