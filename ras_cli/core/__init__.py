"""Arrays in, arrays out: no files, pandas or printing."""
