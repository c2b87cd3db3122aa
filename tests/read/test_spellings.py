"""Amounts, dates and codes as text, and the kind of each column."""

import math

import pandas as pd
import pytest
from ledger_files import csv_file, read, text_file, values, workbook

from auditkit.errors import InputError
from auditkit.read import read_amount, read_ledger
from auditkit.settings import Settings


def column_file(folder, name, cells, separator=","):
    rows = [["Vendor", name, "Net"], *(["Acme", cell, "1"] for cell in cells)]
    return csv_file(folder, rows, separator=separator)


@pytest.mark.parametrize(
    ("written", "amount"),
    [
        ("1,234.50", 1234.5),
        ("1.234,50 €", 1234.5),
        ("1\u202f234,5", 1234.5),
        ("CHF 11'373.94", 11373.94),
        ("₹1,23,456.00", 123456),
        ("(123.45)", -123.45),
        ("$ (123.45)", -123.45),
        ("-£5", -5),
        ("£-5", -5),
        ("123.45-", -123.45),
        ("123.45 CR", -123.45),
        ("123.45Dr", 123.45),
        ("−7", -7),
        ("+7", 7),
        ("Fr. 12.-", 12),
        ("1.2E+3", 1200),
        ("25%", 0.25),
        ("R 1,200.00", 1200),
        (".5", 0.5),
        ("$.50", 0.5),
        ("１２３", 123),
        ("Â£9.99", 9.99),
    ],
)
def test_amounts_in_the_usual_spellings(written, amount):
    assert read_amount(written) == amount


@pytest.mark.parametrize(
    "written", ["about 12", "1,23,4", "12-34", "(12", "--5", "1e999", "5k", ""]
)
def test_what_is_not_an_amount_never_becomes_one(written):
    assert math.isnan(read_amount(written))


@pytest.mark.parametrize(
    ("written", "moment"),
    [
        ("2024-03-05", "2024-03-05"),
        ("2024/3/5", "2024-03-05"),
        ("2024-03-05T14:30:00+02:00", "2024-03-05 14:30"),
        ("2024-03-05 14:30:00.5Z", "2024-03-05 14:30:00.5"),
        ("5-Mar-24", "2024-03-05"),
        ("05MAR2024", "2024-03-05"),
        ("Tuesday, March 5th, 2024", "2024-03-05"),
        ("5. März 2024", "2024-03-05"),
        ("5 juil. 2024", "2024-07-05"),
        ("5 de marzo de 2024", "2024-03-05"),
        ("3/25/2024 12:05 AM", "2024-03-25 00:05"),
        ("25/3/99 2:05:09 pm", "1999-03-25 14:05:09"),
        ("05.03.2024", "2024-03-05"),
        ("2024年3月5日", "2024-03-05"),
        ("20240305", "2024-03-05"),
        ("45356", "2024-03-05"),
        ("Mar-24", "2024-03-01"),
    ],
)
def test_dates_in_the_usual_spellings(written, moment, tmp_path):
    assert values(read(column_file(tmp_path, "Date", [written])), "Date") == [pd.Timestamp(moment)]


def test_an_impossible_date_is_named(tmp_path):
    ledger = read(column_file(tmp_path, "Date", ["2024-02-28", "2024-02-30", "2024-03-01"]))

    assert values(ledger, "Date")[1] is None
    assert ledger.unreadable["Date"] == {
        1: "Cell B3 (Date) holds '2024-02-30', which cannot be read as a date."
    }


