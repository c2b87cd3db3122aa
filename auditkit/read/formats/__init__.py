"""From a file to its sheets of raw cells, by what the file holds.

Each format is imported only when a file needs it, and nothing here loads numpy or pandas.
"""

import os
import re
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from difflib import get_close_matches
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING

from auditkit.errors import InputError
from auditkit.read import files
from auditkit.settings import Settings

if TYPE_CHECKING:
    from auditkit.read.formats.grid import Sheet
    from auditkit.read.formats.zipped import ZippedWorkbook

ZIP = "a zipped workbook"
OLD_EXCEL = "an .xls workbook"
PARQUET = "Parquet"
GZIP = "gzipped"
TEXT = "plain text"
WEB_PAGE = "a web page or XML"
PDF = "a PDF or a picture"
SIGNATURES = {
    b"PK": ZIP,
    b"\xd0\xcf\x11\xe0": OLD_EXCEL,
    b"\x09\x00\x04\x00": OLD_EXCEL,  # Excel 2 to 4 have no container
    b"\x09\x02\x06\x00": OLD_EXCEL,
    b"\x09\x04\x06\x00": OLD_EXCEL,
    b"PAR1": PARQUET,
    b"\x1f\x8b": GZIP,
    b"%PDF": PDF,
    b"\x89PNG": PDF,
    b"\xff\xd8\xff": PDF,
}
MARKUP = rb"(?i)<(?:html|!doctype|\?xml|table|head|meta|workbook|div|style|body|!--)|mime-version"
BY_SUFFIX = dict.fromkeys(files.ZIPPED, ZIP)
BY_SUFFIX |= dict.fromkeys(files.PARQUET, PARQUET)
BY_SUFFIX |= {".gz": GZIP, ".csv": TEXT, ".tsv": TEXT}
FIXES = {
    ZIP: "Rename it to end in .xlsx (or .xlsb or .ods, if it came from there)",
    OLD_EXCEL: "Rename it to end in .xls",
    PARQUET: "Rename it to end in .parquet",
    GZIP: "Rename it to end in .csv.gz",
    TEXT: "Rename it to end in .csv",
    WEB_PAGE: "Rename it to end in .xls",
    PDF: "Ask for the ledger as .xlsx or CSV",
}
AUDIT_FILES = {
    "an XAF audit file": rb"(?s)\A<.*auditfiles\.nl|\A<.*<auditfile[\s>]",
    "a SAF-T audit file": rb"(?s)\A<.*<(?:\w+:)?AuditFile[\s>]",
    "an SIE file": rb"\A#FLAGGA\s|(?s:\A<.*<Sie(?:Entry)?[\s>])",
}
ENCRYPTED = "EncryptedPackage".encode("utf-16-le")

# By the file's version and the fill colour: the work begun, and the signal that ends it.
_preloaded: dict[object, tuple["Future[ZippedWorkbook]", Event]] = {}


def preload(paths: Sequence[Path], settings: Settings) -> None:
    """Start on the first file in another thread, for `open_file` to take over.

    Hashing, unzipping and calamine all release the interpreter, so the caller can import pandas
    meanwhile. A fault in the file is raised only when it is opened.
    """
    path = next(filter(os.path.isfile, paths), None)  # unlike Path.is_file, it raises nothing
    if path is None:
        return
    thread = ThreadPoolExecutor(1)
    if path.suffix.lower() in files.ZIPPED:
        from auditkit.read.formats.zipped import parse_ahead

        asked_for = Event()
        parsing = thread.submit(parse_ahead, path, settings, asked_for)
        _preloaded[files.version(path), settings.normal_color] = parsing, asked_for
    thread.submit(files.sha256, path)
    thread.shutdown(wait=False)


def open_file(path: Path, settings: Settings, rows: int | None) -> list["Sheet"]:
    """The file's sheets. Text and Parquet come in grids of about `rows` rows, if that is given."""
    form = _form(path)
    if form in (TEXT, GZIP):
        from auditkit.read.formats.delimited import open_delimited

        return [open_delimited(path, form == GZIP, settings.encoding, rows)]
    if form == PARQUET:
        from auditkit.read.formats.frames import open_parquet

        return [open_parquet(path, rows)]
    if form == WEB_PAGE:
        from auditkit.read.formats.markup import open_markup

        return open_markup(path, settings.encoding)
    if form == OLD_EXCEL:
        from auditkit.read.formats.xls import open_xls

        return open_xls(path, settings)
    from auditkit.read.formats.zipped import ZippedWorkbook

    if begun := _preloaded.pop((files.version(path), settings.normal_color), None):
        parsing, asked_for = begun
        asked_for.set()
        return parsing.result().sheets()
    return ZippedWorkbook(path, settings.normal_color).sheets()


def _form(path: Path) -> str:
    try:
        with path.open("rb") as file:
            start = file.read(2048)
    except FileNotFoundError as error:
        nearest = get_close_matches(path.name, [one.name for one in path.parent.glob("*")], n=1)
        hint = f"Did you mean {nearest[0]!r}?" if nearest else "Check its name and folder."
        raise InputError(f"There is no file {str(path)!r}. {hint}") from error
    except OSError as error:
        raise InputError(
            f"{path.name} cannot be opened ({error.strerror}). "
            "Close it in other programs, or copy it to a folder that you can read."
        ) from error
    if not start:
        raise InputError(f"{path.name} is empty (0 bytes). Export or download it again.")
    form = next((form for mark, form in SIGNATURES.items() if start.startswith(mark)), TEXT)
    if form == ZIP and start[2:4] not in (b"\x03\x04", b"\x05\x06"):
        form = TEXT  # such as a first column called PK
    text = start.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    for name, pattern in AUDIT_FILES.items():
        if re.search(pattern, text):
            raise InputError(
                f"{path.name} is {name}, which auditkit does not read. "
                "Export its transactions as .xlsx or CSV."
            )
    if re.match(MARKUP, text):
        form = WEB_PAGE
    # Systems put the name .xls on anything that Excel opens, so it promises nothing.
    named = BY_SUFFIX.get(path.suffix.lower(), form)
    if form == OLD_EXCEL and named in (ZIP, form) and ENCRYPTED in path.read_bytes():
        raise files.locked(path)
    if form != named or form == PDF:
        despite = ", despite its name" if form != named else ""
        raise InputError(f"{path.name} is {form}{despite}. {FIXES[form]}.")
    return form
