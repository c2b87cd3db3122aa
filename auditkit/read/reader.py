"""From files or a DataFrame to a `Ledger`: typed records, and a reason for every other row."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from auditkit.errors import InputError
from auditkit.ooxml.references import column_letters
from auditkit.phrases import count, series
from auditkit.read.currency import find_currencies, showing_currencies, with_signs
from auditkit.read.entry_heads import EntryHeads, find_heads
from auditkit.read.files import sha256
from auditkit.read.formats import open_file
from auditkit.read.formats.frames import open_frame
from auditkit.read.formats.grid import Footprint, Place
from auditkit.read.inference import TypeInference
from auditkit.read.layout.balances import StatementRows
from auditkit.read.layout.doubts import listed_rows
from auditkit.read.layout.table import Body, Table
from auditkit.read.net import Net, NetSearch
from auditkit.read.options import ReadOptions, among
from auditkit.read.row_filter import RowFilter
from auditkit.read.samples import CellSample, Examples, RowSample, find_examples
from auditkit.read.sheets import SheetSelection, check_same_columns, choose_sheets
from auditkit.read.values.cells import NO_STORED_VALUE, Cells, from_arrays
from auditkit.records.ledger import Choice, Kind, Ledger, Source, concat
from auditkit.settings import Settings

Files = str | PathLike[str] | Sequence[str | PathLike[str]]

CHUNK_ROWS = 200_000
LONGEST_QUOTED = 40


@dataclass
class Hindsight:
    """What a reading in chunks learnt after its first chunk, for the next reading to start with.

    Each thing is learnt once, so the readings come to an end.
    """

    footprints: dict[Place, Footprint] = field(default_factory=dict)
    cells: CellSample = field(default_factory=CellSample)
    complete: bool = False  # `cells` are from the whole ledger
    signed: set[str] = field(default_factory=set)  # columns with a currency sign in some cell
    empty: set[str] = field(default_factory=set)  # unheaded columns that no record fills
    unlabelled: dict[Place, StatementRows] = field(default_factory=dict)  # balance lines
    net: Net | None = None
    heads: EntryHeads | None = None
    doubt: str | None = None  # the warning in its place, or ""; None until either is learnt
    misled: bool = False  # the last reading would have differed, had it known this


def read_ledger(
    source: Files | pd.DataFrame,
    settings: Settings,
    like: Mapping[str, Kind] | None = None,
    *,
    preview: bool = False,
) -> Ledger:
    """The whole ledger. `like` gives the kinds that a model or another file expects.

    With `preview`, a doubt over the decimal mark or the order of day and month is a warning
    instead of a refusal; such a ledger is for showing, not for testing.
    """
    options = ReadOptions(settings, like or {}, preview)
    if isinstance(source, pd.DataFrame):
        name, files = "ledger", [SheetSelection([Table(open_frame(source), options)])]
    else:
        paths = _paths(source)
        name, files = _name(paths), [_open(path, options, None) for path in paths]
    tables = list(_alike((table for file in files for table in file.tables), options))
    reader = LedgerReader(name, tables, partial(iter, tables), options, Hindsight())
    ledger = concat(chunk for table in tables for _, chunk in reader.chunks(table))
    reader.learn_from(ledger)
    ledger = _without(reader.finished(ledger), reader.empty)
    if ledger.table.empty and tables[0].sheet.path:
        raise _no_records(tables[0])
    if not like:
        _check_named_columns(ledger, options)
    return _with_notes(ledger, files)


def read_chunks(
    paths: Files,
    settings: Settings,
    like: Mapping[str, Kind] | None = None,
    rows: int = CHUNK_ROWS,
    hindsight: Hindsight | None = None,
) -> Iterator[Ledger]:
    """The ledger in chunks of about `rows` records, all typed as the first is.

    A chunk lists the sources so far and its own set-aside rows. Choices and warnings may repeat.
    For the result of `read_ledger`, read again with the same `hindsight` while it is `misled`.
    """
    known = hindsight or Hindsight()
    options, files = ReadOptions(settings, like or {}, footprints=known.footprints), _paths(paths)
    opening = _open(files[0], options, rows)

    def tables() -> Iterator[Table]:
        later = (table for path in files[1:] for table in _open(path, options, rows).tables)
        return _alike(chain(opening.tables, later), options)

    reader = LedgerReader(_name(files), [next(tables())], tables, options, known)
    sample = RowSample()
    for body, chunk in chain.from_iterable(map(reader.chunks, tables())):
        if not sample.added and known.doubt is None:
            with suppress(InputError):  # marks may make sense only with those of later chunks
                reader.learn_from(chunk)
        sample.add(chunk.table, _examples(body, chunk))
        yield _with_notes(_without(reader.finished(chunk), known.empty), [opening])
    if not reader.records:
        raise _no_records(opening.tables[0])
    reader.look_back(replace(chunk, table=sample.table.reindex(columns=list(chunk.kinds))))


@dataclass
class FrameSurvey:
    """Samples of a frame that is held in parts, by which each part is read as the whole would be.

    All parts may be `examined` at once, and are then added in order.
    """

    cells: CellSample = field(default_factory=CellSample)
    rows: RowSample = field(default_factory=RowSample)
    ends: list[int] = field(default_factory=list)  # places of rows that the next part may need

    @staticmethod
    def examined(part: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, Cells], Examples]:
        columns = Table(open_frame(part), ReadOptions(Settings(), {})).first.columns
        return part, columns, find_examples(columns)

    def add(self, part: pd.DataFrame, columns: dict[str, Cells], examples: Examples) -> None:
        self.cells.add(columns)
        # An entry that runs on into the next part starts at the last filled cell of some column.
        ends = [at for one in columns.values() for at in np.flatnonzero(one.shapes)[-1:]]
        self.ends += [self.rows.added + at for at in sorted(set(ends))]
        self.rows.add(part, examples, ends)

    def read(self, options: ReadOptions) -> tuple[Ledger, "LedgerReader"]:
        """The sampled rows as a ledger, and a reader that is small enough to send to workers."""
        tables = [Table(open_frame(self.rows.table, self.rows.table.index), options)]
        known = Hindsight(cells=self.cells, complete=True)
        reader = LedgerReader("ledger", tables, partial(iter, tables), options, known)
        ((_, sample),) = reader.chunks(tables.pop())  # so that the reader holds no rows
        placed = sample.table.set_axis(self.rows.table.index)
        reader.learn_from(replace(sample, table=placed))
        sample, known.cells, reader.sources = reader.finished(sample), CellSample(), ()
        reader.above = placed.loc[self.ends] if reader.heads else None
        if not options.like:
            _check_named_columns(sample, options)
        return sample, reader


def sheet_names(path: str | PathLike[str]) -> list[str]:
    """A workbook's worksheets in order, hidden ones too. A text or Parquet file has none."""
    sheets = open_file(Path(path), Settings(), CHUNK_ROWS)
    return [sheet.name for sheet in sheets if sheet.name is not None]


