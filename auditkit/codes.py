"""How codes are compared."""

import pandas as pd


def code_key(values: pd.Series) -> pd.Series:
    """Codes without regard to case or outer spaces. An empty cell is the code ""."""
    return values.astype("str").fillna("").str.strip().str.lower()
