"""A second opinion on each entry that is a lead: is it unlike the normal ones as a whole?"""

import numpy as np

from auditkit.checks.journal.book import Journal, journal_of
from auditkit.checks.journal.weighing import entry_evidence, weigh
from auditkit.checks.protocol import Check, Outcome, Skipped
from auditkit.checks.scope import Scope
from auditkit.keys import NO_DAY, joint_ids
from auditkit.model.arrays import Standardiser, some_rows
from auditkit.model.cross_checks import MOST_ROWS, fit_cross_check
from auditkit.phrases import count
from auditkit.records.evidence import rarity

FEWEST_ENTRIES = 100  # to learn from


def run(scope: Scope) -> Outcome:
    journal, settings = scope.shared(journal_of), scope.settings
    normal, leading = np.flatnonzero(journal.normal), scope.shared(weigh).leading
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
    agreed = leading[10**-strength < settings.forest_threshold]
    summary = (
        f"The cross-check agrees on {len(agreed):,} of the "
        f"{count(len(leading), 'entry', 'entries')} that other tests point to."
    )
    # It sees the same codes as the tests of habits, so it adds no weight.
    evidence = [entry_evidence(journal, at, reason, journal.size[at]) for at in agreed]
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


CHECK = Check(
    "entry-cross-check",
    "Cross-check of entries",
    run,
    family="entry",
    suits="journals",
    depends_on=("forest_threshold",),
)
