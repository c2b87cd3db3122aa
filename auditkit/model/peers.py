"""Scores later rows against their peers: the other tested rows of the same item and nearby dates.

Prices move after the normal rows end. Besides the model's, a row therefore gets a forecast for
each of `COMPARISONS`. No forecast uses the row's own amount.
Each has a spread and a weight from how well it did for the row's neighbours, and the peer score is
that of their mixture. So a row scores high only if every forecast that works there misses it.

All figures are logs of ratios. Nothing here changes the fitted model.
"""

from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from auditkit.keys import run_starts
from auditkit.model import tuning

FIXED_POINT = 2.0**24  # running totals are of whole numbers, so no other item's rows affect them


class Neighbourhood(NamedTuple):
    """One way to forecast a row from its neighbours in time."""

    among: Literal["item", "party"]  # all the item's rows, or those of the row's own party
    value: Literal["residual", "price"]  # the model explains differences, or else the quantity
    reach: int  # rows on each side; 0 stands for the whole market's period
    by: Literal["median", "nearest"]  # the nearest value suits items with several set prices
    weight: float  # beside the model's 1, where both do equally well


COMPARISONS = (  # medians first
    Neighbourhood("item", "residual", 0, "median", 0.6),
    Neighbourhood("item", "residual", 6, "median", 0.6),
    Neighbourhood("item", "price", 2, "median", 0.4),
    Neighbourhood("party", "residual", 2, "median", 0.5),
    Neighbourhood("item", "price", 12, "nearest", 0.1),
    Neighbourhood("party", "price", 6, "nearest", 0.4),
)


class Neighbours:
    """Rows in order of group and time, each with a window of the nearest rows of its group."""

    def __init__(self, order: np.ndarray, *keys: np.ndarray) -> None:
        """`order` sorts the rows by the `keys` that make a group, and then by time."""
        self.order, self.place = order, np.empty_like(order)
        self.place[order] = np.arange(len(order))
        starts = np.unique(np.concatenate([run_starts(key[order]) for key in keys]))
        lengths = np.diff(starts, append=len(order))
        self.start = starts.repeat(lengths)[self.place]
        self.end = (starts + lengths).repeat(lengths)[self.place]

    def window(self, reach: int) -> tuple[np.ndarray, np.ndarray]:
        """Its first place and the one after its last. At a group's ends it slides inwards."""
        first = np.maximum(np.minimum(self.place - reach, self.end - 2 * reach - 1), self.start)
        return first, np.minimum(first + 2 * reach + 1, self.end)

    def values(self, values: np.ndarray, reach: int) -> np.ndarray:
        """Rows x neighbours, without the row itself. NaN fills a short window."""
        first, end = self.window(reach)
        places = first[:, None] + np.arange(2 * reach)
        places += places >= self.place[:, None]
        places[places >= end[:, None]] = len(values)
        return np.append(values[self.order], np.nan)[places]

    def totals(self, values: np.ndarray, reach: int) -> tuple[np.ndarray, np.ndarray]:
        """The sum of each row's neighbours' values, and their number."""
        first, end = self.window(reach)
        whole = np.rint(np.nan_to_num(values) * FIXED_POINT).astype(np.int64)
        running = np.append(0, whole[self.order].cumsum())
        return (running[end] - running[first] - whole) / FIXED_POINT, end - first - 1


class Forecast(NamedTuple):
    """What one comparison says of each row. Its weight is 0 where it has nothing to say."""

    value: str
    candidates: np.ndarray  # rows x values, of which the nearest to the row's own counts
    spread: np.ndarray
    weight: np.ndarray


