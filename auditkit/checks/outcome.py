"""What a classic test hands back, and how its hits become a short list of patterns."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from auditkit.checks.entries import UNITS, Entries
from auditkit.checks.wording import first_records, money_by_currency
from auditkit.keys import joint_ids
from auditkit.phrases import count
from auditkit.records.evidence import Evidence

FLAGS = {"party": "--party", "date": "--date", "document": "--document"}
NOUNS = {"party": "a party", "date": "a date", "document": "a document number"}


class Skipped(Exception):
    """The test does not apply. The message says why."""


@dataclass(frozen=True)
class Listing:
    patterns: tuple[Evidence, ...] = ()
    found: int = 0  # listed or not
    hit: np.ndarray = field(default_factory=lambda: np.empty(0, dtype=np.int64))
    total: str = ""  # the money in question, by currency

    def summary(self, noun: str, plural: str = "", money_is: str = "in all") -> str:
        if not self.found:
            return f"No {plural or noun + 's'} among the tested rows."
        return (
            f"{count(self.found, noun, plural)}: {count(len(self.hit), 'row')}, "
            f"{self.total} {money_is}."
        )


@dataclass(frozen=True)
class Outcome:
    summary: str
    parameters: dict[str, str] = field(default_factory=dict)
    listing: Listing = field(default_factory=Listing)
    table: pd.DataFrame | None = None


@dataclass(frozen=True)
class Tally:
    """All that a test needs of one chunk: counts to be added, and rows to be kept."""

    counts: pd.Series
    kept: np.ndarray  # positions


def require(entries: Entries, *roles: str) -> None:
    for role in roles:
        if getattr(entries.columns, role) is None:
            raise Skipped(f"No column holds {NOUNS[role]}. Pass {FLAGS[role]} to name one.")


def list_groups(
    entries: Entries,
    at: np.ndarray,
    group: np.ndarray,
    units: np.ndarray,
    describe: Callable[[np.ndarray], str],
    rank: np.ndarray | None = None,
) -> Listing:
    """One pattern for each group of the rows `at` that has a tested row.

    `units` is each row's share of the money in question. Groups come in order of `rank`, low
    first, and then of money. Only those that are listed are described.
    """
    group = joint_ids(group, entries.currency[at])
    touches = (np.bincount(group, weights=entries.tested[at]) > 0)[group]
    if not touches.any():
        return Listing()
    at, units, group = at[touches], units[touches], joint_ids(group[touches])
    amounts, rows = np.bincount(group, weights=units) / UNITS, np.bincount(group)
    order, starts = np.argsort(group, kind="stable"), np.cumsum(rows) - rows
    ranks = np.zeros(len(rows)) if rank is None else rank[touches][order[starts]]
    currencies = entries.currencies[entries.currency[at[order[starts]]]]
    patterns = []
    for one in np.lexsort((-np.abs(amounts), ranks))[: entries.parameters.listed]:
        members = at[order[starts[one] : starts[one] + rows[one]]]
        records, reason = entries.records[members], describe(members)
        if records.min() < 0:
            reason += f" See {entries.place_in_reference(int(records.min()))}."
        own = records[records >= 0]
        patterns.append(
            Evidence(reason, first_records(own), float(amounts[one]), currencies[one], len(own))
        )
    hit = np.unique(entries.records[at])
    return Listing(
        tuple(patterns), len(rows), hit[hit >= 0], money_by_currency(amounts, currencies)
    )


def list_pairs(
    entries: Entries,
    pairs: np.ndarray,
    units: np.ndarray,
    describe: Callable[[np.ndarray], str],
    rank: np.ndarray,
) -> Listing:
    """As `list_groups`. `pairs` and `units` have two columns, and `rank` is by pair."""
    group = np.arange(pairs.size) // 2
    return list_groups(entries, pairs.ravel(), group, units.ravel(), describe, rank.repeat(2))


def quiet_note(how_many: int, noun: str, why: str, plural: str = "") -> str:
    """A sentence on look-alikes that were passed over, to follow a summary."""
    return f" Not listed: {count(how_many, noun, plural)} {why}." if how_many else ""
