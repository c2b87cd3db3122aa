"""What the added sheets say, and that text in them is only ever text."""

import hashlib
from dataclasses import replace
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from ledger_files import parts
from python_calamine import CalamineWorkbook
from workbook_tools import PADDED, assert_well_formed, lines, page, purchases, resaved, run, saved

from auditkit import pipeline
from auditkit.records.evidence import CheckResult, TableColumn
from auditkit.records.fit import Coefficient
from auditkit.render import workbook
from auditkit.render.workbook import table as tables
from auditkit.settings import Settings


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """A CSV with a title, a duplicate, an unreadable amount and a total."""
    folder = tmp_path_factory.mktemp("sheets")
    table = purchases()
    table = pd.concat([table, table.iloc[[125]]], ignore_index=True).astype({"Amount": object})
    table.loc[155, "Amount"] = "see note"
    total = table["Amount"].drop(155).sum()
    path = folder / "ledger.csv"
    path.write_text(f"Purchases 2025\n{table.to_csv(index=False)}Total,,,,{total:.2f},\n")
    return run(path, folder, party="Item", control_total=f"{total + 10:.2f}", objective="Accuracy")


def test_the_summary_warns_first_and_ties_out(written):
    rows = page(written.workbook, "Summary")
    by_label = {row[0]: row[1:] for row in reversed(rows) if row}

    warning = next(at for at, row in enumerate(rows) if "less than the control total" in str(row))
    assert warning < rows.index(["Leads"])
    assert [by_label[part][0] for part in ("Normal rows", "Tested rows", "Not scored")] == [
        120,
        40,
        1,
    ]
    assert by_label["Normal rows"][1] == pytest.approx(purchases()["Amount"][:120].sum())
    assert by_label["Normal rows"][1] + by_label["Tested rows"][1] == pytest.approx(
        by_label["All records"][1]
    )
    assert by_label["Records less the control total"] == [-10]
    source = written.workbook.with_name("ledger.csv")
    assert by_label["SHA-256"] == [hashlib.sha256(source.read_bytes()).hexdigest()]
    assert by_label["Objective"] == ["Accuracy"]
    assert by_label["Prepared by"] == by_label["Reviewed by"] == ["Date"]
    assert {"High", "Medium", "Low"} <= set(by_label)


def test_the_summary_opens_with_the_first_leads_and_their_money(written):
    rows, leads = page(written.workbook, "Summary"), written.findings.leads

    top = rows.index(["Lead", "Priority", "At stake", "Reason"])
    assert rows[top + 1] == [1, "High", leads[0].at_stake, leads[0].reason]
    assert top < rows.index(["Money at stake, by kind"]) < rows.index(["What was tested"])
    assert all([one.kind, one.leads, one.at_stake] in rows for one in written.findings.stakes)
    assert "Net difference" not in str(rows)


def test_each_lead_has_a_line_that_links_to_all_its_rows(written):
    book, leads = openpyxl.load_workbook(written.workbook), written.findings.leads
    sheet, findings = book["Findings"], lines(written.workbook, "Findings")

    def followed(cell):
        name, _, place = cell.hyperlink.location.partition("!")
        return book[name.strip("'")][place if ":" in place else int(place[1:])]

    assert [one["Row"] for one in findings[:1]] == [min(PADDED) + 3]
    assert any(len(lead.records) == 2 for lead in leads)
    for line, shown, lead in zip(sheet.iter_rows(min_row=2), findings, leads, strict=True):
        assert (shown["Lead"], shown["At stake"]) == (lead.number, lead.at_stake)
        if lead.records:
            listed = [(row[0].value, row[1].value) for row in followed(line[2])]
            assert listed == [(lead.number, record + 3) for record in lead.records]
            assert followed(line[3])[0].value == shown["Row"]
    assert not {"Score", "Score chance"} & set(findings[0])
    link = next(cell for cell in book["Lead rows"][2][2:] if cell.hyperlink)
    assert [row[2].value[:6] for row in followed(link)] == ["The le", *["Like i"] * 3]
    assert sheet.freeze_panes == "C2"
    assert sheet.auto_filter.ref == sheet.dimensions
    assert sheet.print_title_rows == "$1:$1"
    assert sheet.oddHeader.left.text.endswith("&A")
    (choices,) = sheet.data_validations.dataValidation
    assert choices.formula1 == '"Open,Explained,Error"'
    assert sheet.cell(1, next(iter(choices.sqref)).min_col).value == "Status"


