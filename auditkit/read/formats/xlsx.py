"""What calamine does not tell of an .xlsx sheet: hidden rows, merged cells, fills and formats.

Parsing a sheet's XML a second time costs more than reading its values, so searches of the raw
bytes first tell whether it holds anything of the kind.
"""

import re
import warnings
from pathlib import Path
from xml.etree.ElementTree import Element
from xml.parsers import expat

import numpy as np

from auditkit.dates import EPOCH_1900, EPOCH_1904
from auditkit.ooxml.package import Package, damaged
from auditkit.ooxml.references import column_letters, column_number
from auditkit.read.formats.colors import Rgb, color_test, from_hex, tinted
from auditkit.read.formats.extras import Block, Extras, as_block
from auditkit.read.values.amounts import currency_in_format

# Cells count the theme's colours in this order, which swaps the file's first two pairs.
THEME_ORDER = (
    "lt1",
    "dk1",
    "lt2",
    "dk2",
    *(f"accent{n}" for n in range(1, 7)),
    "hlink",
    "folHlink",
)
TRUE = ("1", "true")
HIDDEN = re.compile(rb"""hidden=["'](?:1|true)""")
REFERENCE = re.compile(rb""" r=["'][A-Z]*(\d+)""")
MERGED = re.compile(rb"""mergeCell ref=["']([A-Z]+)(\d+):[A-Z]+(\d+)""")
NO_VALUE = re.compile(rb"f>\s*(?:<(?:\w+:)?v\s*/>|<(?:\w+:)?v></(?:\w+:)?v>)?\s*</(?:\w+:)?c>")
NOT_ZERO = re.compile(rb"f>\s*<(?:\w+:)?v>(?!0?<)")
STYLED_NUMBER = re.compile(rb"""c r=["']([A-Z]+)\d+["'] s=["'](\d+)["'](?: t=["']n["'])?>""")
FIRST_BYTES = 100_000  # of a sheet, which show what its columns' formats are
SPARE_CELLS = 2_000_000  # empty cells that any sheet may span
BYTES_A_CELL = 4  # a sheet may also span one cell for this many bytes; a filled cell takes 30


class CellStyles:
    """The fill and the currency that each style shows, by the text of a cell's `s` attribute."""

    def __init__(self, package: Package) -> None:
        self.package = package
        part = package.related(package.workbook, "styles")
        self.root = package.xml(part) if part else Element("styleSheet")
        self.styles = {str(n): xf for n, xf in enumerate(self.root.iterfind("{*}cellXfs/{*}xf"))}

    def currencies(self) -> dict[str, str]:
        shown = {
            one.get("numFmtId"): currency
            for one in self.root.iterfind("{*}numFmts/{*}numFmt")
            if (currency := currency_in_format(one.get("formatCode", "")))
        }
        formats = {style: xf.get("numFmtId") for style, xf in self.styles.items()}
        return {style: shown[number] for style, number in formats.items() if number in shown}

    def fills(self) -> dict[str, Rgb]:
        theme, palette = self._theme(), self._palette()
        colors = {}
        for number, fill in enumerate(self.root.iterfind("{*}fills/{*}fill")):
            color = fill.find("{*}gradientFill/{*}stop/{*}color")
            pattern = fill.find("{*}patternFill")
            if pattern is not None and pattern.get("patternType", "none") != "none":
                color = pattern.find("{*}fgColor")
            if color is not None:
                written = (
                    color.get("rgb")
                    or theme.get(color.get("theme", ""))
                    or palette.get(color.get("indexed", ""))
                )
                if written and re.fullmatch(r"[0-9A-Fa-f]{6,8}", written):
                    colors[str(number)] = tinted(from_hex(written), float(color.get("tint", 0)))
        fills = {style: xf.get("fillId", "") for style, xf in self.styles.items()}
        return {style: colors[fill] for style, fill in fills.items() if fill in colors}

    def _theme(self) -> dict[str, str | None]:
        part = self.package.related(self.package.workbook, "theme")
        theme = self.package.xml(part) if part else Element("theme")
        colors = (theme.find(f".//{{*}}clrScheme/{{*}}{name}/*") for name in THEME_ORDER)
        return {
            str(number): color.get("lastClr") or color.get("val")
            for number, color in enumerate(colors)
            if color is not None
        }

    def _palette(self) -> dict[str, str | None]:
        from openpyxl.styles.colors import COLOR_INDEX

        own = [color.get("rgb") for color in self.root.iterfind(".//{*}indexedColors/*")]
        return {str(number): color for number, color in enumerate(own or COLOR_INDEX)}


def _flag(package: Package, element: str, attribute: str) -> bool:
    found = package.xml(package.workbook).find(f"{{*}}{element}")
    return found is not None and found.get(attribute) in TRUE


def epoch(package: Package) -> np.datetime64:
    return EPOCH_1904 if _flag(package, "workbookPr", "date1904") else EPOCH_1900


