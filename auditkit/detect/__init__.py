"""Fit the normal rows, score any chunk, summarise. Nothing here touches a file."""
