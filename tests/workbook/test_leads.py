"""Notes and highlights, as the leads of one ledger change from run to run."""

from dataclasses import replace
from pathlib import Path

import openpyxl
import pytest
from workbook_tools import assert_well_formed, lines, page, purchases, resaved, run

from auditkit.findings.notes import place_notes
from auditkit.read import read_ledger
from auditkit.records.evidence import Evidence
from auditkit.records.findings import OUTSIDE
from auditkit.records.leads import Lead, Sign
from auditkit.render.workbook import workpaper, write_workbook
from auditkit.settings import Settings
from auditkit.store.review import open_review

SAMPLES = Path(__file__).parent / "samples"
HEADINGS = ("Status", "Explanation", "Evidence")
EXPLAINED, ERROR = ("Explained", "Agreed", "PO 1"), ("Error", "Paid twice", "Bank")
NONE = (None, None, None)


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    return run(purchases(rows=600), tmp_path_factory.mktemp("leads"))


def lead(records, test="splits", priority="medium", reason="Odd."):
    sign = Sign(test, test.capitalize(), Evidence(reason, tuple(records), 10.0))
    return Lead(0, priority, tuple(records), 10.0, "", reason, (sign,))


def gap(before, after, missing=1):
    return lead((), "gaps", reason=f"{missing} missing between Invoice '{before}' and '{after}'.")


class Reruns:
    """Writes one ledger's workbook again and again, with the leads that a test chooses."""

    def __init__(self, written, path):
        self.written, self.path = written, path

    @property
    def review(self):
        return open_review(None, [self.path]).match(self.written.ledger)

    def write(self, *leads):
        """Gives the note beside each lead."""
        ledger = self.written.ledger
        findings = replace(
            self.written.findings,
            leads=tuple(replace(one, number=number) for number, one in enumerate(leads, 1)),
            review=self.review,
            cells=ledger.table,
            places=ledger.places,
        )
        write_workbook(findings, ledger, self.path)
        assert_well_formed(self.path)
        return self.notes()

    def notes(self, sheet="Findings"):
        return [tuple(line[name] for name in HEADINGS) for line in lines(self.path, sheet)]

    def changes(self):
        return [line.get("Since the note") for line in lines(self.path, "Findings")]

    def fill_in(self, *notes):
        book = openpyxl.load_workbook(self.path)
        first = [cell.value for cell in book["Findings"][1]].index("Status") + 1
        for row, note in enumerate(notes, 2):
            for column, text in enumerate(note, first):
                book["Findings"].cell(row, column).value = text
        book.save(self.path)


@pytest.fixture
def runs(written, tmp_path):
    return Reruns(written, tmp_path / "out.xlsx")


def test_a_note_follows_a_lead_that_is_ranked_lower_and_gains_or_loses_a_row(runs):
    runs.write(lead([1, 2]), lead([5, 6, 7]))
    runs.fill_in(EXPLAINED, ERROR)

    for _ in range(2):
        assert runs.write(lead([9]), lead([5, 6]), lead([1, 2, 3])) == [NONE, ERROR, EXPLAINED]
        assert runs.changes() == [None, "1 row left it.", "1 row is not yet reviewed."]
        assert runs.review.records("Explained") == [1, 2]
        assert runs.review.records("Error") == [5, 6, 7]


def test_every_part_of_a_lead_that_splits_keeps_the_note_and_is_then_its_own(runs):
    runs.write(lead([1, 2, 3, 4, 5]))
    runs.fill_in(ERROR)
    parts = lead([1, 2, 3, 4]), lead([5])

    assert runs.write(*parts) == [ERROR, ERROR]
    runs.fill_in(ERROR, NONE)
    assert runs.write(*parts) == [ERROR, NONE]
    assert runs.review.records("Error") == [1, 2, 3, 4]


def test_leads_that_merge_keep_both_notes_and_each_row_its_status(runs):
    runs.write(lead([1, 2]), lead([3]))
    runs.fill_in(EXPLAINED, ERROR)
    both = ("Error", "Error: Paid twice\nExplained: Agreed", "Bank\nPO 1")

    for _ in range(3):
        assert runs.write(lead([1, 2, 3])) == [both]
        assert runs.changes() == ["It joins 2 notes."]
        assert (runs.review.records("Explained"), runs.review.records("Error")) == ([1, 2], [3])
    assert [status for status, *_ in runs.write(lead([1, 2]), lead([3]))] == ["Explained", "Error"]


def test_a_note_does_not_spread_to_another_matter_about_the_same_rows(runs):
    spike, duplicate = lead(range(40), "benford"), lead([3, 4], "duplicates")
    runs.write(spike, duplicate)
    runs.fill_in(EXPLAINED)

    assert runs.write(duplicate, spike) == [NONE, EXPLAINED]
    assert set(runs.review.records("Explained")) == set(range(40)) - {3, 4}
    assert runs.write(duplicate) == [NONE]
    assert runs.notes("Earlier notes") == [EXPLAINED]
    assert runs.write(spike) == [EXPLAINED]


