"""Puts the findings together from the merged parts of a ledger."""

from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from auditkit import __version__
from auditkit.findings.context import comparisons, other_tests
from auditkit.findings.control import control_totals
from auditkit.findings.headline import headline
from auditkit.findings.priority import prioritise, worst_first
from auditkit.findings.spread import signed_scores
from auditkit.phrases import count, money
from auditkit.records.columns import Columns
from auditkit.records.findings import RESULT_COLUMNS, ROLES, Findings, FlagCount, Reconciliation
from auditkit.records.review import Review
from auditkit.settings import Settings
from auditkit.store.settings_file import settings_text

if TYPE_CHECKING:
    from auditkit.findings.outcome import Outcome

SHOWN = [*RESULT_COLUMNS, "recorded", "currency"]
FEWEST_SHIFTED = 8  # among fewer rows, a high median may be a few errors


def assemble(outcome: "Outcome", review: Review) -> Findings:
    basis, part, settings, checks = outcome.basis, outcome.part, outcome.settings, outcome.checks
    detector, columns = basis.examiner.detector, basis.examiner.columns
    tally, shortlist = part.tally, part.shortlist

    controls = control_totals(settings, tally.currencies)
    accounts = tuple(tally.account(name, controls.get(name)) for name in tally.currencies)
    roles = ROLES if tally.rows("reference") else ROLES[:1]
    counts = tuple(tally.flags(role, detector.fits, detector.forest_threshold) for role in roles)

    rows = prioritise(shortlist.rows, tally.cuts())
    in_patterns = (at for check in checks for found in check.patterns for at in found.records)
    shown = outcome.chunks.fetch([*rows.index, *in_patterns, *review.notes])
    flagged = rows.loc[shortlist.flagged(), [*SHOWN, "sign"]]
    shift = outcome.groups.shift_of.reindex(flagged.index).fillna("").astype("str")
    flagged = worst_first(flagged.assign(shift=shift))
    similar, similar_cells, similar_places = comparisons(
        shown.table.loc[flagged.index],
        basis.normal,
        columns,
        detector.drivers,
    )
    recomputed = next(check for check in checks if check.name == "recomputation")
    sample, unscored = rows.loc[shortlist.sample(), SHOWN], rows.loc[shortlist.unscored(), SHOWN]

    return Findings(
        name=shown.name,
        version=__version__,
        created=datetime.now().astimezone(),
        settings=settings_text(_pinned(settings, columns) if outcome.learnt else settings),
        objective=settings.objective,
        warnings=(
            *_untested(counts[0], unscored),
            *_drift(outcome, sample),
            *detector.warnings,
            *basis.warnings,
            *part.warnings,
            *_cautions(accounts, counts, len(flagged), review),
        ),
        headline=headline(
            columns, basis.against, tally, counts, accounts, [*shift[shift != ""]], recomputed
        ),
        choices=basis.choices,
        population=part.population,
        columns=columns,
        accounts=accounts,
        counts=counts,
        fits=detector.fits,
        forest_threshold=detector.forest_threshold,
        materiality=detector.materiality,
        flagged=flagged.assign(similar=similar, also=other_tests(flagged.index, checks)),
        unscored=unscored,
        near=rows.loc[shortlist.clear(), SHOWN],
        sample=sample,
        cells=shown.table,
        places=shown.places,
        similar_cells=similar_cells,
        similar_places=similar_places,
        residuals=part.histograms[0],
        scores=part.histograms[1],
        forest_scores=part.histograms[2],
        checks=checks,
        parties=outcome.groups.parties,
        known=tally.catches(counts[0]),
        review=review,
        all_rows_at=outcome.all_rows_at,
        near_score=shortlist.near_score,
        near_forest_p=shortlist.near_forest_p,
    )


def _pinned(settings: Settings, columns: Columns) -> Settings:
    """With the columns that were chosen, so that next month's run tests the same thing."""
    target = settings.target or columns.target
    if not columns.relations:  # naming both would leave the recomputation out of the repeat
        settings = replace(settings, using=columns.using or ("none",))
    return replace(
        settings,
        target=settings.target if columns.relations and settings.using else target,
        date=columns.date or "none",
        party=columns.party or "none",
        document=columns.document or "none",
    )


def _untested(tested: FlagCount, unscored: pd.DataFrame) -> tuple[str, ...]:
    if tested.scored:
        return ()
    reasons = unscored.loc[unscored["role"] == "tested", "reason"]
    if reasons.empty:
        return ("No row was tested: none is left beside the normal rows.",)
    return (f"No row was tested: none could be scored. The first reason is: {reasons.iloc[0]}",)


def _drift(outcome: "Outcome", sample: pd.DataFrame) -> tuple[str, ...]:
    tally, tested = outcome.part.tally, sample[sample["role"] == "tested"]
    if not outcome.basis.later or tested.empty:
        return ()
    median = float(np.median(signed_scores(tested))) if len(tested) >= FEWEST_SHIFTED else 0.0
    return outcome.basis.examiner.detector.drift(
        tally.rows("tested"), tally.rows("new code"), median
    )


def _cautions(
    accounts: tuple[Reconciliation, ...], counts: tuple[FlagCount, ...], listed: int, review: Review
) -> list[str]:
    cautions = [
        f"The records add up to {money(abs(gap), account.currency)} "
        f"{'more' if gap > 0 else 'less'} than the control total."
        for account in accounts
        if (gap := account.control_difference) and round(gap, 2)
    ]
    flags = sum(each.high + each.medium + each.low for each in counts)
    if flags > listed:
        cautions.append(
            f"Of {count(flags, 'flagged row')}, the worst {listed:,} are listed. The counts and "
            "totals cover them all."
        )
    if review.unmatched:
        cautions.append(
            f"{count(len(review.unmatched), 'earlier note')} could not be matched to a row, as "
            "the row has changed or gone. The workbook lists each."
        )
    return cautions
