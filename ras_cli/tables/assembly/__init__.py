"""The second pass: the parsed rows of some patients become a `Cohort`."""
