"""Notes follow their leads' rows by content, one to one, and none is ever dropped."""

import re
import shutil
from pathlib import Path
from unittest.mock import ANY

import openpyxl
import pandas as pd
import pytest
from ledger_files import parts
from supplies import supplies
from workbook_tools import lines, page, purchases, resaved, run, saved

from auditkit.errors import InputError
from auditkit.read import read_ledger
from auditkit.records.review import Note, Review
from auditkit.settings import Settings
from auditkit.store.review import open_review

SAMPLES = Path(__file__).parent / "samples"
FIRST, SECOND = purchases()["Invoice"][[130, 140]]
NOTES = {
    FIRST: ("Explained", "Rush order & <approved>\nby phone", "PO 17"),
    SECOND: ("Error", "Keyed twice", None),
}
HEADINGS = ("Status", "Explanation", "Evidence")


def fill_in(path, notes=NOTES, then=lambda book: None, sheet="Findings"):
    book = openpyxl.load_workbook(path)
    headings, waiting = [cell.value for cell in book[sheet][1]], dict(notes)
    for row in book[sheet].iter_rows(min_row=2):
        cells = dict(zip(headings, row, strict=True))
        for heading, text in zip(HEADINGS, waiting.pop(cells["Invoice"].value, ()), strict=False):
            cells[heading].value = text
    assert not waiting
    then(book)
    book.save(path)
    return path


def noted(path, sheet="Findings"):
    rows = [one for one in lines(path, sheet) if any(one[heading] for heading in HEADINGS)]
    return [(one["Invoice"], tuple(one[heading] for heading in HEADINGS)) for one in rows]


def matched(path, table):
    """The invoice and status of each note that finds its row in `table`."""
    notes = open_review(path).match(read_ledger(table, Settings())).notes
    return [(table["Invoice"].iloc[record], notes[record].status) for record in sorted(notes)]


@pytest.fixture(scope="module")
def reviewed_bytes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("review")
    return fill_in(run(saved(purchases(), folder / "ledger.xlsx"), folder).workbook).read_bytes()


@pytest.fixture
def reviewed(reviewed_bytes, tmp_path):
    """An output with two notes in it, where a rerun will find it."""
    (tmp_path / "ledger.audit.xlsx").write_bytes(reviewed_bytes)
    return tmp_path / "ledger.audit.xlsx"


def rerun(table, folder, suffix=".xlsx", **options):
    return run(saved(table, folder / f"ledger{suffix}"), folder, **options)


def test_notes_follow_a_shuffled_longer_wider_export_in_another_format(reviewed, tmp_path):
    more = another_client().assign(Invoice=lambda table: "B" + table["Invoice"].str[::-1])[151:]
    table = pd.concat([purchases(), more]).sample(frac=1, random_state=0).assign(Branch="North")
    before = reviewed.read_bytes()

    written = rerun(table[table.columns[::-1]], tmp_path, ".csv")

    assert dict(noted(written.workbook)) == NOTES
    assert [path.read_bytes() for path in written.kept] == [before]


def test_notes_survive_a_reviewers_rearranging(reviewed):
    def rearrange(book):
        sheet = book["Findings"]
        rows = list(sheet.values)
        sheet.delete_rows(2, len(rows))
        for row in rows[:0:-1]:
            sheet.append(row)
        sheet.insert_cols(3)
        sheet.insert_rows(1, 2)
        sheet.title = "Follow-up"
        book.move_sheet(sheet, -2)

    fill_in(reviewed, {}, rearrange)

    assert matched(reviewed, purchases()) == [(FIRST, "Explained"), (SECOND, "Error")]


def test_notes_survive_a_save_from_libreoffice(reviewed, tmp_path, soffice):
    (again,) = resaved(soffice, [reviewed], tmp_path / "resaved")

    written = run(saved(purchases(), tmp_path / "l.csv"), tmp_path / "out", reviewed=str(again))

    assert dict(noted(written.workbook)) == NOTES


