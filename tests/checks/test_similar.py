import numpy as np
import pandas as pd
import pytest

from auditkit.findings.similar import similar_rows
from auditkit.records.columns import Columns

pytestmark = pytest.mark.filterwarnings("error")

COLUMNS = Columns("Amount", ("Branch", "Item", "Quantity"), date="Date", currency="Currency")


def table(rows):
    frame = pd.DataFrame.from_dict(
        rows, orient="index", columns=["Item", "Branch", "Quantity", "Date", "Currency", "Amount"]
    )
    return frame.astype({"Date": "datetime64[us]", "Quantity": float, "Item": "str"})


NORMAL = table(
    {
        10: ("Toner", "North", 10, "2025-01-10", "GBP", 350),
        11: ("Toner", "North", 10, "2025-06-10", "GBP", 360),
        12: (" toner", "South", 10, "2025-06-11", "GBP", 355),
        13: ("Toner", "North", 500, "2025-06-10", "GBP", 9999),
        14: ("Paper", "North", 10, "2025-06-12", "GBP", 9999),
        15: ("Desk", "South", 1, "2025-03-01", "GBP", 200),
        16: ("Toner", "North", 10, "2025-06-12", "EUR", 400),
    }
)


@pytest.mark.parametrize(
    ("row", "labels"),
    [
        pytest.param(("TONER", "North", 10, "2025-06-12", "GBP"), (11, 12, 10), id="same item"),
        pytest.param(("Desk", "South", 10, "2025-06-12", "GBP"), (15, 12, 14), id="rare item"),
        pytest.param(("Lamp", "South", 1, "2025-06-12", "GBP"), (15, 12, 14), id="new item"),
        pytest.param(("Paper", "North", 10, "2025-06-12", "EUR"), (16,), id="same currency"),
        pytest.param(("Toner", "North", 10, "2025-06-12", "USD"), (), id="new currency"),
    ],
)
def test_known_answers(row, labels):
    found = similar_rows(NORMAL, table({99: (*row, 9999)}), COLUMNS)

    assert found.to_dict() == {99: labels}


def test_empty_cells_match_empty_cells():
    normal = pd.concat([NORMAL, table({17: (None, "North", None, None, "GBP", 1)})])
    wanted = table({99: (None, "North", None, None, "GBP", 5)})

    assert similar_rows(normal, wanted, COLUMNS)[99][0] == 17


def test_a_row_is_never_its_own_match():
    wanted = NORMAL.loc[[11]]

    assert similar_rows(NORMAL, wanted, COLUMNS)[11] == (12, 10, 13)


def test_no_rows_on_either_side():
    assert similar_rows(NORMAL[:0], NORMAL[:2], COLUMNS).to_dict() == {10: (), 11: ()}
    assert similar_rows(NORMAL, NORMAL[:0], COLUMNS).empty


def test_identical_rows_each_get_three_others():
    normal = pd.DataFrame({"Quantity": np.ones(5000), "Amount": 1.0})
    found = similar_rows(normal, normal, Columns("Amount", ("Quantity",)))

    assert all(len(set(labels) - {own}) == 3 for own, labels in found.items())


@pytest.mark.parametrize("seed", range(3))
def test_the_search_agrees_with_comparing_every_pair(seed):
    random = np.random.default_rng(seed)
    days = random.uniform(0, 365, 1000)
    rows = pd.DataFrame(
        {
            "Item": random.integers(0, 20, 1000).astype(str),
            "Date": pd.Timestamp("2025-01-01") + pd.to_timedelta(days, unit="D"),
        }
    )
    found = similar_rows(rows, rows[:50], Columns("Amount", ("Item", "Date")))

    for own, labels in found.items():
        others = rows[rows["Item"] == rows["Item"][own]].drop(own)
        assert labels == tuple((others["Date"] - rows["Date"][own]).abs().nsmallest(3).index)
