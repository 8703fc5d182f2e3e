"""The first pass: every cell is parsed and checked, and the rows are set aside by patient."""