def test_a_new_identical_payment_joins_the_lead_but_is_not_taken_as_reviewed(reviewed, tmp_path):
    table = pd.concat([purchases(), purchases().iloc[[130]]])

    for _ in range(2):
        written = rerun(table, tmp_path)

    (line,) = (one for one in lines(written.workbook, "Findings") if one["Invoice"] == FIRST)
    assert (line["All rows"], line["Since the note"]) == (2, "1 row is not yet reviewed.")
    assert dict(noted(written.workbook)) == NOTES
    assert written.findings.review.records("Explained") == [130]
    assert "Beside a lead that has changed" in str(page(written.workbook, "Summary"))

    fill_in(written.workbook, {FIRST: ("Explained", "Two rush orders", "PO 17")})
    written = rerun(table, tmp_path)

    assert written.findings.review.records("Explained") == [130, 160]
    assert "Since the note" not in lines(written.workbook, "Findings")[0]


@pytest.mark.parametrize(
    ("column", "value"),
    [
        ("Amount", 1.0),
        ("Item", "Chair"),
        ("Quantity", 99),
        ("Date", pd.Timestamp("2026-01-01")),
        ("Invoice", "X"),
    ],
)
def test_a_row_that_changed_loses_its_note(reviewed, column, value):
    table = purchases()
    table.loc[130, column] = value

    assert matched(reviewed, table) == [(SECOND, "Error")]


def test_without_a_column_a_note_moves_only_if_one_row_fits(reviewed):
    twin = purchases().iloc[[130]].assign(Date=pd.Timestamp("2026-01-01"))

    assert len(matched(reviewed, purchases().drop(columns="Date"))) == 2
    assert matched(reviewed, pd.concat([twin, purchases()]).drop(columns="Date")) == [
        (SECOND, "Error")
    ]
    assert matched(reviewed, purchases().drop(columns="Amount")) == []


def test_a_column_that_only_numbers_the_lines_may_change(tmp_path):
    numbers = range(1, 161)
    path = fill_in(rerun(purchases().assign(Line=numbers), tmp_path).workbook)

    assert len(matched(path, purchases()[::-1].assign(Line=numbers))) == 2


@pytest.mark.parametrize("normal", ["Status=OK", None])
def test_a_note_stays_with_a_row_that_is_then_marked_normal(reviewed, tmp_path, normal):
    table = purchases()
    table.loc[[130, 140], "Status"] = "OK"

    written = rerun(table[::-1], tmp_path, normal=normal)

    assert dict(noted(written.workbook)) == NOTES
    roles = {one["Invoice"]: one["Role"] for one in lines(written.workbook, "Lead rows")}
    assert (roles[FIRST], roles[SECOND]) == ("Normal", "Tested")  # an error is never learnt


def test_marks_tell_identical_rows_apart_without_handing_on_a_note(reviewed):
    def noted_records(*parts):
        ledger = read_ledger(pd.concat(parts, ignore_index=True), Settings())
        return open_review(reviewed).match(ledger, marks=["Status"]).records("Explained")

    twin, marked = purchases().iloc[[130]], purchases().assign(Status="OK")

    assert noted_records(marked, twin) == [130]
    assert noted_records(twin.assign(Status="OK"), purchases()) == [131]


@pytest.mark.parametrize("order", [1, -1])
def test_correcting_one_row_does_not_cost_later_rows_their_notes(tmp_path, order):
    def with_balance(table):
        return table.assign(Balance=(9e4 - table["Amount"].cumsum()).round(2))[::order]

    path = fill_in(rerun(with_balance(purchases()), tmp_path).workbook)
    corrected = purchases()
    corrected.loc[130, "Amount"] /= 9

    assert matched(path, with_balance(corrected)) == [(SECOND, "Error")]


def test_notes_with_no_finding_are_kept_through_reruns_and_return(reviewed, tmp_path):
    without = purchases().drop(130)

    for _ in range(3):
        written = rerun(without, tmp_path, materiality=1e9)

    gone, quiet = lines(written.workbook, "Earlier notes")
    assert FIRST in gone["The lead as it was"]
    assert f"{purchases()['Amount'][130]:,.2f}" in gone["The lead as it was"]
    assert (gone["Status"], gone["Explanation"], gone["Evidence"]) == NOTES[FIRST]
    assert (quiet["Status"], "not among" in quiet["Why it is here"]) == ("Error", True)
    back = rerun(purchases(), tmp_path).workbook
    assert dict(noted(back)) == NOTES
    assert "Earlier notes" not in openpyxl.load_workbook(back).sheetnames


