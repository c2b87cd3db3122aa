"""What only workbooks have: sheets, formulas, hidden rows, fills and other formats."""

import re
import struct
import subprocess
import sys
import zipfile
from datetime import date

import pandas as pd
import pytest
import xlsxwriter
from ledger_files import HEADER, RECORDS, csv_file, read, rewrite_part, values, workbook
from openpyxl.styles import Color, PatternFill
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from auditkit.errors import InputError
from auditkit.read.formats import preload
from auditkit.settings import Settings

ROWS = [HEADER, *RECORDS]
MARCH = [HEADER, [date(2024, 3, 1), "Bolt", "6100", 7]]
SHEET = "xl/worksheets/sheet1.xml"


def fill(cells, color):
    for cell in cells:
        cell.fill = PatternFill("solid", fgColor=color)


class TestSheets:
    def test_sheets_with_the_same_columns_are_joined_and_the_cover_is_not(self, tmp_path):
        march = [row[::-1] for row in [[name.upper() for name in HEADER], MARCH[1]]]

        ledger = read(
            workbook(tmp_path, {"Cover": [["Audit file"]], "Winter": ROWS, "March": march})
        )

        assert [source.sheet for source in ledger.sources] == ["Winter", "March"]
        assert ledger.places[["source", "row"]].to_numpy().tolist() == [
            [0, 2],
            [0, 3],
            [0, 4],
            [1, 2],
        ]
        assert values(ledger, "Amount") == [100.25, 2000, -30.5, 7]
        assert ledger.sources[1].positions["Amount"] == 0
        assert ledger.choices[0].value == "'Winter' and 'March'"

    def test_an_extract_is_not_counted_twice_unless_asked(self, tmp_path):
        path = workbook(tmp_path, {"Sample": ROWS[:3], "Ledger": ROWS})

        assert len(read(path).table) == 3
        assert "'Sample'" in read(path).warnings[0]
        assert len(read(path, sheet=("all",)).table) == 5

    def test_a_sheet_that_is_nearly_the_same_is_not_passed_over_in_silence(self, tmp_path):
        march = [[*HEADER, "VAT"], [*MARCH[1], 1.4]]

        assert "'VAT'" in read(workbook(tmp_path, {"Winter": ROWS, "March": march})).warnings[0]

    def test_sheets_can_be_named(self, tmp_path):
        path = workbook(
            tmp_path, {"Winter": ROWS, "March ": MARCH, "Rates": [["Code", "Rate"], ["A", 2]]}
        )

        assert len(read(path, sheet=("march",)).table) == 1
        with pytest.raises(InputError, match="Did you mean 'Winter'"):
            read(path, sheet=("Wintr",))
        with pytest.raises(InputError, match="cannot be one ledger"):
            read(path, sheet=("Winter", "Rates"))

    def test_the_named_target_picks_its_sheet(self, tmp_path):
        path = workbook(tmp_path, {"Ledger": ROWS, "Rates": [["Code", "Rate"], ["A", 2]]})

        assert read(path, target="Rate").sources[0].sheet == "Rates"


class TestFormulas:
    def test_errors_and_formulas_with_no_value_are_named(self, tmp_path):
        rows = [
            *ROWS,
            [date(2024, 3, 1), "A", "1", "#DIV/0!"],
            [date(2024, 3, 2), "B", "1", "=D2*2"],
        ]

        ledger = read(workbook(tmp_path, rows))

        assert values(ledger, "Amount")[3:] == [None, None]
        assert "Data!D5 (Amount) holds the error #DIV/0!" in ledger.unreadable["Amount"][3]
        assert (
            "Data!D6 (Amount) is a formula with no stored value" in ledger.unreadable["Amount"][4]
        )

    @pytest.mark.parametrize(("stored", "amounts"), [((8, 0), [8, 0]), ((0, 0), [None, None])])
    def test_stored_values_are_used_but_not_placeholder_zeros(self, stored, amounts, tmp_path):
        with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
            sheet = book.add_worksheet()
            sheet.write_row(0, 0, ["Vendor", "Amount"])
            for row, value in enumerate(stored, 1):
                sheet.write(row, 0, "Acme")
                sheet.write_formula(row, 1, "=4*2", None, value)

        assert values(read(tmp_path / "a.xlsx"), "Amount") == amounts


