"""Turns the signs that the tests of entries find into evidence, and cross-checks the leads.

Most entries show some faint sign. One makes a lead only if chance would give few as rare on as much
money. The other signs of such an entry then support it, and the rest are only counted.
"""

from functools import partial

import numpy as np

from auditkit.checks.entries import UNITS
from auditkit.checks.journal import amounts, habits, standards
from auditkit.checks.journal.book import Journal, journal_of
from auditkit.checks.journal.signs import WEAKEST, EntryTest, Signs
from auditkit.checks.protocol import Check, Outcome, Skipped
from auditkit.checks.scope import Scope
from auditkit.engine.store import release_memory
from auditkit.keys import NO_DAY, joint_ids, sizes
from auditkit.model.arrays import Standardiser, some_rows
from auditkit.model.cross_checks import MOST_ROWS, fit_cross_check
from auditkit.phrases import count
from auditkit.records.evidence import Evidence, rarity

TESTS = (*habits.TESTS, amounts.TEST, *standards.TESTS)
BY_CHANCE = 10  # entries that would show a sign as rare, on as much money
LEADING = 1.3  # the least strength of a sign that is so
FEW_LEADS = 60  # entries that an auditor can read
TRUST = 0.6  # of its surprise is what a sign counts for, as honest books have many oddities too
CHANCES = 2  # that each entry has of showing a sign innocently, among so many tests
RARE_KIND = 12  # entries between the same two accounts; up to so many are one matter
FEWEST_ENTRIES = 100  # for the cross-check to learn from
IN_SERIES = ("pairings", "sides", "coding", "seldom-accounts")


def _run(test: EntryTest, scope: Scope) -> Outcome:
    journal, signs = scope.shared(journal_of), scope.shared(all_signs)[test]
    if isinstance(signs, Skipped):
        raise signs
    leads = _leads(journal, signs)
    listed = scope.shared(_leading)[signs.entry] & (signs.strength >= WEAKEST)
    in_series = leads & (sizes(journal.kind)[signs.entry] <= RARE_KIND) & (test.name in IN_SERIES)
    evidence = [
        _evidence(journal, signs, at, not leads[at], in_series[at])
        for at in np.flatnonzero(listed).tolist()
    ]
    shown = int(journal.tested[signs.entry].sum())
    summary = f"Entries with this sign: {shown:,} of the {journal.tested_count:,} tested."
    if shown > len(evidence):
        summary += (
            f" Not listed: {shown - len(evidence):,} for which that is too usual here, or "
            "the money too small, to make a lead."
        )
    return Outcome(summary, signs.parameters or {}, evidence)


def all_signs(scope: Scope) -> dict[EntryTest, Signs | Skipped]:
    """The tests are run together, so that each can support the others' leads."""
    roles, found = scope.columns.roles, dict[EntryTest, Signs | Skipped]()
    for test in (test for test in TESTS if roles.keys() >= set(test.needs)):
        try:
            for column in (roles[role] for role in ("entry", *test.needs)):
                if scope.reference is not None and column not in scope.reference.names:
                    raise Skipped(f"The reference lacks {column!r}. Give it the same headings.")
            found[test] = test.find(scope.shared(journal_of))
        except Skipped as why:
            found[test] = why
        release_memory()
    return found


def _leading(scope: Scope) -> np.ndarray:
    """By entry: whether any test makes a lead of it."""
    journal = scope.shared(journal_of)
    leading = np.zeros(journal.count, dtype=bool)
    for signs in scope.shared(all_signs).values():
        if isinstance(signs, Signs):
            leading[signs.entry[_leads(journal, signs)]] = True
    return leading


def _leads(journal: Journal, signs: Signs) -> np.ndarray:
    # Little can be rare in a short journal, so less is asked, unless it can be read whole.
    entries = journal.ordinary.sum()
    least = (
        np.clip(rarity(FEW_LEADS, entries), WEAKEST, LEADING) if entries > FEW_LEADS else LEADING
    )
    leads = (signs.strength >= least) & journal.tested[signs.entry] & (not signs.supporting)
    currency = journal.currency.ids[journal.starts]
    for each in np.unique(currency[signs.entry[leads]]):
        ordered = np.sort(journal.size[journal.tested & (currency == each)])
        as_large = len(ordered) - ordered.searchsorted(signs.units)
        leads &= (currency[signs.entry] != each) | (as_large <= BY_CHANCE * 10**signs.strength)
    return leads