def test_notes_whose_keys_were_deleted_are_listed(reviewed, tmp_path):
    fill_in(reviewed, {}, without_keys)

    earlier = lines(rerun(purchases(), tmp_path).workbook, "Earlier notes")

    assert [one["Status"] for one in earlier] == ["Explained", "Error"]


def another_client():
    """The same columns, dates and invoice numbers, and even one identical row with a note."""
    table = purchases({"Paper": 7.0, "Toner": 31.0, "Desk": 150.0})
    table.loc[130] = purchases().loc[130]
    return table


def everything_in(written):
    texts = [
        written.html.read_bytes(),
        written.json.read_bytes(),
        *parts(written.workbook).values(),
    ]
    return b"".join(texts).decode()


@pytest.mark.parametrize("chunk_rows", [None, 50])
def test_another_ledger_of_the_same_name_gets_none_of_the_notes(reviewed, tmp_path, chunk_rows):
    before = reviewed.read_bytes()

    written = rerun(another_client(), tmp_path, ".csv", chunk_rows=chunk_rows)

    assert "2 notes in the earlier ledger.audit.xlsx could not be" in written.findings.warnings[0]
    assert "another ledger" in written.findings.warnings[0]
    assert [path.read_bytes() for path in written.kept] == [before]
    private = ("Rush order", "Keyed twice", f"{purchases()['Amount'][140]:,.2f}")
    assert [text for text in private if text in everything_in(written)] == []


def corrected(table):
    """Every finding is put right, so only the ordinary rows show that the ledger is the same."""
    table.loc[120:, "Amount"] += 1
    return table


VERSIONS = {
    "corrected": corrected,
    "shortened": lambda table: table[125:],
    "extended": lambda table: pd.concat([*[another_client().drop(130)] * 5, table]),
}


@pytest.mark.parametrize("version", VERSIONS)
def test_a_later_version_is_still_the_same_ledger(reviewed, version):
    ledger = read_ledger(VERSIONS[version](purchases()), Settings())

    review = open_review(None, [reviewed]).match(ledger)

    assert (len(review.notes), len(review.unmatched)) == (
        (0, 2) if version == "corrected" else (2, 0)
    )


def test_notes_carry_when_the_ledger_is_read_in_chunks(reviewed, tmp_path):
    written = rerun(purchases()[::-1], tmp_path, ".csv", chunk_rows=25)

    assert dict(noted(written.workbook)) == NOTES


def test_notes_that_are_asked_for_carry_from_any_ledger(reviewed):
    assert matched(reviewed, another_client()) == [(FIRST, "Explained")]


def test_a_workbook_with_no_sheet_of_keys_is_recognised_by_its_findings():
    earlier = open_review(None, [SAMPLES / "reviewed-v1.xlsx"])
    same, other = (read_ledger(one, Settings()) for one in (SAMPLES / "ledger-v1.csv", supplies()))

    assert len(earlier.match(same).notes) == 2
    assert earlier.match(other) == Review(warnings=(ANY,))


def without_keys(book):
    book["Findings"].delete_cols(book["Findings"].max_column)


def rename_evidence(book):
    next(cell for cell in book["Findings"][1] if cell.value == "Evidence").value = "Papers"


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (without_keys, "2 earlier notes could not be matched.*Review key"),
        (
            lambda book: (without_keys(book), book.remove(book["Ledger keys"])),
            "2 notes.*Review key",
        ),
        (rename_evidence, "no column headed Evidence"),
        (lambda book: book.remove(book["Findings"]), "lost its Findings sheet"),
        (None, "cannot be read"),
    ],
)
def test_notes_that_cannot_be_carried_are_said_first(reviewed, tmp_path, damage, said):
    if damage:
        fill_in(reviewed, {}, damage)
    else:
        reviewed.write_bytes(reviewed.read_bytes()[:2000])
    before = reviewed.read_bytes()

    written = rerun(purchases(), tmp_path)

    assert re.search(said, written.findings.warnings[0])
    assert [path.read_bytes() for path in written.kept] == [before]


