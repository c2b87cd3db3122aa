"""A workbook's zip, opened within limits, with its parts found through their relationships."""

import posixpath
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Self
from urllib.parse import unquote
from xml.etree import ElementTree

from auditkit.errors import InputError

MOST_UNPACKED_BYTES = 2 * 2**30
MOST_PACKED = 200  # ledgers unpack to about ten times their size
SMALL_BYTES = 32 * 2**20  # up to here, any packing is harmless
BLOCK = 2**20
ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError)


@dataclass(frozen=True)
class Relationship:
    """A link from one part of a workbook to another."""

    kind: str  # the last word of its type: "worksheet", "styles", "theme"
    target: str  # a part's name in the zip, or an outside address


def damaged(path: Path, cause: object) -> InputError:
    """The refusal of a workbook that cannot be opened."""
    return InputError(
        f"{path.name} is damaged or cut short ({cause}). "
        "Export or download it again, or open it in Excel and save a new copy."
    )


def check_packing(path: Path, unpacked: int, packed: int) -> None:
    if unpacked > max(SMALL_BYTES, MOST_PACKED * packed):
        raise InputError(
            f"{path.name} unpacks to over {MOST_PACKED} times its size, past the limit. "
            "If it is a ledger, save it as a plain CSV."
        )


def open_zip(path: Path) -> zipfile.ZipFile:
    """A zip that unpacks to a bearable size."""
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(entry.file_size for entry in archive.infolist())
    except ZIP_FAULTS as error:
        raise damaged(path, "the end of its zip is missing") from error
    if size > MOST_UNPACKED_BYTES:
        raise InputError(
            f"{path.name} unpacks to {size / 2**30:.1f} GB, past the limit of "
            f"{MOST_UNPACKED_BYTES // 2**30} GB. Export the ledger as CSV or Parquet."
        )
    check_packing(path, size, path.stat().st_size)
    return zipfile.ZipFile(path)


def part_key(part: str) -> str:
    """Part names are compared without regard to case."""
    return part.replace("\\", "/").lower()


def relationships_part(part: str) -> str:
    """The part that lists the relationships of `part` ("" for the package itself)."""
    folder, name = posixpath.split(part)
    return posixpath.join(folder, "_rels", f"{name}.rels")


class Package:
    """An open .xlsx or .xlsm. Every fault in it is an `InputError`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.zip = open_zip(path)
        self._names = {part_key(name): name for name in self.zip.namelist()}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.zip.close()

    def __contains__(self, part: str) -> bool:
        return part.lower() in self._names

    def read(self, part: str) -> bytes:
        if part not in self:
            raise damaged(self.path, f"it lacks {part}")
        try:
            return self.zip.read(self._names[part.lower()])
        except ZIP_FAULTS as error:
            raise damaged(self.path, f"{part} cannot be unpacked") from error

    def stream(self, part: str, size: int = BLOCK) -> Iterator[bytes]:
        """A large part, a block at a time."""
        try:
            with self.zip.open(part) as file:
                yield from iter(partial(file.read, size), b"")
        except (*ZIP_FAULTS, KeyError) as error:
            raise damaged(self.path, f"{part} cannot be unpacked") from error

    def xml(self, part: str) -> ElementTree.Element:
        """A small part as a tree. Search it with `{*}name`: strict files use other namespaces."""
        try:
            return ElementTree.fromstring(self.read(part))
        except ElementTree.ParseError as error:
            raise damaged(self.path, f"{part} is not whole") from error

    def relationships(self, part: str) -> dict[str, Relationship]:
        """What `part` points to, by id."""
        if relationships_part(part) not in self:
            return {}
        found = {}
        for link in self.xml(relationships_part(part)):
            target = link.get("Target", "")
            if link.get("TargetMode") != "External":
                full = posixpath.join("/", posixpath.dirname(part), unquote(target))
                target = posixpath.normpath(full).lstrip("/")
                target = self._names.get(target.lower(), target)
            found[link.get("Id", "")] = Relationship(link.get("Type", "").split("/")[-1], target)
        return found

    def related(self, part: str, kind: str) -> str | None:
        """The first part of this kind that `part` points to."""
        links = self.relationships(part).values()
        return next((to.target for to in links if to.kind == kind and to.target in self), None)

    @cached_property
    def workbook(self) -> str:
        """The name of the workbook part."""
        part = self.related("", "officeDocument")
        if part is None:
            raise damaged(self.path, "it holds no workbook")
        return part

    @cached_property
    def sheets(self) -> dict[str, str]:
        """Each sheet's name and its part, in the order of the tabs."""
        links = self.relationships(self.workbook)
        found = {}
        for sheet in self.xml(self.workbook).iterfind("{*}sheets/{*}sheet"):
            link = next((value for key, value in sheet.items() if key.endswith("}id")), "")
            if link in links:
                found[sheet.get("name", "")] = links[link].target
        return found