def _evidence(
    journal: Journal, signs: Signs, at: int, supporting: bool, in_series: bool = False
) -> Evidence:
    entry = signs.entry[at]
    together = () if signs.partner is None else (signs.partner[at],)
    return Evidence(
        f"{journal.name(entry)}: it {signs.describe(at)}",
        journal.records_of(entry, *together),
        round(float(signs.units[at]) / UNITS, 3),
        journal.currency_of(entry),
        round(TRUST * float(signs.strength[at]), 4),
        among=(CHANCES * signs.innocent * journal.tested_count) ** TRUST,
        supporting=supporting,
        cause=f"kind {journal.kind[entry]}" if in_series else "",
    )


def _cross_check(scope: Scope) -> Outcome:
    """A second opinion on each entry that makes a lead: is it unlike the normal ones as a whole?"""
    journal, settings = scope.shared(journal_of), scope.settings
    normal, leading = np.flatnonzero(journal.normal), np.flatnonzero(scope.shared(_leading))
    if not settings.cross_check:
        raise Skipped("No method was chosen. Pass --cross-check forest.")
    if len(normal) < FEWEST_ENTRIES:
        raise Skipped(f"It needs {FEWEST_ENTRIES} entries to learn from.")
    normal = normal[some_rows(len(normal), MOST_ROWS, settings.seed)]
    features = _features(journal, np.append(normal, leading))
    x = Standardiser.learn(features[: len(normal)]).of(features)
    as_odd = np.full(len(leading), len(normal))
    for name in settings.cross_check:
        scores = fit_cross_check(name, x[: len(normal)], settings).score(x).round(9)
        usual = np.sort(scores[: len(normal)])
        as_odd = np.minimum(as_odd, len(normal) - usual.searchsorted(scores[len(normal) :]))
    strength = rarity(np.maximum(as_odd, 1) * len(settings.cross_check), len(normal))
    reason = (
        f"is among the {settings.forest_threshold * 100:g}% of entries that the cross-check finds "
        "least usual."
    )
    # It sees the same codes as the tests of habits, so only half of its strength is news.
    signs = Signs(leading, strength / 2, journal.size[leading], lambda _: reason)
    agreed = np.flatnonzero(10**-strength < settings.forest_threshold)
    summary = (
        f"The cross-check agrees on {len(agreed):,} of the "
        f"{count(len(leading), 'entry', 'entries')} that other tests point to."
    )
    evidence = [_evidence(journal, signs, at, supporting=True) for at in agreed.tolist()]
    return Outcome(summary, {"cross_check": ", ".join(settings.cross_check)}, evidence)


def _features(journal: Journal, at: np.ndarray) -> np.ndarray:
    """Logarithms of those entries' lines, delays, and of how common each of their codes is.

    Size is left out, as it is no evidence.
    """
    first, kind = journal.starts, journal.kind
    codes = [
        (kind,),
        *((journal.posting[journal.first_line(side)],) for side in (journal.debit, ~journal.debit)),
        *((kind, each.ids[first]) for each in (journal.description, journal.user)),
        *((each.ids[first],) for each in (journal.user, *journal.further_codes)),
    ]
    common = []
    for code in codes:
        some = np.flatnonzero(np.isin(code[-1], code[-1][at]))  # the rest cannot be alike
        ids = joint_ids(*(each[some] for each in code))
        alike = np.bincount(ids, journal.normal[some])[ids[some.searchsorted(at)]]
        common.append(alike - journal.normal[at])
    keyed, day = journal.entered[at].astype("datetime64[D]"), journal.day[at]
    delay = np.where(np.isnat(keyed) | (day == NO_DAY), 0, np.abs(keyed.astype(np.int64) - day))
    return np.log1p(np.column_stack([*common, np.bincount(journal.entry)[at], delay]))


CHECKS = (
    *(
        Check(t.name, t.title, partial(_run, t), t.needs, family=t.family, suits="journals")
        for t in TESTS
    ),
    Check(
        "entry-cross-check",
        "Cross-check of entries",
        _cross_check,
        family="pairing",
        suits="journals",
        depends_on=("forest_threshold",),
    ),
)
