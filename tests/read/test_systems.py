"""Exports in the styles of accounting systems, and plain tables that only resemble them."""

import random

import pytest
from ledger_files import csv_file, read, reasons, values, workbook

HEADER = ["Date", "Ref", "Supplier", "Amount"]
RECORDS = [[f"2024-01-{n + 10}", f"R{n}", "ABC"[n % 3], 100.25 + n] for n in range(12)]
AMOUNTS = [record[3] for record in RECORDS]


class TestPlainTablesKeepEveryRecord:
    @pytest.mark.parametrize("name", ["Total", "Sub total"])
    def test_a_category_called_total(self, name, tmp_path):
        rng = random.Random(0)
        rows = [[rng.choice([name, "Shell", "BP"]), rng.randrange(10**5) / 100] for _ in range(60)]

        ledger = read(csv_file(tmp_path, [["Supplier", "Amount"], *rows]))

        assert ledger.table.to_numpy().tolist() == rows

    def test_but_recurring_totals_that_add_up_are_totals(self, tmp_path):
        rows = [row for n in range(5) for row in (["A", 10 + n], ["B", 5], ["Total", 15 + n])]

        ledger = read(csv_file(tmp_path, [["Supplier", "Amount"], *rows]))

        assert list(reasons(ledger)) == [4, 7, 10, 13, 16]

    @pytest.mark.parametrize(("last", "records"), [(300, 13), (1_200, 12)])
    def test_a_large_last_row_is_a_total_only_if_it_is_of_that_size(self, last, records, tmp_path):
        rows = [row[2:] for row in (HEADER, *RECORDS)]

        assert len(read(csv_file(tmp_path, [*rows, ["", last]])).table) == records

    def test_a_first_record_with_no_figures_is_not_part_of_the_header(self, tmp_path):
        rows = [HEADER, ["unknown", "R1", "A", "to follow"], *RECORDS]

        ledger = read(csv_file(tmp_path, rows))

        assert list(ledger.kinds) == HEADER
        assert values(ledger, "Amount") == [None, *AMOUNTS]

    def test_columns_named_by_their_positions(self, tmp_path):
        ledger = read(csv_file(tmp_path, [[0, 1, 2], *([n, n * n, 2.5] for n in range(9))]))

        assert list(ledger.kinds) == ["0", "1", "2"]
        assert values(ledger, "1") == [n * n for n in range(9)]

    def test_a_record_that_says_one_heading_twice_is_no_header(self, tmp_path):
        rows = [["Vendor", "Type", "Town"], ["Acme", "Vendor", "Hull"], ["Vendor", "Vendor", "Ely"]]

        assert values(read(csv_file(tmp_path, rows)), "Town") == ["Hull", "Ely"]

    def test_items_that_are_spelt_as_currencies(self, tmp_path):
        assert not read(csv_file(tmp_path, [["Item", "Amount"], ["Pen", 1], ["Rub", 2]])).currency


@pytest.mark.parametrize(
    "rows",
    [
        [["EXTF", 700, 21, "Batch", 13, 29098, 55003, 4, 1, 0, 0], HEADER, *RECORDS],
        [["From", "2024-01-01", "To", "2024-01-31"], [], HEADER, *RECORDS],
        [HEADER, [1, 2, 3, 4], *RECORDS],
        [HEADER, *RECORDS, [], ["Prepared by:", "JD", "Date:", "2024-02-01"]],
        [HEADER, *RECORDS[:6], ["", "", "History balance:", 616.5], *RECORDS[6:]],
    ],
    ids=["preamble", "parameters", "numbered columns", "sign-off", "balance"],
)
def test_the_records_are_found_among(rows, tmp_path):
    ledger = read(csv_file(tmp_path, rows))

    assert list(ledger.kinds) == HEADER
    assert values(ledger, "Amount") == AMOUNTS


@pytest.mark.parametrize(
    ("heading", "ending"),
    [(["{}", "", "Opening balance", 50], ""), (["{} (Balance forward)"], " (Balance forward)")],
)
def test_an_account_named_beside_its_opening_balance_is_a_group(heading, ending, tmp_path):
    rent, fuel = ([heading[0].format(name), *heading[1:]] for name in ("Rent", "Fuel"))

    ledger = read(workbook(tmp_path, [HEADER, rent, *RECORDS[:5], fuel, *RECORDS[5:]]))

    assert values(ledger, "Amount") == AMOUNTS
    assert values(ledger, "Group") == [f"Rent{ending}"] * 5 + [f"Fuel{ending}"] * 7


@pytest.mark.parametrize(("subtotals", "second"), [(True, "Acme"), (False, None)])
def test_a_name_written_once_for_each_subtotalled_group_is_filled_down(subtotals, second, tmp_path):
    rows = [["Vendor", "Ref", "Amount"], ["Acme", "R1", 1], ["", "R2", 2], ["Acme Total", "", 3]]
    rows += [["Bolt", "R3", 4], ["", "R4", 5], ["Bolt Total", "", 9]]

    ledger = read(workbook(tmp_path, [row for row in rows if subtotals or row[1]]))

    assert values(ledger, "Vendor")[:3] == ["Acme", second, "Bolt"]


def test_codes_under_the_names_that_systems_give_them(tmp_path):
    header = ["BELNR", "KOSTL", "SEGMENT2", "CREATED_BY", "Cuenta contable", "DMBTR"]

    ledger = read(csv_file(tmp_path, [header, *([4100 + n] * 6 for n in range(5))]))

    assert list(ledger.kinds.values()) == ["code"] * 5 + ["number"]


def test_a_minus_guarded_against_excel(tmp_path):
    rows = [["Vendor", "Amount"], ["A", "'-1,200.50"], ["B", 3]]

    assert values(read(csv_file(tmp_path, rows)), "Amount") == [-1200.5, 3]


@pytest.mark.parametrize(
    ("option", "words"), [({"decimal": ","}, "'Amount'"), ({"day_first": False}, "'Date'")]
)
def test_a_flag_that_the_values_contradict_draws_a_warning(option, words, tmp_path):
    path = csv_file(tmp_path, [["Date", "Amount"], ["25/03/2024", 1.5], ["01/04/2024", 2.25]])

    warning = read(path, **option).warnings[0]

    assert words in warning
    assert not read(path, decimal=".", day_first=True).warnings
