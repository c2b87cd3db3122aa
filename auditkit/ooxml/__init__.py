"""The zip parts of a workbook, for reading and rendering."""
