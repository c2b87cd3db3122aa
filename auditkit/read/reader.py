"""From tables to chunks of a ledger. A whole ledger is its chunks joined."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import chain, pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from auditkit.ooxml.references import column_letters
from auditkit.phrases import count
from auditkit.read.currency import find_currencies
from auditkit.read.inference import TypeInference, why_unreadable
from auditkit.read.layout.doubts import listed_rows
from auditkit.read.layout.table import Body, Table
from auditkit.read.net import Net, asked_net, find_net, unsigned_doubt
from auditkit.read.options import ReadOptions
from auditkit.read.row_filter import RowFilter
from auditkit.records.ledger import Choice, Kind, Ledger, Source


class LedgerReader:
    """Types the rows of some tables, keeps their records, and numbers them as one ledger.

    `tables` opens them afresh each time that it is called. Kinds are told from the `sample`.
    """

    def __init__(
        self,
        name: str,
        sample: list[Table],
        tables: Callable[[], Iterator[Table]],
        options: ReadOptions,
    ) -> None:
        self.name, self.tables, self.options = name, tables, options
        self.inference = TypeInference(sample, tables, options)
        self.currencies = find_currencies(tables, sample, self.inference.kinds, options)
        self.currency = self.currencies.column
        self.bad_dates: dict[str, list[int]] = {}  # the rows, in the table being read
        self.net: Net | None = None
        self.net_warnings: list[str] = []
        self.sources: tuple[Source, ...] = ()
        self.records = 0

    def chunks(self) -> Iterator[Ledger]:
        for table in self.tables():
            sheet = table.sheet
            digest = sha256(sheet.path) if sheet.path else None
            self.sources += (
                Source(sheet.path, sheet.name, table.header.row, digest, table.positions),
            )
            row_filter = (
                None if table.is_clean else RowFilter(table, self.inference, len(self.sources) - 1)
            )
            for body, following in pairwise(chain(table.bodies(), [None])):
                assert body is not None
                chunk = self._chunk(table, body)
                if row_filter:
                    chunk = row_filter.records_of(chunk, body, last=following is None)
                yield self._finished(chunk, table, last=following is None)

    def _chunk(self, table: Table, body: Body) -> Ledger:
        """Every row of a body, typed."""
        grid, kinds = body.grid, dict(self.inference.kinds)
        columns = {name: self.inference.convert(table, body, name) for name in kinds}
        frame = pd.DataFrame(
            {name: one.values for name, one in columns.items()},
            pd.RangeIndex(len(grid)),
            copy=False,
        )
        unreadable = {
            name: _unreadable(table, body, name, kinds[name], one.unreadable)
            for name, one in columns.items()
            if one.unreadable.any()
        }
        if self.currency:
            names = pd.Series(self.currency.of(table, body), dtype="str")
            frame[self.currency.column], kinds[self.currency.column] = (
                names.mask(names == ""),
                "code",
            )
        places = pd.DataFrame(
            {
                "source": len(self.sources) - 1,
                "row": grid.rows,
                "hidden": grid.facts.get("hidden", False),
            }
        )
        return Ledger(
            self.name,
            frame,
            kinds,
            places,
            self.sources,
            unreadable=unreadable,
            currency=self.currency.column if self.currency and self.currency.keeps_apart else None,
            colored=pd.Series(grid.facts["colored"]) if "colored" in grid.facts else None,
        )

    def _finished(self, chunk: Ledger, table: Table, last: bool) -> Ledger:
        """The chunk with its records numbered, its net column, and all that was decided."""
        chunk = _numbered(chunk, self.records)
        converted = self.currency.converted if self.currency and self.currency.found else ()
        if not self.records:
            self._find_net(chunk, (*converted, *self.currencies.foreign))
        self.records += len(chunk.table)
        chunk = _with_net(chunk, self.net) if self.net else chunk
        return replace(
            chunk,
            converted=converted,
            foreign=self.currencies.foreign,
            sole_currency=self.currencies.sole,
            decimal=self.inference.conventions.decimal,
            choices=(*chunk.choices, *self._choices(table)),
            warnings=(
                *self.inference.warnings,
                *self.inference.conventions.warnings.values(),
                *self.net_warnings,
                *self._date_warnings(chunk, table, last),
                *chunk.warnings,
            ),
        )

    def _find_net(self, chunk: Ledger, skip: tuple[str, ...]) -> None:
        table, kinds = chunk.table, chunk.kinds
        if asked := self.options.pair(kinds):
            self.net = asked_net(table, kinds, *asked)
        elif not (self.options.settings.target or self.options.like):
            self.net = find_net(table, kinds, skip)
            if not self.net and (doubt := unsigned_doubt(table, kinds, skip)):
                self.net_warnings = [doubt]

    def _choices(self, table: Table) -> Iterator[Choice]:
        if table.sheet.encoding not in (None, "utf_8"):
            name = str(table.sheet.encoding).replace("_", "-")
            yield Choice("Encoding", name, "it fits the text best", "--encoding")
        yield from self.inference.choices
        if self.net:
            yield self.net.choice
        if self.currency and self.currency.found:
            yield self.currency.choice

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


def _numbered(chunk: Ledger, start: int) -> Ledger:
    """The chunk with its records numbered from `start`."""
    numbers = pd.RangeIndex(start, start + len(chunk.table))
    return replace(
        chunk,
        table=chunk.table.set_axis(numbers),
        places=chunk.places.set_axis(numbers),
        colored=None if chunk.colored is None else chunk.colored.set_axis(numbers),
        unreadable={
            name: dict(
                zip(
                    (start + chunk.table.index.get_indexer(list(cells))).tolist(),
                    cells.values(),
                    strict=True,
                )
            )
            for name, cells in chunk.unreadable.items()
        },
    )


def _with_net(chunk: Ledger, net: Net) -> Ledger:
    amounts = net.of(chunk.table)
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
        at: why_unreadable(f"{prefix}{body.grid.rows[at]} ({name})", cells.label(at), kind)
        for at in np.flatnonzero(where).tolist()
    }


def sha256(path: Path) -> str:
    status = path.stat()
    return _digest(path.resolve(), (status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@lru_cache(maxsize=1024)
def _digest(path: Path, _version: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
