"""How a text file is written: its encoding, its separator and its count of fields."""

import gzip
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from charset_normalizer import from_bytes

from auditkit.errors import InputError
from auditkit.ooxml.package import check_packing
from auditkit.read.grid import check_size

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
BLOCK = 2**20  # bytes; no row may be longer
ROWS_SAMPLED = 500
CONTROLS = re.compile("[\0-\x08]")
DECIMAL_COMMA = re.compile(r"-?[\d.]+(?:,\d+)?")


@dataclass(frozen=True)
class Dialect:
    gzipped: bool
    encoding: str
    separator: str
    width: int  # fields in most rows
    skip: int  # Excel obeys a first line "sep=;" and does not show it


def find_dialect(path: Path, gzipped: bool, encoding: str | None) -> Dialect:
    """Raises `UnicodeError` if no encoding fits."""
    first, telling = _samples(path, gzipped)
    encoding = encoding or _encoding(telling)
    try:
        text = first.decode(encoding, errors="replace").lstrip("\ufeff")
    except LookupError as error:
        raise InputError(
            f"There is no encoding {encoding!r}. Pass --encoding utf-8, utf-16 or cp1252."
        ) from error
    if 20 * len(CONTROLS.findall(text, 0, 1000)) > len(text[:1000]):
        raise InputError(
            f"{path.name} is not a text file, despite its name, or is in a rare encoding. "
            "Export the ledger as CSV or .xlsx, or pass --encoding."
        )
    lines = re.split(r"[\r\n]+", re.sub(r'"[^"]*"', "x", text), maxsplit=ROWS_SAMPLED)
    lines = lines[:-1] or lines  # the last may be cut short
    separator = _separator(lines)
    check_size(
        path.name, 0, max(line.rstrip(f"{separator} ").count(separator) + 1 for line in lines)
    )
    skip = int(text.lstrip('"').lower().startswith("sep="))
    return Dialect(gzipped, encoding, separator, _usual_width(lines, separator)[0], skip)


def _encoding(sample: bytes) -> str:
    # With no chunk to look at, the library goes by what decodes. Ledgers do not look like prose.
    found = from_bytes(
        sample, steps=1, chunk_size=0, cp_isolation=ENCODINGS, preemptive_behaviour=False
    ).best()
    if found is None:
        raise UnicodeError
    return found.encoding


def _samples(path: Path, gzipped: bool) -> tuple[bytes, bytes]:
    """The first block, and the first that is not ASCII, as only that tells encodings apart."""
    with path.open("rb") as file:
        stream = gzip.GzipFile(fileobj=file) if gzipped else file
        first = block = stream.read(BLOCK)
        while block and block.isascii():
            check_packing(path, stream.tell(), file.tell())
            block = stream.read(BLOCK)
        while block[-1:] >= b"\x80" and (more := stream.read(2)):  # finish the last character
            block += more
    return first, block


def _separator(lines: list[str]) -> str:
    """The one that cuts most lines into the same count of fields, and most fields."""
    if (
        not re.search(r"[,;|\t]", lines[0])
        and lines[1:]
        and all(map(DECIMAL_COMMA.fullmatch, lines[1:]))
    ):
        return ";" if any(re.search(r",\d", line) for line in lines) else ","  # a single column
    no_amounts = [re.sub(r"(?<=\d),(?=\d)", "", line) for line in lines]

    def cuts(separator: str) -> int:
        width, rows = _usual_width(no_amounts, separator)
        return (width - 1) * rows

    best = max("\t;|,", key=cuts)
    return best if cuts(best) else ","


def _usual_width(lines: list[str], separator: str) -> tuple[int, int]:
    """The commonest count of fields, and how many lines have it. One field is the last resort."""
    widths = Counter(line.count(separator) + 1 for line in lines)
    several = [(width, rows) for width, rows in widths.items() if width > 1]
    width, rows = max(several, key=lambda found: found[::-1], default=(1, 0))
    return (width, rows) if rows * 10 >= widths[1] else (1, widths[1])
