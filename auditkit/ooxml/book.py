"""A workbook being written: a copy of an existing one, or a blank one, with sheets added.

Parts that nothing edits are copied byte for byte. Each part is compressed on a second thread while
the next ones are being made.
"""

import posixpath
import re
import zipfile
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from html import escape
from io import BytesIO
from itertools import chain, count
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Self

from openpyxl.utils import absolute_coordinate
from openpyxl.workbook.defined_name import DefinedName

from auditkit.dates import EPOCH_1900, EPOCH_1904
from auditkit.ooxml import markup
from auditkit.ooxml.markup import DECLARATION, element
from auditkit.ooxml.package import Package, part_key, relationships_part
from auditkit.ooxml.sheet import Chunk, Worksheet, location, worksheet_xml
from auditkit.ooxml.styles import BLANK, StyleSheet

TYPES = "[Content_Types].xml"
WORKBOOK = "xl/workbook.xml"
SCHEMAS = "http://schemas.openxmlformats.org"
MAIN = f"{SCHEMAS}/spreadsheetml/2006/main"
LINKS = f"{SCHEMAS}/officeDocument/2006/relationships"
STRICT_LINKS = "http://purl.oclc.org/ooxml/officeDocument/relationships"
MEDIA = "application/vnd.openxmlformats-officedocument.spreadsheetml.{}+xml"
WITH_MACROS = "application/vnd.ms-excel.sheet.macroEnabled.main+xml"
BEFORE_VIEWS = ("fileVersion", "fileSharing", "workbookPr", "workbookProtection")
BEFORE_NAMES = ("sheets", "functionGroups", "externalReferences")
MOST_WAITING = 16 * 2**20  # bytes that are made but not yet compressed


def is_workbook(path: Path) -> bool:
    """Whether a file is an Open XML workbook inside, whatever it is named."""
    if not zipfile.is_zipfile(path):
        return False
    with Package(path) as package:
        return (package.related("", "officeDocument") or "").lower().endswith(".xml")


def has_macros(package: Package) -> bool:
    return b"macroenabled" in package.read(TYPES).lower()