def test_an_error_holds_for_all_its_rows_whatever_else_is_said_of_them(runs):
    runs.write(lead(range(40), "shifts"), lead([3], "typos"), lead([4], "typos"))
    runs.fill_in(ERROR, EXPLAINED)

    assert runs.review.records("Error") == list(range(40))


def test_the_same_rows_under_another_test_keep_the_note_and_say_so(runs):
    runs.write(lead([1], "residual"))
    runs.fill_in(EXPLAINED)

    assert runs.write(lead([1], "duplicates")) == [EXPLAINED]
    assert runs.changes() == ["Another test now raises it."]


def test_a_lead_with_no_rows_keeps_its_note_and_its_neighbour_never_takes_it(runs):
    runs.write(gap("A1", "A3"), gap("A3", "A9"))
    runs.fill_in(EXPLAINED)

    assert runs.write(gap("A3", "A9"), gap("A1", "A3")) == [NONE, EXPLAINED]
    assert runs.write(gap("A3", "A9")) == [NONE]
    assert "'A1' and 'A3'" in lines(runs.path, "Earlier notes")[0]["The lead as it was"]
    assert runs.write(gap("A1", "A3")) == [EXPLAINED]


def test_a_lead_with_more_rows_than_a_cell_can_key_survives_libreoffice(runs, tmp_path, soffice):
    runs.write(lead(range(580)))
    runs.fill_in(("Error", "Two\r\nlines ", None))
    runs.write(lead(range(590)))
    assert len(lines(runs.path, "Findings")[0]["Review key"]) < 100

    (runs.path,) = resaved(soffice, [runs.path], tmp_path / "resaved")

    assert runs.review.records("Error") == list(range(580))


def test_a_workbook_reviewed_in_format_2_opens():
    """These two files must never be remade: they stand for what users have on disk.

    The leads are merged, grown, without rows, too long for a cell, unreviewed, and gone.
    """
    ledger = read_ledger(SAMPLES / "ledger-v2.csv", Settings())

    review = open_review(None, [SAMPLES / "reviewed-v2.xlsx"]).match(ledger)

    assert review.warnings == ()
    assert (review.records("Error"), review.records("Open")) == ([3], [9])
    assert review.records("Explained") == [1, 2, 5, 6, *range(100, 130), *range(131, 600)]
    assert place_notes(review, [gap("A1", "A3")]).by_lead[0].note.explanation == "Voided"


def filled(path):
    rows = openpyxl.load_workbook(path)["Ledger"].iter_rows(min_row=2)
    return {record for record, row in enumerate(rows) if row[0].fill.fill_type}


def test_every_row_outside_its_range_is_filled_and_none_that_only_the_forest_flags(written):
    flagged = written.findings.flagged
    outside = set(flagged.index[flagged["verdict"].isin(OUTSIDE)])
    in_leads = {record for one in written.findings.leads for record in one.records}

    assert set(flagged.index) - in_leads
    assert outside <= filled(written.workbook) <= in_leads


def test_a_long_low_lead_numbers_its_rows_without_painting_them(runs):
    runs.write(lead([5, 6]), lead(range(3, 135), "benford", "low"), lead([7], priority="low"))

    flagged = runs.written.findings.flagged
    outside = {at for at in flagged.index[flagged["verdict"].isin(OUTSIDE)] if 3 <= at < 135}
    assert 130 in outside
    assert filled(runs.path) == {5, 6, 7} | outside
    marks = [(one["Audit flag"], one["Lead"], one["Reason"]) for one in lines(runs.path, "Ledger")]
    assert marks[2] == NONE
    assert marks[5] == ("Medium", 1, "Odd. Also in lead 2.")
    assert marks[min({8, 9} - outside)] == (None, 2, None)
    assert marks[130] == ("Low", 2, "Odd.")


def test_a_line_shows_only_what_all_its_rows_share(runs):
    table = runs.written.ledger.table
    desks = table.index[table["Item"] == "Desk"][:3].tolist()

    runs.write(lead(desks))

    (line,) = lines(runs.path, "Findings")
    assert (line["Item"], line["Invoice"], line["Row"]) == ("Desk", None, desks[0] + 2)


def test_past_a_sheets_last_row_the_summary_says_where_the_rest_is(runs, monkeypatch):
    monkeypatch.setattr(workpaper, "SHEET_ROWS", 5)

    runs.write(lead([1, 2, 3]), lead([4, 5, 6]))

    assert len(lines(runs.path, "Lead rows")) == 4
    assert "first 4 of the 6 rows of leads. The JSON" in str(page(runs.path, "Summary"))