class TestDayAndMonth:
    AMBIGUOUS = "Date,Vendor,Amount\n01/02/2024,A,1\n03/04/2024,B,2\n"

    def test_the_flag_is_asked_for(self, tmp_path):
        with pytest.raises(
            InputError, match=r"'01/02/2024' in row 2.*--day-first or --month-first"
        ):
            read(text_file(tmp_path, self.AMBIGUOUS))

    @pytest.mark.parametrize(("day_first", "first"), [(True, "2024-02-01"), (False, "2024-01-02")])
    def test_the_flag_settles_it(self, day_first, first, tmp_path):
        ledger = read(text_file(tmp_path, self.AMBIGUOUS), day_first=day_first)

        assert ledger.table["Date"][0] == pd.Timestamp(first)

    def test_another_column_settles_it(self, tmp_path):
        ledger = read(text_file(tmp_path, "Date,Due,Amount\n01/02/2024,01/31/2024,1\n"))

        assert ledger.table["Date"][0] == pd.Timestamp("2024-01-02")

    def test_another_file_settles_it(self, tmp_path):
        other = text_file(tmp_path, "Date,Vendor,Amount\n25/04/2024,C,3\n", "other.csv")

        ledger = read([text_file(tmp_path, self.AMBIGUOUS), other])

        assert ledger.table["Date"].dt.month.tolist() == [2, 4, 4]

    def test_a_column_in_both_orders_settles_nothing(self, tmp_path):
        with pytest.raises(InputError, match="--day-first"):
            read(column_file(tmp_path, "Date", ["25/01/2024", "01/26/2024", "01/02/2024"]))

    def test_an_unused_column_stays_text(self, tmp_path):
        ledger = read(text_file(tmp_path, self.AMBIGUOUS), target="Amount", using=("Vendor",))

        assert values(ledger, "Date") == ["01/02/2024", "03/04/2024"]
        assert "--day-first" in ledger.warnings[0]
        assert "01/02" not in ledger.warnings[0]

    def test_a_cut_off_date_uses_the_column(self, tmp_path):
        with pytest.raises(InputError, match="--day-first"):
            read(
                text_file(tmp_path, self.AMBIGUOUS),
                target="Amount",
                using=(),
                normal_before="2024-03-01",
            )

    def test_a_preview_warns(self, tmp_path):
        ledger = read_ledger(text_file(tmp_path, self.AMBIGUOUS), Settings(), preview=True)

        assert "--day-first" in ledger.warnings[0]

    def test_dates_that_a_spreadsheet_half_converted_draw_a_warning(self, tmp_path):
        rows = [["Date", "Amount"], [pd.Timestamp("2024-05-01"), 1], ["25/01/2024", 2]]

        assert "swapped the day and month" in read(workbook(tmp_path, rows)).warnings[0]


class TestDecimalMark:
    def test_one_telling_cell_settles_the_column(self, tmp_path):
        assert values(read(column_file(tmp_path, "Amount", ["1.234", "5,5"], ";")), "Amount") == [
            1234,
            5.5,
        ]

    def test_the_flag_is_asked_for(self, tmp_path):
        path = column_file(tmp_path, "Amount", ["1.234", "500"], ";")

        with pytest.raises(InputError, match="--decimal"):
            read(path)
        assert values(read(path, decimal=","), "Amount") == [1234, 500]
        assert values(read(path, decimal="."), "Amount") == [1.234, 500]

    def test_commas_between_fields_mean_a_decimal_point(self, tmp_path):
        assert values(read(column_file(tmp_path, "Amount", ["1,234", "500"])), "Amount") == [
            1234,
            500,
        ]

    def test_many_whole_amounts_show_a_thousands_mark(self, tmp_path):
        cells = ["500", *(f"{n},{n * 37:03}" for n in range(1, 25))]

        assert values(read(column_file(tmp_path, "Amount", cells, "\t")), "Amount")[:2] == [
            500,
            1037,
        ]

    def test_a_misprint_among_many_is_unreadable(self, tmp_path):
        ledger = read(column_file(tmp_path, "Amount", ["1,23", *["4.50"] * 20]))

        assert list(ledger.unreadable["Amount"]) == [0]

    def test_each_file_has_its_own(self, tmp_path):
        german = text_file(tmp_path, "Vendor;Amount\nA;1.234\nB;0,5\n")
        (tmp_path / "other").mkdir()
        english = text_file(tmp_path / "other", "Vendor,Amount\nA,1.234\nB,0.5\n")

        assert values(read([german, english]), "Amount") == [1234, 0.5, 1.234, 0.5]


