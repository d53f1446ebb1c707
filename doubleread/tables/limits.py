"""Sizes far above real use, so that a broken file is refused before it fills the memory."""

MAX_CELL_CHARACTERS = 10_000_000
MAX_LINE_CHARACTERS = 50_000_000  # Also of one record in a JSON array.
MAX_COLUMNS = 2_000
MAX_JSON_DEPTH = 50

MAX_WORKBOOK_BYTES = 2_000_000_000  # Unpacked, as are the sizes below.
MAX_COMPRESSION = 200
FREELY_COMPRESSED_BYTES = 50_000_000  # A small workbook of repeated text may well exceed MAX_COMPRESSION.
MAX_SHEET_ROW_BYTES = 20_000_000
MAX_SHEET_ROWS = 1_048_576  # Excel's own limit.
MAX_SHEET_CHARACTERS = 2_000_000_000  # A workbook stores a text once, however many cells repeat it.
MAX_SHEETS = 1_000
MAX_SHARED_TEXTS = 20_000_000

CELL_TOO_LONG = f"a cell is longer than the limit of {MAX_CELL_CHARACTERS:,} characters"
LINE_TOO_LONG = f"the line is longer than the limit of {MAX_LINE_CHARACTERS:,} characters"
RECORD_TOO_LONG = f"the record is longer than the limit of {MAX_LINE_CHARACTERS:,} characters"
TOO_MANY_COLUMNS = f"there are more columns than the limit of {MAX_COLUMNS:,}"
TOO_DEEP = f"lists and objects are nested deeper than the limit of {MAX_JSON_DEPTH} levels"
