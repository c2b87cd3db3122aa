"""CSV and its relatives, plain or gzipped."""

import csv
import gzip
import io
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from charset_normalizer import from_bytes
from pyarrow import csv as arrow_csv

from auditkit.errors import InputError
from auditkit.ooxml.package import check_packing
from auditkit.read.cells import from_text
from auditkit.read.grid import Grid, Sheet, check_size

ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # in order: almost any bytes pass as the last
SEPARATORS = "\t;|,"  # a tie goes to the earlier, as commas also stand in amounts and names
BLOCK = 2**20  # bytes; no row may be longer
ROWS_SAMPLED = 500
CONTROLS = re.compile("[\0-\x08]")
TEXT = pa.large_string()
FAULTS = (OSError, EOFError, zlib.error, csv.Error, pa.ArrowException)


@dataclass(frozen=True)
class Dialect:
    gzipped: bool
    encoding: str
    separator: str
    width: int  # fields in most rows
    skip: int  # Excel obeys a first line "sep=;" and does not show it


def open_delimited(path: Path, gzipped: bool, encoding: str | None, rows: int | None) -> Sheet:
    """A text file as grids of about `rows` rows, or as one."""
    try:
        dialect = _dialect(path, gzipped, encoding)
    except FAULTS as error:
        raise _unreadable(path, error) from error
    return Sheet(path, None, lambda: _grids(path, dialect, rows), separator=dialect.separator)


def _unreadable(path: Path, error: Exception) -> InputError:
    if isinstance(error, UnicodeError) or "UTF8" in str(error):
        return InputError(
            f"{path.name} has bytes that do not fit its encoding. "
            "Pass --encoding, such as --encoding cp1252, or save it as CSV UTF-8."
        )
    if isinstance(error, csv.Error) or "straddl" in str(error):
        return InputError(
            f"{path.name} has a row that is too long to be a record, often from a quote mark "
            "that is never closed. Correct that row, or export the file again."
        )
    return InputError(f"{path.name} is damaged or cut short ({error}). Export it again.")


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


def _dialect(path: Path, gzipped: bool, encoding: str | None) -> Dialect:
    first, telling = _samples(path, gzipped)
    if encoding is None:
        fitting = from_bytes(telling, cp_isolation=ENCODINGS, threshold=2, enable_fallback=False)
        if not fitting:
            raise _unreadable(path, UnicodeError())
        encoding = min((one.encoding for one in fitting), key=ENCODINGS.index)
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
    skip = int(text.lstrip('"').lower().startswith("sep="))
    lines = re.split(r"[\r\n]+", re.sub(r'"[^"]*"', "x", text), maxsplit=ROWS_SAMPLED)
    lines = lines[:-1] or lines  # the last may be cut short
    widths = {separator: _usual_width(lines, separator) for separator in SEPARATORS}
    separator = max(widths, key=lambda one: widths[one][1] if widths[one][0] > 1 else -1)
    width = widths[separator][0]
    filled = max(line.rstrip(separator + " ").count(separator) + 1 for line in lines)
    check_size(path.name, 0, filled)
    return Dialect(gzipped, encoding, separator if width > 1 else ",", width, skip)


def _split(text: str, separator: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)


def _usual_width(lines: list[str], separator: str) -> tuple[int, int]:
    """The commonest count of fields, and how many lines have it. One field is the last resort."""
    widths = Counter(line.count(separator) + 1 for line in lines)
    several = [(width, rows) for width, rows in widths.items() if width > 1]
    width, rows = max(several, key=lambda found: found[::-1], default=(1, 0))
    return (width, rows) if rows * 10 >= widths[1] else (1, widths[1])


def _grids(path: Path, dialect: Dialect, rows: int | None) -> Iterator[Grid]:
    try:
        done = 0
        for table, ragged in _tables(path, dialect, rows):
            grid = _grid(path, table, ragged, dialect, done)
            done += len(grid)
            yield grid
    except (*FAULTS, UnicodeError) as error:
        raise _unreadable(path, error) from error


