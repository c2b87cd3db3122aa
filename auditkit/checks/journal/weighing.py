"""Adds up the signs that the tests find in each entry, and makes evidence of the weightiest.

Most entries show some faint sign. An entry is a lead if chance would give few with as much weight
on as much money. Its *main* sign, the one with most of both, carries the weight of them all, and
the others support it. The signs of all other entries are only counted.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from auditkit.checks.entries import UNITS
from auditkit.checks.journal import amounts, habits, matching, recurrence, standards
from auditkit.checks.journal.book import Journal, journal_of
from auditkit.checks.journal.signs import FEWEST_PEERS, WEAKEST, EntryTest, Signs
from auditkit.checks.journal.weights import WEIGHTS
from auditkit.checks.protocol import Check, Outcome, Skipped
from auditkit.checks.scope import Scope
from auditkit.engine.store import release_memory
from auditkit.phrases import joined_reasons
from auditkit.records.evidence import Evidence, rarity

TESTS = (*habits.TESTS, amounts.TEST, matching.TEST, *recurrence.TESTS, *standards.TESTS)
BY_CHANCE = 40  # entries that would have as much weight, on as much money
CHANCES, GROWTH = 1.5, 0.8  # n honest entries reach a weight of log10(CHANCES * n**GROWTH)
FEW_ENTRIES, NOTABLE = 60, 0.8  # so few can be read whole, so a main sign must weigh this much
# Entries between the same two accounts that these tests point to have one cause.
OF_ACCOUNTS = ("pairings", "sides", "coding", "descriptions", "seldom-accounts")
PAIRED = ("repeated-entries", "reversed-entries")


class Weighing(NamedTuple):
    """What each test found, the entries that are leads, and each test's evidence about them."""

    signs: dict[EntryTest, Signs | Skipped]
    leading: np.ndarray
    evidence: dict[EntryTest, list[Evidence]]


def weigh(scope: Scope) -> Weighing:
    """To be reached through `scope.shared`, as the tests are run together."""
    journal, found = scope.shared(journal_of), _all_signs(scope)
    signs = {test: each for test, each in found.items() if isinstance(each, Signs)}
    total = _total_weights(journal, signs)
    main, as_large = _main_signs(journal, signs)
    leading = np.flatnonzero(journal.tested & (as_large <= BY_CHANCE * 10**total))
    leading = leading[np.argsort(-total[leading], kind="stable")]

    shown = defaultdict[int, dict[EntryTest, Evidence]](dict)
    for test, each in signs.items():
        at = np.flatnonzero(np.isin(each.entry, leading))
        for place, weight in zip(at.tolist(), _weights(journal, test, each)[at], strict=True):
            shown[each.entry[place]][test] = _sign(journal, each, place, weight)
    evidence = defaultdict[EntryTest, dict[tuple[int, ...], Evidence]](dict)
    for entry in leading.tolist():
        added = _added_up(shown[entry], TESTS[main[entry]], total[entry], journal.kind[entry])
        for test, one in added:
            # The entries of one run have the same rows, and the weightiest speaks for them.
            evidence[test].setdefault(one.records, one)
    return Weighing(found, leading, {test: [*evidence[test].values()] for test in signs})


def _all_signs(scope: Scope) -> dict[EntryTest, Signs | Skipped]:
    roles, found = scope.columns.roles, dict[EntryTest, Signs | Skipped]()
    for test in TESTS:
        chosen = scope.settings.tests is None or scope.names_test(test.name, "all")
        if not chosen or not roles.keys() >= set(test.needs):
            continue
        try:
            for column in (roles[role] for role in ("entry", *test.needs)):
                if scope.reference is not None and column not in scope.reference.names:
                    raise Skipped(f"The reference lacks {column!r}. Give it the same headings.")
            found[test] = test.find(scope.shared(journal_of))
        except Skipped as why:
            found[test] = why
        release_memory()
    return found


def _weights(journal: Journal, test: EntryTest, signs: Signs) -> np.ndarray:
    """No model fits every journal, so none counts for more than being the only such entry."""
    weight, most = WEIGHTS[test.name], rarity(1, journal.ordinary.sum())
    return weight.trust * np.clip(signs.strength - weight.allowance, 0, most)


def _weightiest(journal: Journal, signs: dict[EntryTest, Signs]) -> np.ndarray:
    """By entry: the weight of the weightiest of these signs."""
    most = np.zeros(journal.count, dtype=np.float32)
    for test, each in signs.items():
        most[each.entry] = np.maximum(most[each.entry], _weights(journal, test, each))
    return most


