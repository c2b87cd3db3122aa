"""CSV and its relatives, plain or gzipped."""

import csv
import io
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from auditkit.errors import InputError
from auditkit.read.formats.dialect import BLOCK, Dialect, find_dialect
from auditkit.read.grid import Grid, Sheet, check_size, cut_short
from auditkit.read.values.cells import from_text

TEXT = pa.large_string()
FAULTS = (OSError, EOFError, UnicodeError, zlib.error, csv.Error, pa.ArrowException)


def open_delimited(path: Path, gzipped: bool, encoding: str | None, rows: int | None) -> Sheet:
    """A text file as grids of about `rows` rows, or as one."""
    try:
        dialect = find_dialect(path, gzipped, encoding)
    except FAULTS as error:
        raise _unreadable(path, error) from error
    return Sheet(path, None, lambda: _grids(path, dialect, rows), separator=dialect.separator)


def _unreadable(path: Path, error: Exception) -> InputError:
    if isinstance(error, UnicodeError) or "UTF8" in str(error):
        return InputError(
            f"{path.name} has bytes that do not fit its encoding. "
            "Pass --encoding, such as --encoding cp1252 or latin-1, or save it as CSV UTF-8."
        )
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
        done = 0
        for table, ragged in _tables(path, dialect, rows):
            grid = _grid(path, table, ragged, dialect, done)
            done += len(grid)
            yield grid
    except FAULTS as error:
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
