"""Puts the findings together from the scored rows and the checks' results."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd

from auditkit.baseline.learning import Baseline
from auditkit.checks import residual
from auditkit.checks.parties import party_table
from auditkit.dates import regional_holiday_note
from auditkit.findings.headline import headline, worklist
from auditkit.findings.histograms import add_histograms, histograms, signed_scores
from auditkit.findings.history import with_histories
from auditkit.findings.leads import stakes
from auditkit.findings.priority import prioritise, worst_first
from auditkit.findings.profile import population_profile
from auditkit.findings.scoring import ScoredLedger
from auditkit.findings.shortlist import KEPT, Shortlist
from auditkit.findings.similar import comparisons
from auditkit.findings.tally import Tally
from auditkit.phrases import count, money
from auditkit.records.evidence import CheckResult
from auditkit.records.findings import (
    RESULT_COLUMNS,
    ROLES,
    Findings,
    FlagCount,
    Histogram,
    Reconciliation,
)
from auditkit.records.fit import Fit
from auditkit.records.leads import Lead
from auditkit.records.ledger import Population, population
from auditkit.records.scored import ScoredRows
from auditkit.settings import COLUMN_ROLES, Settings
from auditkit.store.settings_file import settings_text
from auditkit.version import VERSION

SHOWN = [*RESULT_COLUMNS, "recorded", "currency"]
MOST_LISTED = 100_000  # flagged rows, of a ledger that is not in memory
FEWEST_SHIFTED = 8  # among fewer rows, a high median may be a few errors
HALF_A_CENT = 0.005


@dataclass(frozen=True)
class ChunkSummary:
    """All that the findings need of some scored rows, in a form that merges with the next."""

    population: Population
    warnings: tuple[str, ...]
    tally: Tally
    shortlist: Shortlist
    histograms: tuple[Histogram, ...]

    @classmethod
    def of(
        cls, cutoff: float, materiality: float, limit: int | None, rows: ScoredRows
    ) -> "ChunkSummary":
        chunk, results = rows.ledger, rows.results
        return cls(
            population(chunk),
            chunk.warnings,
            Tally.of(results, materiality),
            Shortlist.of(results, chunk.places, limit),
            histograms(results, cutoff),
        )

    def merge(self, later: "ChunkSummary") -> "ChunkSummary":
        return ChunkSummary(
            self.population.merge(later.population),
            tuple(dict.fromkeys(self.warnings + later.warnings)),
            self.tally.merge(later.tally),
            self.shortlist.merge(later.shortlist),
            tuple(map(add_histograms, self.histograms, later.histograms)),
        )


def assemble(
    scored: ScoredLedger, checks: tuple[CheckResult, ...], leads: Sequence[Lead]
) -> Findings:
    inputs, baseline, columns = scored.inputs, scored.baseline, scored.columns
    settings, review, detector = inputs.settings, inputs.review, baseline.detector
    summary = _summarise(scored)
    tally, shortlist = summary.tally, summary.shortlist
    accounts = tally.reconciliations(settings.control_total)
    roles = ROLES if tally.rows("reference") else ROLES[:1]
    counts = tuple(tally.flags(role, detector.forest_threshold) for role in roles)
    rows = prioritise(shortlist.rows, tally.cuts())
    in_patterns = np.concatenate([check.hit for check in checks])
    profile = population_profile(scored.scope)
    shown = inputs.ledger.fetch(
        [*rows.index, *in_patterns.tolist(), *profile.key_items, *review.notes]
    )
    flagged = worst_first(rows.loc[shortlist.flagged(), [*SHOWN, "sign"]], checks)
    similar, similar_cells, similar_places = comparisons(
        shown.table.loc[_in_lead_order(flagged.index, leads)],
        baseline.normal,
        columns,
        detector.drivers,
    )
    sample, unscored = rows.loc[shortlist.sample(), SHOWN], rows.loc[shortlist.unscored(), SHOWN]
    shifts = flagged["shift"][flagged["shift"] != ""].tolist()
    warnings = (
        *baseline.plan.warnings,
        *review.warnings,
        *summary.warnings,
        *(_untested(counts[0], unscored) if detector.fits else ()),
        *_drift(scored, tally, sample),
        *(() if baseline.by_entry else detector.warnings),
        *(warning for check in checks for warning in check.warnings),
        *_cautions(accounts, counts, len(flagged)),
        _holiday_note(scored),
    )
    return Findings(
        name=shown.name,
        version=VERSION,
        created=datetime.now().astimezone(),
        settings=settings_text(settings if baseline.saved else _pinned(settings, baseline)),
        objective=settings.objective,
        warnings=tuple(filter(None, warnings)),
        headline=(
            worklist(leads),
            *headline(
                baseline,
                tally,
                counts,
                accounts,
                shifts,
                checks,
            ),
        ),
        leads=with_histories(leads, shown.table, scored.scope, detector.drivers),
        stakes=stakes(leads),
        profile=profile,
        choices=(*baseline.plan.choices, *(one for check in checks for one in check.choices)),
        population=summary.population,
        reference=inputs.reference.population() if inputs.reference else None,
        columns=columns,
        accounts=accounts,
        counts=counts,
        marked=baseline.marked,
        fits=tuple(map(_without_comfort, scored.fits)) if _leaks(scored) else scored.fits,
        forest_threshold=detector.forest_threshold,
        materiality=detector.materiality,
        flagged=flagged.assign(similar=similar, also=_other_tests(flagged.index, checks)),
        unscored=unscored,
        results=pd.concat(scored.partitions.map(partial(_results_of, in_patterns))),
        near=rows.loc[shortlist.clear(), SHOWN],
        sample=sample,
        cells=shown.table,
        places=shown.places,
        similar_cells=similar_cells,
        similar_places=similar_places,
        residuals=summary.histograms[0],
        scores=summary.histograms[1],
        forest_scores=summary.histograms[2],
        checks=checks,
        parties=party_table(scored.scope),
        known=tally.catches(counts[0]),
        review=review,
        near_score=shortlist.near_score,
        near_forest_p=shortlist.near_forest_p,
    )


def _summarise(scored: ScoredLedger) -> ChunkSummary:
    detector = scored.baseline.detector
    cutoffs = (max(detector.cutoff_for(Settings.confidence), fit.cutoff) for fit in detector.fits)
    limit = MOST_LISTED if scored.inputs.ledger.whole is None else None
    work = partial(ChunkSummary.of, max(cutoffs, default=1.0), detector.materiality, limit)
    return reduce(ChunkSummary.merge, scored.partitions.map(work))


def _results_of(records: np.ndarray, rows: ScoredRows) -> pd.DataFrame:
    return rows.results.loc[rows.results.index.isin(records), KEPT]


def _in_lead_order(flagged: pd.Index, leads: Sequence[Lead]) -> pd.Index:
    in_leads = pd.Index([at for lead in leads for at in lead.records], dtype="int64")
    return in_leads[in_leads.isin(flagged)].append(flagged).unique()


def _pinned(settings: Settings, baseline: Baseline) -> Settings:
    """With the columns that were chosen, so that next month's run tests the same thing."""
    columns = baseline.plan.columns
    roles: dict[str, Any] = {role: columns.roles.get(role, "none") for role in COLUMN_ROLES}
    target, using = settings.target or columns.target, columns.using or ("none",)
    return replace(settings, target=target, using=None if baseline.by_entry else using, **roles)


