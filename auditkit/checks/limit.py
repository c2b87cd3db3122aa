"""The approval limit, as the two tests that use it read it."""

import pandas as pd

from auditkit.checks.entries import Entries, to_units
from auditkit.checks.outcome import Skipped
from auditkit.errors import find_name
from auditkit.phrases import money


def approval_limit(entries: Entries) -> float:
    if entries.settings.approval_limit is None:
        raise Skipped("No approval limit was given. Pass --approval-limit with the amount.")
    return entries.settings.approval_limit


def most_unapproved(entries: Entries) -> int:
    """The largest amount, in units, that needs no approval."""
    return int(to_units(approval_limit(entries))) - entries.parameters.limit_needs_approval


def limit_currency(entries: Entries, rows: pd.Series) -> str:
    """The currency that the limit is in: the one named, or else the one with the most `rows`."""
    wanted = entries.parameters.limit_currency
    if wanted is not None and entries.columns.currency is not None:
        return find_name(wanted, rows.index, "currency")
    return str(rows.idxmax())


def printed(entries: Entries, currency: str, *names: str) -> dict[str, str]:
    limit = {"approval_limit": money(approval_limit(entries), currency)}
    return limit | entries.parameters.printed("limit_needs_approval", *names)
