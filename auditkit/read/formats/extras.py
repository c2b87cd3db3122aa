"""What a workbook knows of a sheet besides its values, and the names of its fill colours."""

import colorsys
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from auditkit.errors import find_name

Rows = dict[int, dict[int, object]]  # row -> column -> value
Rgb = tuple[int, int, int]

# Where each colour ends on the colour wheel, in degrees.
HUES = ((14, "red"), (40, "orange"), (68, "yellow"), (172, "green"), (252, "blue"), (320, "purple"))
NAMES = ("red", "orange", "yellow", "green", "blue", "purple", "grey")
OTHER_NAMES = {"gray": "grey", "pink": "red", "amber": "orange", "violet": "purple"}
LEAST_CHROMA = 10  # of 255; Office's palest tints have 16 or more


@dataclass
class Extras:
    """A sheet's hidden rows, merged cells and formats. Rows count from 1, and columns from 0."""

    hidden: list[int] = field(default_factory=list)
    merged: list[tuple[int, int, int]] = field(default_factory=list)  # first row, last row, column
    uncalculated: list[tuple[int, int]] = field(default_factory=list)  # formulas with no value
    colored: list[tuple[int, int]] | None = None  # cells of the wanted fill; column -1 is a row
    signs: dict[int, dict[int, str]] = field(default_factory=dict)  # column -> row -> currency
    currencies: dict[int, str] = field(default_factory=dict)  # column -> its only currency


def from_hex(text: str) -> Rgb:
    """C6EFCE, or FFC6EFCE with an opacity in front."""
    red, green, blue = bytes.fromhex(text[-6:])
    return red, green, blue


def tinted(rgb: Rgb, tint: float) -> Rgb:
    """A theme colour made lighter (up to 1) or darker (down to -1)."""
    hue, light, saturation = colorsys.rgb_to_hls(*(part / 255 for part in rgb))
    light = light * (1 + tint) if tint < 0 else light + (1 - light) * tint
    red, green, blue = (round(255 * part) for part in colorsys.hls_to_rgb(hue, light, saturation))
    return red, green, blue


def color_name(rgb: Rgb) -> str:
    if max(rgb) - min(rgb) < LEAST_CHROMA:
        return "white" if min(rgb) > 248 else "black" if max(rgb) < 40 else "grey"
    degrees = 360 * colorsys.rgb_to_hsv(*rgb)[0]
    return next((name for end, name in HUES if degrees < end), "red")


def color_test(wanted: str) -> Callable[[Rgb], bool]:
    """Whether a fill is `wanted`: any shade of a named colour, or exactly #RRGGBB."""
    wanted = wanted.strip().lower()
    if re.fullmatch(r"#?(?:[0-9a-f]{2}){3,4}", wanted):
        exact = from_hex(wanted)
        return lambda rgb: all(abs(a - b) <= 2 for a, b in zip(rgb, exact, strict=True))
    plain = re.sub(r"^(?:light|dark|pale)[ -]?", "", wanted)
    name = find_name(OTHER_NAMES.get(plain, plain), NAMES, "fill colour")
    return lambda rgb: color_name(rgb) == name
