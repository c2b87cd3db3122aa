"""Counts and exact totals: the tie-out, the money at stake and the flags beside chance."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import pandas as pd

from auditkit.errors import InputError, find_name
from auditkit.findings.priority import (
    FALSE_DISCOVERY_RATE,
    discovery_cut,
    high_from,
    is_flagged,
    small_p_values,
)
from auditkit.records.findings import (
    OUTSIDE,
    RARE,
    ROLES,
    FlagCount,
    KnownCatch,
    Reconciliation,
    Total,
)
from auditkit.records.ledger import exact_total

NOTHING = Total(0, Decimal("0.00"))
DIFFERENCES = ("above", "below", "inside", "immaterial")  # the sets whose differences are totalled
CONFIDENCES = (0.999, 0.99, 0.95, 1 - FALSE_DISCOVERY_RATE)


@dataclass(frozen=True)
class Tally:
    """Counts and totals of scored rows, which add up across partitions."""

    totals: dict[tuple[str, str], Total]  # by currency and by the name of a set of rows
    small_p: dict[str, np.ndarray]  # of peer scores, by role
    flagged_p: dict[str, np.ndarray]  # by role, `high_from` of the high and medium rows
    tested_p: np.ndarray  # the tested rows' small p-values
    known: pd.DataFrame  # the results of the `--known` rows
    by_chance: pd.Series  # by role, how many normal rows would fall outside their range

    @classmethod
    def of(cls, judged: pd.DataFrame, materiality: float) -> "Tally":
        sets = _sets(judged, materiality)
        codes, currencies = pd.factorize(judged["currency"])
        amounts = judged["recorded"].to_numpy()
        differences = judged["difference"].to_numpy().round(2)
        totals = {}
        for code, currency in enumerate(currencies):
            for name, members in sets.items():
                money = differences if name in DIFFERENCES else amounts
                chosen = money[members & (codes == code)]
                totals[currency, name] = Total(len(chosen), exact_total(chosen))
        p_values, flagged = high_from(judged), is_flagged(judged)
        return cls(
            totals,
            small_p_values(judged),
            {role: p_values[sets[role] & flagged] for role in ROLES},
            small_p_values(judged, "p_value")["tested"],
            judged[judged["known"]],
            pd.Series({role: np.nansum(judged["chance"].to_numpy()[sets[role]]) for role in ROLES}),
        )

    def merge(self, other: "Tally") -> "Tally":
        totals = dict(self.totals)
        for key, total in other.totals.items():
            totals[key] = totals.get(key, NOTHING) + total
        return Tally(
            totals,
            {role: np.append(self.small_p[role], other.small_p[role]) for role in ROLES},
            {role: np.append(self.flagged_p[role], other.flagged_p[role]) for role in ROLES},
            np.append(self.tested_p, other.tested_p),
            pd.concat([self.known, other.known]),
            self.by_chance + other.by_chance,
        )

    @property
    def currencies(self) -> list[str]:
        return sorted({currency for currency, _ in self.totals})

    def rows(self, name: str) -> int:
        return sum(self.totals[currency, name].rows for currency in self.currencies)

    def cuts(self) -> dict[str, float]:
        return {role: discovery_cut(self.small_p[role], self.rows(role)) for role in ROLES}

    def reconciliations(
        self, control: float | dict[str, float] | None
    ) -> tuple[Reconciliation, ...]:
        """The tie-out of each currency, against `--control-total` if that was given."""
        controls = _control_totals(control, self.currencies)
        return tuple(self._reconcile(name, controls.get(name)) for name in self.currencies)

    def _reconcile(self, currency: str, control_total: Decimal | None) -> Reconciliation:
        of = {name: total for (its, name), total in self.totals.items() if its == currency}
        records = of["reference"] + of["tested"] + of["unscored"]
        return Reconciliation(
            currency=currency,
            records=records,
            reference=of["reference"],
            tested=of["tested"],
            unscored=of["unscored"],
            debits=of["debits"],
            credits=of["credits"],
            control_difference=None if control_total is None else records.amount - control_total,
            weakly_tested=of["weak"],
            above=of["above"],
            below=of["below"],
            unflagged_difference=of["inside"].amount,
        )

    def flags(self, role: str, forest_threshold: float) -> FlagCount:
        flagged = self.flagged_p[role]
        high = int((flagged <= self.cuts()[role]).sum())
        return FlagCount(
            role=role,
            scored=self.rows(role),
            high=high,
            medium=len(flagged) - high,
            low=self.rows(f"{role} only rare"),
            outside_by_chance=round(float(self.by_chance[role]), 6),
            cross_check=self.rows(f"{role} rare"),
            cross_check_by_chance=forest_threshold * self.rows(f"{role} material"),
            inside=len(flagged) - self.rows(f"{role} outside"),
        )

    def catches(self, tested: FlagCount) -> tuple[KnownCatch, ...]:
        """How many `--known` rows each threshold catches, and how many tested rows it flags."""
        if self.known.empty:
            return ()
        p_values, verdicts = self.known["p_value"], self.known["verdict"]
        outside, flagged = is_flagged(self.known), tested.high + tested.medium
        thresholds: Mapping[str, tuple[int, np.ndarray | pd.Series]] = {
            "High priority": (tested.high, high_from(self.known) <= self.cuts()["tested"]),
            "High or medium priority": (flagged, outside),
            "Any priority": (flagged + tested.low, outside | verdicts.isin(RARE)),
            "The cross-check": (tested.cross_check, verdicts.isin(RARE)),
        } | {
            f"--confidence {level:g}": (
                int((self.tested_p < 1 - level).sum()),
                p_values < 1 - level,
            )
            for level in CONFIDENCES
        }
        return tuple(
            KnownCatch(name, flags, int(caught.sum()), len(self.known))
            for name, (flags, caught) in thresholds.items()
        )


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


def _sets(judged: pd.DataFrame, materiality: float) -> dict[str, np.ndarray]:
    """The named sets of rows that are counted and totalled."""
    verdicts = judged["verdict"]
    scored = (verdicts != "unscored").to_numpy()
    outside, rare = verdicts.isin(OUTSIDE).to_numpy(), verdicts.isin(RARE).to_numpy()
    sets = {"unscored": ~scored, "copy": judged["copy"].to_numpy()}
    flagged = is_flagged(judged)
    material = judged["difference"].abs().to_numpy() >= materiality
    for role in ROLES:
        rows = scored & (judged["role"] == role).to_numpy()
        sets |= {role: rows, f"{role} outside": rows & outside, f"{role} rare": rows & rare}
        sets |= {f"{role} only rare": rows & rare & ~flagged, f"{role} material": rows & material}
    above = judged["difference"].to_numpy() > 0
    return sets | {
        "debits": judged["recorded"].to_numpy() > 0,
        "credits": judged["recorded"].to_numpy() < 0,
        "above": sets["tested outside"] & above,
        "below": sets["tested outside"] & ~above,
        "inside": sets["tested"] & ~outside,
        "immaterial": sets["tested"] & judged["immaterial"].to_numpy(dtype=bool),
        "too small": sets["tested"] & (judged["expected"].abs().to_numpy() < materiality),
        "weak": sets["tested"] & judged["weak"].to_numpy(dtype=bool),
        "new code": sets["tested"] & judged["new_code"].to_numpy(dtype=bool),
    }