def _tables(
    path: Path, dialect: Dialect, rows: int | None
) -> Iterator[tuple[pa.Table, dict[int, str]]]:
    """Runs of rows: those of the usual width, and the lines of the others by their place."""
    ragged: dict[int, str] = {}

    def keep(row: arrow_csv.InvalidRow) -> str:
        ragged[row.number - dialect.skip - 1] = row.text
        return "skip"

    schema = pa.schema([(str(position), TEXT) for position in range(dialect.width)])
    reading = arrow_csv.ReadOptions(
        column_names=schema.names,
        encoding="utf8" if dialect.encoding == "utf_8" else dialect.encoding,
        skip_rows=dialect.skip,
        block_size=BLOCK,
        use_threads=False,  # with threads, ragged rows come without their numbers
    )
    parsing = arrow_csv.ParseOptions(
        delimiter=dialect.separator,
        newlines_in_values=True,
        ignore_empty_lines=False,
        invalid_row_handler=keep,
    )
    converting = arrow_csv.ConvertOptions(column_types=schema)
    with pa.input_stream(path, "gzip" if dialect.gzipped else None) as stream:
        batches: list[pa.RecordBatch] = []
        held = done = 0
        for batch in arrow_csv.open_csv(stream, reading, parsing, converting):
            if rows is not None and held >= rows:
                among: dict[int, str] = {}
                for place in sorted(ragged):  # the parser may have run ahead of these batches
                    if place - done <= held + len(among):
                        among[place - done] = ragged.pop(place)
                yield pa.Table.from_batches(batches, schema), among
                batches, held, done = [], 0, done + held + len(among)
            batches.append(batch)
            held += len(batch)
            check_size(path.name, held + len(ragged), min(dialect.width, 256))
        rest = {place - done: line for place, line in ragged.items()}
        yield pa.Table.from_batches(batches, schema), rest


def _grid(path: Path, table: pa.Table, ragged: dict[int, str], dialect: Dialect, done: int) -> Grid:
    size = len(table) + len(ragged)
    split = [next(_split(line, dialect.separator), []) for line in ragged.values()]
    places = np.fromiter(ragged, int, len(ragged))
    fields = np.full(size, dialect.width)
    fields[places] = [len(row) for row in split]
    order = np.argsort(np.append(np.delete(np.arange(size), places), places), kind="stable")
    extra = {at for row in split for at, cell in enumerate(row) if cell and at >= dialect.width}
    check_size(path.name, size, len(extra))
    columns, nothing = {}, pa.chunked_array([pa.nulls(len(table), TEXT)])
    for position in (*range(dialect.width), *sorted(extra)):
        usual = table[position] if position < dialect.width else nothing
        others = [row[position] if position < len(row) else "" for row in split]
        if any(others) or pc.any(pc.not_equal(usual, "")).as_py():  # Excel pads with empty columns
            cells = from_text(pa.concat_arrays([*usual.chunks, pa.array(others, TEXT)]))
            columns[position] = cells.take(order) if ragged else cells
    grid = Grid(columns, np.arange(size) + done + 1, {"fields": fields})
    _check_quotes(path, grid, dialect)
    return grid


def _check_quotes(path: Path, grid: Grid, dialect: Dialect) -> None:
    """Refuse a stray quote mark that has swallowed whole records into one cell."""
    for cells in grid.columns.values():
        text = cells.values.text
        for index in pc.indices_nonzero(pc.match_substring(text, "\n")).to_pylist():
            lines = text[index].as_py().splitlines()[1:]
            whole = sum(line.count(dialect.separator) >= dialect.width - 1 > 0 for line in lines)
            if (
                whole * dialect.width >= 6
                and whole >= len(lines) - 1
                and lines[0].count(", ") < dialect.width - 1
            ):
                row = grid.rows[np.argmax(cells.codes == index)]
                raise InputError(
                    f"Row {row} of {path.name} opens a quote mark that is not closed, so the "
                    "rows after it would be read as one cell. Remove or close the quote mark."
                )
