"""What calamine does not tell of an .xlsx sheet: hidden rows, merged cells, fills and formats.

Parsing a sheet's XML a second time costs more than reading its values, so searches of the raw
bytes first tell whether it holds anything of the kind.
"""

import io
import re
from xml.etree.ElementTree import Element, ParseError, iterparse

from auditkit.lexicon import currency_in_format
from auditkit.ooxml.package import Package, damaged
from auditkit.ooxml.references import column_letters, column_number
from auditkit.read.formats.extras import Extras, Rgb, color_test, from_hex, tinted

# Cells count the theme's colours in this order, which swaps the file's first two pairs.
THEME_ORDER = "lt1 dk1 lt2 dk2 accent1 accent2 accent3 accent4 accent5 accent6 hlink folHlink"
TRUE = ("1", "true")
HIDDEN = re.compile(rb"""hidden=["'](?:1|true)""")
REFERENCE = re.compile(rb""" r=["'][A-Z]*(\d+)""")
MERGED = re.compile(rb"""mergeCell ref=["']([A-Z]+)(\d+):[A-Z]+(\d+)""")
NO_VALUE = re.compile(rb"f>\s*(?:<(?:\w+:)?v\s*/>|<(?:\w+:)?v></(?:\w+:)?v>)?\s*</(?:\w+:)?c>")
NOT_ZERO = re.compile(rb"f>\s*<(?:\w+:)?v>(?!0?<)")
STYLED_NUMBER = re.compile(rb"""c r=["']([A-Z]+)\d+["'] s=["'](\d+)["'](?: t=["']n["'])?>""")
EXTENT = re.compile(rb"""dimension ref=["']\w+:([A-Z]+)(\d+)""")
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
        colors = (theme.find(f".//{{*}}clrScheme/{{*}}{name}/*") for name in THEME_ORDER.split())
        return {
            str(number): color.get("lastClr") or color.get("val")
            for number, color in enumerate(colors)
            if color is not None
        }

    def _palette(self) -> dict[str, str | None]:
        from xlrd.formatting import excel_default_palette_b8 as colors

        own = [color.get("rgb") for color in self.root.iterfind(".//{*}indexedColors/*")]
        usual = [bytes(rgb).hex() for rgb in colors[:8] + colors]  # the first eight come twice
        return {str(number): color for number, color in enumerate(own or usual)}


def flag(package: Package, element: str, attribute: str) -> bool:
    """One of the workbook's yes-or-no settings."""
    found = package.xml(package.workbook).find(f"{{*}}{element}")
    return found is not None and found.get(attribute) in TRUE


def survey(package: Package, sheet: str, color: str | None) -> tuple[Extras, bool]:
    """A sheet's extras, and whether its cells are too scattered to be held as a rectangle."""
    xml = package.read(package.sheets[sheet])
    start, end = xml.find(b"sheetData") + len(b"sheetData"), xml.rfind(b"sheetData")
    styles, extras = CellStyles(package), Extras()
    fills = set()
    if color is not None:
        wanted, extras.colored = color_test(color), []
        fills = {style for style, rgb in styles.fills().items() if wanted(rgb)}
    if shown := styles.currencies():
        extras.currencies = {
            column_number(letters.decode()) - 1: shown[style.decode()]
            for letters, style in STYLED_NUMBER.findall(xml, start, start + FIRST_BYTES)
            if style.decode() in shown
        }
    signs = shown if len(set(shown.values())) > 1 else {}
    formulas = xml.find(b"f>", _first(xml, b"f", start, end), end) >= 0
    # Some libraries store 0 for every formula, and leave it to Excel to work them out.
    stale = formulas and flag(package, "calcPr", "fullCalcOnLoad") and not NOT_ZERO.search(xml)
    hidden = _hidden_rows(xml, _first(xml, b"h", start, end), end)
    if hidden is None or fills or signs or stale or (formulas and NO_VALUE.search(xml)):
        try:
            _scan(xml, extras, fills, signs, stale)
        except (ParseError, ValueError) as error:
            raise damaged(package.path, f"sheet {sheet!r} is not whole") from error
    else:
        extras.hidden = hidden
    extras.merged = [
        (int(top), int(bottom), column_number(letters.decode()) - 1)
        for letters, top, bottom in MERGED.findall(xml, end)
        if top != bottom
    ]
    return extras, _scattered(xml, start, end)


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


def _scattered(xml: bytes, start: int, end: int) -> bool:
    last_value = xml.rfind(b"v>", 0, end)
    last_value = max(last_value, xml.rfind(b"is>", max(last_value, 0), end))
    reference = REFERENCE.match(xml, xml.rfind(b" r=", 0, max(last_value, 0)))
    height = max(int(reference[1]), 1) if reference else 1
    room = (SPARE_CELLS + len(xml) // BYTES_A_CELL) // height
    stated = EXTENT.search(xml, 0, start)  # some programs state a wrong one
    if stated and int(stated[2]) == height and column_number(stated[1].decode()) <= room:
        return False
    widest = column_letters(room + 1)
    beyond = rf"[{widest[0]}-Z][A-Z]{{{len(widest) - 1}}}|[A-Z]{{{len(widest) + 1},}}"
    return bool(re.search(rf' r="(?:{beyond})\d+"[^>/]*>'.encode(), xml))


def _scan(xml: bytes, extras: Extras, fills: set[str], signs: dict[str, str], stale: bool) -> None:
    """Fill in `extras` from every row and cell. `fills` and `signs` go by style."""
    number, colored = 0, [] if extras.colored is None else extras.colored
    for _, row in iterparse(io.BytesIO(xml)):
        if not row.tag.endswith("main}row"):
            continue
        number, column = int(row.get("r", number + 1)), -1
        if row.get("hidden") in TRUE:
            extras.hidden.append(number)
        if row.get("s") in fills:
            colored.append((number, -1))
        for cell in row:
            letters, style = cell.get("r", "").rstrip("0123456789"), cell.get("s", "0")
            column = column_number(letters) - 1 if letters else column + 1
            if style in fills:
                colored.append((number, column))
            if style in signs:
                extras.signs.setdefault(column, {})[number] = signs[style]
            if len(cell) and cell[0].tag.endswith("}f") and _has_no_result(cell, stale):
                extras.uncalculated.append((number, column))
        row.clear()


def _has_no_result(formula: Element, stale: bool) -> bool:
    stored = not stale and any((part.text or "").strip() for part in formula[1:])
    return not stored and formula.get("t") not in ("str", "inlineStr")
