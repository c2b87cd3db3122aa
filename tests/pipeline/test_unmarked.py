"""Where nobody marked any rows, no output speaks of normal rows or of a reference."""

import re

import openpyxl
import pandas as pd
import pytest
from journal_ledgers import EXAMPLES
from pattern_ledgers import clean_purchases
from supplies import command

import auditkit

CLAIM = re.compile(
    r".{0,50}(\bnormal (row|ones|entr)|if normal|normal: |\breference\b).{0,30}", re.I
)
# These name an option or a JSON key, or head the line which says that nothing is marked.
ALLOWED = re.compile(r"""--reference|["']reference["']|Normal rows.{0,80}(--normal|none marked)""")


@pytest.fixture(scope="module")
def ledger():
    table = clean_purchases(1)
    table.loc[::40, "Amount"] *= 2
    table.loc[(table["Item"] == "Item 3") & (table["Date"] > "2025-07-01"), "Amount"] *= 1.5
    table.loc[7, "Item"], table.loc[9, "Amount"] = "Gold", None
    return table


def claims(text):
    return [found[0] for found in CLAIM.finditer(ALLOWED.sub("", text))]


def outputs(table, folder, *options):
    table.to_csv(folder / "ledger.csv", index=False)
    ran = command("run", folder / "ledger.csv", "--out", folder, *options)
    book = openpyxl.load_workbook(folder / "ledger.audit.xlsx")
    rows = (row for sheet in book for row in sheet.iter_rows(values_only=True))
    return {
        "terminal": ran.output,
        "workbook": "\n".join(" ".join(map(str, filter(None, row))) for row in rows),
        **{end: (folder / f"ledger.audit.{end}").read_text("utf-8") for end in ("html", "json")},
    }


def test_no_output_of_an_unmarked_ledger_speaks_of_normal_rows(ledger, tmp_path):
    texts = outputs(ledger, tmp_path)
    texts["notebook"] = auditkit.audit(ledger)._repr_html_()

    assert {name: claims(text) for name, text in texts.items() if claims(text)} == {}


def test_nor_does_any_output_of_an_unmarked_journal(tmp_path):
    texts = outputs(pd.read_csv(EXAMPLES / "journal.csv"), tmp_path, "--forest-threshold", "0.05")

    assert "the cross-check finds" in texts["json"]
    assert {name: claims(text) for name, text in texts.items() if claims(text)} == {}


def test_marked_rows_are_called_normal_and_never_the_reference(ledger, tmp_path):
    texts = outputs(ledger, tmp_path, "--normal-before", "2025-06-01")

    for text in texts.values():
        assert "normal rows" in text
        assert not [claim for claim in claims(text) if "reference" in claim.lower()]
