"""Puts together all that the outputs show, from the scored rows and the tests' results.

Only some rows are kept, so that a ledger of any length fits: those that are flagged, unscored or
named by a test, those nearest a threshold, and an even sample.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from auditkit.baseline.learning import Baseline
from auditkit.checks import residual
from auditkit.checks.parties import party_table
from auditkit.engine.sample import scramble
from auditkit.findings.headline import cautions, headline
from auditkit.findings.leads import stakes
from auditkit.findings.priority import LOW, MEDIUM, Cuts, prioritise, priority_ranks, worst_first
from auditkit.findings.profile import population_profile, with_histories
from auditkit.findings.scoring import ScoredLedger
from auditkit.findings.similar import comparisons
from auditkit.findings.tally import Tally
from auditkit.model.detector import Detector
from auditkit.records.evidence import CheckResult
from auditkit.records.findings import RESULT_COLUMNS, ROLES, Findings
from auditkit.records.fit import Fit
from auditkit.records.leads import Lead
from auditkit.records.ledger import Population, population
from auditkit.records.scored import ScoredRows
from auditkit.settings import COLUMN_ROLES, Settings
from auditkit.store.settings_file import settings_text
from auditkit.version import VERSION

SHOWN = [*RESULT_COLUMNS, "recorded", "currency", "sign"]
MOST_LISTED = 100_000  # flagged rows, and again unscored ones, of a ledger that is not in memory
SAMPLE_ROWS = 2_000
NEAR_ROWS = 1_000  # for each of the two thresholds
LISTS = ("flagged", "unscored", "sample", "near score", "near forest_p")


class Digest(NamedTuple):
    """What is kept of some scored rows, in a form that merges with the next."""

    population: Population
    warnings: tuple[str, ...]
    tally: Tally
    # SHOWN, `hit`, and for each of LISTS the key by which rows enter it; NaN for those that cannot.
    rows: pd.DataFrame

    def merge(self, later: "Digest", limit: int | None) -> "Digest":
        rows = pd.concat([self.rows, later.rows])
        return Digest(
            self.population.merge(later.population),
            tuple(dict.fromkeys(self.warnings + later.warnings)),
            self.tally + later.tally,
            rows[np.any([rows["hit"], *_listed(rows, limit)], axis=0)],
        )


def assemble(
    scored: ScoredLedger, checks: tuple[CheckResult, ...], leads: Sequence[Lead]
) -> Findings:
    inputs, baseline, scope = scored.inputs, scored.baseline, scored.scope
    settings, review, detector = inputs.settings, inputs.review, baseline.detector
    limit = MOST_LISTED if inputs.ledger.whole is None else None
    hit = np.concatenate([check.hit for check in checks])
    digests = scored.partitions.map(partial(_digest, detector, scored.cuts, hit, limit))
    digest = reduce(partial(Digest.merge, limit=limit), digests)
    tally, rows = digest.tally, digest.rows[SHOWN]
    is_flagged, unscored, sample, by_score, by_forest = _listed(digest.rows, limit)
    flagged = worst_first(rows[is_flagged], checks)
    roles = ROLES if tally.counts["reference", "all"] else ROLES[:1]
    counts = tuple(tally.flags(role, detector.forest_threshold) for role in roles)
    profile = population_profile(scope)
    shown = inputs.ledger.fetch([*rows.index.tolist(), *profile.key_items, *review.notes])
    # A row that is only rare has no like rows, and its amount is not in doubt.
    wanted = _in_lead_order(flagged.index[flagged["priority"] != "low"], leads)
    similar, similar_cells, similar_places = comparisons(shown.table, wanted, baseline)
    # Every tested row with a higher score, or a lower forest_p, has been kept.
    near_score = rows["score"][by_score].min() if by_score.sum() == NEAR_ROWS else 0.0
    near_forest_p = rows["forest_p"][by_forest].max() if by_forest.sum() == NEAR_ROWS else 1.0
    complete = len(flagged) == sum(each.high + each.medium + each.low for each in counts)
    findings = Findings(
        name=shown.name,
        version=VERSION,
        created=datetime.now().astimezone(),
        settings=settings_text(settings if baseline.saved else _pinned(settings, baseline)),
        objective=settings.objective,
        warnings=(*baseline.plan.warnings, *review.warnings, *digest.warnings),
        headline=(),
        leads=with_histories(leads, shown.table, scope, detector.drivers),
        stakes=stakes(leads),
        profile=profile,
        choices=(*baseline.plan.choices, *(one for check in checks for one in check.choices)),
        population=digest.population,
        reference=inputs.reference.population() if inputs.reference else None,
        columns=scored.columns,
        accounts=tally.reconciliations(settings.control_total),
        counts=counts,
        marked=baseline.marked,
        fits=tuple(map(_without_comfort, scored.fits)) if _leaks(scored) else scored.fits,
        forest_threshold=detector.forest_threshold,
        materiality=detector.materiality,
        flagged=flagged.assign(
            similar=pd.Series([similar.get(at, ()) for at in flagged.index], flagged.index, object),
            also=_other_tests(flagged.index, checks),
        ),
        unscored=rows[unscored],
        results=rows[digest.rows["hit"].to_numpy()].drop(columns="priority"),
        near=rows[by_score | by_forest],
        sample=rows[sample],
        cells=shown.table,
        places=shown.places,
        similar_cells=similar_cells,
        similar_places=similar_places,
        residuals=tally.histograms[0],
        scores=tally.histograms[1],
        forest_scores=tally.histograms[2],
        checks=checks,
        parties=party_table(scope),
        known=tally.catches(),
        review=review,
        near_score=float(near_score) if complete else np.inf,
        near_forest_p=float(near_forest_p) if complete else 0.0,
    )
    return replace(
        findings,
        warnings=(*findings.warnings, *cautions(findings, scored, tally)),
        headline=headline(findings, baseline, tally),
    )


def _digest(
    detector: Detector, cuts: Cuts, hit: np.ndarray, limit: int | None, rows: ScoredRows
) -> Digest:
    rank, places = priority_ranks(rows, cuts), rows.ledger.places
    cutoffs = (max(detector.cutoff_for(Settings.confidence), fit.cutoff) for fit in detector.fits)
    tally = Tally.of(rows, rank, detector.materiality, max(cutoffs, default=1.0))
    place = places["source"].to_numpy(np.int64) * 2**40 + places["row"].to_numpy(np.int64)
    clear, score = rows.tested & (rank > LOW), rows["peer_score"]
    keys = pd.DataFrame(
        {
            "flagged": np.select([rank <= MEDIUM, rank == LOW], [-score, 1 / (1 + score)], np.nan),
            "unscored": np.where(rows["unscored"], places.index, np.nan),
            "sample": np.where(rows["unscored"], np.nan, scramble(place)),
            "near score": np.where(clear, -rows["score"], np.nan),
            "near forest_p": np.where(clear, rows["forest_p"], np.nan),
            "hit": places.index.isin(hit),
        },
        index=places.index,
        copy=False,
    )
    kept = np.flatnonzero(np.any([keys["hit"], *_listed(keys, limit)], axis=0))
    some = prioritise(ScoredRows(rows.ledger, rows.results.iloc[kept]), cuts)
    shortlist = pd.concat([some[SHOWN], keys.iloc[kept]], axis=1)
    return Digest(population(rows.ledger), rows.ledger.warnings, tally, shortlist)


def _listed(rows: pd.DataFrame, limit: int | None) -> list[np.ndarray]:
    """For each of LISTS, marks the rows with the lowest keys. Of equals, the earlier is taken."""
    lists = []
    for name, most in zip(LISTS, (limit, limit, SAMPLE_ROWS, NEAR_ROWS, NEAR_ROWS), strict=True):
        keys = rows[name].to_numpy()
        chosen = ~np.isnan(keys)
        if most is not None and chosen.sum() > most:
            last = np.partition(keys[chosen], most - 1)[most - 1]
            chosen = keys < last
            chosen[np.flatnonzero(keys == last)[: most - chosen.sum()]] = True
        lists.append(chosen)
    return lists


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
    """For each record, the titles of the other tests that hit it."""
    titles: list[tuple[str, ...]] = [()] * len(records)
    for check in (
        check for check in checks if check.patterns and check.name != residual.CHECK.name
    ):
        for at in np.flatnonzero(records.isin(check.hit)):
            titles[at] += (check.title,)
    return pd.Series(titles, index=records, dtype=object)
