"""The largest inputs that are read. Each is well above real use, and anything past it is refused at once."""

YAML_BYTES = 256 * 1024
YAML_VALUES = 100_000
"""With every alias written out."""
TABLE_COLUMNS = 5_000
ROW_BYTES = 4 * 1024 * 1024
"""Of a row of text, and so of any one cell."""
WORKBOOK_BYTES = 512 * 1024 * 1024
"""Unpacked."""
NAME_LENGTH = 256
"""Of an id, a category or any other name."""
ROWS_PER_PATIENT = 1_000_000
COLUMNS = 1_000
"""Free and measured ones together."""
TESTS = 200
CLASSES = 20
CATEGORIES = 100
"""Of one column, and the groups of one subgroup column."""
