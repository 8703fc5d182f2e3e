"""Synthetic cohorts. Each module offers `generate(seed, patients) -> Sample`."""
