"""Sizes far above real use, so that a broken file is refused before it fills the memory."""

MAX_CELL_CHARACTERS = 10_000_000
MAX_LINE_CHARACTERS = 50_000_000
MAX_COLUMNS = 2_000
MAX_JSON_DEPTH = 50

CELL_TOO_LONG = f"a cell is longer than the limit of {MAX_CELL_CHARACTERS:,} characters"
LINE_TOO_LONG = f"the line is longer than the limit of {MAX_LINE_CHARACTERS:,} characters"
TOO_MANY_COLUMNS = f"there are more columns than the limit of {MAX_COLUMNS:,}"
TOO_DEEP = f"lists and objects are nested deeper than the limit of {MAX_JSON_DEPTH} levels"
