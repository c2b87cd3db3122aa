"""Tables saved as a web page, as a web archive (MHTML), or as an XML Spreadsheet 2003.

Many systems export these under the name .xls, which Excel opens by their content.
"""

import email
import re
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from auditkit.errors import InputError
from auditkit.read.files import cut_short
from auditkit.read.formats.encoding import choose_encoding, misfit
from auditkit.read.formats.extras import Extras, Rows
from auditkit.read.formats.grid import Sheet, held_sheet, sparse_grid

SS = "{urn:schemas-microsoft-com:office:spreadsheet}"
CHARSET = re.compile(rb"""<meta[^>]+charset=["']?([\w-]+)""", re.IGNORECASE)


def open_markup(path: Path, encoding: str | None) -> list[Sheet]:
    content = path.read_bytes()
    pages: list[tuple[bytes, str | None]] = [(content, None)]
    if content.lstrip()[:12].lower() == b"mime-version":
        pages = [
            (body, part.get_content_charset())
            for part in email.message_from_bytes(content).walk()
            if part.get_content_type() == "text/html"
            and isinstance(body := part.get_payload(decode=True), bytes)
        ]
    elif re.search(rb"<(?:\w+:)?Workbook\s", content[:4096].replace(b"\0", b"")):
        return _xml_sheets(path, content)
    found = [_web_page(path, body, encoding or charset) for body, charset in pages]
    found = [one for one in found if one[0].rows]
    if not found:
        raise InputError(
            f"{path.name} is a web page or XML with no table in it. "
            "Open it in Excel and save it as .xlsx, or export the ledger as CSV."
        )
    return [
        replace(
            _sheet(path, f"Sheet{n}" if found[1:] else None, page.rows, page.extras),
            encoding=guessed,
        )
        for n, (page, guessed) in enumerate(found, 1)
    ]


def _sheet(path: Path, name: str | None, rows: Rows, extras: Extras) -> Sheet:
    return held_sheet(path, name, sparse_grid, path.name, rows, extras)


def _web_page(path: Path, body: bytes, encoding: str | None) -> tuple["_HtmlTables", str | None]:
    """The page's rows, and its encoding if that was neither given nor declared."""
    if not encoding and (declared := CHARSET.search(body, 0, 4096)):
        encoding = declared[1].decode()
    try:
        guessed = None if encoding else choose_encoding(body)
        text = body.decode(encoding or str(guessed))
    except (UnicodeError, LookupError) as error:
        raise misfit(path) from error
    page = _HtmlTables()
    page.feed(text)
    if page.depth > 0 and "</html" not in text[-4096:].lower():
        raise cut_short(path, "a table is not closed")
    return page, guessed


class _HtmlTables(HTMLParser):
    """The cells of all a page's tables, each table below the one before."""

    def __init__(self) -> None:
        super().__init__()
        self.rows: Rows = {}
        self.extras = Extras()
        self.row = self.depth = self.next_column = 0
        self.covered: dict[int, int] = {}  # column -> the last row of a cell that spans rows
        self.column: int | None = None  # of the open cell
        self.text: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._boundary(tag)
        self.depth += tag == "table"
        if tag == "tr":
            self.row, self.next_column = self.row + 1, 0
        elif tag in ("td", "th"):
            while self.covered.get(self.next_column, -1) >= self.row:
                self.next_column += 1
            spans = {name: int(n) for name, n in attrs if n and n.isdecimal() and len(n) < 6}
            across, down = (max(spans.get(name, 1), 1) for name in ("colspan", "rowspan"))
            self.column, self.next_column = self.next_column, self.next_column + across
            if down > 1:
                last = self.row + down - 1
                self.covered |= dict.fromkeys(range(self.column, self.next_column), last)
                self.extras.merged.append((self.row, last, self.column))

    def handle_endtag(self, tag: str) -> None:
        self._boundary(tag)
        self.depth -= tag == "table"

    def handle_data(self, data: str) -> None:
        if self.column is not None:
            self.text.append(data)

    def _boundary(self, tag: str) -> None:
        if tag in ("br", "p", "div"):
            self.handle_data(" ")
        elif tag in ("td", "th", "tr", "table") and self.column is not None:
            if text := " ".join("".join(self.text).split()):
                self.rows.setdefault(self.row, {})[self.column] = text
            self.column, self.text = None, []


def _xml_sheets(path: Path, content: bytes) -> list[Sheet]:
    try:
        return [
            _sheet(path, sheet.get(f"{SS}Name"), *_xml_rows(sheet))
            for sheet in ElementTree.fromstring(content.lstrip()).iter(f"{SS}Worksheet")
        ]
    except (ElementTree.ParseError, ValueError) as error:
        raise cut_short(path, error) from error


def _xml_rows(sheet: ElementTree.Element) -> tuple[Rows, Extras]:
    rows: Rows = {}
    extras, number = Extras(), 0
    for row in sheet.iter(f"{SS}Row"):
        number, column = int(row.get(f"{SS}Index", number + 1)), 0
        if row.get(f"{SS}Hidden") == "1":
            extras.hidden.append(number)
        for cell in row.iterfind(f"{SS}Cell"):
            column = int(cell.get(f"{SS}Index", column + 1))
            data = cell.find(f"{SS}Data")
            if data is not None and (text := "".join(data.itertext())):
                rows.setdefault(number, {})[column - 1] = _xml_value(text, data.get(f"{SS}Type"))
            if down := int(cell.get(f"{SS}MergeDown", 0)):
                extras.merged.append((number, number + down, column - 1))
            column += int(cell.get(f"{SS}MergeAcross", 0))
        number += int(row.get(f"{SS}Span", 0))
    return rows, extras


def _xml_value(text: str, kind: str | None) -> object:
    try:
        if kind == "DateTime":
            return np.datetime64(text, "us").item()
        return float(text) if kind == "Number" else text
    except ValueError:
        return text
