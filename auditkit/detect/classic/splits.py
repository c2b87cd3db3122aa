"""Purchases from one party that each need no approval, but together would."""

import numpy as np
import pandas as pd
from scipy import special

from auditkit.detect.classic import limit
from auditkit.detect.classic.entries import UNITS, Entries
from auditkit.detect.classic.outcome import Outcome, list_groups, quiet_note, require
from auditkit.detect.classic.reversals import standing
from auditkit.detect.keys import BLANK, NO_DAY, joint_ids, sizes
from auditkit.detect.wording import when
from auditkit.phrases import money, series

SHORTEST_PERIOD = 90  # days; a party's pace is not judged over less
SAME_DAY_CHANCE = 0.25  # parts on one day are listed unless the party's pace makes that usual
SPREAD_CHANCE = 0.25  # parts over several days, unless chance would give the party such a set
RECURRING = 4  # the same total this often is a standing order
MOST_PARTS_NAMED = 5


def run(entries: Entries) -> Outcome:
    most = limit.most_unapproved(entries)
    require(entries, "party", "date")
    rows = pd.Series(np.bincount(entries.currency), index=entries.currencies)
    currency = limit.limit_currency(entries, rows)
    usable = entries.shared(standing) & (entries.party != BLANK) & (entries.day != NO_DAY)
    at = np.flatnonzero(usable & (entries.currencies == currency)[entries.currency])
    at, purchase, parts = _parts(entries, at, most)
    sets = _sets(parts, most, entries.parameters.split_days)
    sets["listed"] = _beyond_routine(sets, parts, entries.day)
    at = at[parts["set"].reindex(purchase).to_numpy() >= 0]
    group = parts["set"].reindex(purchase).to_numpy()
    group = group[group >= 0]
    listed = sets["listed"].to_numpy()[group]
    listing = list_groups(
        entries,
        at[listed],
        group[listed],
        entries.units[at[listed]],
        lambda members: _describe(entries, members),
        (sets["days"] > 1).to_numpy()[group[listed]],
    )
    routine = len(np.unique(group[~listed & entries.tested[at]]))
    summary = listing.summary("possible split purchase") + quiet_note(
        routine, "set", "from parties that bill so often that their rows fall together anyway"
    )
    return Outcome(summary, limit.printed(entries, currency, "split_days", "split_part"), listing)


def _parts(
    entries: Entries, at: np.ndarray, most: int
) -> tuple[np.ndarray, np.ndarray, pd.DataFrame]:
    """The rows of purchases that could be parts, each row's purchase, and those purchases.

    The lines of one document are one purchase. Purchases come in order of party and day.
    """
    document = np.where(entries.document[at] == BLANK, -1 - at, entries.document[at])
    purchase = joint_ids(entries.party[at], entries.day[at], document)
    total = np.bincount(purchase, weights=entries.units[at])[purchase]
    fits = (total <= most) & (total >= entries.parameters.split_part * most)
    at, purchase = at[fits], purchase[fits]
    parts = pd.DataFrame(
        {"party": entries.party[at], "day": entries.day[at], "units": total[fits]}, index=purchase
    )
    return at, purchase, parts[~parts.index.duplicated()].sort_values(["party", "day"])


def _sets(parts: pd.DataFrame, most: int, days: int) -> pd.DataFrame:
    """Runs of parts that pass the limit, first within a day and then within `days` of the first.

    Each part joins one set at most; its number goes in `parts["set"]`, or -1.
    """
    numbers, found = np.full(len(parts), -1), 0
    moment = parts["party"].to_numpy() * 2**33 + parts["day"].to_numpy()
    for window in sorted({0, days}):
        free = np.flatnonzero(numbers < 0)
        end = moment[free].searchsorted(moment[free] + window, side="right")
        running = np.append(0, np.cumsum(parts["units"].to_numpy()[free]))
        taken = 0
        for start in np.flatnonzero(running[end] - running[:-1] > most).tolist():
            if start >= taken:
                taken = end[start]
                numbers[free[start:taken]] = found
                found += 1
    parts["set"] = numbers
    sets = parts[numbers >= 0].groupby("set")
    return pd.DataFrame(
        {
            "party": sets["party"].first(),
            "parts": sets.size(),
            "units": sets["units"].sum(),
            "days": sets["day"].max() - sets["day"].min() + 1,
        }
    )


def _beyond_routine(sets: pd.DataFrame, parts: pd.DataFrame, day: np.ndarray) -> np.ndarray:
    """The sets that their party's usual pace of billing does not explain."""
    if sets.empty:
        return np.zeros(0, dtype=bool)
    first, last = np.quantile(day[day != NO_DAY], [0.01, 0.99])
    party, size, days = (sets[name].to_numpy() for name in ("party", "parts", "days"))
    others = np.bincount(parts["party"])[party] - size
    chance = special.pdtrc(size - 2, days * others / max(last - first, SHORTEST_PERIOD))
    unusual = np.where(days == 1, chance < SAME_DAY_CHANCE, chance * others < SPREAD_CHANCE)
    return unusual & (sizes(joint_ids(party, sets["units"].to_numpy())) < RECURRING)


def _describe(entries: Entries, members: np.ndarray) -> str:
    units, first = entries.units[members], members[0]
    what = f"{len(members):,} rows"
    if len(members) <= MOST_PARTS_NAMED:
        what = series(money(part / UNITS) for part in units)
    sentence = (
        f"{what}{when(entries.day[members])} each need no approval at a limit of "
        f"{money(limit.approval_limit(entries))}, but total {entries.money(units.sum(), first)}."
    )
    return entries.lead_in(first, sentence)