def _total_weights(journal: Journal, signs: dict[EntryTest, Signs]) -> np.ndarray:
    """By entry: the sum of its weightiest sign about each fact."""
    total = np.zeros(journal.count, dtype=np.float32)
    for fact in dict.fromkeys(WEIGHTS[test.name].fact for test in signs):
        related = {test: each for test, each in signs.items() if WEIGHTS[test.name].fact == fact}
        total += _weightiest(journal, related)
    return total


def _main_signs(journal: Journal, signs: dict[EntryTest, Signs]) -> tuple[np.ndarray, np.ndarray]:
    """By entry: the place in `TESTS` of its main sign, and `_as_large` for it, or else infinity.

    A sign with under half the weight of another is not the main one, whatever its money.
    """
    signs = {test: each for test, each in signs.items() if not each.supporting}
    main, most = np.zeros(journal.count, dtype=np.int8), _weightiest(journal, signs)
    by_chance, as_large = np.full((2, journal.count), np.inf, dtype=np.float32)
    least = np.maximum(most / 2, NOTABLE * (journal.ordinary.sum() <= FEW_ENTRIES))
    for test, each in signs.items():
        large, weight = _as_large(journal, each), _weights(journal, test, each)
        chance = large / 10**weight
        at = (each.strength >= WEAKEST) & (weight >= least[each.entry])
        at &= chance < by_chance[each.entry]
        entry = each.entry[at]
        main[entry], by_chance[entry], as_large[entry] = TESTS.index(test), chance[at], large[at]
    return main, as_large


def _as_large(journal: Journal, signs: Signs) -> np.ndarray:
    """For each sign, how many tested entries in its currency have as much money.

    The largest entries count as being of one size, since size alone is no evidence.
    """
    currency, as_large = journal.currency.ids[journal.starts], np.zeros(len(signs.entry))
    for each in np.unique(currency[signs.entry]):
        ordered = np.sort(journal.size[journal.tested & (currency == each)])
        at = currency[signs.entry] == each
        as_large[at] = len(ordered) - ordered.searchsorted(signs.units[at])
    return np.maximum(as_large, min(FEWEST_PEERS, max(journal.tested_count / 2, 1)))


def _sign(journal: Journal, signs: Signs, at: int, weight: float) -> Evidence:
    entry = signs.entry[at]
    one = entry_evidence(journal, entry, signs.describe(at), signs.units[at], weight)
    if signs.together:
        one = replace(one, records=journal.records_of(*signs.together(at)))
    return one


def entry_evidence(
    journal: Journal, entry: int, does: str, units: float, weight: float = 0.0
) -> Evidence:
    """Supporting evidence about one entry, with all its lines."""
    return Evidence(
        f"{journal.name(entry)}: it {does}",
        journal.records_of(entry),
        round(float(units) / UNITS, 3),
        journal.currency_of(entry),
        round(float(weight), 4),
        among=CHANCES * journal.tested_count**GROWTH,
        supporting=True,
    )


def _added_up(
    shown: dict[EntryTest, Evidence], first: EntryTest, total: float, kind: int
) -> Iterator[tuple[EntryTest, Evidence]]:
    """One entry's signs. A repeat or a reversal brings the other entry into the lead."""
    main = shown.pop(first)
    reasons = [main.reason]
    for test, one in sorted(shown.items(), key=lambda pair: -pair[1].strength):
        if WEIGHTS[test.name].fact != WEIGHTS[first.name].fact:
            reasons.append(one.reason)
        brings_rows = test.name in PAIRED and one.strength > 0 and one.rows > main.rows
        records = max(one.records, main.records, key=len)
        yield test, replace(one, records=records, supporting=not brings_rows)
    cause = f"kind {kind}" if first.name in OF_ACCOUNTS else ""
    reason, strength = joined_reasons(reasons), round(float(total), 4)
    yield first, replace(main, reason=reason, strength=strength, supporting=False, cause=cause)


def _run(test: EntryTest, scope: Scope) -> Outcome:
    journal, weighing = scope.shared(journal_of), scope.shared(weigh)
    signs = weighing.signs[test]
    if isinstance(signs, Skipped):
        raise signs
    shown = signs.entry[journal.tested[signs.entry]]
    summary = f"Entries with this sign: {len(shown):,} of the {journal.tested_count:,} tested."
    if unlisted := np.isin(shown, weighing.leading, invert=True).sum():
        summary += (
            f" Not listed: {unlisted:,} for which that is too usual here, or the money too small, "
            "to make a lead."
        )
    return Outcome(summary, signs.parameters or {}, weighing.evidence[test])


CHECKS = tuple(
    Check(test.name, test.title, partial(_run, test), test.needs, family="entry", suits="journals")
    for test in TESTS
)
