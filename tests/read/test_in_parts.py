"""A ledger whose first rows mislead is read in chunks, and on Dask, as it is in memory."""

import numpy as np
import pandas as pd
import pytest
from ledger_files import csv_file, read, reasons, values

from auditkit.engine.opening import open_ledger
from auditkit.read.formats import delimited
from auditkit.records.ledger import concat
from auditkit.settings import Settings
from auditkit.steps import silent

ROWS = 3000
LATE = 2555  # past the rows that are compared one with the next
SAME = ("kinds", "net", "currency", "sole_currency", "foreign", "converted", "decimal")
SAID = ("set_aside", "unreadable", "sum_checks", "choices", "warnings")


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK", 2**14)
    monkeypatch.setattr("auditkit.read.samples.CELLS_SAMPLED", 100)
    monkeypatch.setattr("auditkit.read.samples.ROWS_SAMPLED", 100)


def payments():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "Date": "2025-03-14",
            "Vendor": [f"Shop {number}" for number in rng.integers(50, size=ROWS)],
            "Amount": rng.integers(100, 90_000, ROWS) / 100,
        }
    )


def once(usual, rare, row=LATE):
    return pd.Series(usual, range(ROWS)).mask(np.arange(ROWS) == row, rare)


def late_comers():
    """Each ledger, with the net column and the currency column that it should get."""
    table, late = payments(), np.arange(ROWS) >= LATE
    amount = table["Amount"]
    written, moves = amount.map("{:.2f}".format), once(-amount, amount)
    signs = once("", "€") + once("", "$", LATE + 300)
    balance = (moves.cumsum() + 2e6).round(2)
    sides = {"Toleo": once(amount, np.nan), "Ingizo": once(np.nan, amount), "Balance": balance}
    by_type = "Amount signed by Type"
    return {
        "one credit": (table.assign(Type=once("Debit", "Credit")), by_type, None),
        "one C among Ds": (table.assign(Type=once("D", "C")), by_type, None),
        "one CR among blanks": (table.assign(Type=once(None, "CR")), by_type, None),
        "one unknown mark, and a balance": (
            table.assign(Type=once("Toa", "Weka"), Balance=balance),
            by_type,
            None,
        ),
        "one figure in a second column, and a balance": (
            table.drop(columns="Amount").assign(**sides),
            "Toleo less Ingizo",
            None,
        ),
        "one credit, written as a negative": (
            table.drop(columns="Amount").assign(Debit=sides["Toleo"], Credit=-sides["Ingizo"]),
            "Debit less Credit",
            None,
        ),
        "sides at first, then other words": (
            table.assign(Type=np.where(table.index < 700, ["Debit", "Credit"] * 1500, "Fee")),
            None,
            None,
        ),
        "credit letters, far from any debit": (
            table.assign(Amount=written + np.where(table.index // 1000 == 1, " s", " h")),
            None,
            None,
        ),
        "one sign": (table.assign(Amount=once("", "€") + written), None, None),
        "two signs": (table.assign(Amount=signs + written), None, "Currency"),
        "one other currency": (table.assign(Ccy=once("EUR", "USD")), None, "Ccy"),
        "blank, then numbers": (table.assign(Boxes=written.where(late)), None, None),
        "blank, then dates": (table.assign(Cleared=table["Date"].where(late)), None, None),
        "decimals, then codes": (
            table.assign(Depot=np.where(table.index < 700, "1.5", table["Vendor"])),
            None,
            None,
        ),
        "one telling date": (table.assign(Date=once("03/04/2025", "25/04/2025")), None, None),
    }


def in_parts(source, **options):
    return concat(open_ledger(source, Settings(**options), silent).map(lambda part: part, ""))


def in_chunks(files, **options):
    """The ledger read in chunks, which must be the same as in memory."""
    return same(in_parts(files, chunk_rows=500, **options), read(files, **options))


def same(ledger, whole):
    pd.testing.assert_frame_equal(ledger.table, whole.table, check_index_type=False)
    for name in SAME:
        assert getattr(ledger, name) == getattr(whole, name), name
    for name in SAID:
        assert sorted(map(str, getattr(ledger, name))) == sorted(map(str, getattr(whole, name)))
    return ledger


def saved(table, path):
    table.to_csv(path, index=False)
    return path


@pytest.mark.parametrize("case", late_comers())
def test_what_comes_late_or_once_counts_in_chunks(case, tmp_path):
    table, net, currency = late_comers()[case]

    ledger = in_chunks(saved(table, tmp_path / "ledger.csv"))

    assert (ledger.net, ledger.currency) == (net, currency)
    assert not net or (ledger.table[net] < 0).tolist() == once(False, True).tolist()


@pytest.mark.parametrize("case", late_comers())
def test_what_comes_late_or_once_counts_on_dask(case):
    dd = pytest.importorskip("dask.dataframe")
    table, net, currency = late_comers()[case]

    ledger = same(in_parts(dd.from_pandas(table, npartitions=5)), read(table))

    assert (ledger.net, ledger.currency) == (net, currency)


def test_unknown_marks_can_be_asked_for_where_each_part_has_only_one(tmp_path):
    dd = pytest.importorskip("dask.dataframe")
    table = payments().assign(Aina=["Weka"] * 1800 + ["Toa"] * 1200)
    asked = {"target": "Amount,Aina"}

    chunked = in_chunks(saved(table, tmp_path / "ledger.csv"), **asked)
    same(in_parts(dd.from_pandas(table, npartitions=5), **asked), read(table, **asked))

    assert np.sign(values(chunked, chunked.net)).tolist() == [1] * 1800 + [-1] * 1200


def test_a_cell_of_a_later_partition_is_named_by_its_row_in_the_whole():
    dd = pytest.importorskip("dask.dataframe")
    table = payments().assign(Amount=once("12.50", "tbc"))

    ledger = in_parts(dd.from_pandas(table, npartitions=5))

    assert ledger.unreadable == read(table).unreadable
    assert f"C{LATE + 2} " in ledger.unreadable["Amount"][LATE]


def test_a_later_file_may_bring_the_first_credit_and_another_column(tmp_path):
    first, second = payments().assign(Type="D"), payments().assign(Type="C", Note="late")

    ledger = in_chunks([saved(first, tmp_path / "1.csv"), saved(second, tmp_path / "2.csv")])

    assert ledger.table[ledger.net].sum() == pytest.approx(0)
    assert ledger.table["Note"].count() == ROWS


def test_a_later_file_may_bring_unheaded_figures_beside_two_currencies(tmp_path):
    first = payments().assign(**{"Original amount": 2.5, "Original currency": once("EUR", "USD")})
    second = first.assign(**{"": 7.5})

    ledger = in_chunks([saved(first, tmp_path / "1.csv"), saved(second, tmp_path / "2.csv")])

    assert ledger.table["Column F"].sum() == 7.5 * ROWS


class TestUnheadedColumns:
    def file(self, folder, extra, header=("Date", "Vendor", "Amount", ""), below=()):
        rows = ([*row, *extra(at)] for at, row in enumerate(payments().to_numpy().tolist()))
        return csv_file(folder, [header] * bool(header) + [*rows, *below])

    @pytest.mark.parametrize("header", [("Date", "Vendor", "Amount", ""), ()])
    def test_one_that_starts_late_is_read(self, header, tmp_path):
        ledger = in_chunks(self.file(tmp_path, lambda at: [2.5 if at >= LATE else ""], header))

        assert ledger.table["Column D"].sum() == 2.5 * (ROWS - LATE)

    def test_one_late_mark_in_it_signs_the_amount(self, tmp_path):
        ledger = in_chunks(self.file(tmp_path, lambda at: ["CR" * (at == LATE)]))

        assert np.flatnonzero(ledger.table[ledger.net] < 0).tolist() == [LATE]

    def test_the_first_lines_may_stop_short_of_it(self, tmp_path):
        path = self.file(tmp_path, lambda at: ["x"] * (at >= 1000), ("Date", "Vendor", "Amount"))

        assert in_chunks(path).table["Column D"].count() == ROWS - 1000

    def test_it_may_hold_only_the_label_of_a_total(self, tmp_path):
        path = self.file(tmp_path, lambda at: [""], below=[["2025-03-31", "", 99.5, "Total"]])

        ledger = in_chunks(path)

        assert list(ledger.kinds) == ["Date", "Vendor", "Amount"]
        assert reasons(ledger) == {ROWS + 2: "a total or subtotal"}


class TestUnlabelledBalances:
    def statement(self, folder, moves, opening, missing=0, turnover=False, order=1):
        totals = [moves[moves > 0].sum(), moves[moves < 0].sum()] * turnover
        amounts = np.round([opening, *moves, *totals, opening + moves.sum() + missing], 2)[::order]
        table = pd.DataFrame({"Date": "2025-03-14", "Text": "Duka", "Amount": amounts})
        return saved(table, folder / "statement.csv")

    def moves(self, falling):
        return np.where(falling, -1, 1) * payments()["Amount"].to_numpy()

    @pytest.mark.parametrize("shape", [{}, {"turnover": True}, {"order": -1}])
    @pytest.mark.parametrize("falling", [np.arange(ROWS) % 2 == 0, np.arange(ROWS) > LATE])
    def test_they_are_found_whatever_their_size_and_distance(self, falling, shape, tmp_path):
        moves = self.moves(falling)

        ledger = in_chunks(self.statement(tmp_path, moves, 50.37, **shape))

        assert sorted(values(ledger, "Amount")) == sorted(moves)
        assert "agree with the 3,000 records" in ledger.sum_checks[0]

    def test_a_short_statement_in_several_chunks(self, tmp_path, monkeypatch):
        monkeypatch.setattr(delimited, "BLOCK", 256)
        moves = self.moves(np.arange(ROWS) % 2 == 0)[:60]
        path = self.statement(tmp_path, moves, 1000.37)

        assert values(same(in_parts(path, chunk_rows=10), read(path)), "Amount") == list(moves)

    def test_a_far_record_may_equal_one_by_chance(self, tmp_path):
        moves = self.moves(np.arange(ROWS) % 2 == 0)

        assert len(in_chunks(self.statement(tmp_path, moves, moves[1501])).table) == ROWS

    def test_first_and_last_rows_that_do_not_tie_out_stay_records(self, tmp_path):
        path = self.statement(tmp_path, self.moves(np.arange(ROWS) % 2 == 0), 50.37, missing=0.01)

        assert len(in_chunks(path).table) == ROWS + 2

    def test_they_are_found_where_the_first_credit_mark_is_late(self, tmp_path):
        table = payments().assign(Type=once("D", "C"))
        moved = (table["Amount"] * once(1, -1)).sum()
        ends = table[:2].assign(Amount=[50.37, round(50.37 + moved, 2)])
        path = saved(pd.concat([ends[:1], table, ends[1:]]), tmp_path / "statement.csv")

        assert list(reasons(in_chunks(path))) == [2, ROWS + 3]
