"""Files that are not what they seem, and the limits."""

import hashlib
import zipfile

import pandas as pd
import pytest
from ledger_files import HEADER, RECORDS, csv_file, read, rewrite_part, text_file, values, workbook

from auditkit.errors import InputError
from auditkit.ooxml import package
from auditkit.read.formats import grid

ROWS = [HEADER, *RECORDS]
CONTAINER = bytes.fromhex("d0cf11e0a1b11ae1")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", b"", "is empty"),
        ("a.csv", b"\n\n,,\n", "no records"),
        ("a.csv", b"Date,Amount\n", "no records"),
        ("a.csv", b"Date,Amount", "no records"),
        ("a.csv", bytes(range(256)) * 4, "not a text file|do not fit its encoding"),
        ("a.csv", b"%PDF-1.7", "a PDF"),
        ("a.png", b"\x89PNG\r\n", "a picture. Ask"),
        ("a.xlsx", b"Date,Amount\n1,2\n", "plain text, despite its name. Rename it to end in .csv"),
        ("a.xls", b"<html><table></table></html>", "a web page"),
        ("a.xls", CONTAINER + bytes(600), "damaged"),
        ("a.xlsx", CONTAINER + bytes(600) + "EncryptedPackage".encode("utf-16-le"), "password"),
    ],
)
def test_the_cause_is_named(name, content, cause, tmp_path):
    (tmp_path / name).write_bytes(content)

    with pytest.raises(InputError, match=cause):
        read(tmp_path / name)


def test_a_missing_file_a_renamed_workbook_and_a_plain_zip(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.csv", "x")
    causes = {
        tmp_path / "boko.csv": "There is no file.*Did you mean 'book.csv'",
        workbook(tmp_path, ROWS, name="book.csv"): "Rename it to end in .xlsx",
        tmp_path / "a.zip": "Unpack it",
    }

    for path, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            read(path)


def test_truncated_files_are_refused(tmp_path):
    pd.DataFrame(RECORDS, columns=HEADER).to_parquet(tmp_path / "a.parquet")
    paths = [workbook(tmp_path, ROWS), csv_file(tmp_path, ROWS, "a.csv.gz"), tmp_path / "a.parquet"]
    for path in paths:
        path.write_bytes(path.read_bytes()[:-30])
    cut_sheet = workbook(tmp_path, ROWS, name="cut.xlsx")
    rewrite_part(cut_sheet, "xl/worksheets/sheet1.xml", lambda xml: xml[: xml.index(b'<row r="4"')])

    for path in [*paths, cut_sheet]:
        with pytest.raises(InputError, match="damaged or cut short"):
            read(path)


@pytest.mark.parametrize(
    ("module", "limit", "cause"),
    [
        (package, "MOST_UNPACKED_BYTES", "unpacks to"),
        (grid, "MOST_COLUMNS", "4 columns"),
        (grid, "MOST_CELLS", "cells"),
    ],
)
def test_each_limit_is_named(module, limit, cause, tmp_path, monkeypatch):
    monkeypatch.setattr(module, limit, 3)

    with pytest.raises(InputError, match=cause):
        read(workbook(tmp_path, ROWS))


def test_too_many_columns_in_a_csv(tmp_path):
    with pytest.raises(InputError, match="20,000 columns"):
        read(csv_file(tmp_path, [[f"c{n}" for n in range(20_000)], [1] * 20_000]))


def test_files_that_unpack_to_far_more_than_a_ledger_would(tmp_path):
    padded = rewrite_part(
        workbook(tmp_path, ROWS), "xl/worksheets/sheet1.xml", lambda xml: xml + b" " * 70_000_000
    )

    for path in (padded, text_file(tmp_path, "\n" * 40_000_000, "a.csv.gz")):
        with pytest.raises(InputError, match="times its size"):
            read(path)


def test_a_workpaper_is_not_taken_for_a_ledger(tmp_path):
    findings = [["Row", "Status", "Review key"], [2, "Open", "k"]]

    with pytest.raises(InputError, match=r"written by auditkit.*--reviewed"):
        read(workbook(tmp_path, {"Ledger": ROWS, "Findings": findings}))


def test_the_same_file_twice_is_refused(tmp_path):
    with pytest.raises(InputError, match="count twice"):
        read([csv_file(tmp_path, ROWS), csv_file(tmp_path, ROWS, "copy.csv")])


def test_an_encoding_can_be_named(tmp_path):
    path = text_file(tmp_path, "Vendor,Amount\nЖук,5\n", encoding="cp1251")

    assert values(read(path, encoding="cp1251"), "Vendor") == ["Жук"]
    for wrong in ("utf-8", "klingon"):
        with pytest.raises(InputError, match="--encoding"):
            read(path, encoding=wrong)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("vendor", ["ÉaÉ", "§¬" * 300, "charset=cp1252 Café"], ids=len)
def test_text_need_not_look_like_prose(tmp_path, vendor, encoding):
    path = text_file(tmp_path, f"Vendor,Amount\n{vendor},5\n", encoding=encoding)
    assert values(read(path), "Vendor") == [vendor]


def test_an_accent_far_down_decides_the_encoding(tmp_path):
    text = "Vendor,Amount\n" + "Acme Supplies Limited,5\n" * 50_000 + "Café,6\n"

    assert values(read(text_file(tmp_path, text, encoding="cp1252")), "Vendor")[-1] == "Café"


def test_the_hash_is_that_of_the_file_as_it_is_now(tmp_path):
    for rows in (ROWS, ROWS[:3]):
        path = csv_file(tmp_path, rows, "march.csv.gz")

        ledger = read(path)

        assert ledger.sources[0].sha256 == hashlib.sha256(path.read_bytes()).hexdigest()
        assert ledger.name == "march"


@pytest.mark.parametrize("option", ["target", "date"])
def test_a_column_of_names_cannot_be_the_amount_or_the_date(option, tmp_path):
    with pytest.raises(InputError, match=f"Cell B2 .* holds 'Acme'.*--{option}"):
        read(csv_file(tmp_path, ROWS), **{option: "Vendor"})