def test_notes_passed_over_for_those_of_a_named_workbook_are_counted(reviewed, tmp_path):
    named = shutil.copy(reviewed, tmp_path / "sent back.xlsx")
    assert open_review(named, [reviewed]).warnings == ()

    fill_in(reviewed, {FIRST: ("Open", "Second thoughts", None)})

    (warning,) = open_review(named, [reviewed]).warnings
    assert warning.startswith("1 note in the earlier ledger.audit.xlsx could not be carried")


def test_a_sign_off_stays_in_the_dated_copy_alone(tmp_path):
    def sign(book):
        row = next(row for row in book["Summary"] if row[0].value == "Prepared by")
        row[2].value = "Initials"

    fill_in(rerun(purchases(), tmp_path).workbook, then=sign)

    written = run(tmp_path / "ledger.xlsx", tmp_path)

    assert "Initials" in str(page(written.kept[0], "Summary"))
    assert "Initials" not in str(page(written.workbook, "Summary"))
    again = run(tmp_path / "ledger.xlsx", tmp_path)
    assert (again.kept, dict(noted(again.workbook))) == ((), NOTES)


@pytest.mark.parametrize("name", ["missing.xlsx", "ledger.xlsx", "ledger.csv", "cut.xlsx"])
def test_a_file_that_holds_no_review_is_refused(reviewed, tmp_path, name):
    for suffix in (".xlsx", ".csv"):
        saved(purchases(), tmp_path / f"ledger{suffix}")
    (tmp_path / "cut.xlsx").write_bytes(reviewed.read_bytes()[:2000])

    with pytest.raises(InputError, match=f"{name}.*Pass --reviewed"):
        matched(tmp_path / name, purchases())


def test_keys_from_a_later_release_are_refused_rather_than_dropped(reviewed):
    def upgrade(book):
        book["Findings"].cell(2, book["Findings"].max_column).value = "v3:whatever"

    with pytest.raises(InputError, match="newer auditkit"):
        matched(fill_in(reviewed, {}, upgrade), purchases())


def test_a_workbook_reviewed_with_version_1_keys_opens():
    """These two files must never be remade: they stand for what users have on disk."""
    ledger = read_ledger(SAMPLES / "ledger-v1.csv", Settings())

    review = open_review(SAMPLES / "reviewed-v1.xlsx").match(ledger)

    assert review.notes == {
        130: Note("Explained", "Rush order", "PO 17"),
        140: Note("Error", "Keyed twice", ""),
    }
    ((description, note),) = review.unmatched
    assert (note, "Row: 152" in description) == (Note("Open", "Asked the supplier", ""), True)


def test_version_1_notes_go_to_their_rows_leads_and_stay_there(tmp_path):
    run(SAMPLES / "ledger-v1.csv", tmp_path, reviewed=str(SAMPLES / "reviewed-v1.xlsx"))

    path = run(SAMPLES / "ledger-v1.csv", tmp_path).workbook

    statuses = {one["Row"]: one["Status"] for one in lines(path, "Findings") if one["Status"]}
    assert statuses == {132: "Explained", 142: "Error"}
    assert [one["Explanation"] for one in lines(path, "Earlier notes")] == ["Asked the supplier"]


def test_a_pool_marked_explained_vouches_for_no_row_and_for_no_other_lead(tmp_path):
    path = saved(supplies(3000), tmp_path / "ledger.csv")
    options = {"normal": "Status=OK", "confidence": 0.85, "tests": "none"}
    book = openpyxl.load_workbook(workbook := run(path, tmp_path, **options).workbook)
    headings = [cell.value for cell in book["Findings"][1]]
    for row in book["Findings"].iter_rows(min_row=2):
        if "listed together" in row[headings.index("Reason")].value:
            row[headings.index("Status")].value = "Explained"
    book.save(workbook)

    for change in ({"materiality": 20}, {"trust_explained": True}):
        written = run(
            path, tmp_path / next(iter(change)), reviewed=str(workbook), **options | change
        )

        explained = [one["Reason"] for one in lines(written.workbook, "Findings") if one["Status"]]
        assert explained and all("listed together" in reason for reason in explained)
        assert written.findings.review.records("Explained") == []
