"""The user's own workbook comes back whole, with the findings added."""

import re

import openpyxl
import pandas as pd
import pytest
import xlsxwriter
from ledger_files import pack, parts
from openpyxl.styles import Font, PatternFill
from workbook_tools import PADDED, lines, page, purchases, resaved, run, saved, with_ledger_sheet

from auditkit.errors import InputError
from auditkit.ooxml.book import WorkbookWriter
from auditkit.ooxml.editor import SheetEditor
from auditkit.ooxml.package import Package
from auditkit.render.workbook import suffix_for, write_workbook

SHEET = "xl/worksheets/sheet1.xml"
OURS = ("xl/worksheets/sheet2.xml", "xl/styles.xml", "xl/workbook.xml")
WORST = 132  # the row of the first padded record
HIGH = "FFF6B9B4"
ADDED = ["Audit flag", "Lead", "Expected", "Difference", "Reason"]


@pytest.fixture
def ledger(tmp_path):
    return saved(purchases(), tmp_path / "ledger.xlsx")


def edited(path, edit):
    book = openpyxl.load_workbook(path)
    edit(book)
    book.save(path)
    return path


def assert_marked(path, name="Purchases", row=WORST):
    sheet = openpyxl.load_workbook(path)[name]
    cells = dict(zip((cell.value for cell in sheet[1]), sheet[row], strict=True))
    assert cells["Audit flag"].value == "High"
    assert cells["Amount"].value - cells["Expected"].value == pytest.approx(
        cells["Difference"].value
    )
    assert {cells[name].fill.fgColor.rgb for name in ("Date", "Status", "Difference")} == {HIGH}
    return sheet


def test_flagged_rows_are_highlighted_and_keep_their_values_and_formats(ledger, tmp_path):
    def style(book):
        book.active.cell(WORST, 5).number_format = '"£"#,##0.00'
        book.active.cell(WORST, 5).font = Font(italic=True)

    before = edited(ledger, style).read_bytes()

    written = run(ledger, tmp_path)

    sheet = assert_marked(written.workbook)
    assert [cell.value for cell in sheet[1]][6:] == ADDED
    assert sheet.cell(WORST, 5).number_format == '"£"#,##0.00'
    assert sheet.cell(WORST, 5).font.italic
    assert [row[:6] for row in sheet.values] == list(openpyxl.load_workbook(ledger).active.values)
    filled = {row[0].row for row in sheet.iter_rows(min_row=2) if row[0].fill.fill_type}
    assert filled == {record + 2 for lead in written.findings.leads for record in lead.records}
    assert ledger.read_bytes() == before


def test_charts_macros_formulas_and_names_survive(tmp_path):
    (tmp_path / "vbaProject.bin").write_bytes(b"stands for a macro project")
    path = tmp_path / "ledger.xlsm"
    with xlsxwriter.Workbook(path) as book:
        book.add_vba_project(tmp_path / "vbaProject.bin")
        sheet, other = book.add_worksheet("Purchases"), book.add_worksheet("Notes")
        table = purchases().astype({"Date": str})
        for at, row in enumerate([table.columns, *table.to_numpy().tolist()]):
            sheet.write_row(at, 0, row)
        amount = table["Amount"][WORST - 2]
        sheet.write_formula(WORST - 1, 4, f"={amount}*1", None, amount)
        sheet.write_comment("A2", "Seen")
        sheet.conditional_format("E2:E161", {"type": "data_bar"})
        chart = book.add_chart({"type": "line"})
        chart.add_series({"values": "=Purchases!$E$2:$E$161"})
        other.insert_chart("B2", chart)
        other.print_area("A1:J20")

    written = run(path, tmp_path)

    before, after = parts(path), parts(written.workbook)
    assert written.workbook.suffix == ".xlsm"
    assert {name for name in before if before[name] != after[name]} == {
        "[Content_Types].xml",
        "xl/workbook.xml",
        "xl/_rels/workbook.xml.rels",
        "xl/styles.xml",
        SHEET,
    }
    assert b"macroEnabled.main" in after["[Content_Types].xml"]
    assert f"<f>{amount}*1</f><v>{amount}</v>".encode() in after[SHEET]
    assert after[SHEET].split(b"</sheetData>")[1] == before[SHEET].split(b"</sheetData>")[1]
    assert openpyxl.load_workbook(written.workbook)["Notes"].print_area == "'Notes'!$A$1:$J$20"
    with pytest.raises(InputError, match=r"can hold macros.*Name it \.xlsm"):
        write_workbook(written.findings, written.ledger, tmp_path / "plain.xlsx")


