"""Adds to a scored ledger what the other tested rows say of each row.

The results gain these columns.

- `peer_score`, `peer_p`, `peer_difference`: the model's figures, less the movement.
- `apart`: the peer score is beyond the cutoff. `gross`: and so far beyond that the row is high.
- `shared`: the row is outside its range, and most of that is a movement.
- `peerless`: a later row whose item has too few others to show a movement.
- `caught`: in a sample of later rows, which planted errors were flagged (see `later_power`).
- `LATER_COLUMNS`, which are NaN unless the rows may come later.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from scipy import special

from auditkit.baseline.learning import Baseline
from auditkit.engine.partitions import Annotation, Partitions
from auditkit.findings import later_power
from auditkit.findings.like_rows import UNDATED, like_peers
from auditkit.findings.reasons import peer_reasons
from auditkit.keys import code_hashes, joint_ids, sizes
from auditkit.model import tuning
from auditkit.model.detector import Detector
from auditkit.model.inputs import NumberColumn, number_values
from auditkit.model.peers import PeerGroups, market_movement
from auditkit.records.columns import Columns
from auditkit.records.findings import OUTSIDE, RARE
from auditkit.records.fit import Fit
from auditkit.records.scored import ScoredRows

# The row's place in time; as logs of ratios, its residual, its spread among its peers, and the
# movements of the market and of its item's other parties; and 1 if such rows follow it.
LATER_COLUMNS = ("time", "residual", "peer_spread", "market", "others", "followed")
MEASURED = ["recorded", "expected", "spread", "score"]  # what peers need of a row's results
KEPT = ("time", "residual", "market", "cutoff", "unit price")  # and what `merge` needs of theirs
NOTABLE_MOVE = 0.2  # of what is left of a difference, before a reason speaks of the peers
FEWEST_PEERS = 2  # other tested rows of an item, to show whether it was repriced
NOTHING = 1e-6  # the share of its expectation for which an amount of zero stands


def without_peers(judged: pd.DataFrame) -> pd.DataFrame:
    """`Detector.judge`'s frame with the peer columns of rows that share no movement.

    The verdict is also given as the marks `outside`, `rare` and `unscored`.
    """
    at, verdicts = pd.factorize(judged["verdict"])
    marks = {"outside": OUTSIDE, "apart": OUTSIDE, "rare": RARE, "unscored": ["unscored"]}
    added = {
        **{mark: np.isin(verdicts.tolist(), names)[at] for mark, names in marks.items()},
        "peer_score": judged["score"],
        "peer_p": judged["p_value"],
        "peer_difference": judged["difference"],
        **dict.fromkeys(("gross", "shared", "peerless"), False),
        **dict.fromkeys(("caught", *LATER_COLUMNS), np.nan),
    }
    return pd.concat([judged, pd.DataFrame(added, judged.index, copy=False)], axis=1)


def with_peers(partitions: Partitions, baseline: Baseline, only_outside: bool) -> Partitions:
    """With `only_outside`, no row is flagged that is inside its range."""
    scorer = _peer_scorer(partitions, baseline, only_outside) if baseline.detector.models else None
    if scorer is None:
        return partitions
    return partitions.annotated(Annotation("item", scorer.extract, scorer.compare, scorer.merge))


def item_column(detector: Detector) -> str | None:
    if not detector.models or (item := detector.models[0].precedents.unit_price.item) < 0:
        return None
    return detector.models[0].amount.encoder.codes[item].column


@dataclass(frozen=True)
class PeerScorer:
    """How one ledger's rows are compared with each other, here or on another machine.

    If the rows are `later`, all are scored against their peers. If not, the model already knows
    their period, and only a movement that many neighbours share is taken out. Where the
    rows may be later, `market` is set, and the tests get what they need to look for movements.
    """

    detector: Detector
    columns: Columns
    only_outside: bool
    later: bool = False
    time: NumberColumn | None = None
    tested: int = 0  # rows in the whole ledger
    market: pd.Series | None = None  # as `market_movement` gives it

    @property
    def numbers(self) -> tuple[NumberColumn, ...]:
        return self.detector.models[0].amount.encoder.numbers

    @property
    def quantity(self) -> NumberColumn | None:
        at = self.detector.models[0].precedents.unit_price.quantity
        return self.numbers[at] if at >= 0 else None

    @property
    def party(self) -> str | None:
        """Or else the code that says most about the price, after the item."""
        codes = (name for name in self.columns.using if self.detector.kinds.get(name) == "code")
        by_effect = sorted(codes, key=lambda name: name not in self.detector.drivers)
        others = (self.columns.party, *by_effect)
        return next((one for one in others if one not in (None, item_column(self.detector))), None)

    def extract(self, rows: ScoredRows) -> pd.DataFrame:
        """What `compare` needs of the tested rows."""
        table = rows.ledger.table[rows.tested]
        frame = self._figures(table, rows.results[MEASURED][rows.tested])
        if self.later:
            at = later_power.sampled(frame, self.tested)
            copies, judged = later_power.planted(self.detector, table.iloc[at])
            frame["planted"] = later_power.packed(frame, at, self._figures(copies, judged), judged)
        return frame

    def _figures(self, table: pd.DataFrame, results: pd.DataFrame) -> pd.DataFrame:
        """What `PeerGroups` and `like_peers` need."""
        amount, expected, own_spread, score = results[MEASURED].to_numpy(dtype=float).T
        residual, expected = _residuals(amount, expected), np.abs(expected)
        time = _values(table, self.time, UNDATED)
        spread, cutoff, unit, drift = np.full((4, len(table)), np.nan)
        for model, at in self.detector.rows_by_currency(table, ~np.isnan(residual)):
            transform, own = model.amount.smooth.transform, own_spread[at]
            spread[at] = own if transform.scale == "log" else np.log1p(own / expected[at])
            cutoff[at], unit[at] = self.cutoff(model.fit), transform.unit
            drift[at] = model.amount.drift_in(table)[at]
        quantity = _values(table, self.quantity, np.nan) if self.quantity else np.ones(len(table))
        quantity = np.where(quantity == 0, np.nan, quantity)
        size, each = expected * np.exp(residual), np.nan_to_num(np.abs(quantity), nan=1.0)
        ordering = [one for one in self.numbers if one not in (self.time, self.quantity)]
        frame = {
            "item": _hashes(table, item_column(self.detector), self.columns.currency),
            "party": _hashes(table, self.party),
            "time": time,
            **{f"by {at}": _values(table, one, UNDATED) for at, one in enumerate(ordering[:2])},
            "by quantity": each,
            "residual": residual,
            "price": np.log(np.where(amount == 0, NOTHING, size / each)),
            "spread": spread,
            "rounding": unit / np.where(amount == 0, expected + unit, size),
            "score": score,
            "drift": drift,
            "cutoff": cutoff,
            "market": self._market_at(time),
            "day": np.floor(time) if self.time and self.time.is_date else time,
            "unit price": amount / quantity,
        }
        return pd.DataFrame(frame, index=table.index, copy=False)

    def compare(self, tested: pd.DataFrame) -> pd.DataFrame:
        """The peer scores of those rows whose peers count, and what goes with them."""
        rows = tested[tested["residual"].notna()]
        if self.market is None:
            rows = _in_moved_items(rows)
        if rows.empty:
            return pd.DataFrame(index=rows.index)
        groups = PeerGroups(rows)
        score, own = groups.scores(rows, np.arange(len(rows)))
        found = {name: rows[name].to_numpy() for name in KEPT} | {"peer_spread": groups.spreads()}
        if self.market is not None:
            found["others"], found["followed"] = groups.other_parties()
        if self.later:
            least = np.inf if self.only_outside else self.detector.materiality
            found["caught"] = later_power.caught(groups, least)
            found["peerless"] = sizes(joint_ids(rows["item"].to_numpy())) <= FEWEST_PEERS
        else:
            shared = _moved_together(groups) & (score < rows["score"].to_numpy())
            score, own = np.where(shared, [score, own], np.nan)
        far = (score > found["cutoff"]) & (own != 0)
        side = pd.Series(own.clip(-1, 1) * np.copysign(1, found["unit price"]), rows.index)
        figures = pd.DataFrame(found | {"score": score, "own": own}, rows.index, dtype=float)
        return figures.join(like_peers(tested, side[far]))

    def merge(self, rows: ScoredRows, found: pd.DataFrame) -> ScoredRows:
        """The rows with what `compare` found."""
        if found.empty:
            return rows
        table, results, found = rows.ledger.table, rows.results, found.reindex(rows.results.index)
        score, own, residual, cutoff, spread, median = (
            found[name].to_numpy()
            for name in ("score", "own", "residual", "cutoff", "peer_spread", "median")
        )
        compared, quoted, outside = ~np.isnan(score), ~np.isnan(median), rows["outside"]
        moved = rows["expected"] * np.expm1(np.nan_to_num(residual - own))
        difference = rows["difference"] - moved
        inside = np.inf if self.only_outside else tuning.INSIDE_CUTOFF
        apart = score > cutoff * np.where(outside, 1, inside)
        apart &= np.abs(difference) >= self.detector.materiality
        # The model's own reason serves unless the peers change it, or only they bear it out.
        changed = np.abs(moved) > NOTABLE_MOVE * np.abs(difference)
        told = apart & (~outside | quoted & (changed | rows["unsupported"]))
        far = (score > tuning.GROSS_SCORE) & (np.abs(own) > np.log(tuning.GROSS_RATIO))
        sharp = compared & (spread * cutoff < np.log(2))
        # Peers that only bear the model out must not weaken its evidence, being the fewer rows.
        agree = apart & ~changed & (score > tuning.PEERS_AGREE * rows["score"])
        by_model = np.where(agree | ~compared, rows["p_value"], np.nan)
        results = results.assign(
            peer_score=np.where(compared, score, rows["score"]),
            peer_p=np.fmin(self._chances(table, score), by_model),
            peer_difference=np.where(told, difference, rows["difference"]),
            apart=np.where(compared, apart, outside),
            gross=apart & far & self.later,
            shared=outside & ~apart & (score < rows["score"] / 2),
            unsupported=np.where(told, ~quoted, rows["unsupported"]),
            weak=rows["weak"] & ~sharp & ~(apart & far & quoted),
            reason=results["reason"].copy(),
        )
        if told.any():
            figures = found[told].join(results[["recorded", "expected", "peer_difference"]])
            codes = list(filter(None, (item_column(self.detector), self.columns.currency)))
            names = self.columns.target, codes, self.party, self.time, self.quantity
            results.loc[told, "reason"] = peer_reasons(table[told], figures, *names)
        if self.later:
            results = results.assign(caught=found["caught"], peerless=found["peerless"] == 1)
        if self.market is not None:
            blind = self._blind_to_market(rows, found["market"].fillna(0).to_numpy())
            results = results.assign(**found[list(LATER_COLUMNS)], **blind)
        return ScoredRows(rows.ledger, results)

    def cutoff(self, fit: Fit) -> float:
        """Peers explain much of the normal rows' heavy tail, so it may be below the model's."""
        heaviest = -special.stdtrit(tuning.PEER_FREEDOM, max(fit.chance, 1e-30) / 2)
        return min(fit.cutoff, heaviest) if self.later else fit.cutoff

    def _chances(self, table: pd.DataFrame, score: np.ndarray) -> np.ndarray:
        """Of the peer scores, on the same reasoning as `cutoff`."""
        chance = np.full(len(table), np.nan)
        for model, at in self.detector.rows_by_currency(table, ~np.isnan(score)):
            chance[at] = model.amount.calibration.chance(score[at])
        far = (score > 1) & self.later
        chance[far] = np.minimum(chance[far], 2 * special.stdtr(tuning.PEER_FREEDOM, -score[far]))
        return chance

    def _blind_to_market(self, rows: ScoredRows, market: np.ndarray) -> dict[str, np.ndarray]:
        """The measures by which parties are compared, less what the whole market did."""
        amount, residual = rows["recorded"], rows["blind_residual"].copy()
        expected = rows["blind_expected"] * np.exp(market)
        for model, at in self.detector.rows_by_currency(rows.ledger.table, market != 0):
            residual[at] = model.amount.smooth.transform.residual(amount[at], expected[at])
        return {"blind_expected": expected, "blind_residual": residual}

    def _market_at(self, time: np.ndarray) -> np.ndarray:
        if self.market is None or self.market.empty:
            return np.zeros(len(time))
        period = self.market.index.searchsorted(np.floor(time), side="right") - 1
        return self.market.to_numpy()[np.maximum(period, 0)]


def _peer_scorer(
    partitions: Partitions, baseline: Baseline, only_outside: bool
) -> PeerScorer | None:
    """None if there is nothing for peers to say."""
    scorer = PeerScorer(baseline.detector, baseline.plan.columns, only_outside)
    numbers = [one for one in scorer.numbers if one != scorer.quantity]
    date = scorer.columns.date
    unlearnt = date is not None and all(one.column != date for one in numbers)
    axes = [*numbers, *[NumberColumn(str(date), True, -np.inf, np.inf)] * unlearnt]
    survey = pd.DataFrame(partitions.map(partial(_survey, tuple(axes))))
    if unlearnt and survey["latest"].notna().any():
        axes[-1] = replace(axes[-1], highest=survey["latest"].max())
        survey = pd.DataFrame(partitions.map(partial(_survey, tuple(axes))))
    totals = survey.sum()
    if (tested := totals["tested"]) < tuning.FEWEST_TESTED:
        return None
    beyond = {axis: totals[at] / tested for at, axis in enumerate(axes)}
    passed = [axis for axis in axes if beyond[axis] >= tuning.BEYOND_SHARE]
    misfit = totals["misfit"] > tuning.MISFIT_SHARE * tested + np.sqrt(tested)
    # With nothing marked, the model has learnt from the very rows that are tested.
    later = bool(passed or misfit) and (baseline.later or baseline.plan.split.marks.marked)
    # A model that was learnt without dates cannot tell whether another file is later.
    may_be_later = later or (baseline.later and not any(one.is_date for one in numbers))
    if not may_be_later and totals["outside"] <= tuning.SHARED_WITH:
        return None
    dates = [axis for axis in axes if axis.is_date]
    time = max(
        [*dates, *passed], key=lambda a: (a.column == date, a.is_date, beyond[a]), default=None
    )
    if not may_be_later:
        return replace(scorer, time=time)
    counts = pd.concat(partitions.map(partial(_by_time_and_residual, time)))
    market = market_movement(counts.groupby(level=[0, 1]).sum())
    later = later or bool((market.abs() >= tuning.LEAST_MOVE).any())
    return replace(scorer, later=later, time=time, tested=int(tested), market=market)


def _survey(axes: tuple[NumberColumn, ...], rows: ScoredRows) -> dict[str | int, float]:
    """Counts of tested rows; by position, of those beyond the normal rows on each axis."""
    tested = rows.tested & ~np.isnan(rows["score"])
    found: dict[str | int, float] = {
        "tested": tested.sum(),
        "outside": (tested & rows["outside"]).sum(),
        "misfit": (tested & (rows["p_value"] < tuning.MISFIT_CHANCE)).sum(),
    }
    for at, axis in enumerate(axes):
        values = _values(rows.ledger.table, axis, np.nan)
        found[at] = (tested & ((values > axis.highest) | (values < axis.lowest))).sum()
        found["latest"] = np.fmax.reduce(values[~rows.tested], initial=np.nan)  # on the last axis
    return found


def _by_time_and_residual(time: NumberColumn | None, rows: ScoredRows) -> pd.Series:
    residuals = _residuals(rows["recorded"], rows["expected"])[rows.tested]
    steps = np.rint(residuals.clip(-5, 5) / tuning.MARKET_STEP)
    times = np.floor(_values(rows.ledger.table, time, UNDATED))[rows.tested]
    return pd.Series(steps).groupby([times, steps * tuning.MARKET_STEP + 0.0]).size()


def _residuals(amount: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """The log of each amount over its expectation; NaN if their signs are opposite."""
    ratio = amount / np.where(expected == 0, np.nan, expected)
    return np.log(np.where(ratio < 0, np.nan, np.maximum(ratio, NOTHING)))


def _in_moved_items(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows of items in which many are outside their range together, and on one side."""
    item = joint_ids(rows["item"].to_numpy())
    side = np.sign(rows["residual"].to_numpy()) * (rows["score"] > rows["cutoff"]).to_numpy()
    outside = np.maximum(np.bincount(item, side > 0), np.bincount(item, side < 0))
    rows = rows[outside[item] > tuning.SHARED_WITH]
    if rows.empty:
        return rows
    return rows[rows["item"].isin(rows["item"][_moved_together(PeerGroups(rows))])]


def _moved_together(groups: PeerGroups) -> np.ndarray:
    score, cutoff = groups.rows["score"].to_numpy(), groups.rows["cutoff"].to_numpy()
    return groups.moved_together(cutoff) & (score > cutoff)


def _values(table: pd.DataFrame, number: NumberColumn | None, missing: float) -> np.ndarray:
    if number is None:
        return np.full(len(table), missing)
    return np.nan_to_num(number_values(table[number.column], number.is_date), nan=missing)


def _hashes(table: pd.DataFrame, *names: str | None) -> np.ndarray:
    joint = np.zeros(len(table), dtype=np.uint64)
    for name in filter(None, names):
        joint = joint * np.uint64(31) + code_hashes(table[name])
    return joint
