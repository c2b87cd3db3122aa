"""Writing small ledgers to files, and reading them back."""

import csv
import gzip
import io
import zipfile
from datetime import date

import openpyxl

from auditkit.read import read_ledger
from auditkit.settings import Settings

HEADER = ["Date", "Vendor", "Account", "Amount"]
RECORDS = [
    [date(2024, 1, 15), "Acme", "0610", 100.25],
    [date(2024, 1, 22), "Total Security", "6100", 2000],
    [date(2024, 2, 3), "NA", "6100", -30.5],
]


def read(source, like=None, **options):
    return read_ledger(source, Settings(**options), like)


def text_file(folder, text, name="ledger.csv", encoding="utf-8"):
    content = text.encode(encoding)
    path = folder / name
    path.write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    return path


def csv_file(folder, rows, name="ledger.csv", separator=",", encoding="utf-8"):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text_file(folder, text.getvalue(), name, encoding)


def workbook(folder, sheets, change=None, name="ledger.xlsx"):
    """`sheets` is rows, or rows by sheet name. `change` gets the first sheet before saving."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in (sheets if isinstance(sheets, dict) else {"Data": sheets}).items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append([None if cell == "" else cell for cell in row])
    if change:
        change(book.worksheets[0])
    book.save(folder / name)
    return folder / name


def parts(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def pack(members, path, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def rewrite_part(path, part, change):
    members = parts(path)
    return pack(members | {part: change(members[part])}, path, zipfile.ZIP_DEFLATED)


def reasons(ledger):
    return {entry.row: entry.why for entry in ledger.set_aside}


def values(ledger, column):
    """A column as a list, with None for what is missing."""
    cells = ledger.table[column]
    return cells.astype(object).where(cells.notna(), None).tolist()


def rows_accounted_for(ledger):
    """The numbers of all the rows of a one-sheet ledger, sorted."""
    header = [ledger.sources[0].header_row]
    return sorted([*ledger.places["row"], *reasons(ledger), *header])