def _paths(source: Files) -> list[Path]:
    paths = [Path(one) for one in ([source] if isinstance(source, str | PathLike) else source)]
    if not paths:
        raise InputError("No ledger was given. Name a workbook, a CSV or a Parquet file.")
    return paths


def _name(paths: list[Path]) -> str:
    return Path(re.sub(r"\.gz$", "", paths[0].name, flags=re.IGNORECASE)).stem


def _open(path: Path, options: ReadOptions, rows: int | None) -> SheetSelection:
    return choose_sheets(open_file(path, options.settings, rows), options)


def _alike(tables: Iterable[Table], options: ReadOptions) -> Iterator[Table]:
    """The tables under the first one's names, refusing any that cannot be part of this ledger."""
    first: Table | None = None
    seen: dict[object, str] = {}
    for table in tables:
        sheet = table.sheet
        if options.settings.normal_color and "colored" not in table.top.facts:
            raise InputError(
                f"Fill colours cannot be read from {sheet.title}. Save it as .xlsx, or mark the "
                "normal rows in a column and pass --normal."
            )
        if first is None:
            if not table.names:
                raise _no_records(table)
            first = table
        else:
            check_same_columns(first, table)
            table.spell_like(first)
        if sheet.path and len(table.first.grid):
            key = (sha256(sheet.path), sheet.name, sheet.partition)
            if key in seen:
                raise InputError(
                    f"{sheet.title} is the same as {seen[key]}, so every record would count twice. "
                    "Leave one out."
                )
            seen[key] = sheet.title
        yield table


