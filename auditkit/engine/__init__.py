"""Holds a ledger's rows and maps work over them: in memory, in chunks or on Dask."""
