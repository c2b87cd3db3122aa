"""CSV and its relatives, plain or gzipped: how the text is written, and its rows."""

import csv
import gzip
import io
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from auditkit.errors import InputError
from auditkit.ooxml.package import check_packing
from auditkit.read.files import cut_short
from auditkit.read.formats.encoding import choose_encoding, misfit
from auditkit.read.formats.grid import Grid, Sheet, check_size
from auditkit.read.values.cells import TEXT, from_arrays
from auditkit.read.values.text import matches, rewrite

BLOCK = 2**20  # bytes; no row may be longer
ROWS_SAMPLED = 500
CONTROLS = re.compile("[\0-\x08\x0e-\x19]")
DECIMAL_COMMA = re.compile(r"-?[\d.]+(?:,\d+)?")
DATEV_YEAR, DATEV_CURRENCY, DATEV_DATE = 12, 21, 9  # two fields of line 1, and a column
FAULTS = (OSError, EOFError, UnicodeError, zlib.error, csv.Error, pa.ArrowException)


@dataclass(frozen=True)
class Dialect:
    """How a text file is written."""

    gzipped: bool
    encoding: str
    separator: str
    width: int  # fields in most rows
    skip: int  # Excel obeys a first line "sep=;" and does not show it


def _find_dialect(path: Path, gzipped: bool, encoding: str | None) -> Dialect:
    """Raises `UnicodeError` if no encoding fits."""
    first, telling = _samples(path, gzipped)
    encoding = encoding or choose_encoding(telling)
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


def open_delimited(path: Path, gzipped: bool, encoding: str | None, rows: int | None) -> Sheet:
    """A text file as grids of about `rows` rows, or as one."""
    try:
        dialect = _find_dialect(path, gzipped, encoding)
    except FAULTS as error:
        raise _unreadable(path, error) from error
    return Sheet(
        path,
        None,
        lambda: _grids(path, dialect, rows),
        separator=dialect.separator,
        encoding=None if encoding else dialect.encoding,
    )


def _unreadable(path: Path, error: Exception) -> InputError:
    if isinstance(error, UnicodeError) or "UTF8" in str(error):
        return misfit(path)
    if isinstance(error, csv.Error) or "straddl" in str(error):
        return InputError(
            f"{path.name} has a row that is too long to be a record, often from a quote mark "
            "that is never closed. Correct that row, or export the file again."
        )
    return cut_short(path, error)


def _split(text: str, separator: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)


def _grids(path: Path, dialect: Dialect, rows: int | None) -> Iterator[Grid]:
    try:
        done, title = 0, None
        for table, ragged, last in _tables(path, dialect, rows):
            grid = replace(_grid(path, table, ragged, dialect, done), last=last)
            del table  # while this waits, only the grid is held
            done += len(grid)
            title = (grid.labels(0) if done else {}) if title is None else title
            yield _with_datev_dates(grid, title)
    except FAULTS as error:
        raise _unreadable(path, error) from error


def _tables(
    path: Path, dialect: Dialect, rows: int | None
) -> Iterator[tuple[pa.Table, dict[int, str], bool]]:
    """Runs of rows: those of the usual width, the others' lines by place, and if it is the last."""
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
                yield _taken(batches, schema), among, False
                held, done = 0, done + held + len(among)
            batches.append(batch)
            held += len(batch)
            check_size(path.name, held + len(ragged), min(dialect.width, 256))
        rest = {place - done: line for place, line in ragged.items()}
        yield _taken(batches, schema), rest, True


def _taken(batches: list[pa.RecordBatch], schema: pa.Schema) -> pa.Table:
    """The batches as a table, which alone holds them from now on."""
    table = pa.Table.from_batches(batches, schema)
    batches.clear()
    return table


def _grid(path: Path, table: pa.Table, ragged: dict[int, str], dialect: Dialect, done: int) -> Grid:
    size = len(table) + len(ragged)
    split = [next(_split(line, dialect.separator), []) for line in ragged.values()]
    places = np.fromiter(ragged, int, len(ragged))
    fields = np.full(size, dialect.width)
    fields[places] = [len(row) for row in split]
    order = np.argsort(np.append(np.delete(np.arange(size), places), places), kind="stable")
    extra = {at for row in split for at, cell in enumerate(row) if cell and at >= dialect.width}
    check_size(path.name, size, len(extra))
    texts, nothing = {}, pa.chunked_array([pa.nulls(len(table), TEXT)])
    for position in (*range(dialect.width), *sorted(extra)):
        usual = table[position] if position < dialect.width else nothing
        others = [row[position] if position < len(row) else "" for row in split]
        if any(others) or pc.any(pc.not_equal(usual, "")).as_py():  # Excel pads with empty columns
            texts[position] = pa.chunked_array([*usual.chunks, pa.array(others, TEXT)])
    every = zip(texts, from_arrays(texts.values()), strict=True)
    columns = {position: cells.take(order) if ragged else cells for position, cells in every}
    grid = Grid(columns, np.arange(size) + done + 1, {"fields": fields})
    _check_quotes(path, grid, dialect)
    return grid


def _check_quotes(path: Path, grid: Grid, dialect: Dialect) -> None:
    """Refuse a stray quote mark that has run several cells or records into one cell."""
    ragged = grid.facts["fields"] != dialect.width
    for cells in grid.columns.values():
        text = cells.values.text
        broken = pc.match_substring(text, "\n").to_numpy(zero_copy_only=False)
        stray = np.zeros(len(text), dtype=bool)
        for index in np.flatnonzero(broken).tolist():
            stray[index] = _holds_records(text[index].as_py(), dialect)
        rows = stray[cells.codes]
        # In "Monitor 24"", the inch mark takes the closing quote mark for its pair.
        for doubtful, after in ((ragged, r"\r\n"), (broken[cells.codes], "")):
            if doubtful.any():
                rows |= doubtful & cells.matches(rf'^[^"]*"[{dialect.separator}{after}][^"]*"$')
        if rows.any():
            raise InputError(
                f"Row {grid.rows[rows.argmax()]} of {path.name} opens a quote mark that is not "
                "closed, so what follows it would be read as one cell. Remove or close the quote "
                "mark; an inch mark inside quotes must be written twice."
            )


def _holds_records(cell: str, dialect: Dialect) -> bool:
    lines = cell.splitlines()[1:]
    whole = sum(line.count(dialect.separator) >= dialect.width - 1 > 0 for line in lines)
    return (
        whole * dialect.width >= 6
        and whole >= len(lines) - 1
        and lines[0].count(", ") < dialect.width - 1
    )


def _with_datev_dates(grid: Grid, title: dict[int, str]) -> Grid:
    """A DATEV batch writes dates as DDMM, and its fiscal year and currency in its first line."""
    start = title.get(DATEV_YEAR, "")
    is_batch = title.get(0) in ("EXTF", "DTVF") and title.get(2) == "21"
    if not is_batch or not re.fullmatch(r"\d{8}", start):
        return grid

    def dated(written: str) -> str:
        day, month = written[:-2].zfill(2), written[-2:]
        return f"{int(start[:4]) + (month + day < start[4:])}-{month}-{day}"

    cells = grid.column(DATEV_DATE)
    dates = rewrite(cells.values.text, matches(cells.values.text, r"^\d{3,4}$"), dated)
    columns = grid.columns | {DATEV_DATE: from_arrays([dates.take(cells.codes)])[0]}
    return replace(grid, columns=columns, currencies={0: title.get(DATEV_CURRENCY, "")})