def survey(package: Package, sheet: str, color: str | None) -> tuple[Extras, bool]:
    """A sheet's extras, and whether its cells are too scattered to be held as a rectangle."""
    xml = package.read(package.sheets[sheet])
    start, end = xml.find(b"sheetData") + len(b"sheetData"), xml.rfind(b"sheetData")
    styles = CellStyles(package)
    scan = _SheetScan(styles, color)
    if shown := styles.currencies():
        scan.extras.currencies = {
            column_number(letters.decode()) - 1: shown[style.decode()]
            for letters, style in STYLED_NUMBER.findall(xml, start, start + FIRST_BYTES)
            if style.decode() in shown
        }
    if xml.find(b"f>", _first(xml, b"f", start, end), end) >= 0:
        # Some libraries store 0 for every formula, and leave it to Excel to work them out.
        left_to_excel = _flag(package, "calcPr", "fullCalcOnLoad")
        scan.zeros_are_blank = left_to_excel and not NOT_ZERO.search(xml)
        scan.needed |= scan.zeros_are_blank or bool(NO_VALUE.search(xml))
    hidden = _hidden_rows(xml, _first(xml, b"h", start, end), end)
    if hidden is not None and not scan.needed:
        scan.extras.hidden = hidden
    else:
        try:
            scan.run(xml)
        except (expat.ExpatError, ValueError) as error:
            raise damaged(package.path, f"sheet {sheet!r} is not whole") from error
    scan.extras.merged = [
        (int(top), int(bottom), column_number(letters.decode()) - 1)
        for letters, top, bottom in MERGED.findall(xml, end)
        if top != bottom
    ]
    return scan.extras, _scattered(xml, end)


def _first(xml: bytes, letter: bytes, start: int, end: int) -> int:
    """Finding one byte is far quicker than finding a word, and plain sheets have no f or h."""
    found = xml.find(letter, start, end)
    return end if found < 0 else found


def _hidden_rows(xml: bytes, start: int, end: int) -> list[int] | None:
    """None if the rows do not state their numbers, and so must be counted."""
    marks = (mark.end() for mark in HIDDEN.finditer(xml, start, end))
    tags = (xml[xml.rfind(b"<", 0, at) : xml.find(b">", at)] for at in marks)
    numbers = [REFERENCE.search(tag) for tag in tags if b"row " in tag]
    return [int(number[1]) for number in numbers if number] if all(numbers) else None


def _scattered(xml: bytes, end: int) -> bool:
    last_value = xml.rfind(b"v>", 0, end)
    last_value = max(last_value, xml.rfind(b"is>", max(last_value, 0), end))
    reference = REFERENCE.match(xml, xml.rfind(b" r=", 0, max(last_value, 0)))
    height = max(int(reference[1]), 1) if reference else 1
    widest = column_letters((SPARE_CELLS + len(xml) // BYTES_A_CELL) // height + 1)
    beyond = rf"[{widest[0]}-Z][A-Z]{{{len(widest) - 1}}}|[A-Z]{{{len(widest) + 1},}}"
    return bool(re.search(rf' r="(?:{beyond})\d+"[^>/]*>'.encode(), xml))


class _SheetScan:
    """One pass over every row and cell."""

    def __init__(self, styles: CellStyles, color: str | None) -> None:
        self.extras = Extras()
        self.fills: set[str] = set()
        if color is not None:
            wanted = color_test(color)
            self.fills = {style for style, rgb in styles.fills().items() if wanted(rgb)}
            self.extras.colored = []
        self.currencies = styles.currencies()
        if len(set(self.currencies.values())) < 2:
            self.currencies = {}
        self.needed = bool(self.fills or self.currencies)
        self.zeros_are_blank = False
        self.row, self.column = 0, -1
        self.formula = self.text_result = False

    def run(self, xml: bytes) -> None:
        self.parser = expat.ParserCreate(namespace_separator=" ")
        self.parser.StartElementHandler = self._start
        self.parser.Parse(xml, True)

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        if name.endswith("main c"):
            self._cell(attributes)
        elif name.endswith("main row"):
            self._row(attributes)
        elif name.endswith(("spreadsheetml/2006/main f", "spreadsheetml/main f")):
            if not self.text_result:
                self.extras.uncalculated.append((self.row, self.column))
                self.formula = not self.zeros_are_blank
        elif self.formula:
            self.parser.CharacterDataHandler = self._stored_value

    def _stored_value(self, text: str) -> None:
        if self.formula and text.strip():
            self.extras.uncalculated.pop()
            self.formula = False
        self.parser.CharacterDataHandler = None

    def _row(self, attributes: dict[str, str]) -> None:
        self.row, self.column = int(attributes.get("r", self.row + 1)), -1
        if attributes.get("hidden") in TRUE:
            self.extras.hidden.append(self.row)
        if self.extras.colored is not None and attributes.get("s") in self.fills:
            self.extras.colored.append((self.row, -1))

    def _cell(self, attributes: dict[str, str]) -> None:
        letters = attributes.get("r", "").rstrip("0123456789")
        self.column = column_number(letters) - 1 if letters else self.column + 1
        self.formula, self.text_result = False, attributes.get("t") in ("str", "inlineStr")
        style = attributes.get("s", "0")
        if self.extras.colored is not None and style in self.fills:
            self.extras.colored.append((self.row, self.column))
        if style in self.currencies:
            self.extras.signs.setdefault(self.column, {})[self.row] = self.currencies[style]


def scattered_cells(path: Path, sheet: str) -> Block:
    """The filled rows and columns alone, by a slower reader that holds nothing else."""
    import openpyxl

    with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
        source = openpyxl.load_workbook(file, read_only=True, data_only=True)[sheet]
        source.reset_dimensions()
        rows = {
            number: {at: value for at, value in enumerate(row) if value is not None}
            for number, row in enumerate(source.iter_rows(values_only=True), 1)
            if row and row.count(None) < len(row)
        }
    return as_block(f"Sheet {sheet!r} of {path.name}", rows)
