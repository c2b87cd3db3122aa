"""Selects the items of a sample. The same records and seed give the same items in any order."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from auditkit.errors import InputError
from auditkit.phrases import money
from auditkit.records.ledger import exact_total
from auditkit.sampling.plan import allocate, control_sample_size, sample_size
from auditkit.sampling.records import (
    CONTROL,
    KEY_ITEMS,
    REVIEWED,
    STRATIFIED,
    UNITS,
    SamplePlan,
    Stratum,
)

SAMPLED = "Sampled"


@dataclass(frozen=True)
class Selection:
    """The items, by record, with their `recorded` amount, `stratum` and `weight`."""

    items: pd.DataFrame
    strata: tuple[Stratum, ...]
    interval: float


def select(frame: pd.DataFrame, plan: SamplePlan, currency: str = "") -> Selection:
    """Draw from the sampling frame, which has a line for each record.

    Its columns are the `recorded` amount, its `currency`, whether it was `reviewed` as a lead, and
    two hashes that order equal amounts: of the record's `cells`, and of its `label`.
    """
    frame = frame.iloc[np.lexsort((frame["label"], frame["cells"], -frame["recorded"]))]
    # Unlike a Generator, a RandomState keeps its stream in every release of NumPy.
    random = np.random.RandomState(plan.seed)
    if plan.method == CONTROL:
        return _for_control(frame, plan, random)
    recorded, here = frame["recorded"], frame["currency"] == currency
    positive = here & (recorded > 0)
    if not positive.any():
        raise InputError(
            "No amount is above zero, and only those can be sampled for overstatement. Name "
            "another column with --target, or reverse the signs in a copy of the ledger."
        )
    reviewed, rest = recorded[positive & frame["reviewed"]], recorded[positive & ~frame["reviewed"]]
    amounts = rest.to_numpy()
    shares = allocate(amounts, plan.size or sample_size(amounts, plan), plan.method)
    keys = rest.iloc[: shares.edges[0]]
    parts = [(REVIEWED, reviewed, _items(reviewed, 1.0)), (KEY_ITEMS, keys, _items(keys, 1.0))]
    for number, ((start, end), size) in enumerate(
        zip(pairwise(shares.edges), shares.counts, strict=True), 1
    ):
        shuffled = rest.iloc[start + random.permutation(end - start)]
        if plan.method == UNITS:
            hit = _every_nth_unit(shuffled, size, random.uniform())
            items = _items(hit, shares.interval / hit)
        else:
            items = _items(shuffled.iloc[:size], len(shuffled) / size)
        band = f"Stratum {number}: {money(amounts[end - 1])} to {money(amounts[start])}"
        parts.append((band if plan.method == STRATIFIED else SAMPLED, shuffled, items))
    strata = [_stratum(name, part, len(items), currency) for name, part, items in parts]
    apart = {
        "Credits": recorded < 0,
        "Zeros": recorded == 0,
        "Blank or unreadable": recorded.isna(),
    }
    strata += [_stratum(name, recorded[here & rows], 0, currency) for name, rows in apart.items()]
    others = recorded[~here].groupby(frame["currency"][~here])
    strata += [_stratum(f"In {name or 'no currency'}", part, 0, str(name)) for name, part in others]
    items = pd.concat([items.assign(stratum=name) for name, _, items in parts])
    return Selection(items, tuple(one for one in strata if one.records), shares.interval)


def _every_nth_unit(amounts: pd.Series, size: int, start: float) -> pd.Series:
    """Systematic selection: the amounts that hold `size` evenly spaced units of their total."""
    running = amounts.to_numpy().cumsum()
    return amounts.iloc[np.searchsorted(running, (start + np.arange(size)) / size * running[-1])]


def _for_control(frame: pd.DataFrame, plan: SamplePlan, random: np.random.RandomState) -> Selection:
    records = len(frame)
    size = min(plan.size or control_sample_size(records, plan), records)
    items = _items(frame["recorded"].iloc[random.permutation(records)[:size]], records / size)
    return Selection(items.assign(stratum=SAMPLED), (Stratum(SAMPLED, records, None, size),), 0.0)


def _items(amounts: pd.Series, weight: float | pd.Series) -> pd.DataFrame:
    return pd.DataFrame({"recorded": amounts, "weight": weight})


def _stratum(name: str, amounts: pd.Series, examined: int, currency: str) -> Stratum:
    total = exact_total(amounts) if amounts.count() else None
    return Stratum(name, len(amounts), total, examined, currency)