def _leaks(scored: ScoredLedger) -> bool:
    return any(name in scored.baseline.plan.leaky for name in scored.columns.using)


def _without_comfort(fit: Fit) -> Fit:
    """Planted errors change the amount alone, where a forger would recompute the other columns."""
    said = "An error is flagged only if the columns computed from the amount were left unchanged."
    return replace(fit, sensitivity=replace(fit.sensitivity, statements=(said,)))


def _other_tests(records: pd.Index, checks: Sequence[CheckResult]) -> pd.Series:
    """For each record, the titles of the other checks that hit it."""
    titles: list[tuple[str, ...]] = [()] * len(records)
    for check in (check for check in checks if check.name != residual.CHECK.name):
        for at in np.flatnonzero(records.isin(check.hit)):
            titles[at] += (check.title,)
    return pd.Series(titles, index=records, dtype=object)


def _untested(tested: FlagCount, unscored: pd.DataFrame) -> tuple[str, ...]:
    if tested.scored:
        return ()
    reasons = unscored.loc[unscored["role"] == "tested", "reason"]
    if reasons.empty:
        return ("No row was tested: none is left beside the normal rows.",)
    return (f"No row was tested: none could be scored. The first reason is: {reasons.iloc[0]}",)


def _drift(scored: ScoredLedger, tally: Tally, sample: pd.DataFrame) -> tuple[str, ...]:
    tested = sample[sample["role"] == "tested"]
    if not scored.baseline.later or tested.empty:
        return ()
    median = float(np.median(signed_scores(tested))) if len(tested) >= FEWEST_SHIFTED else 0.0
    return scored.baseline.detector.drift(tally.rows("tested"), tally.rows("new code"), median)


def _holiday_note(scored: ScoredLedger) -> str:
    days = scored.scope.counts.by_day.index.to_numpy().astype("datetime64[D]")
    return regional_holiday_note(scored.inputs.settings.country, pd.Series(days))


def _cautions(
    accounts: tuple[Reconciliation, ...], counts: tuple[FlagCount, ...], listed: int
) -> list[str]:
    cautions = [
        f"The records add up to {money(abs(gap), account.currency)} "
        f"{'more' if gap > 0 else 'less'} than the control total."
        for account in accounts
        if (gap := account.control_difference) and abs(gap) > HALF_A_CENT
    ]
    flags = sum(each.high + each.medium + each.low for each in counts)
    if flags > listed:
        cautions.append(
            f"Of {count(flags, 'flagged row')}, the worst {listed:,} are listed. The counts and "
            "totals cover them all."
        )
    return cautions
