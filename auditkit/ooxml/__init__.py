"""Reads and writes the XML parts inside an .xlsx file, in the format called Office Open XML.

openpyxl describes styles, views, print settings and ranges. It never loads or saves a workbook
here: that loses stored formula results, slicers and shapes, and takes some 30 times as long.
"""
