"""The fill and the currency that each cell style of an .xlsx shows."""

import re
from xml.etree.ElementTree import Element

from auditkit.ooxml.package import Package
from auditkit.read.formats.colors import Rgb, from_hex, tinted
from auditkit.read.values.amounts import CURRENCY_CODES, CURRENCY_SIGN, currency_name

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


class Styles:
    """Styles are known by the text of a cell's `s` attribute."""

    def __init__(self, package: Package) -> None:
        self.package = package
        part = package.related(package.workbook, "styles")
        self.root = package.xml(part) if part else Element("styleSheet")
        self.styles = {str(n): xf for n, xf in enumerate(self.root.iterfind("{*}cellXfs/{*}xf"))}

    def currencies(self) -> dict[str, str]:
        shown = {}
        for one in self.root.iterfind("{*}numFmts/{*}numFmt"):
            code = re.sub(r"\[\$([^\]-]*)[^\]]*\]|_.", r"\1", one.get("formatCode", ""))
            if sign := re.search(f"{CURRENCY_SIGN}|{CURRENCY_CODES}", code.replace("\\", "")):
                shown[one.get("numFmtId")] = currency_name(sign[0])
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
