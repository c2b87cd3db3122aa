"""Where the rows of a ledger are held and worked on: in memory, in chunks or on Dask."""