def test_a_dash_is_zero_only_in_accounting_format(tmp_path):
    assert values(read(column_file(tmp_path, "Amount", ["1,200.00", " -  "])), "Amount") == [
        1200,
        0,
    ]
    assert values(read(column_file(tmp_path, "Amount", ["12.5", "-"])), "Amount") == [12.5, None]


def test_hours_are_not_added_to_days(tmp_path):
    ledger = read(column_file(tmp_path, "Time", ["2 days", "1 day", "5 hours"]))

    assert values(ledger, "Time") == [2, 1, None]


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("Account", ["6100", "6200"], "code"),
        ("GL Account", ["6100.10", "6100.20"], "code"),
        ("VendorID", ["17", "4"], "code"),
        ("Cost Centre", ["10", "20"], "code"),
        ("Invoice", ["1001", "1002"], "code"),
        ("Sort code", ["10-11-12", "20-01-22"], "code"),
        ("Thing", ["0012", "3400"], "code"),
        ("Thing", ["4000123412341234", "4000123412349999"], "code"),
        ("Thing", ["85123", "71053", "84406B", "84029G", "22752"], "code"),
        ("Account balance", ["6100", "6200"], "number"),
        ("Invoice amount", ["1001", "1002"], "number"),
        ("Invoice", ["10.50", "99.99"], "number"),
        ("Number of items", ["1", "2"], "number"),
        ("Quantity", ["1", "2"], "number"),
        ("year", ["2023", "2024"], "number"),
        ("Days to due date", ["30", "45"], "number"),
        ("Salary", ["45000", "46000"], "number"),
        ("Y", ["45000", "46000"], "number"),
        ("Weight", ["12", "see note", "7.5"], "number"),
        ("Amount posted", ["45000", "46000"], "number"),
        ("Posted", ["45000", "46000"], "date"),
        ("When", ["2024-01-05", "2024-01-06"], "date"),
        ("Memo", ["paid by card", "late fee waived"], "text"),
    ],
)
def test_kinds_come_from_the_heading_and_the_values(name, cells, kind, tmp_path):
    assert read(column_file(tmp_path, name, cells)).kinds[name] == kind


def test_options_and_a_model_override_the_kind(tmp_path):
    path = text_file(tmp_path, "Account,Size,Amount\n6100,3,1.5\n6200,4,2.5\n")

    assert read(path, codes=("size",)).kinds["Size"] == "code"
    assert read(path, target="Account").kinds["Account"] == "number"
    assert read(path, like={"SIZE": "code", "Absent": "date"}).kinds["Size"] == "code"
    with pytest.raises(InputError, match="Did you mean 'Size'"):
        read(path, codes=("Sise",))


def test_a_code_reads_the_same_from_every_source(tmp_path):
    sources = [
        workbook(tmp_path, [["Account", "Amount"], [6100.0, 1], ["0610", 2]]),
        text_file(tmp_path, 'Account,Amount\n6100.0,1\n="0610",2\n'),
        pd.DataFrame({"Account": [6100.0, "0610"], "Amount": [1, 2]}),
    ]

    assert [values(read(source), "Account") for source in sources] == [["6100", "0610"]] * 3


def test_text_is_trimmed_and_has_one_spelling(tmp_path):
    ledger = read(column_file(tmp_path, "Name", ["Cafe\u0301 A", " Café\u00a0A ", "NA", ""]))

    assert values(ledger, "Name") == ["Café A", "Café A", "NA", None]


def test_a_german_credit_is_not_read_as_positive_hours(tmp_path):
    cells = ["10,50"] * 10 + ["12,50 H"]
    ledger = read(column_file(tmp_path, "Betrag", cells, ";"))

    assert ledger.table["Betrag"].sum() == 105 - 12.5
