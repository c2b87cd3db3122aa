"""The expectation of an amount, its spread, and the chance of a score. Arrays in, arrays out."""