def test_hidden_rows_are_read_and_counted_with_or_without_cell_references(tmp_path):
    path = workbook(tmp_path, ROWS, lambda sheet: setattr(sheet.row_dimensions[3], "hidden", True))
    assert read(path).places["hidden"].tolist() == [False, True, False]

    rewrite_part(path, SHEET, lambda xml: re.sub(rb' r="\w+"', b"", xml))
    assert read(path).places["hidden"].tolist() == [False, True, False]


def test_both_epochs_give_the_same_dates(tmp_path):
    path = workbook(
        tmp_path,
        [*ROWS, [43_894, "A", "1", 1]],
        lambda sheet: setattr(sheet.parent, "epoch", CALENDAR_MAC_1904),
    )

    assert values(read(path), "Date")[::3] == [
        pd.Timestamp("2024-01-15"),
        pd.Timestamp("2024-03-05"),
    ]


def test_a_label_merged_down_belongs_to_each_row_but_an_amount_does_not(tmp_path):
    path = workbook(
        tmp_path, ROWS, lambda sheet: [sheet.merge_cells(cells) for cells in ("B2:B3", "D3:D4")]
    )

    assert values(read(path), "Vendor") == ["Acme", "Acme", "NA"]
    assert values(read(path), "Amount") == [100.25, 2000, None]


class TestFills:
    @pytest.mark.parametrize(
        "green", [Color("FFC6EFCE"), Color("FF00B050"), Color(theme=6, tint=0.8), Color(indexed=42)]
    )
    def test_any_green_marks_its_row(self, green, tmp_path):
        def paint(sheet):
            fill(sheet[2], green)
            fill(sheet[3], Color("FFFFFF00"))
            fill([sheet["D4"]], green)

        assert read(workbook(tmp_path, ROWS, paint), normal_color="green").colored.tolist() == [
            True,
            False,
            True,
        ]

    def test_a_column_painted_throughout_marks_nothing(self, tmp_path):
        path = workbook(
            tmp_path, ROWS, lambda sheet: fill([*sheet["D"], *sheet[3]], Color("FF00B050"))
        )

        assert read(path, normal_color="#00b050").colored.tolist() == [False, True, False]

    def test_a_csv_has_no_fills(self, tmp_path):
        with pytest.raises(InputError, match="Fill colours cannot be read"):
            read(csv_file(tmp_path, ROWS), normal_color="green")


@pytest.mark.parametrize("cell", ["XFD1048576", "XFD5000", "D1048576", "ZZ60000"])
def test_a_stray_cell_far_away_is_a_note(cell, tmp_path):
    ledger = read(workbook(tmp_path, ROWS, lambda sheet: sheet.__setitem__(cell, "x")))

    assert list(ledger.table) == HEADER
    assert values(ledger, "Amount") == [100.25, 2000, -30.5]
    assert 4 + sum(entry.rows for entry in ledger.set_aside) == int(cell.lstrip("XFDZ"))


@pytest.mark.parametrize("suffix", ["xls", "ods", "xlsm"])
def test_other_formats_read_the_same(suffix, soffice, tmp_path):
    def dress(sheet):
        sheet.row_dimensions[4].hidden = True
        sheet["D3"] = "=100+0.25"
        fill(sheet[3], Color("FF00FF00"))

    path = workbook(tmp_path, [["Purchases"], *ROWS, [date(2024, 3, 1), "A", "1", "=1/0"]], dress)
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = [soffice, profile, "--headless", "--convert-to", suffix, path.name]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)

    ledger = read(path.with_suffix(f".{suffix}"), normal_color=None if suffix == "ods" else "green")

    assert values(ledger, "Amount") == [100.25, 2000, -30.5, None]
    assert values(ledger, "Account") == ["0610", "6100", "6100", "1"]
    assert ledger.table["Date"][0] == pd.Timestamp("2024-01-15")
    assert ledger.places["row"].tolist() == [3, 4, 5, 6]
    assert ledger.places["hidden"].tolist() == [False, True, False, False]
    assert list(ledger.unreadable["Amount"]) == [3]
    assert suffix == "ods" or ledger.colored.tolist() == [True, False, False, False]


