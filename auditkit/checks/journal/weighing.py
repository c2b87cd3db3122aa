"""Turns the signs that the tests of entries find into evidence.

Most entries show some faint sign. One makes a lead only if chance would give few as rare on as much
money. The other signs of such an entry then support it, and the rest are only counted.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from auditkit.checks.entries import UNITS
from auditkit.checks.journal.book import Journal, journal_of
from auditkit.checks.journal.signs import WEAKEST, EntryTest, Signs, at_least
from auditkit.checks.protocol import Check, Outcome, Skipped
from auditkit.checks.scope import Scope
from auditkit.keys import sizes
from auditkit.records.evidence import Evidence, rarity

BY_CHANCE = 10  # entries that would show a sign as rare, on as much money
LEADING, CLEAR = 1.3, 1.5  # the least strength of a sign that is so
FEW_LEADS = 30  # entries that an auditor can follow up
RARE_KIND = 12  # entries between the same two accounts; up to so many are one matter
AHEAD = 0.001  # of strength, to break a tie
FEWEST_PEERS = 100
SHRINKAGE = 5  # entries, so that a few large ones cannot excuse each other


@dataclass(frozen=True, eq=False)
class Battery:
    """Tests of entries that are run together, so that each can support the others' leads."""

    tests: Sequence[EntryTest]

    @property
    def checks(self) -> tuple[Check, ...]:
        return tuple(
            Check(
                t.name, t.title, partial(self._run, t), t.needs, family=t.family, suits="journals"
            )
            for t in self.tests
        )

    def leading_entries(self, scope: Scope) -> np.ndarray:
        """By entry: whether any test makes a lead of it."""
        journal = scope.shared(journal_of)
        leading = np.zeros(journal.count, dtype=bool)
        for test, signs in scope.shared(self._signs).items():
            if isinstance(signs, Signs):
                leading[signs.entry[_leads(journal, test, signs)]] = True
        return leading

    def _signs(self, scope: Scope) -> dict[EntryTest, Signs | Skipped]:
        found: dict[EntryTest, Signs | Skipped] = {}
        for test in self.tests:
            if all(role in scope.columns.roles for role in test.needs):
                try:
                    _require_in_reference(scope, test)
                    journal = scope.shared(journal_of)
                    found[test] = _allowing_for_size(journal, test.find(journal))
                except Skipped as why:
                    found[test] = why
        ran = {test.name: signs for test, signs in found.items() if isinstance(signs, Signs)}
        for test in found:
            for other in (name for name in test.explains if name in ran and test.name in ran):
                found[test] = ran[test.name] = _speaking_for(ran[test.name], ran[other])
        return found

    def _run(self, test: EntryTest, scope: Scope) -> Outcome:
        journal, signs = scope.shared(journal_of), scope.shared(self._signs)[test]
        if isinstance(signs, Skipped):
            raise signs
        leads = _leads(journal, test, signs)
        supports = scope.shared(self.leading_entries)[signs.entry] & (signs.strength >= WEAKEST)
        signs = _tempered(journal, signs)
        in_series = (
            leads & (sizes(journal.kind)[signs.entry] <= RARE_KIND) & (test.family == "coding")
        )
        evidence = [
            _evidence(journal, signs, i, not leads[i], in_series[i])
            for i in np.flatnonzero(supports).tolist()
        ]
        shown = int(journal.tested[signs.entry].sum())
        summary = f"Entries {test.showing}: {shown:,} of the {journal.tested.sum():,} tested."
        if shown > len(evidence):
            summary += (
                f" Not listed: {shown - len(evidence):,} for which that is too usual here, or "
                "the money too small, to make a lead."
            )
        return Outcome(summary, signs.parameters, evidence)


def _require_in_reference(scope: Scope, test: EntryTest) -> None:
    for column in (scope.columns.roles[role] for role in ("entry", *test.needs)):
        if scope.reference is not None and column not in scope.reference.names:
            raise Skipped(f"The reference lacks {column!r}. Give it the same headings.")


def _allowing_for_size(journal: Journal, signs: Signs) -> Signs:
    """Weakens a sign by as much as it is commoner among entries of about that size or more.

    In many books it is the large entries that use new accounts. Without this, their size would
    count twice: as money, and again as rarity.
    """
    place = journal.as_large(journal.size[signs.entry], signs.entry, journal.normal)
    counted = (signs.strength >= CLEAR) & journal.normal[signs.entry]
    entries = max(journal.normal.sum(), 1)
    peers = np.minimum(np.maximum(2 * place, FEWEST_PEERS), entries)
    seen = np.sort(place[counted]).searchsorted(peers, "right") - counted
    expected = (counted.sum() - counted) * peers / entries
    commoner = np.maximum((seen + SHRINKAGE) / (expected + SHRINKAGE), 1)
    return replace(signs, strength=signs.strength - np.log10(commoner))


def _speaking_for(signs: Signs, others: Signs) -> Signs:
    """Where both are about the same money, a clear sign takes the other's strength and leads."""
    _, own, other = np.intersect1d(signs.entry, others.entry, return_indices=True)
    same = (signs.units[own] == others.units[other]) & (signs.strength[own] >= CLEAR)
    strength = signs.strength.copy()
    strength[own] = np.maximum(strength[own], (others.strength[other] + AHEAD) * same)
    return replace(signs, strength=strength)


def _tempered(journal: Journal, signs: Signs) -> Signs:
    """What no normal entry shows is less rare if many tested ones do, as a new clerk's will."""
    strength, seen = signs.strength.round(6), journal.normal | journal.tested
    as_strong = at_least(strength, np.zeros_like(signs.entry), journal.tested[signs.entry])
    most = rarity(as_strong, seen.sum()) if journal.marked else np.inf
    return replace(signs, strength=np.minimum(strength, most))


def _leads(journal: Journal, test: EntryTest, signs: Signs) -> np.ndarray:
    as_large = journal.as_large(signs.units, signs.entry, journal.tested)
    by_chance = as_large / 10 ** _tempered(journal, signs).strength
    return (
        (signs.strength >= _least_leading(journal))
        & (by_chance <= BY_CHANCE)
        & journal.tested[signs.entry]
        & (not test.supporting)
    )


def _least_leading(journal: Journal) -> float:
    """Little can be rare in a short journal, so less is asked, unless it can be read whole."""
    entries = (journal.normal | journal.tested).sum()
    return np.clip(rarity(FEW_LEADS, entries), WEAKEST, LEADING) if entries > FEW_LEADS else LEADING


def _evidence(
    journal: Journal, signs: Signs, at: int, supporting: bool, in_series: bool
) -> Evidence:
    entry = signs.entry[at]
    together = () if signs.partner is None else (signs.partner[at],)
    return Evidence(
        f"{journal.name(entry)}: it {signs.describe(at)}",
        journal.records_of(entry, *together),
        round(float(signs.units[at]) / UNITS, 3),
        journal.currency_of(entry),
        round(float(signs.strength[at]), 6),
        among=int(journal.tested.sum()),
        supporting=supporting,
        cause=f"kind {journal.kind[entry]}" if in_series else "",
    )
