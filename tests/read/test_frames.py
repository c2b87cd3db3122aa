"""DataFrames, Parquet, and reading in chunks."""

from datetime import date
from decimal import Decimal
from functools import reduce

import numpy as np
import pandas as pd
import pytest
from ledger_files import read, text_file, values

from auditkit.errors import InputError
from auditkit.read import read_chunks
from auditkit.read.formats import delimited
from auditkit.records.ledger import Population, population
from auditkit.settings import Settings

NOON = pd.Timestamp("2024-01-05 12:00")


@pytest.mark.parametrize(
    ("column", "kind", "expected"),
    [
        ([True, False], "code", ["TRUE", "FALSE"]),
        (pd.array([True, None]), "code", ["TRUE", None]),
        (pd.Categorical([3, None]), "code", ["3", None]),
        (pd.Categorical(["a", None]), "code", ["a", None]),
        (pd.array([1, None], dtype="Int64"), "number", [1, None]),
        (pd.array([1.5, None], dtype="float64[pyarrow]"), "number", [1.5, None]),
        (np.array([0.1, 2], dtype="float32"), "number", [0.1, 2]),
        ([1.5, np.inf], "number", [1.5, None]),
        ([Decimal("1.10"), Decimal("NaN")], "number", [1.1, None]),
        (["1,200.50", 3], "number", [1200.5, 3]),
        (["12", "13"], "code", ["12", "13"]),
        ([20240105, 20240106], "number", [20240105, 20240106]),
        (pd.to_timedelta([36, None], "h"), "number", [1.5, None]),
        ([NOON.tz_localize("Asia/Tokyo"), pd.NaT], "date", [NOON, None]),
        ([date(2024, 1, 5), None], "date", [NOON.normalize(), None]),
        (pd.PeriodIndex(["2024-01", None], freq="M"), "date", [pd.Timestamp("2024-01-01"), None]),
        ([["a"], None], "code", ["['a']", None]),
        ([None, None], "code", [None, None]),
    ],
)
def test_any_dtype_gives_a_typed_column(column, kind, expected):
    ledger = read(pd.DataFrame({"x": column}))

    assert (ledger.kinds["x"], values(ledger, "x")) == (kind, expected)


def test_a_frame_keeps_every_row_and_is_not_changed():
    frame = pd.DataFrame(
        [["a", 1.0, 5], [None, np.nan, 6], ["Total", 1.0, 11]], [9, 9, 2], ["v", 0, 0]
    )
    before = frame.copy()

    ledger = read(frame)

    assert list(ledger.table) == ["v", "0", "0 (2)"]
    assert ledger.table.index.tolist() == [0, 1, 2]
    assert ledger.places["row"].tolist() == [2, 3, 4]
    pd.testing.assert_frame_equal(frame, before)


def test_long_identifiers_keep_every_digit():
    assert values(read(pd.DataFrame({"ID": [2**62 + 1, 5]})), "ID") == [str(2**62 + 1), "5"]


def test_a_partition_is_typed_like_the_model_even_when_empty():
    like = {"Shop": "code", "When": "date", "Sum": "number"}
    frame = pd.DataFrame({"Shop": [1.0], "When": ["2024-01-05"], "Sum": ["7"]})

    full, empty = read(frame, like), read(frame[:0], like)

    assert full.kinds == empty.kinds == like
    assert full.table.dtypes.equals(empty.table.dtypes)


def assert_same_in_chunks(paths, rows):
    whole, chunks = read(paths), list(read_chunks(paths, Settings(), rows=rows))
    assert len(chunks) > 2
    pd.testing.assert_frame_equal(
        pd.concat(one.table for one in chunks)[list(whole.table)], whole.table
    )
    pd.testing.assert_frame_equal(pd.concat(one.places for one in chunks), whole.places)
    assert reduce(Population.merge, map(population, chunks)) == population(whole)
    assert {
        at: why for one in chunks for at, why in one.unreadable.get("Amount", {}).items()
    } == whole.unreadable.get("Amount", {})
    return whole


def test_chunks_of_a_messy_csv_equal_the_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK", 2048)
    lines = ["Purchases", "", "Date,Vendor,Currency,Amount"]
    for group in range(30):
        # Only the last rows show the order of day and month, and a second currency.
        day, currency = (25, "EUR") if group == 29 else (3, "GBP")
        lines += [f"Shop {group}", *(f"{day}/04/2024,V{n},{currency},{n}.50" for n in range(20))]
        lines += [f"{day}/04/2024,V,{currency},tbc", "Total,,,200.00", ""]

    whole = assert_same_in_chunks(text_file(tmp_path, "\n".join(lines)), rows=50)

    assert (len(whole.table), whole.currency, whole.warnings) == (630, "Currency", ())


def test_chunks_of_parquet_parts_equal_the_whole(tmp_path):
    for part in (2, 10):
        frame = pd.DataFrame({"Account": [part] * 5, "Date": NOON, "Amount": [Decimal("0.10")] * 5})
        frame.set_axis(list("abcde")).to_parquet(tmp_path / f"part.{part}.parquet")

    whole = assert_same_in_chunks([tmp_path / f"part.{n}.parquet" for n in (2, 10)], rows=2)

    assert whole.kinds == {"Account": "code", "Date": "date", "Amount": "number"}
    assert values(whole, "Account") == ["2"] * 5 + ["10"] * 5


def test_a_later_file_with_other_columns_is_refused(tmp_path):
    paths = [
        text_file(tmp_path, f"Vendor,{name}\nA,1\n", f"{name}.csv") for name in ("Net", "Gross")
    ]

    with pytest.raises(InputError, match="only one of them has 'Net' and 'Gross'"):
        list(read_chunks(paths, Settings()))


def test_a_partitioned_set_keeps_the_column_in_its_folder_names(tmp_path):
    frame = pd.DataFrame({"Region": ["North/East", "South", None], "Amount": 5.0})
    frame.to_parquet(tmp_path, partition_cols=["Region"], index=False)

    ledger = read(sorted(tmp_path.rglob("*.parquet")))

    assert values(ledger, "Region") == ["North/East", "South", None]