def test_a_binary_workbook(tmp_path):
    def record(number, body=b""):
        kind = [number] if number < 128 else [number & 127 | 128, number >> 7]
        return bytes([*kind, len(body)]) + body

    def wide(text):
        return struct.pack("<I", len(text)) + text.encode("utf-16-le")

    def links(kind, target):
        schemas = "http://schemas.openxmlformats.org"
        return (
            f'<Relationships xmlns="{schemas}/package/2006/relationships"><Relationship Id="rId1" '
            f'Type="{schemas}/officeDocument/2006/relationships/{kind}" Target="{target}"/>'
            "</Relationships>"
        )

    sheet = record(129) + record(148, struct.pack("<4I", 0, 2, 0, 1)) + record(145)
    for row, cells in enumerate([["Vendor", "Amount"], ["Acme", 10.5], ["Total", 10.5]]):
        sheet += record(0, struct.pack("<I", row) + bytes(13))
        for column, cell in enumerate(cells):
            kind, body = (6, wide(cell)) if isinstance(cell, str) else (5, struct.pack("<d", cell))
            sheet += record(kind, struct.pack("<2I", column, 0) + body)
    tab = record(156, struct.pack("<2I", 0, 1) + wide("rId1") + wide("Data"))
    with zipfile.ZipFile(tmp_path / "a.xlsb", "w") as archive:
        archive.writestr("_rels/.rels", links("officeDocument", "xl/workbook.bin"))
        archive.writestr("xl/_rels/workbook.bin.rels", links("worksheet", "worksheets/sheet1.bin"))
        archive.writestr(
            "xl/workbook.bin",
            b"".join([record(131), record(143), tab, record(144), record(157), record(132)]),
        )
        archive.writestr("xl/worksheets/sheet1.bin", sheet + record(146) + record(130))

    ledger = read(tmp_path / "a.xlsb")

    assert (ledger.sources[0].sheet, values(ledger, "Amount")) == ("Data", [10.5])


class TestPreloading:
    def test_a_preloaded_workbook_reads_the_same(self, tmp_path):
        path = workbook(tmp_path, {"Cover": [["Purchases"]], "Data": [HEADER, *RECORDS]})
        plain = read(path)

        preload([path], Settings())

        assert read(path).table.equals(plain.table)

    def test_a_file_that_changes_afterwards_is_read_as_it_is_then(self, tmp_path):
        preload([workbook(tmp_path, [HEADER, *RECORDS])], Settings())

        assert len(read(workbook(tmp_path, [HEADER, *RECORDS, *RECORDS])).table) == 6

    def test_a_fault_is_raised_only_by_reading(self, tmp_path):
        path = workbook(tmp_path, [HEADER, *RECORDS])
        path.write_bytes(path.read_bytes()[:-200])

        preload([path], Settings())

        with pytest.raises(InputError, match="damaged"):
            read(path)

    def test_it_loads_neither_numpy_nor_pandas(self, tmp_path):
        program = (
            "import sys, pathlib; from auditkit.read.formats import Settings, preload; "
            "preload([pathlib.Path(sys.argv[1])], Settings(normal_color='green')); "
            "import atexit; atexit.register(lambda: print('numpy' in sys.modules))"
        )
        command = [sys.executable, "-c", program, workbook(tmp_path, [HEADER, *RECORDS])]

        assert subprocess.check_output(command, text=True).strip() == "False"


def test_true_among_amounts_is_not_the_amount_one(tmp_path):
    rows = [["Vendor", "Amount"], ["A", 1], ["B", True], ["C", 2.5], ["D", 4]]

    ledger = read(workbook(tmp_path, rows))

    assert ledger.table["Amount"].sum() == 7.5
