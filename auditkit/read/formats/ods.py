"""What calamine does not tell of an OpenDocument spreadsheet."""

import io
import re
from pathlib import Path
from xml.etree import ElementTree

from auditkit.errors import InputError
from auditkit.ooxml.package import Package, damaged

TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
HIDDEN = re.compile(rb'visibility="(?:collapse|filter)"')
FAR_RIGHT = re.compile(
    rb'columns-repeated="(?:[2-9]\d{3}|\d{5,})"\s*/>\s*<table:table-cell [^>]*value-type'
)


def stray_cell(path: Path) -> InputError:
    return InputError(
        f"{path.name} has a stray cell far from its table, which makes the sheet too large to "
        "read. Press Ctrl+End to find the cell and delete it, or save the file as .xlsx."
    )


def hidden_rows(package: Package) -> dict[str, list[int]]:
    """The hidden and filtered rows that hold something, by sheet."""
    if "META-INF/manifest.xml" in package and b"encryption-data" in package.read(
        "META-INF/manifest.xml"
    ):
        return {}
    content = package.read("content.xml")
    if FAR_RIGHT.search(content):
        raise stray_cell(package.path)
    if not HIDDEN.search(content):
        return {}
    found: dict[str, list[int]] = {}
    hidden: list[int] = []
    row = 1
    try:
        for _, element in ElementTree.iterparse(io.BytesIO(content)):
            if element.tag == f"{TABLE}table-row":
                repeats = int(element.get(f"{TABLE}number-rows-repeated", 1))
                if element.get(f"{TABLE}visibility", "visible") != "visible" and any(
                    map(len, element)
                ):
                    hidden.extend(range(row, row + repeats))
                row += repeats
                element.clear()
            elif element.tag == f"{TABLE}table":
                found[element.get(f"{TABLE}name", "")], hidden, row = hidden, [], 1
    except ElementTree.ParseError as error:
        raise damaged(package.path, "content.xml is not whole") from error
    return found