def _with_notes(ledger: Ledger, files: list[SheetSelection]) -> Ledger:
    """With what was decided of the files' sheets."""
    choices = dict.fromkeys(one for file in files for one in file.choices)
    warnings = (one for file in files for one in file.warnings)
    return replace(
        ledger, choices=(*choices, *ledger.choices), warnings=(*warnings, *ledger.warnings)
    )


def _examples(body: Body, chunk: Ledger) -> Examples:
    """Among a body's records, with the headings that were carried down to them."""
    records = body.grid.rows.searchsorted(chunk.places["row"])
    added = {name: pa.array(one) for name, one in chunk.table.items() if name not in body.columns}
    columns = {name: cells.take(records) for name, cells in body.columns.items()}
    return find_examples(columns | dict(zip(added, from_arrays(added.values()), strict=True)))


def _without(ledger: Ledger, empty: set[str]) -> Ledger:
    kinds = {name: kind for name, kind in ledger.kinds.items() if name not in empty}
    sources = tuple(
        replace(one, positions={name: at for name, at in one.positions.items() if name in kinds})
        for one in ledger.sources
    )
    return replace(ledger, table=ledger.table[list(kinds)], kinds=kinds, sources=sources)


def _check_named_columns(ledger: Ledger, options: ReadOptions) -> None:
    """Refuse an amount or a date column of which not one cell can be read."""
    flags = dict.fromkeys(options.targets(ledger.kinds), "--target")
    flags |= dict.fromkeys(among(ledger.kinds, options.settings.date), "--date")
    for name, flag in flags.items():
        if name in ledger.unreadable and ledger.table[name].isna().all():
            raise InputError(
                f"Column {name!r} holds no {ledger.kinds[name]} that can be read. "
                f"{next(iter(ledger.unreadable[name].values()))} "
                f"Correct the column, or name another with {flag}."
            )


def _no_records(table: Table) -> InputError:
    where = f" below the header in row {table.header.row}" if table.header.row else ""
    return InputError(
        f"There are no records in {table.sheet.title}{where}. "
        "Check the export, or point to the table with --sheet and --header-row."
    )


