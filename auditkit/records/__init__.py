"""Frozen records that pass between reading, detection and rendering."""
