"""A second opinion on each entry that makes a lead: is it unlike the normal ones as a whole?"""

from collections.abc import Callable

import numpy as np

from auditkit.checks.entries import UNITS
from auditkit.checks.journal.book import Journal, journal_of
from auditkit.checks.protocol import Check, Outcome, Skipped
from auditkit.checks.scope import Scope
from auditkit.keys import NO_DAY, joint_ids
from auditkit.model.arrays import Standardiser, some_rows
from auditkit.model.cross_checks import MOST_ROWS, fit_cross_check
from auditkit.phrases import count
from auditkit.records.evidence import Evidence, rarity

FEWEST_ENTRIES = 100


def check(leading_entries: Callable[[Scope], np.ndarray]) -> Check:
    # It sees the same codes as the tests of habits, so it adds only to a lead that they missed.
    return Check(
        "entry-cross-check",
        "Cross-check of entries",
        lambda scope: _run(scope, np.flatnonzero(scope.shared(leading_entries))),
        family="coding",
        suits="journals",
        depends_on=("forest_threshold",),
    )


def _run(scope: Scope, leading: np.ndarray) -> Outcome:
    journal, settings = scope.shared(journal_of), scope.settings
    normal = np.flatnonzero(journal.normal)
    if not settings.cross_check:
        raise Skipped("No method was chosen. Pass --cross-check forest.")
    if len(normal) < FEWEST_ENTRIES:
        raise Skipped(f"It needs {FEWEST_ENTRIES} entries to learn from.")
    normal = normal[some_rows(len(normal), MOST_ROWS, settings.seed)]
    features = _features(journal)
    x = Standardiser.learn(features[normal]).of(features[np.append(normal, leading)])
    as_odd = np.full(len(leading), len(normal))
    for name in settings.cross_check:
        scores = fit_cross_check(name, x[: len(normal)], settings).score(x).round(9)
        usual = np.sort(scores[: len(normal)])
        as_odd = np.minimum(as_odd, len(normal) - usual.searchsorted(scores[len(normal) :]))
    strengths = rarity(np.maximum(as_odd, 1) * len(settings.cross_check), len(normal))
    evidence = [
        Evidence(
            f"{journal.name(entry)}: it is among the {settings.forest_threshold * 100:g}% of "
            "entries that the cross-check finds least like the normal ones.",
            journal.records_of(entry),
            journal.size[entry] / UNITS,
            journal.currency_of(entry),
            round(strength, 6),
            among=len(normal),
            supporting=True,
        )
        for entry, strength in zip(leading.tolist(), strengths.tolist(), strict=True)
        if 10**-strength < settings.forest_threshold
    ]
    summary = (
        f"The cross-check agrees on {len(evidence):,} of the "
        f"{count(len(leading), 'entry', 'entries')} that other tests point to."
    )
    return Outcome(summary, {"cross_check": ", ".join(settings.cross_check)}, evidence)


def _features(journal: Journal) -> np.ndarray:
    """Logarithms of an entry's lines, of its delay, and of how common each of its codes is.

    Size is left out, as it is no evidence.
    """
    first, other = journal.starts, journal.opposite[journal.starts]
    debit = journal.debit[first]
    codes = [
        journal.kind,
        journal.posting[np.where(debit, first, other)],
        journal.posting[np.where(debit, other, first)],
        *(joint_ids(journal.kind, each.ids[first]) for each in (journal.description, journal.user)),
        *(each.ids[first] for each in (journal.user, *journal.further_codes)),
    ]
    common = [
        np.bincount(ids, journal.normal)[ids] - journal.normal for ids in map(joint_ids, codes)
    ]
    dated = (journal.day != NO_DAY) & (journal.keyed != NO_DAY)
    delay = np.abs(journal.keyed - journal.day) * dated
    return np.log1p(np.column_stack([*common, np.bincount(journal.entry), delay]))