class LedgerReader:
    """Types the rows of some tables, keeps their records, and numbers them as one ledger.

    `tables` opens them afresh each time that it is called. All is told from the start of each table
    in `sample`, unless more is `known`. What the later rows show is added to that.
    """

    def __init__(
        self,
        name: str,
        sample: list[Table],
        tables: Callable[[], Iterator[Table]],
        options: ReadOptions,
        known: Hindsight,
    ) -> None:
        self.name, self.options, self.known = name, options, known
        self._sampled = [] if known.complete else [table.first for table in sample]
        for table in () if known.complete else sample:
            known.cells.add(table.likely_cells(table.first))
        self.inference = TypeInference(known.cells, sample, tables, options)
        kinds = self.inference.kinds
        known.signed.update(*(with_signs(table.first, kinds) for table in sample))
        self._showing = showing_currencies(known.cells.columns, kinds) | known.signed
        self.currencies = find_currencies(tables, sample, kinds, self._showing, options)
        self.bad_dates: dict[str, list[int]] = {}  # the rows, in the table being read
        self.net, self.doubt, self.heads = known.net, known.doubt, known.heads
        self.above: pd.DataFrame | None = None  # earlier records, with the last entry's start
        self.sources: tuple[Source, ...] = ()
        self.records = 0
        self.empty = set(kinds)  # the columns with no heading and, so far, nothing in any record
        self._footprints: dict[Place, Footprint] = {}  # of tables whose first chunk misled
        known.misled = False

    def chunks(self, table: Table) -> Iterator[tuple[Body, Ledger]]:
        """Each body of the next table, and its records. They have yet to be `finished`."""
        sheet, known = table.sheet, self.known
        digest = sha256(sheet.path) if sheet.path else None
        self.sources += (Source(sheet.path, sheet.name, table.header.row, digest, table.positions),)
        self.empty -= set(table.headings)
        typed, unlabelled = partial(self._chunk, table), known.unlabelled.get(sheet.place)
        rows = None
        if not table.is_clean:
            rows = RowFilter(table, typed, self.inference, known.net, unlabelled)
        for body in table.bodies():
            if not (known.complete or any(body is one for one in self._sampled)):
                known.cells.add(table.likely_cells(body))
            known.signed |= with_signs(body, self.inference.kinds)
            chunk = _numbered(rows.records_of(body) if rows else typed(body), self.records)
            self.records += len(chunk.table)
            filled = chunk.table[list(self.empty)].dropna(axis=1, how="all")
            self.empty -= {*filled, *chunk.unreadable}
            choices = (*chunk.choices, *_encoding(table))
            warnings = (*self._date_warnings(chunk, table, body.grid.last), *chunk.warnings)
            yield body, replace(chunk, choices=choices, warnings=warnings)
        if table.misled:
            self._footprints[sheet.place] = table.footprint
        elif rows and not (unlabelled or table.top.last) and (found := rows.balances.unlabelled()):
            known.unlabelled[sheet.place], known.misled = found, True

    def part(self, rows: pd.DataFrame, start: int) -> Ledger:
        """The rows of a surveyed frame from the place `start` on."""
        reader, places = copy(self), start + np.arange(len(rows))
        reader.records = start
        reader.above = None if self.above is None else self.above.loc[: start - 1]
        ((_, chunk),) = reader.chunks(Table(open_frame(rows, places), self.options))
        return reader.finished(chunk)

    def learn_from(self, records: Ledger) -> None:
        """Find the net, and what only an entry's first line has."""
        self.net, self.doubt = None, ""
        if asked := self.options.pair(records.kinds):
            self.net = NetSearch(records.table, records.kinds).asked(*asked)
        elif not (self.options.settings.target or self.options.like):
            search = NetSearch(records.table, records.kinds, (*records.converted, *records.foreign))
            self.net, self.doubt = search.found(), search.doubt()
        self.heads = find_heads(records.table, records.kinds, self.net)

    def finished(self, records: Ledger) -> Ledger:
        """With the net column, and all that was decided of the whole ledger."""
        if self.heads and len(records.table):
            records = replace(records, table=self.heads.fill(records.table, self.above))
            self.above = records.table.iloc[-1:]
        records = _with_net(records, self.net) if self.net else records
        return replace(
            records,
            choices=(*records.choices, *self._choices()),
            warnings=(
                *self.inference.warnings,
                *self.inference.conventions.warnings.values(),
                *filter(None, [self.doubt]),
                *records.warnings,
            ),
        )

    def look_back(self, sample: Ledger) -> None:
        """After the last chunk, note whether the whole ledger bears out the first.

        The columns come first, then their kinds, then the net, as each rests on the one before.
        """
        known, used = self.known, (self.net, self.doubt, self.heads)
        if self._footprints:
            known.footprints |= self._footprints
            known.cells, known.complete, known.misled = CellSample(), False, True
            return
        known.complete = True
        shown = showing_currencies(known.cells.columns, self.inference.kinds) | known.signed
        if not (self.inference.agrees_with(known.cells) and shown <= self._showing):
            known.misled = True
            return
        if known.doubt is None:
            self.learn_from(sample)
            if (found := (self.net, self.doubt, self.heads)) != used:
                (known.net, known.doubt, known.heads), known.misled = found, True
        known.misled |= not self.empty <= known.empty
        known.empty |= self.empty

    def _chunk(self, table: Table, body: Body) -> Ledger:
        """Every row of a body, typed."""
        grid, kinds = body.grid, dict(self.inference.kinds)
        columns, unreadable = {}, {}
        for name, kind in kinds.items():
            columns[name], broken = self.inference.convert(table, body, name)
            if broken.any():
                unreadable[name] = _unreadable(table, body, name, kind, broken)
        currency = self.currencies.column
        if currency:
            names = pd.Series(currency.of(table, body), dtype="str")
            columns[currency.column], kinds[currency.column] = names.mask(names == ""), "code"
        hidden = grid.facts.get("hidden", False)
        return Ledger(
            self.name,
            pd.DataFrame(columns, pd.RangeIndex(len(grid)), copy=False),
            kinds,
            pd.DataFrame({"source": len(self.sources) - 1, "row": grid.rows, "hidden": hidden}),
            self.sources,
            unreadable=unreadable,
            currency=currency.column if currency and currency.keeps_apart else None,
            colored=pd.Series(grid.facts["colored"]) if "colored" in grid.facts else None,
            converted=currency.converted if currency and currency.found else (),
            foreign=self.currencies.foreign,
            sole_currency=self.currencies.sole,
            decimal=self.inference.conventions.decimal,
        )

    def _choices(self) -> Iterator[Choice]:
        yield from self.inference.conventions.choices.values()
        if self.heads:
            why = "they are written only on the first line of each entry"
            yield Choice("Filled down", series(self.heads.columns), why, "--using")
        if self.net:
            yield self.net.choice
        if self.currencies.column and self.currencies.column.found:
            yield self.currencies.column.choice

    def _date_warnings(self, chunk: Ledger, table: Table, last: bool) -> Iterator[str]:
        """At a table's end, how many of its dates could not be read."""
        for name, cells in chunk.unreadable.items():
            if chunk.kinds[name] == "date":
                rows = chunk.places["row"][list(cells)]
                self.bad_dates.setdefault(name, []).extend(rows.tolist())
        while last and self.bad_dates:
            name = next(iter(self.bad_dates))
            found = np.array(self.bad_dates.pop(name))
            yield (
                f"Column {name!r} of {table.sheet.title} has {count(len(found), 'cell')} that "
                f"cannot be read as a date, in {listed_rows(found)}. Tests by date pass over such "
                "rows until the cells are corrected."
            )


