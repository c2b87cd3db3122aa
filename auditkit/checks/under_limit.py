"""Amounts in a narrow band under the approval limit, beside those just over it."""

import numpy as np
import pandas as pd
from scipy import special

from auditkit.checks import limit
from auditkit.checks.amount_sets import counts_by_currency, list_by_party
from auditkit.checks.entries import Entries, to_units
from auditkit.checks.outcome import Outcome, Tally
from auditkit.phrases import count, money

CHANCE = 0.01


def tally(entries: Entries) -> Tally:
    under = over = np.zeros(len(entries.units), dtype=bool)
    if entries.settings.approval_limit is not None:
        most, amount = limit.most_unapproved(entries), entries.settings.approval_limit
        band = entries.parameters.limit_band * amount
        under = (
            entries.tested & (entries.units <= most) & (entries.units >= to_units(amount - band))
        )
        over = entries.tested & (entries.units > most) & (entries.units <= to_units(amount + band))
    counts = counts_by_currency(entries, rows=np.ones_like(under), under=under, over=over)
    return Tally(counts, np.flatnonzero(under))


def conclude(kept: Entries, counts: pd.Series) -> Outcome:
    amount, band = limit.approval_limit(kept), kept.parameters.limit_band
    currency = limit.limit_currency(kept, counts["rows"])
    under, over = (int(counts[side][currency]) for side in ("under", "over"))
    at = np.flatnonzero(kept.currencies[kept.currency] == currency)
    listing = list_by_party(kept, at, f"within {band * 100:g}% under the limit of {money(amount)}")
    bunched = under > 0 and special.bdtrc(under - 1, under + over, 0.5 + band / 2) < CHANCE
    summary = (
        f"{count(under, 'tested row')} within {band * 100:g}% under the limit of "
        f"{money(amount, currency)}, and {over:,} as near above it. That is "
        f"{'more' if bunched else 'no more'} under the limit than chance explains."
    )
    return Outcome(summary, limit.printed(kept, currency, "limit_band"), listing)