class PeerGroups:
    """All the tested rows of some items, ready to be scored against each other.

    `rows` has `item` and `party` (hashes), `time`, `residual`, `price`, `spread`, `rounding`,
    `score`, `drift`, `market`, and any further columns named `by...`, which order rows of one time.
    """

    def __init__(self, rows: pd.DataFrame) -> None:
        self.rows = rows
        item, party, time = (rows[name].to_numpy() for name in ("item", "party", "time"))
        # A hash settles the last ties, so that neither the file's order nor the amounts' does.
        tie = pd.util.hash_array(rows["residual"].to_numpy().round(6) + 0.0)
        tie ^= pd.util.hash_array(rows["spread"].to_numpy().round(6)) >> np.uint64(1)
        further = [rows[name].to_numpy() for name in rows if name.startswith("by")]
        keys = [tie, *further[::-1], party, time, item]
        order = np.lexsort(keys)
        starts = np.unique(np.concatenate([run_starts(key[order]) for key in keys]))
        self.first_twin = np.empty_like(order)  # equal rows must get equal results
        self.first_twin[order] = order[starts].repeat(np.diff(starts, append=len(order)))
        self.neighbours = {
            "item": Neighbours(order, item),
            "party": Neighbours(order[np.lexsort((party[order], item[order]))], item, party),
        }
        # The model widens its range for a drift that it cannot see, but that neighbours show.
        neighbours = self.neighbours["item"].end - self.neighbours["item"].start - 1
        self.seen_drift = rows["drift"].to_numpy() ** (neighbours / (neighbours + 2))
        self.spread = rows["spread"].to_numpy() / self.seen_drift

    def scores(self, rows: pd.DataFrame, at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The peer scores of the rows `at`, were they as in `rows`, and their own residuals.

        A row's own residual is from the median with the most weight.
        """
        total = np.ones(len(at))
        score = rows["score"].to_numpy() * self.seen_drift[at]
        chance, best = _cauchy_tail(score / tuning.PEER_SCALE), np.zeros(len(at))
        own = rows["residual"].to_numpy()
        at = self.first_twin[at]
        for one in self.forecasts:
            gaps = rows[one.value].to_numpy()[:, None] - one.candidates[at]
            share = one.weight[at] * _witnessed(gaps, one.spread[at])
            chance, total = chance + share, total + one.weight[at]
            if gaps.shape[1] == 1:
                own = np.where(one.weight[at] > best, gaps[:, 0], own)
                best = np.maximum(one.weight[at], best)
        return tuning.PEER_SCALE * np.sqrt(np.maximum((total / chance) ** 2 - 1, 0)), own

    def spreads(self) -> np.ndarray:
        """Roughly, a large residual over the peer score that it would get."""
        total = 1 + sum(one.weight for one in self.forecasts)
        spread = sum(one.weight * one.spread for one in self.forecasts) / tuning.PEER_SCALE
        return ((self.spread + spread) / total)[self.first_twin]

    def moved_together(self, cutoff: np.ndarray) -> np.ndarray:
        """Rows of which many neighbours lie well to the same side of their expectations."""
        side = np.sign(self.rows["residual"].to_numpy())
        far = self.rows["score"].to_numpy() > cutoff / 2
        votes = (
            side * near.totals(side * far, tuning.SHARED_WITH)[0]
            for near in self.neighbours.values()
        )
        return (np.maximum(*votes) >= tuning.SHARED_WITH)[self.first_twin]

    def other_parties(self) -> tuple[np.ndarray, np.ndarray]:
        """The residual of the item's nearest rows of other parties, and whether some come after.

        Where those before and after differ, it is as near to the row's own as they allow. An item's
        main party has few others in a window, so it is set against the rest, however far off.
        """
        item, party, reach = self.neighbours["item"], self.neighbours["party"], tuning.OTHERS_REACH
        market = self.rows["market"].to_numpy()
        own = self.rows["residual"].to_numpy() - market  # which has moved on since earlier rows
        residual = np.where(np.abs(own) < tuning.WILDEST_MOVE, own, np.nan)
        is_main = 2 * (party.end - party.start) > item.end - item.start
        rest = item.order[~is_main[item.order]]
        before = np.append(0, np.cumsum(~is_main[item.order]))  # rows of the rest, by place
        sides = []
        for steps in (np.arange(-reach, 0), np.arange(reach)):
            places = before[item.place][:, None] + steps
            inside = (places >= before[item.start][:, None]) & (places < before[item.end][:, None])
            at = np.append(rest, 0)[np.where(inside, places, -1)]
            inside &= party.start[at] != party.start[:, None]
            sides.append(_medians(np.where(inside, residual[at], np.nan)))
        others = market + own.clip(np.fmin(*sides), np.fmax(*sides))
        return others[self.first_twin], ~np.isnan(sides[1])[self.first_twin]

    @cached_property
    def forecasts(self) -> list[Forecast]:
        """A forecast's weight grows as its error falls below the model's."""
        rows = self.rows
        market, rounding = rows["market"].to_numpy(), rows["rounding"].to_numpy()
        model_error = least = self._usual_error(rows["residual"].to_numpy(), "item", market)[0]
        alike = {among: self._priced_alike(among, model_error) for among in self.neighbours}
        forecasts = []
        for among, value, reach, by, weight in COMPARISONS:
            near, found = self.neighbours[among], market[:, None]
            if reach:
                found = near.values(rows[value].to_numpy(), reach)
                found = _medians(found)[:, None] if by == "median" else found
            gaps = _gaps(rows[value].to_numpy(), found)
            error, neighbours = self._usual_error(gaps, among)
            if by == "median":
                record, spread = model_error / error, tuning.MEDIAN_SPREAD * error
                least = np.where(np.isnan(gaps), least, np.minimum(least, error))
            else:
                # Some one of many values is always near. Unless the item has set prices, two rows
                # that are padded alike must not vouch for each other.
                unmatched, compared = near.totals(gaps > rounding, reach)
                by_luck = 1 + tuning.NEAR_BY_LUCK * unmatched**2 / np.maximum(compared, 1)
                record = model_error / least * (least / error / by_luck) ** tuning.SET_PRICE_POWER
                spread = tuning.NEAREST_SPREAD * error
            tried = (neighbours + tuning.UNTRIED_WEIGHT) / (neighbours + 1) if reach else 1
            record *= alike[among] if value == "price" else 1
            weights = np.where(np.isnan(gaps), 0, weight * record * tried)
            forecasts.append(Forecast(value, found, self._own(spread, among) + rounding, weights))
        return forecasts

    def _priced_alike(self, among: str, model_error: np.ndarray) -> np.ndarray:
        """1, falling to 0 where the model has cause to set a row's price apart, as on a holiday."""
        expected = (self.rows["price"] - self.rows["residual"]).to_numpy()
        total, neighbours = self.neighbours[among].totals(expected, tuning.PEER_REACH)
        apart = (total - neighbours * expected) / np.maximum(neighbours, 1)
        usual = np.maximum(self._usual_error(apart, among)[0], model_error)
        return 1 / (1 + (apart / usual / tuning.PRICED_APART) ** 4)

    def _own(self, spread: np.ndarray, among: str) -> np.ndarray:
        """The neighbours' spread, wider where the model's is, above all for this row alone."""
        logs = np.log(self.spread)
        total, neighbours = self.neighbours[among].totals(logs, tuning.PEER_REACH)
        relative = (neighbours * logs - total) / (neighbours + 1)
        pull = tuning.MODEL_SPREAD_KEPT * (logs - np.log(spread))
        return spread * np.exp(pull + tuning.ROW_SPREAD_KEPT * relative)

    def _usual_error(
        self, gaps: np.ndarray, among: str, bias: np.ndarray | float = 0.0
    ) -> tuple[np.ndarray, np.ndarray]:
        """Among each row's neighbours, and their number. Square roots keep wrong rows in check."""
        roots = np.sqrt(np.minimum(np.abs(gaps), tuning.LARGEST_GAP))
        total, neighbours = self.neighbours[among].totals(roots, tuning.PEER_REACH)
        prior = np.hypot(tuning.PRIOR_ERROR * self.spread, bias)
        return ((total + np.sqrt(prior)) / (neighbours + 1)) ** 2 + tuning.LEAST_ERROR, neighbours


def market_movement(counts: pd.Series) -> pd.Series:
    """By time, the median residual of its period, or 0 if chance could have given that.

    `counts` has the rows by time and by rounded residual, in order. A period is a run of times with
    enough rows. Prices step within periods, so a time may take the median of one beside its own.
    """
    if counts.empty:
        return pd.Series(dtype=float)
    times = counts.groupby(level=0).sum()
    size = max(tuning.PERIOD_ROWS, times.sum() // tuning.MOST_PERIODS)
    ordinal = np.minimum((times.cumsum() - times) // size, max(times.sum() // size - 1, 0))
    period, time = pd.factorize(ordinal)[0], pd.factorize(counts.index.get_level_values(0))[0]
    residual, rows = counts.index.get_level_values(1).to_numpy(), counts.to_numpy()
    groups = pd.Series(rows).groupby(period[time]).indices.values()
    medians = np.array([_sure_median(residual[at], rows[at]) for at in groups])
    choices = medians[(period[:, None] + [0, -1, 1]).clip(0, len(medians) - 1)]
    misses = [np.bincount(time, rows * np.abs(residual - one[time])) for one in choices.T]
    best = np.argmin(np.round(misses, 9), axis=0)
    return pd.Series(choices[np.arange(len(times)), best], times.index)


def _sure_median(values: np.ndarray, rows: np.ndarray) -> float:
    """Or 0, unless the sign test's interval for it lies well clear of 0."""
    doubt = tuning.MARKET_EVIDENCE / 2 / np.sqrt(rows.sum())
    if doubt >= 0.5:
        return 0.0
    shares = [0.5 - doubt, 0.5, 0.5 + doubt]
    low, median, high = np.quantile(values, shares, weights=rows, method="inverted_cdf")
    return float(median) if min(low * median, high * median) > median**2 / 4 else 0.0


def _gaps(values: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """From the one candidate, with its sign, or else the distance to the nearest."""
    if candidates.shape[1] == 1:
        return values - candidates[:, 0]
    return np.fmin.reduce(np.abs(values[:, None] - candidates), axis=1)


def _witnessed(gaps: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """The tail chance of the nearest value. Among many values, it takes a second to agree."""
    if gaps.shape[1] == 1:
        return _cauchy_tail(np.nan_to_num(gaps[:, 0]) / spread)
    first, second = np.nan_to_num(_cauchy_tail(np.sort(np.abs(gaps), axis=1)[:, :2].T / spread))
    alone = 1 / (1 + (((~np.isnan(gaps)).sum(axis=1) - 1) / tuning.FEW_WITNESSES) ** 2)
    return alone * first + (1 - alone) * second


def _medians(values: np.ndarray) -> np.ndarray:
    """Of each row, ignoring NaN; many times faster than `np.nanmedian`."""
    rising, known = np.sort(values, axis=1), (~np.isnan(values)).sum(axis=1)
    each = np.arange(len(values))
    return (rising[each, np.maximum(known - 1, 0) // 2] + rising[each, known // 2]) / 2


def _cauchy_tail(scores: np.ndarray) -> np.ndarray:
    """Falls as slowly as a Cauchy tail, so that no one forecast's miss counts for too much."""
    return 1 / np.hypot(1, scores)
