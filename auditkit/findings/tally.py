"""Counts, exact totals and histograms of the scored rows, all of which add up across partitions."""

from collections import Counter
from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from auditkit.errors import InputError, find_name
from auditkit.findings.priority import FALSE_DISCOVERY_RATE, HIGH, LOW, MEDIUM
from auditkit.keys import currency_ids
from auditkit.records.findings import ROLES, FlagCount, Histogram, KnownCatch, Reconciliation, Total
from auditkit.records.ledger import exact_total
from auditkit.records.scored import ScoredRows

CONFIDENCES = (0.999, 0.99, 0.95, 1 - FALSE_DISCOVERY_RATE)
CAUGHT_BY = (  # the thresholds at which flags are counted
    *("High priority", "High or medium priority", "Any priority", "The cross-check"),
    *(f"--confidence {level:g}" for level in CONFIDENCES),
)
BINS = 60
CUTOFFS_SHOWN = 3  # the bins of scores reach this many times the cutoff
RAREST_SHOWN = 4.0  # as -log10(forest_p)


@dataclass(frozen=True)
class Tally:
    """Sums over named sets of rows."""

    counts: Counter[tuple[str, str]]  # by role, or "known" for the `--known` rows, and by set
    totals: dict[tuple[str, str], Total]  # by set and by currency
    histograms: tuple[Histogram, ...]  # of the signed score, the score and -log10(forest_p)

    @classmethod
    def of(cls, rows: ScoredRows, rank: np.ndarray, materiality: float, cutoff: float) -> "Tally":
        scored = ~rows["unscored"]
        tested, normal = scored & rows.tested, scored & ~rows.tested
        sets = _counted_sets(rows, rank, materiality)
        counts: Counter[tuple[str, str]] = Counter()
        for role, own in zip((*ROLES, "known"), (tested, normal, rows["known"]), strict=True):
            counts.update({(role, name): np.count_nonzero(own & sets[name]) for name in sets})
            counts[role, "by chance"] = np.nansum(rows["chance"][own])
        reach, score = CUTOFFS_SHOWN * cutoff, rows["score"]
        rarity = -np.log10(rows["forest_p"].clip(min=10**-RAREST_SHOWN))
        histograms = (
            _histogram(np.copysign(score, rows["difference"]), rows.tested, -reach, reach),
            _histogram(score, rows.tested, 0, reach),
            _histogram(rarity, rows.tested, 0, RAREST_SHOWN),
        )
        return cls(counts, _totals(rows, tested, normal), histograms)

    def __add__(self, other: "Tally") -> "Tally":
        totals = dict(self.totals)
        for key, total in other.totals.items():
            totals[key] = totals[key] + total if key in totals else total
        histograms = (
            Histogram(one.edges, one.reference + more.reference, one.tested + more.tested)
            for one, more in zip(self.histograms, other.histograms, strict=True)
        )
        return Tally(self.counts + other.counts, totals, tuple(histograms))

    @property
    def currencies(self) -> list[str]:
        return sorted({currency for _, currency in self.totals})

    def reconciliations(
        self, control: float | dict[str, float] | None
    ) -> tuple[Reconciliation, ...]:
        """The tie-out of each currency, against `--control-total` if that was given."""
        controls = _control_totals(control, self.currencies)
        return tuple(self._reconcile(name, controls.get(name)) for name in self.currencies)

    def _reconcile(self, currency: str, control_total: Decimal | None) -> Reconciliation:
        of = {name: total for (name, its), total in self.totals.items() if its == currency}
        del of["immaterial"]
        records, inside = of["reference"] + of["tested"] + of["unscored"], of.pop("inside")
        gap = None if control_total is None else records.amount - control_total
        return Reconciliation(
            currency, records, control_difference=gap, unflagged_difference=inside.amount, **of
        )

    def flags(self, role: str, forest_threshold: float) -> FlagCount:
        of = Counter({name: int(rows) for (its, name), rows in self.counts.items() if its == role})
        return FlagCount(
            role=role,
            scored=of["all"],
            high=of["High priority"],
            medium=of["High or medium priority"] - of["High priority"],
            low=of["Any priority"] - of["High or medium priority"],
            outside_by_chance=round(float(self.counts[role, "by chance"]), 6),
            cross_check=of["The cross-check"],
            cross_check_by_chance=forest_threshold * of["material"],
            inside=of["High or medium priority"] - of["outside"],
        )

    def catches(self) -> tuple[KnownCatch, ...]:
        """How many `--known` rows each threshold catches, and how many tested rows it flags."""
        counts = Counter({key: int(rows) for key, rows in self.counts.items()})
        return tuple(
            KnownCatch(name, counts["tested", name], counts["known", name], known)
            for name in CAUGHT_BY
            if (known := counts["known", "all"])
        )


