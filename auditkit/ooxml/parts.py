"""Streams parts out of and into a zip, and holds those of a blank workbook.

zipfile offers no choice of deflater, so ISA-L's, which is several times faster, is put in the place
of its own. Should zipfile stop using those attributes, nothing is lost but speed.
"""

import zipfile
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from isal import isal_zlib

from auditkit.ooxml.markup import DECLARATION, element
from auditkit.ooxml.package import ZIP_FAULTS, Package, damaged

TYPES = "[Content_Types].xml"
WORKBOOK = "xl/workbook.xml"
SCHEMAS = "http://schemas.openxmlformats.org"
MAIN = f"{SCHEMAS}/spreadsheetml/2006/main"
LINKS = f"{SCHEMAS}/officeDocument/2006/relationships"
BLOCK = 2**20
RAW_DEFLATE = -15
FAULTS: tuple[Any, ...] = (*ZIP_FAULTS, isal_zlib.error, KeyError)

Chunk = bytes | memoryview
Content = str | Iterable[Chunk]


def chunks(content: Content) -> Iterator[Chunk]:
    return iter([content.encode()] if isinstance(content, str) else content)


def stream(package: Package, part: str) -> Iterator[bytes]:
    try:
        with package.zip.open(part) as file:
            if package.zip.getinfo(part).compress_type == zipfile.ZIP_DEFLATED:
                vars(file)["_decompressor"] = isal_zlib.decompressobj(RAW_DEFLATE)
            yield from iter(partial(file.read, BLOCK), b"")
    except FAULTS as error:
        raise damaged(package.path, f"{part} cannot be unpacked") from error


def store(archive: zipfile.ZipFile, part: str, content: Content) -> None:
    with archive.open(part, "w") as file:
        vars(file)["_compressor"] = isal_zlib.compressobj(1, wbits=RAW_DEFLATE)
        for chunk in chunks(content):
            file.write(chunk)


def blank_parts() -> dict[str, Content]:
    types = element(
        "Default",
        Extension="rels",
        ContentType="application/vnd.openxmlformats-package.relationships+xml",
    ) + element("Default", Extension="xml", ContentType="application/xml")
    main = element("Relationship", Id="rId1", Type=f"{LINKS}/officeDocument", Target=WORKBOOK)
    listing = partial(element, "Relationships", xmlns=f"{SCHEMAS}/package/2006/relationships")
    parts = {
        TYPES: element("Types", types, xmlns=f"{SCHEMAS}/package/2006/content-types"),
        "_rels/.rels": listing(main),
        WORKBOOK: element("workbook", "<workbookPr/><sheets/>", xmlns=MAIN),
        "xl/_rels/workbook.xml.rels": listing(),
    }
    return {name: DECLARATION + xml for name, xml in parts.items()}
