"""Cell styles, added after those that a workbook already has so that none is renumbered."""

import re
from functools import cache
from typing import NamedTuple

from openpyxl.styles import Alignment, Border, Font, PatternFill, Side

from auditkit.ooxml import markup
from auditkit.ooxml.markup import element, serialised

# Each list with its entries' name, in the order that Excel enforces.
LISTS = {
    "numFmts": "numFmt",
    "fonts": "font",
    "fills": "fill",
    "borders": "border",
    "cellStyleXfs": "xf",
    "cellXfs": "xf",
}
BUILT_IN_FORMATS = 164
FONT_ORDER = ("b", "u", "sz", "color", "name", "family")  # strict readers refuse openpyxl's own
# Some programs give an entry twice, as a choice and its fallback.
UNCOUNTED = re.compile(r"<!--.*?-->|<(\w+:Choice)\b.*?</\1>", re.DOTALL)
BLANK = (
    '<fonts count="1"><font><sz val="11"/><name val="Calibri"/><family val="2"/></font></fonts>'
    '<fills count="2"><fill><patternFill patternType="none"/></fill>'
    '<fill><patternFill patternType="gray125"/></fill></fills>'
    '<borders count="1"><border/></borders>'
    '<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>'
    '<cellXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0"/></cellXfs>'
    '<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>'
)


class CellStyle(NamedTuple):
    """How a cell looks. Colours are RRGGBB, and `below` is that of a rule under the cell."""

    number: str | None = None
    size: int = 10
    bold: bool = False
    underline: bool = False
    color: str = "000000"
    fill: str | None = None
    below: str | None = None
    horizontal: str | None = None
    vertical: str = "center"
    wrap: bool = False
    indent: int = 0
    quoted: bool = False  # stays text even when someone edits the cell


class StyleSheet:
    """A workbook's list of styles, which cells refer to by number. Asking for one adds it."""

    def __init__(self, xml: str) -> None:
        self._xml = xml
        self._known: dict[CellStyle, int] = {}
        counted = UNCOUNTED.sub("", xml)
        self._own = {name: markup.children(counted, name, entry) for name, entry in LISTS.items()}
        # A list that the workbook lacks starts with the defaults that its cells rely on.
        self._added = {
            name: [] if self._own[name] else markup.children(BLANK, name, entry)
            for name, entry in LISTS.items()
        }
        formats = markup.start_tags("numFmt").findall(xml)  # conditional formats have some too
        taken = (int(markup.attribute(one, "numFmtId") or 0) for one in formats)
        self._first_format = max([BUILT_IN_FORMATS, *taken]) + 1
        self._formats: list[str] = []

    def number(self, style: CellStyle) -> int:
        if style not in self._known:
            self._known[style] = self._add("cellXfs", self._describe(style))
        return self._known[style]

    def filled(self, number: int, color: str, keep: bool = False) -> int:
        """One of the workbook's own styles with another fill or, with `keep`, any that it has."""
        entries = self._own["cellXfs"] or self._added["cellXfs"]
        xml = entries[number if number < len(entries) else 0]
        if keep and int(markup.attribute(xml, "fillId") or 0) > 1:  # 0 and 1 mean none
            return number
        xml = markup.set_attribute(xml, "xf", "fillId", self._fill(color))
        return self._add("cellXfs", markup.set_attribute(xml, "xf", "applyFill", 1))

    def xml(self) -> str:
        xml = self._xml
        for at, name in enumerate(LISTS):
            if self._added[name]:
                xml = markup.ensure(xml, name, "styleSheet", after=list(LISTS)[:at])
                xml = markup.append(xml, name, "".join(self._added[name]))
                count = len(self._own[name]) + len(self._added[name])
                xml = markup.set_attribute(xml, name, "count", count)
        return xml

    def _add(self, name: str, xml: str) -> int:
        if xml not in self._added[name]:
            self._added[name].append(xml)
        return len(self._own[name]) + self._added[name].index(xml)

    def _fill(self, color: str) -> int:
        return self._add("fills", _fill_xml(color))

    def _format(self, code: str) -> int:
        if code not in self._formats:
            number = self._first_format + len(self._formats)
            self._formats.append(code)
            self._add("numFmts", element("numFmt", numFmtId=number, formatCode=code))
        return self._first_format + self._formats.index(code)

    def _describe(self, style: CellStyle) -> str:
        font = _font_xml(style.size, style.bold, style.underline, style.color)
        return element(
            "xf",
            _alignment_xml(style.horizontal, style.vertical, style.wrap, style.indent),
            numFmtId=self._format(style.number) if style.number else 0,
            fontId=self._add("fonts", font),
            fillId=self._fill(style.fill) if style.fill else 0,
            borderId=self._add("borders", _border_xml(style.below)),
            xfId=0,
            quotePrefix=1 if style.quoted else None,
            applyNumberFormat=1,
            applyFont=1,
            applyFill=1,
            applyBorder=1,
            applyAlignment=1,
        )


@cache  # styles share a few of each part, and openpyxl is slow to write one
def _font_xml(size: int, bold: bool, underline: bool, color: str) -> str:
    line = "single" if underline else None
    font = Font("Calibri", family=2, sz=size, b=bold, u=line, color=f"FF{color}")
    return serialised(font, order=FONT_ORDER)


@cache
def _fill_xml(color: str) -> str:
    return serialised(PatternFill("solid", fgColor=f"FF{color}"))


@cache
def _border_xml(below: str | None) -> str:
    return serialised(Border(bottom=Side("thin", f"FF{below}") if below else None))


@cache
def _alignment_xml(horizontal: str | None, vertical: str, wrap: bool, indent: int) -> str:
    return serialised(Alignment(horizontal, vertical, wrapText=wrap or None, indent=indent))
