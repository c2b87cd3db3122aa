import numpy as np
import pandas as pd
import pytest

from auditkit.engine.sample import sample
from auditkit.records.ledger import Ledger


def ledger(table):
    places = pd.DataFrame({"source": 0, "row": table.index + 2, "hidden": False}, table.index)
    return Ledger("ledger", table, dict.fromkeys(table, "code"), places, ())


def cut(whole, rows):
    positions = np.arange(len(whole.table))
    return [whole.take(positions // rows == n) for n in range(-(-len(positions) // rows))]


@pytest.mark.parametrize("seed", range(6))
def test_the_sample_is_the_same_however_the_ledger_is_cut(seed):
    rng = np.random.default_rng(seed)
    codes = {"A": rng.zipf(1.3, 3000), "B": rng.integers(rng.choice([3, 80, 2000]), size=3000)}
    whole, run = ledger(pd.DataFrame(codes).astype(str)), int(rng.choice([1, 20]))

    at_once = sample([whole], ["A", "B"], 400, run).table.index

    assert len(at_once) == 400 and at_once.is_monotonic_increasing
    for rows in (137, 400, 1900):
        assert sample(cut(whole, rows), ["A", "B"], 400, run).table.index.equals(at_once)


def test_every_rare_code_is_kept():
    items = np.array(["common"] * 20_000, dtype=object)
    items[::500] = [f"rare {number}" for number in range(40)]

    drawn = sample(cut(ledger(pd.DataFrame({"Item": items})), 3000), ["Item"], 200)

    assert drawn.table["Item"].nunique() == 41


def test_record_numbers_do_not_sway_the_draw():
    table = pd.DataFrame({"Item": np.arange(2000).astype(str)})
    spaced = table.set_axis(table.index * 3)

    drawn = [sample([ledger(each)], [], 100).table["Item"].tolist() for each in (table, spaced)]

    assert drawn[0] == drawn[1]


def test_the_same_records_are_drawn_in_any_order_and_any_unit():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"Item": rng.integers(9, size=3000).astype(str), "Amount": rng.integers(4, 40, 3000) / 4}
    )
    other = table.sample(frac=1, random_state=1, ignore_index=True).assign(
        Amount=lambda t: 100 * t["Amount"]
    )

    one, two = (sample(cut(ledger(rows), 700), ["Item"], 500).table for rows in (table, other))

    assert sorted(zip(one["Item"], 100 * one["Amount"], strict=True)) == sorted(
        two.itertuples(index=False)
    )
    assert len(one.drop_duplicates()) > 200  # equal rows are not drawn all together