def _counted_sets(rows: ScoredRows, rank: np.ndarray, materiality: float) -> dict[str, np.ndarray]:
    by_confidence = (rows["p_value"] < 1 - level for level in CONFIDENCES)
    flagged = (rank == HIGH, rank <= MEDIUM, rank <= LOW, rows["rare"], *by_confidence)
    return {
        **dict(zip(CAUGHT_BY, flagged, strict=True)),
        **{name: rows[name] for name in ("outside", "copy", "new_code")},
        "all": np.ones(len(rows), dtype=bool),
        "material": np.abs(rows["difference"]) >= materiality,
        "too small": np.abs(rows["expected"]) < materiality,
    }


def _totals(
    rows: ScoredRows, tested: np.ndarray, normal: np.ndarray
) -> dict[tuple[str, str], Total]:
    """Most sets are named as the fields of `Reconciliation` are."""
    amounts, differences, outside = rows["recorded"], rows["difference"].round(2), rows["outside"]
    above = rows["difference"] > 0
    sets = {
        "tested": (amounts, tested),
        "reference": (amounts, normal),
        "unscored": (amounts, rows["unscored"]),
        "debits": (amounts, amounts > 0),
        "credits": (amounts, amounts < 0),
        "weakly_tested": (amounts, tested & rows["weak"]),
        "above": (differences, tested & outside & above),
        "below": (differences, tested & outside & ~above),
        "inside": (differences, tested & ~outside),
        "immaterial": (differences, tested & rows["immaterial"]),
    }
    ids, currencies = currency_ids(rows.results, "currency")
    totals = {}
    for at in np.unique(ids):
        for name, (money, members) in sets.items():
            chosen = money[members & (ids == at)]
            totals[name, currencies[at]] = Total(len(chosen), exact_total(chosen))
    return totals


def _histogram(values: np.ndarray, tested: np.ndarray, least: float, most: float) -> Histogram:
    """The bins depend on the model alone. The outer ones take all that lies beyond them."""
    known = ~np.isnan(values)
    bins = ((values[known] - least) * (BINS / (most - least))).clip(0, BINS - 1).astype(np.intp)
    normal, others = np.bincount(bins + BINS * tested[known], minlength=2 * BINS).reshape(2, BINS)
    return Histogram(np.linspace(least, most, BINS + 1), normal, others)


def _control_totals(
    given: float | dict[str, float] | None, currencies: list[str]
) -> dict[str, Decimal]:
    """By the ledger's own `currencies`."""
    named = {} if given is None else given if isinstance(given, dict) else {"": given}
    totals = {name: exact_total([amount]) for name, amount in named.items()}
    if len(currencies) == 1 and len(totals) == 1:
        return dict(zip(currencies, totals.values(), strict=True))
    if totals and len(currencies) == 1:
        raise InputError("The ledger has one currency. Give --control-total one amount.")
    if "" in totals:
        example = "; ".join(f"{currency}=1000.00" for currency in currencies[-2:])
        raise InputError(
            f'Different currencies are never added. Write --control-total "{example}".'
        )
    return {find_name(name, currencies, "currency"): total for name, total in totals.items()}
