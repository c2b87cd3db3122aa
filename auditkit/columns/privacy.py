"""Columns that no forwarded output may print: bank accounts, addresses, phone and tax numbers."""

import re

import pandas as pd

from auditkit.lexicon import PRIVATE_SENSES, meaning, senses

IBAN = re.compile(r"[A-Z]{2}\d\d[A-Z\d]{11,30}", re.ASCII)
IBANS_TRIED = 20


def is_private(values: pd.Series) -> bool:
    """By the column's heading, or by the IBANs in it. "Phone minutes" is only a quantity."""
    heading = str(values.name)
    measure = values.dtype.kind == "f" and meaning(heading) not in ("", "id")
    return (bool(senses(heading) & PRIVATE_SENSES) and not measure) or holds_ibans(values)


def holds_ibans(values: pd.Series) -> bool:
    some = values.dropna().head(IBANS_TRIED).astype("str")
    return 2 * sum(map(_is_iban, some)) > len(some)


def _is_iban(text: str) -> bool:
    """By the form and the check digits of ISO 13616."""
    compact = text.replace(" ", "").upper()
    if not IBAN.fullmatch(compact):
        return False
    return int("".join(str(int(sign, 36)) for sign in compact[4:] + compact[:4])) % 97 == 1
