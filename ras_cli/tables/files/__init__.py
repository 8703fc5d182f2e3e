"""Files of any format as batches of raw cells that remember their lines."""