def prefixed(xml):
    xml = re.sub(rb"<(/?)(?=\w+[\s/>])", rb"<\1x:", xml)
    return xml.replace(b"xmlns=", b"xmlns:x=", 1)


SPELLINGS = {
    "prefixes": lambda name, xml: (
        prefixed(xml) if name in (SHEET, "xl/styles.xml", "xl/workbook.xml") else xml
    ),
    "no references": lambda name, xml: re.sub(rb' r="[A-Z]*\d+"', b"", xml),
    "other order and quotes": lambda name, xml: re.sub(
        rb'<(row|c) r="(\w+)"([^>/]*)', rb"<\1\3 r='\2' ", xml
    ),
    "indented": lambda name, xml: re.sub(rb"(<(?:row|c|xf|font|sheet)[ >])", rb"\r\n  \1", xml),
    "strict": lambda name, xml: re.sub(
        rb"schemas.openxmlformats.org/(spreadsheetml|officeDocument)/2006/",
        rb"purl.oclc.org/ooxml/\1/",
        xml,
    ),
    "no views": lambda name, xml: re.sub(rb"<(bookViews|sheetViews)>.*</\1>", b"", xml),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_xml_as_other_programs_write_it(ledger, tmp_path, spelling):
    pack({name: SPELLINGS[spelling](name, xml) for name, xml in parts(ledger).items()}, ledger)

    output = run(ledger, tmp_path).workbook

    if spelling == "strict":  # which openpyxl cannot open
        assert not any(b"2006/main" in xml for xml in map(parts(output).get, OURS))
        usual = rb"schemas.openxmlformats.org/\1/2006/"
        members = parts(output).items()
        pack({n: re.sub(rb"purl.oclc.org/ooxml/(\w+)/", usual, xml) for n, xml in members}, output)
    assert assert_marked(output).cell(WORST, 5).value == purchases()["Amount"][WORST - 2]


@pytest.mark.parametrize("spelling", ["prefixes", "no references", "indented"])
def test_a_sheet_in_many_blocks_is_marked_as_one_in_a_single_block(ledger, monkeypatch, spelling):
    pack({name: SPELLINGS[spelling](name, xml) for name, xml in parts(ledger).items()}, ledger)
    written, again = run(ledger, ledger.parent), ledger.with_name("again.xlsx")

    for size in (1000, 1777):
        monkeypatch.setattr("auditkit.ooxml.editor.BLOCK", size)
        monkeypatch.setattr("auditkit.ooxml.book.MOST_WAITING", size)
        write_workbook(written.findings, written.ledger, again)

        assert parts(again) == parts(written.workbook)


def test_a_failure_to_write_on_the_second_thread_is_raised(tmp_path, monkeypatch):
    def full(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr("auditkit.ooxml.book.ZipWriter._compress", full)

    with pytest.raises(InputError, match="No space left"):
        run(purchases(), tmp_path)


def test_a_workbook_with_no_styles_gains_them(tmp_path):
    members = parts(saved(purchases().astype({"Date": str}), tmp_path / "ledger.xlsx"))
    del members["xl/styles.xml"]
    bare = {
        name: re.sub(rb'<\w+ [^>]*styles\.xml[^>]*>| s="\d+"', b"", xml)
        for name, xml in members.items()
    }

    assert_marked(run(pack(bare, tmp_path / "ledger.xlsx"), tmp_path).workbook)


def test_a_filter_and_a_table_take_in_the_new_columns_so_that_sorting_is_safe(ledger, tmp_path):
    def add_filter(book):
        book.active.auto_filter.ref = "A1:F161"
        book.active.column_dimensions.group("E", "Z", outline_level=0)

    sheet = assert_marked(run(edited(ledger, add_filter), tmp_path).workbook)
    assert sheet.auto_filter.ref == "A1:K161"

    def add_table(book):
        book.active.auto_filter.ref = None
        book.active.add_table(openpyxl.worksheet.table.Table(displayName="Lines", ref="A1:F161"))

    sheet = assert_marked(run(edited(ledger, add_table), tmp_path).workbook)
    table = sheet.tables["Lines"]
    assert table.ref == table.autoFilter.ref == "A1:K161"
    assert table.column_names == [cell.value for cell in sheet[1]]


def test_new_columns_clear_merged_cells_and_do_not_repeat_a_heading(tmp_path):
    ledger = saved(purchases().assign(Reason="Stock"), tmp_path / "ledger.xlsx")
    edited(ledger, lambda book: book.active.merge_cells(f"G{WORST}:I{WORST}"))

    sheet = openpyxl.load_workbook(run(ledger, tmp_path).workbook)["Purchases"]

    assert [cell.value for cell in sheet[1]][9:] == [*ADDED[:4], "Reason (audit)"]
    assert (sheet.cell(WORST, 7).value, sheet.cell(WORST, 10).value) == ("Stock", "High")


def test_new_columns_pass_a_side_note_but_not_a_stray_cell_far_away(ledger):
    edited(ledger, lambda book: [book.active.cell(5, at, "note") for at in (8, 9, 16_000)])

    with Package(ledger) as package, WorkbookWriter(ledger.with_name("a.xlsx"), package) as book:
        edit = SheetEditor(book, "Purchases", 1, range(1, 7), [WORST])

        assert edit.free_columns(4) == range(10, 14)


def test_a_finding_on_a_hidden_row_says_so(ledger, tmp_path):
    edited(ledger, lambda book: setattr(book.active.row_dimensions[WORST], "hidden", True))

    output = run(ledger, tmp_path).workbook

    assert [one["Row"] for one in lines(output, "Findings") if one["Hidden"]] == [WORST]
    assert "include 1 row hidden in the source." in str(page(output, "Summary"))
    assert assert_marked(output).row_dimensions[WORST].hidden


def test_sheets_with_our_names_are_left_alone(ledger, tmp_path):
    def add_sheets(book):
        book.active.title = "Bob's <Findings>"
        for name in ("SUMMARY", "Findings", "Audit Findings"):
            book.create_sheet(name)["A1"] = "mine"
        book.active = book["SUMMARY"]

    book = openpyxl.load_workbook(run(edited(ledger, add_sheets), tmp_path).workbook)

    assert book.active.title == "Audit Summary"
    assert book["Findings"]["A1"].value == "mine"
    assert book["Audit Findings 2"]["D2"].hyperlink.location == f"'Bob''s <Findings>'!A{WORST}"


def test_a_sheet_with_no_headings_gains_none(tmp_path):
    purchases().to_excel(tmp_path / "ledger.xlsx", index=False, header=False)

    written = run(tmp_path / "ledger.xlsx", tmp_path, target="Column E", using=None, normal=None)

    sheet = openpyxl.load_workbook(written.workbook)["Sheet1"]
    assert (sheet["G1"].value, sheet.cell(WORST - 1, 7).value) == (None, "High")


def test_dates_keep_their_day_in_a_1904_workbook(ledger, tmp_path):
    edited(ledger, lambda book: setattr(book, "epoch", openpyxl.utils.datetime.MAC_EPOCH))

    first = lines(run(ledger, tmp_path).workbook, "Findings")[0]

    assert first["Date"] == purchases()["Date"][first["Row"] - 2]


def test_each_of_several_sheets_is_marked_and_linked(tmp_path):
    path = tmp_path / "ledger.xlsx"
    with pd.ExcelWriter(path) as book:
        purchases()[:135].to_excel(book, sheet_name="Jan", index=False)
        purchases()[135:].to_excel(book, sheet_name="Feb", index=False)

    output = run(path, tmp_path, sheet="all").workbook

    assert_marked(output, "Jan")
    assert_marked(output, "Feb", row=7)
    top = openpyxl.load_workbook(output)["Findings"]["D2:E4"]
    assert sorted((row.hyperlink.location, source.value) for row, source in top) == [
        ("'Feb'!A17", "Feb"),
        ("'Feb'!A7", "Feb"),
        ("'Jan'!A132", "Jan"),
    ]


def test_a_fill_that_marks_a_row_normal_is_not_painted_over(tmp_path):
    def paint(book):
        for row in book.active.iter_rows(min_row=2, max_row=WORST):
            for cell in row:
                cell.fill = PatternFill("solid", fgColor="FF00B050")

    ledger = edited(saved(purchases().drop(columns="Status"), tmp_path / "ledger.xlsx"), paint)

    output = run(ledger, tmp_path, normal=None, normal_color="green").workbook

    row = openpyxl.load_workbook(output)["Purchases"][WORST]
    assert [cell.fill.fgColor.rgb for cell in row[4:6]] == ["FF00B050", HIGH]


def test_an_input_that_changed_after_it_was_read_is_not_patched(ledger, tmp_path):
    written = run(ledger, tmp_path)
    saved(purchases()[::-1], ledger)

    write_workbook(written.findings, written.ledger, tmp_path / "out.xlsx")

    assert_marked(tmp_path / "out.xlsx", "Ledger")
    assert "has changed or moved since it was read" in str(page(tmp_path / "out.xlsx", "Summary"))


def test_a_file_that_is_only_named_xlsx_gets_a_new_workbook(ledger, tmp_path):
    written = run(ledger, tmp_path)
    ledger.write_text("<table></table>")

    write_workbook(written.findings, written.ledger, tmp_path / "out.xlsx")

    assert suffix_for(written.ledger) == ".xlsx"
    assert_marked(tmp_path / "out.xlsx", "Ledger")


def test_a_damaged_part_that_reading_never_needed_is_refused_by_name(ledger, tmp_path):
    pack(parts(ledger) | {"xl/media/image1.png": b"a picture"}, ledger)
    ledger.write_bytes(ledger.read_bytes().replace(b"a picture", b"a mixture"))

    with pytest.raises(InputError, match=r"damaged.*image1\.png"):
        run(ledger, tmp_path / "out")

    assert list((tmp_path / "out").iterdir()) == []


def test_real_workbooks_keep_their_features(data, tmp_path, soffice):
    outputs = []
    for path in sorted((data / "exports").glob("features_*.xlsx")):
        ledger = with_ledger_sheet(path, tmp_path / path.name)
        outputs.append(run(ledger, tmp_path / "out", sheet="Purchases").workbook)
        before, after = parts(ledger), parts(outputs[-1])
        changed = {name for name in before if before[name] != after[name]}
        assert all(
            re.search(r"Content_Types|workbook\.xml|styles|sheets/\w+\.xml", n) for n in changed
        )
        assert len(changed) <= 6  # the workbook's own four, the ledger, and the sheet once selected

    for reopened in resaved(soffice, outputs, tmp_path / "resaved"):
        assert {record + 2 for record in PADDED} <= {
            one["Row"] for one in lines(reopened, "Lead rows")
        }
