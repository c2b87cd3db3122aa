"""How the names of ledger files end."""

TEXT = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".txt.gz")
PARQUET = (".parquet", ".pq")
ZIPPED = (".xlsx", ".xlsm", ".xlsb", ".ods", ".xltx", ".xltm")
LEDGERS = (*TEXT, *PARQUET, *ZIPPED, ".xls")