def test_long_names_wrap_but_a_long_memo_does_not_stretch_its_row(tmp_path):
    table = purchases().assign(Memo="word " * 400)
    table["Item"] += ", as supplied under the framework agreement of last spring"

    path = run(saved(table, tmp_path / "ledger.csv"), tmp_path, show="Memo").workbook

    sheet = openpyxl.load_workbook(path)["Similar rows"]
    wraps = {top.value: cell.alignment.wrap_text for top, cell in zip(*sheet[1:2], strict=True)}
    assert (wraps["Item"], wraps["Memo"]) == (True, None)
    assert 25 < sheet.row_dimensions[2].height < 50


def test_every_row_is_accounted_for(written):
    path = written.workbook

    (unscored,) = lines(path, "Not scored")
    assert unscored["Row"] == 158
    assert "see note" in unscored["Why"]
    assert 164 in [one["Row"] for one in lines(path, "Set aside")]
    assert {128, 163} <= {one["Row"] for one in lines(path, "Lead rows")}
    assert len(lines(path, "Checks")) == len(written.findings.checks)
    assert {one["Item"] for one in lines(path, "Parties")} == {"Paper", "Toner", "Desk"}
    finding, *normal = lines(path, "Similar rows")[:4]
    assert {one["Item"] for one in normal} == {finding["Item"]}
    assert all(one["Line"].startswith("Like it: row") for one in normal)


def test_two_sides_that_cancel_are_totalled_apart(tmp_path):
    table = pd.concat([purchases(), purchases().assign(Amount=lambda own: -own["Amount"])])

    rows = page(run(table.reset_index(drop=True), tmp_path).workbook, "Summary")

    assert ["Debits", 160, pytest.approx(purchases()["Amount"].sum())] in rows
    assert ["Normal rows: 240. Tested rows: 80."] in rows


def test_a_journals_leads_print_their_accounts_and_no_empty_expectation(tmp_path):
    journal = Path(__file__).parents[2] / "examples" / "journal.csv"

    path = pipeline.run(journal, Settings(), tmp_path).workbook

    sheet = openpyxl.load_workbook(path)["Lead rows"]
    printed = [cell.value for cell in sheet[sheet.print_area.partition("!")[2]][0]]
    assert printed == ["Lead", "Row", "Date", "Entry", "Account", "Description", "Recorded"]
    assert "Expected" not in lines(path, "Findings")[0]


def test_the_population_adds_up_and_lists_the_largest_items(written):
    rows, amounts = page(written.workbook, "Population"), written.ledger.table["Amount"]

    totals = [row[1:] for row in rows if row[:1] == ["All"]]
    assert totals == [[161, pytest.approx(amounts.sum())]] * 3  # by month, size and Item
    largest = next(row for row in rows if row and row[0].startswith("row "))
    assert (largest[0], largest[-1]) == (f"row {amounts.idxmax() + 3}", amounts.max())
    assert ["Amount is blank", 1] in rows


def test_the_method_gives_the_settings_and_the_regression(written):
    rows = page(written.workbook, "Method")
    first = written.findings.fits[0].coefficients[0]

    assert ['model = "ols"'] in rows
    assert next(row[1] for row in rows if row[:1] == [first.term]) == first.estimate


def rewritten(written, folder, **changes):
    """The workbook of these findings, with some of their fields changed."""
    workbook.write_workbook(
        replace(written.findings, **changes), written.ledger, folder / "out.xlsx"
    )
    assert_well_formed(folder / "out.xlsx")
    return folder / "out.xlsx"


def test_a_check_that_the_workbook_has_never_heard_of_is_shown_whole(written, tmp_path):
    check = CheckResult(
        "ageing",
        "Old invoices",
        ran=True,
        summary="Two invoices are over a year old.",
        table=pd.DataFrame({"band": ["Old", "New"], "rows": [2, 6], "part": [0.25, 0.75]}),
        table_title="Age: days/bands",
        table_columns=(TableColumn("band", "Age", "label"), TableColumn("part", "Share", "share")),
    )

    path = rewritten(written, tmp_path, checks=(check, replace(check, table_columns=())))

    rows = page(path, "Age  days bands")
    assert rows[rows.index(["Age", "Share"]) + 1] == ["Old", 0.25]
    assert rows[-3:] == [["band", "rows", "part"], ["Old", 2, 0.25], ["New", 6, 0.75]]


def test_a_standard_error_that_cannot_be_had_is_not_printed(written, tmp_path):
    nan = float("nan")
    table = (Coefficient("Slope", 2.0, nan, nan, nan),)
    fit = replace(written.findings.fits[0], coefficients=table, regression_r_squared=nan)

    rows = page(rewritten(written, tmp_path, fits=(fit,)), "Method")

    assert rows[-2:] == [["Term", "Estimate"], ["Slope", 2]]
    assert ["The linear part of the model, on the logarithm of the amount."] in rows


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_a_ledger_too_small_for_a_model_still_gets_its_tie_out(tmp_path, suffix):
    table = purchases()[:3].drop(columns="Status")

    written = run(saved(table, tmp_path / f"ledger{suffix}"), tmp_path, normal=None)

    assert written.findings.fits == ()
    summary = page(written.workbook, "Summary")
    assert ["All records", 3, pytest.approx(table["Amount"].sum())] in summary
    assert ["Money at stake, by kind"] not in summary
    assert [one["Row"] for one in lines(written.workbook, "Not scored")] == [2, 3, 4]
    assert "Sensitivity" not in openpyxl.load_workbook(written.workbook).sheetnames


