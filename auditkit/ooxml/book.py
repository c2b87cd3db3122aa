"""A workbook being written: a copy of an existing one, or a blank one, with sheets added.

Parts that nothing edits are copied byte for byte.
"""

import posixpath
import re
import zipfile
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from html import escape
from itertools import chain, count
from pathlib import Path

from openpyxl.utils import absolute_coordinate
from openpyxl.workbook.defined_name import DefinedName

from auditkit.dates import EPOCH_1900, EPOCH_1904
from auditkit.ooxml import markup
from auditkit.ooxml.markup import DECLARATION, element
from auditkit.ooxml.package import Package, relationships_part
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

Content = str | Iterable[Chunk]


def is_workbook(path: Path) -> bool:
    """Whether a file is an Open XML workbook inside, whatever it is named."""
    if not zipfile.is_zipfile(path):
        return False
    with Package(path) as package:
        return (package.related("", "officeDocument") or "").lower().endswith(".xml")


def has_macros(package: Package) -> bool:
    return b"macroenabled" in package.read(TYPES).lower()


class WorkbookWriter:
    """A workbook to which sheets are added: a copy of `package`, or else a blank one.

    `epoch` is the workbook's day zero, and `own_names` are the sheets that it came with.
    """

    def __init__(self, package: Package | None = None) -> None:
        self.package = package
        self._edited: dict[str, Content] = {} if package else _blank_parts()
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

    def text(self, part: str) -> str:
        """A small part as it now stands."""
        edited = self._edited.get(part)
        if isinstance(edited, str):
            return edited
        assert self.package
        return self.package.read(part).decode()

    def replace(self, part: str, content: Content) -> None:
        self._edited[part] = content

    def add_sheet(self, sheet: Worksheet, active: bool = False) -> None:
        """Add a sheet after the others, since defined names refer to sheets by position."""
        content = worksheet_xml(sheet, self._namespace, active)
        _, link = self._add_part("worksheets/sheet", "worksheet", content)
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
        if active:
            self._activate()

    def redefine(self, sheet: str, name: str, cells: str) -> None:
        """Point one of Excel's built-in names at other cells, if this sheet has that name."""
        xml, wanted = self.text(self._workbook), (f"_xlnm.{name}", str(self._names.index(sheet)))
        for entry in markup.children(xml, "definedNames", "definedName"):
            if (markup.attribute(entry, "name"), markup.attribute(entry, "localSheetId")) == wanted:
                _, start, end, _ = markup.locate(entry, "definedName") or (0, 0, 0, 0)
                moved = entry[:start] + escape(location(sheet, cells), quote=False) + entry[end:]
                self.replace(self._workbook, xml.replace(entry, moved))

    def save(self, path: Path) -> None:
        macros = path.suffix.lower() == ".xlsm"
        self._declare(self._workbook, WITH_MACROS if macros else MEDIA.format("sheet.main"))
        own = self.package.zip.namelist() if self.package else []
        spelled = {name.replace("\\", "/").lower(): name for name in (*self._edited, *own)}
        contents: dict[str, Content] = {name: self._original(name) for name in own}
        contents |= {spelled[name.lower()]: content for name, content in self._edited.items()}
        styles = spelled[self._styles.lower()]
        del contents[styles]
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name, content in contents.items():
                _store(archive, name, content)
            _store(archive, styles, self.styles.xml())  # last, as writing rows adds styles

    def _original(self, part: str) -> Iterator[bytes]:
        assert self.package
        return self.package.stream(part)

    def _append(self, part: str, parent: str, content: str) -> None:
        self.replace(part, markup.append(self.text(part), parent, content))

    def _add_part(self, stem: str, kind: str, content: Content) -> tuple[str, str]:
        """Add a part that the workbook points to, and return its name and the link's id."""
        folder = posixpath.dirname(self._workbook)
        numbers = chain([""] if kind == "styles" else [], count(1))
        for target in (f"{stem}{number}.xml" for number in numbers):
            part = posixpath.join(folder, target)
            if part not in self._edited and not (self.package and part in self.package):
                break
        self.replace(part, content)
        self._declare(part, MEDIA.format(kind))
        listing = relationships_part(self._workbook)
        link = f"rId{max(map(int, re.findall('rId([0-9]+)', self.text(listing))), default=0) + 1}"
        entry = element("Relationship", Id=link, Type=f"{self._links}/{kind}", Target=target)
        self._append(listing, "Relationships", entry)
        return part, link

    def _new_styles(self) -> str:
        xml = DECLARATION + element("styleSheet", BLANK, xmlns=self._namespace)
        return self._add_part("styles", "styles", xml)[0]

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

    def _activate(self) -> None:
        """Open on the newest sheet alone: Excel types into every selected sheet at once."""
        xml = markup.ensure(self.text(self._workbook), "bookViews", "workbook", BEFORE_VIEWS)
        if not markup.locate(xml, "workbookView"):
            xml = markup.append(xml, "bookViews", element("workbookView", tabRatio=850))
        xml = markup.set_attribute(xml, "workbookView", "activeTab", len(self._names) - 1)
        self.replace(self._workbook, xml)
        for part in self.package.sheets.values() if self.package else ():
            self.replace(part, _unselected(self._edited.get(part) or self._original(part)))


def _chunks(content: Content) -> Iterator[Chunk]:
    return iter([content.encode()] if isinstance(content, str) else content)


def _store(archive: zipfile.ZipFile, part: str, content: Content) -> None:
    """Each chunk is compressed on another thread while the next one is made."""
    with archive.open(part, "w") as file, ThreadPoolExecutor(1) as compressor:
        written = compressor.submit(file.write, b"")
        for chunk in _chunks(content):
            written.result()
            written = compressor.submit(file.write, chunk)
        written.result()


def _blank_parts() -> dict[str, Content]:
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


def _unselected(content: Content) -> Iterator[Chunk]:
    """A sheet's views come before its cells, so they lie in the first chunk."""
    chunks = _chunks(content)
    head = bytes(next(chunks, b""))
    yield re.sub(rb"""(sheetView\b[^>]*?)\stabSelected=["'](?:1|true)["']""", rb"\1", head)
    yield from chunks
