"""The one reader and writer of tables: CSV, TSV, JSON, JSON Lines and, for reading, xlsx."""

from doubleread.tables.reading import Table, read_table, sheet_names
from doubleread.tables.spellings import Spellings, fold
from doubleread.tables.writing import write_table

__all__ = ["Spellings", "Table", "fold", "read_table", "sheet_names", "write_table"]
