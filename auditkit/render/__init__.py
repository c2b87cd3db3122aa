"""Findings as a workbook, a report, JSON and terminal text."""
