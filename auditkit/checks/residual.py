"""Rows whose amount lies outside the range that the model expects of them."""

import numpy as np

from auditkit.checks.entries import Entries
from auditkit.checks.protocol import Check, Outcome, Skipped
from auditkit.checks.scope import Scope
from auditkit.phrases import count, is_or_are
from auditkit.records.evidence import Evidence
from auditkit.records.findings import OUTSIDE


def run(scope: Scope) -> Outcome:
    scored = sum(scope.map(_count_scored))
    if not scored:
        raise Skipped("No row could be compared with an expectation.")
    found = scope.collect(_outside)
    summary = (
        f"{len(found):,} of the {count(scored, 'scored row')} {is_or_are(len(found))} outside the "
        "expected range."
    )
    return Outcome(summary, evidence=found)


def _count_scored(entries: Entries) -> int:
    return int(entries.results["score"].count())


def _outside(entries: Entries) -> list[Evidence]:
    at = np.flatnonzero(entries.results["verdict"].isin(OUTSIDE))
    rows = entries.results.iloc[at]
    return [
        Evidence(reason, (record,), round(difference, 3), currency, strength, modelled=True)
        for reason, record, difference, currency, strength in zip(
            rows["reason"].tolist(),
            rows.index.tolist(),
            rows["difference"].tolist(),
            entries.currencies[entries.currency[at]],
            (-np.log10(rows["p_value"].clip(lower=1e-99))).round(6).tolist(),
            strict=True,
        )
    ]


CHECK = Check("residual", "Differs from the expectation", run, optional=False, family="size")
