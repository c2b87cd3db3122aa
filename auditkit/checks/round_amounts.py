"""Amounts that are exact multiples of a large unit, as estimates and invented figures are."""

import numpy as np
import pandas as pd

from auditkit.checks.amount_sets import counts_by_currency, list_by_party
from auditkit.checks.entries import Entries, to_units
from auditkit.checks.outcome import Outcome, Tally, quiet_note
from auditkit.keys import BLANK, NO_DAY, distinct_within
from auditkit.phrases import count, number

ROUTINE = 0.2  # with this share round, the unit is too small for the currency or the trade
FEWEST_ROUTINE = 30
RECURRING_MONTHS = 3


def tally(entries: Entries) -> Tally:
    unit = max(to_units(entries.parameters.round_unit), 1)
    large = np.abs(entries.units) >= unit
    is_round = large & (entries.units % unit == 0)
    return Tally(counts_by_currency(entries, large=large, round=is_round), np.flatnonzero(is_round))


def conclude(kept: Entries, counts: pd.Series) -> Outcome:
    what = f"a multiple of {number(kept.parameters.round_unit)}"
    usual = counts["round"] >= np.maximum(ROUTINE * counts["large"], FEWEST_ROUTINE)
    routine = usual.reindex(kept.currencies, fill_value=False).to_numpy()[kept.currency]
    recurring = _recurring(kept) & ~routine
    at = np.flatnonzero(kept.tested & ~routine & ~recurring)
    listing = list_by_party(kept, at, what)
    summary = f"No tested row is listed as {what}."
    if len(at):
        verb = "is" if len(at) == 1 else "are each"
        summary = f"{count(len(at), 'tested row')} {verb} {what}; {listing.total} in all."
    summary += quiet_note(int((kept.tested & recurring).sum()), "row", "of recurring round charges")
    summary += quiet_note(
        int((kept.tested & routine).sum()),
        "row",
        f"in a currency where over {ROUTINE:.0%} of such amounts are round; "
        "set a larger unit with --test-params round_unit=N",
    )
    return Outcome(summary, kept.parameters.printed("round_unit"), listing)


def _recurring(kept: Entries) -> np.ndarray:
    """The same amount to the same party, about once a month, as rent and retainers are."""
    if kept.columns.party is None:
        return np.zeros(len(kept.units), dtype=bool)
    month = kept.day.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
    month = np.where(kept.day == NO_DAY, -1 - kept.records, month)
    return (distinct_within(kept.charge, month) >= RECURRING_MONTHS) & (kept.party != BLANK)