def _encoding(table: Table) -> Iterator[Choice]:
    if table.sheet.encoding not in (None, "utf_8"):
        name = str(table.sheet.encoding).replace("_", "-")
        yield Choice("Encoding", name, "it fits the text best", "--encoding")


def _numbered(chunk: Ledger, start: int) -> Ledger:
    """The chunk with its records numbered from `start`."""
    numbers = pd.RangeIndex(start, start + len(chunk.table))
    unreadable = {}
    for name, cells in chunk.unreadable.items():
        records = start + chunk.table.index.get_indexer(list(cells))
        unreadable[name] = dict(zip(records.tolist(), cells.values(), strict=True))
    return replace(
        chunk,
        table=chunk.table.set_axis(numbers),
        places=chunk.places.set_axis(numbers),
        colored=None if chunk.colored is None else chunk.colored.set_axis(numbers),
        unreadable=unreadable,
    )


def _with_net(chunk: Ledger, net: Net) -> Ledger:
    amounts = net.of(chunk.table.reindex(columns=[net.debit, net.credit]))
    sideless = chunk.places["row"][amounts.isna() & chunk.table[net.debit].notna()]
    broken = {
        record: f"Row {row} is marked as neither a debit nor a credit in column {net.credit!r}."
        for record, row in zip(sideless.index.tolist(), sideless, strict=True)
    }
    broken |= chunk.unreadable.get(net.credit, {}) | chunk.unreadable.get(net.debit, {})
    return replace(
        chunk,
        table=chunk.table.assign(**{net.name: amounts.mask(amounts.index.isin(list(broken)))}),
        kinds=chunk.kinds | {net.name: "number"},
        unreadable=chunk.unreadable | ({net.name: broken} if broken else {}),
        net=net.name,
        sides=(net.debit, net.credit),
    )


def _unreadable(
    table: Table, body: Body, name: str, kind: Kind, where: np.ndarray
) -> dict[int, str]:
    sheet, cells = table.sheet, body.columns[name]
    letters = column_letters(table.positions[name] + 1)
    prefix = f"{sheet.name}!{letters}" if sheet.name else letters
    return {
        at: _why_unreadable(f"{prefix}{body.grid.rows[at]} ({name})", cells.label(at), kind)
        for at in np.flatnonzero(where).tolist()
    }


def _why_unreadable(cell: str, text: str, kind: Kind) -> str:
    if text == NO_STORED_VALUE:
        return f"Cell {cell} is a formula with no stored value; open and save the file in Excel."
    if text.startswith("#"):
        return f"Cell {cell} holds the error {text[:LONGEST_QUOTED]}."
    quoted = text if len(text) <= LONGEST_QUOTED else f"{text[:LONGEST_QUOTED]}..."
    return f"Cell {cell} holds {quoted!r}, which cannot be read as a {kind}."