AWKWARD = [
    "=1+1",
    "+44 20",
    "-minus",
    "@SUM(A1)",
    "R&D <b>\"x\"</b> 'y' ]]>",
    "bell\x07 \x1f",
    "_x0041_",
    "two\r\nlines",
    "日本 😀",
]


def test_text_stays_text(tmp_path):
    table = purchases().assign(**{"=Memo": "plain"})
    table.loc[130 : 130 + len(AWKWARD), "=Memo"] = [*AWKWARD, "😀" * 20_000]

    path = run(table, tmp_path, show="=Memo", model="auto").workbook

    sheet = CalamineWorkbook.from_path(path).get_sheet_by_name("Ledger", load_merged_cells=False)
    *texts, long = [row[6] for row in sheet.to_python()[131 : 132 + len(AWKWARD)]]
    assert texts == AWKWARD
    assert long == "😀" * 16_383 + "…"
    assert not any(b"<f>" in xml for xml in parts(path).values())
    ledger = openpyxl.load_workbook(path)["Ledger"]
    assert [cell.quotePrefix for cell in ledger["G"][131:136]] == [True] * 4 + [False]


def test_dates_before_excels_first_day_are_written_as_text(tmp_path):
    table = purchases()
    table.loc[3, "Date"] = pd.Timestamp("1850-05-01")

    dates = [one["Date"] for one in lines(run(table, tmp_path).workbook, "Ledger")]

    assert dates[2:4] == [pd.Timestamp("2025-01-10"), "1850-05-01"]


def test_several_files_make_one_new_ledger_that_names_each(tmp_path):
    files = [
        saved(purchases()[:135], tmp_path / "jan.xlsx"),
        saved(purchases()[135:], tmp_path / "feb.csv"),
    ]

    path = run(files, tmp_path / "out").workbook

    second = next(one for one in lines(path, "Findings") if one["Row"] == 7)
    assert (second["Source"], second["Row"]) == ("feb.csv", 7)
    marked = lines(path, "Ledger")[140]
    assert (marked["Source"], marked["Source row"], marked["Audit flag"]) == ("feb.csv", 7, "High")


def test_a_long_sheet_reads_the_same_without_its_cells_addresses(
    written, tmp_path, monkeypatch, soffice
):
    monkeypatch.setattr(tables, "LONG", 100)

    path = rewritten(written, tmp_path)

    assert path.stat().st_size < written.workbook.stat().st_size
    (again,) = resaved(soffice, [path], tmp_path / "resaved")
    ledgers = [pd.DataFrame(lines(one, "Ledger")) for one in (written.workbook, path, again)]
    for ledger in ledgers[1:]:
        pd.testing.assert_frame_equal(ledger, ledgers[0])


def test_links_past_excels_cap_become_formulas(written, tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "MOST_LINKS", 2)

    workbook.write_workbook(written.findings, written.ledger, tmp_path / "out.xlsx")

    cells = openpyxl.load_workbook(tmp_path / "out.xlsx")["Lead rows"]["B"][1:4]
    assert [bool(cell.hyperlink) for cell in cells] == [True, True, False]
    record = [at for lead in written.findings.leads for at in lead.records][2]
    assert cells[2].value == f"=HYPERLINK(\"#'Ledger'!A{record + 2}\",{record + 3})"


def test_past_the_row_limit_the_findings_say_where_the_rest_is(written, tmp_path, monkeypatch):
    monkeypatch.setattr("auditkit.render.workbook.ledger.SHEET_ROWS", 100)
    findings = replace(written.findings, all_rows_at="ledger.audit.rows")

    workbook.write_workbook(findings, written.ledger, tmp_path / "out.xlsx")

    assert_well_formed(tmp_path / "out.xlsx")
    assert "Ledger" not in openpyxl.load_workbook(tmp_path / "out.xlsx").sheetnames
    assert lines(tmp_path / "out.xlsx", "Findings")[0]["Row"] == 133
    assert "every row is in ledger.audit.rows" in str(page(tmp_path / "out.xlsx", "Summary"))


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_a_run_with_no_findings_still_makes_a_workbook(tmp_path, suffix):
    ledger = saved(purchases(), tmp_path / f"ledger{suffix}")

    assert lines(run(ledger, tmp_path, materiality=1e9).workbook, "Findings") == []
