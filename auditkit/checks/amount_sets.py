"""Shared by the tests that pick rows by their amount alone."""

import numpy as np
import pandas as pd

from auditkit.checks.entries import Entries
from auditkit.checks.outcome import Listing, list_groups
from auditkit.checks.wording import when
from auditkit.keys import BLANK


def counts_by_currency(entries: Entries, **picks: np.ndarray) -> pd.Series:
    """How many rows each pick has, by its name and currency."""
    size = len(entries.currencies)
    counts = [np.bincount(entries.currency[rows], minlength=size) for rows in picks.values()]
    index = pd.MultiIndex.from_product([picks, entries.currencies], names=["pick", "currency"])
    return pd.Series(np.concatenate(counts), index=index).sort_index()


def list_by_party(entries: Entries, at: np.ndarray, what: str) -> Listing:
    """One pattern for each party's rows, or for each row that has no party."""

    def describe(members: np.ndarray) -> str:
        first, days = members[0], when(entries.day[members])
        if len(members) == 1:
            sentence = f"{entries.money(entries.units[first], first)}{days} is {what}."
        else:
            sentence = f"{len(members):,} rows{days} are each {what}; {entries.in_all(members)}."
        return entries.lead_in(first, sentence)

    alone = (entries.party[at] == BLANK) | (entries.columns.party is None)
    group = np.where(alone, -1 - at, entries.party[at])
    return list_groups(entries, at, group, np.abs(entries.units[at]), describe)
