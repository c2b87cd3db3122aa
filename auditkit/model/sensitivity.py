"""What the test could have missed: errors of known sizes, planted in held-out normal rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from auditkit.model.arrays import some_rows
from auditkit.model.assess import Bench
from auditkit.model.expectation import Learnt
from auditkit.phrases import count, money, series
from auditkit.records.fit import Sensitivity

SIZES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 1.0, 2.0, 9.0)
SHARES = (np.arange(200) + 0.5) / 200
MOST_ROWS = 4000
FEWEST_IN_GROUP = 5
MOST_BLIND_NAMED = 3


@dataclass(frozen=True)
class Trial:
    """Quantiles of the planted errors' scores, from which the rates at any threshold follow."""

    sizes: tuple[float, ...]
    overstated: np.ndarray  # sizes x quantiles
    understated: np.ndarray
    material: float
    material_scores: np.ndarray  # quantiles by money
    blind: str  # a sentence on where a doubled amount passed the 99% range, or ""

    def doubled(self, cutoff: float) -> float:
        return float(np.mean(self.overstated[self.sizes.index(1.0)] > cutoff))

    def at(self, cutoff: float, currency: str) -> Sensitivity:
        over = dict(zip(self.sizes, (self.overstated > cutoff).mean(axis=1).tolist(), strict=True))
        under = np.where(np.array(self.sizes) < 1, (self.understated > cutoff).mean(axis=1), np.nan)
        covered = float(np.mean(self.material_scores > cutoff))
        statements = [
            f"An overstatement of 20% would be flagged {_in_ten(over[0.2])}; one of 5%, "
            f"{_in_ten(over[0.05])}; a doubled amount, {_in_ten(over[1.0])}.",
            f"An overstatement of {money(self.material, currency)} would be flagged in rows that "
            f"hold {covered:.0%} of the money.",
            self.blind,
        ]
        said = tuple(filter(None, statements))
        return Sensitivity(
            self.sizes, (*over.values(),), (*under.tolist(),), self.material, covered, said
        )


def try_errors(
    learnt: Learnt, table: pd.DataFrame, materiality: float, cutoff: float, seed: int
) -> Trial:
    amounts = learnt.training.amounts
    usual = (amounts != 0) & ~learnt.odd
    rows = np.flatnonzero(usual if usual.any() else amounts != 0)
    rows = rows[some_rows(len(rows), MOST_ROWS, seed)]
    bench, amounts = learnt.held_out.take(rows), amounts[rows]

    def scores(size: float | np.ndarray) -> np.ndarray:
        return _scores(bench, amounts * (1 + size), materiality)

    over, under = ([np.quantile(scores(way * s), SHARES) for s in SIZES] for way in (1, -1))
    sizes = np.abs(amounts)
    material = materiality or float(f"{np.median(sizes):.1g}")
    by_money = np.quantile(scores(material / sizes), SHARES, weights=sizes, method="inverted_cdf")
    columns = [learnt.training.schema.codes[at].column for at in learnt.training.leading_codes]
    blind = _blind(table[columns].iloc[rows], sizes, scores(1.0) <= cutoff)
    return Trial(SIZES, np.array(over), np.array(under), material, by_money, blind)


def _scores(bench: Bench, amounts: np.ndarray, materiality: float) -> np.ndarray:
    amounts = np.round(amounts / bench.ruler.unit) * bench.ruler.unit
    assessed = bench.assess(amounts)
    return np.where(np.abs(amounts - assessed.expected) > materiality, assessed.score, 0.0)


def _blind(codes: pd.DataFrame, sizes: np.ndarray, missed: np.ndarray) -> str:
    if missed.mean() < 0.02:
        return ""
    share = sizes[missed].sum() / sizes.sum()
    said = (
        f"A doubled amount would pass in {missed.mean():.0%} of rows, with {share:.0%} of the money"
    )
    rows, groups = pd.DataFrame({"missed": missed, "money": sizes * missed}), []
    for column in codes.columns[:MOST_BLIND_NAMED]:
        by_code = rows.groupby(codes[column].to_numpy()).agg(["mean", "sum", "size"])
        weak = (by_code["missed", "mean"] > 0.5) & (by_code["missed", "size"] >= FEWEST_IN_GROUP)
        money_missed = by_code.loc[weak, ("money", "sum")].nlargest(MOST_BLIND_NAMED)
        groups += [(amount, f"{column} '{code}'") for code, amount in money_missed.items()]
    names = [name for _, name in sorted(groups, reverse=True)[:MOST_BLIND_NAMED]]
    return f"{said}, above all in {series(names)}." if names else f"{said}."


def _in_ten(share: float) -> str:
    if share >= 0.995 or share < 0.005:
        return "nearly always" if share > 0.5 else "almost never"
    if share >= 0.95 or share < 0.05:
        return f"{count(round(100 * share), 'time')} in 100"
    return f"{count(round(10 * share), 'time')} in 10"
