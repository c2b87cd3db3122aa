"""Reads `--control-total`: one amount, or one for each currency."""

import math
import re
from collections.abc import Sequence
from decimal import Decimal

from auditkit.errors import InputError, find_name
from auditkit.read import read_amount
from auditkit.records.ledger import exact_total
from auditkit.settings import Settings


def typed_totals(settings: Settings) -> dict[str, Decimal]:
    """By the currency that each names, which may be ""."""
    totals = {}
    for piece in re.split(r";|,(?=[^\d=]+=)", settings.control_total or ""):
        named, _, typed = piece.rpartition("=")
        if not piece.strip():
            continue
        amount = read_amount(typed.strip(), settings.decimal)
        if math.isnan(amount):
            raise InputError(f"Cannot read {typed!r} as an amount. Write --control-total 1234.50.")
        totals[named.strip()] = exact_total([amount])
    return totals


def control_totals(settings: Settings, currencies: Sequence[str]) -> dict[str, Decimal]:
    """By the ledger's own `currencies`."""
    totals = typed_totals(settings)
    if len(currencies) == 1 and len(totals) == 1:
        return dict(zip(currencies, totals.values(), strict=True))
    if totals and len(currencies) == 1:
        raise InputError("The ledger has one currency. Give --control-total one amount.")
    if "" in totals:
        example = "; ".join(f"{currency}=1000.00" for currency in currencies[-2:])
        raise InputError(
            f'Different currencies are never added. Write --control-total "{example}".'
        )
    return {find_name(name, currencies, "currency"): total for name, total in totals.items()}