class ZipWriter:
    """A zip that takes each part in chunks, and compresses them in the background."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1)
        self._waiting: deque[tuple[Future, int]] = deque()
        self._file: IO[bytes] = BytesIO()  # the part being written
        self.parts: set[str] = set()

    def open(self, path: Path) -> None:
        self._zip = zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1)

    def copy(self, part: str, chunks: Iterable[Chunk]) -> None:
        """Return at once, and leave it to the second thread to fetch the chunks."""
        self.parts.add(part_key(part))
        self._waiting.append((self._thread.submit(self._begin, part, chunks), 0))

    def write(self, part: str, chunks: Iterable[Chunk]) -> None:
        """Make the chunks on this thread."""
        self.copy(part, ())
        for chunk in chunks:
            self._waiting.append((self._thread.submit(self._compress, [chunk]), len(chunk)))
            while sum(size for _, size in self._waiting) > MOST_WAITING:
                self._waiting.popleft()[0].result()

    def close(self) -> None:
        self._thread.shutdown()
        with self._zip:
            self._file.close()
        for work, _ in self._waiting:
            work.result()

    def _begin(self, part: str, chunks: Iterable[Chunk]) -> None:
        self._file.close()
        self._file = self._zip.open(part, "w")
        self._compress(chunks)

    def _compress(self, chunks: Iterable[Chunk]) -> None:
        self._file.writelines(chunks)


class WorkbookWriter:
    """A workbook to which sheets are added: a copy of `package`, or else a blank one.

    The file is whole at the end of a `with` block, and opens on the first sheet that was added.
    `epoch` is the workbook's day zero, and `own_names` are the sheets that it came with.
    """

    def __init__(self, path: Path, package: Package | None = None) -> None:
        self.package, self.path, self._zip = package, path, ZipWriter()
        self._scratch = ExitStack()
        self._edited: dict[str, str] = {} if package else _blank_parts()  # small parts
        self._workbook = package.workbook if package else WORKBOOK
        xml = self.text(self._workbook)
        tabs = markup.children(xml, "sheets", "sheet")
        self.own_names = tuple(markup.attribute(tab, "name") or "" for tab in tabs)
        self._names = list(self.own_names)
        self._last_id = max((int(markup.attribute(tab, "sheetId") or 0) for tab in tabs), default=0)
        is_1904 = markup.attribute(xml, "date1904") in ("1", "true")
        self.epoch = EPOCH_1904 if is_1904 else EPOCH_1900
        root = package.xml(self._workbook).tag if package else f"{{{MAIN}}}"
        self._namespace = root[1:].partition("}")[0]
        self._links = LINKS if self._namespace == MAIN else STRICT_LINKS
        self._styles = (package and package.related(self._workbook, "styles")) or self._new_styles()
        self.styles = StyleSheet(self.text(self._styles))

    def __enter__(self) -> Self:
        self._zip.open(self.path)
        if self.package and (texts := self.package.related(self._workbook, "sharedStrings")):
            self._zip.copy(texts, self.package.stream(texts))  # while its sheets are being read
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        with self._scratch, closing(self._zip):
            if not failure:
                self._finish()

    def scratch_file(self) -> IO[bytes]:
        """A nameless file beside the workbook, which lasts until that is whole."""
        return self._scratch.enter_context(TemporaryFile(dir=self.path.parent))

    def text(self, part: str) -> str:
        """A small part as it now stands."""
        if part in self._edited or not self.package:
            return self._edited[part]
        return self.package.read(part).decode()

    def replace(self, part: str, xml: str) -> None:
        self._edited[part] = xml

    def rewrite_sheet(self, part: str, chunks: Iterator[Chunk]) -> None:
        """Write one of the workbook's own sheets, whose views must lie in the first chunk.

        It is no longer selected, since Excel types into every selected sheet at once.
        """
        selected = rb"""(sheetView\b[^>]*?)\stabSelected=["'](?:1|true)["']"""
        self._zip.copy(part, chain([re.sub(selected, rb"\1", next(chunks, b""))], chunks))

    def add_sheet(self, sheet: Worksheet) -> None:
        """Add a sheet after the others, since defined names refer to sheets by position."""
        part, link = self._add_part("worksheets/sheet", "worksheet")
        is_first = len(self._names) == len(self.own_names)
        self._zip.write(part, worksheet_xml(sheet, self._namespace, is_first))
        self._last_id += 1
        state = "hidden" if sheet.hidden else None
        tab = {"name": sheet.name, "sheetId": self._last_id, "xmlns:r": self._links, "r:id": link}
        self._append(self._workbook, "sheets", element("sheet", **tab, state=state))
        self._names.append(sheet.name)
        if sheet.filtered:
            self._define("_FilterDatabase", absolute_coordinate(sheet.extent), hidden=True)
        if sheet.print_area:
            self._define("Print_Area", absolute_coordinate(sheet.print_area))
        if sheet.frozen[0]:
            self._define("Print_Titles", f"$1:${sheet.frozen[0]}")

    def redefine(self, sheet: str, name: str, cells: str) -> None:
        """Point one of Excel's built-in names at other cells, if this sheet has that name."""
        xml, wanted = self.text(self._workbook), (f"_xlnm.{name}", str(self._names.index(sheet)))
        for entry in markup.children(xml, "definedNames", "definedName"):
            if (markup.attribute(entry, "name"), markup.attribute(entry, "localSheetId")) == wanted:
                _, start, end, _ = markup.locate(entry, "definedName") or (0, 0, 0, 0)
                moved = entry[:start] + escape(location(sheet, cells), quote=False) + entry[end:]
                self.replace(self._workbook, xml.replace(entry, moved))

    def _finish(self) -> None:
        macros = self.path.suffix.lower() == ".xlsm"
        self._declare(self._workbook, WITH_MACROS if macros else MEDIA.format("sheet.main"))
        xml = markup.ensure(self.text(self._workbook), "bookViews", "workbook", BEFORE_VIEWS)
        if not markup.locate(xml, "workbookView"):
            xml = markup.append(xml, "bookViews", element("workbookView", tabRatio=850))
        xml = markup.set_attribute(xml, "workbookView", "activeTab", len(self.own_names))
        self._edited |= {self._workbook: xml, self._styles: self.styles.xml()}
        for part, text in self._edited.items():
            self._zip.write(part, [text.encode()])
        if package := self.package:
            for part in package.zip.namelist():
                if part_key(part) not in self._zip.parts:
                    write = (
                        self.rewrite_sheet if part in package.sheets.values() else self._zip.copy
                    )
                    write(part, package.stream(part))

    def _append(self, part: str, parent: str, content: str) -> None:
        self.replace(part, markup.append(self.text(part), parent, content))

    def _add_part(self, stem: str, kind: str) -> tuple[str, str]:
        """Make the workbook point to a new part, and return its name and the link's id."""
        folder = posixpath.dirname(self._workbook)
        numbers = chain([""] if kind == "styles" else [], count(1))
        for target in (f"{stem}{number}.xml" for number in numbers):
            part = posixpath.join(folder, target)
            if part_key(part) not in self._zip.parts and part not in (self.package or ()):
                break
        self._declare(part, MEDIA.format(kind))
        listing = relationships_part(self._workbook)
        link = f"rId{max(map(int, re.findall('rId([0-9]+)', self.text(listing))), default=0) + 1}"
        entry = element("Relationship", Id=link, Type=f"{self._links}/{kind}", Target=target)
        self._append(listing, "Relationships", entry)
        return part, link

    def _new_styles(self) -> str:
        part, _ = self._add_part("styles", "styles")
        self.replace(part, DECLARATION + element("styleSheet", BLANK, xmlns=self._namespace))
        return part

    def _declare(self, part: str, media: str) -> None:
        xml = self.text(TYPES)
        for entry in markup.children(xml, "Types", "Override"):
            if (markup.attribute(entry, "PartName") or "").lower() == f"/{part.lower()}":
                xml = xml.replace(entry, "")
        entry = element("Override", PartName=f"/{part}", ContentType=media)
        self.replace(TYPES, markup.append(xml, "Types", entry))

    def _define(self, name: str, cells: str, hidden: bool | None = None) -> None:
        """Give a range of the newest sheet one of Excel's built-in names."""
        xml = markup.ensure(self.text(self._workbook), "definedNames", "workbook", BEFORE_NAMES)
        entry = DefinedName(
            f"_xlnm.{name}",
            attr_text=location(self._names[-1], cells),
            localSheetId=len(self._names) - 1,
            hidden=hidden,
        )
        self.replace(self._workbook, markup.append(xml, "definedNames", markup.serialised(entry)))


def _blank_parts() -> dict[str, str]:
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
