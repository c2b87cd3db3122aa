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
from auditkit.read.layout.table import Body, Table
from auditkit.read.options import ReadOptions
from auditkit.read.sieve import Sieve
from auditkit.read.values.convert import why_unreadable
from auditkit.read.values.currency import find_currency
from auditkit.read.values.net import Net, find_net
from auditkit.read.values.typist import Typist
from auditkit.records.ledger import Kind, Ledger, Source


class Reading:
    """One pass over the `tables`, which are opened afresh each time that they are asked for."""

    def __init__(
        self,
        name: str,
        sample: list[Table],
        tables: Callable[[], Iterator[Table]],
        options: ReadOptions,
    ) -> None:
        self.name, self.tables, self.options = name, tables, options
        self.typist = Typist(sample, tables, options)
        self.currency = find_currency(tables, sample, self.typist.kinds, options)
        self.net: Net | None = None
        self.sources: tuple[Source, ...] = ()
        self.records = 0

    def chunks(self) -> Iterator[Ledger]:
        for table in self.tables():
            sheet = table.sheet
            digest = sha256(sheet.path) if sheet.path else None
            self.sources += (
                Source(sheet.path, sheet.name, table.header.row, digest, table.positions),
            )
            sieve = None if table.is_clean else Sieve(table, self.typist, len(self.sources) - 1)
            for body, following in pairwise(chain(table.bodies(), [None])):
                assert body is not None
                chunk = self._chunk(table, body)
                if sieve:
                    chunk = sieve.records_of(chunk, body, last=following is None)
                yield self._finished(chunk)

    def _chunk(self, table: Table, body: Body) -> Ledger:
        """Every row of a body, typed."""
        grid, kinds = body.grid, dict(self.typist.kinds)
        columns = {name: self.typist.convert(table, body, name) for name in kinds}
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

    def _finished(self, chunk: Ledger) -> Ledger:
        """The chunk with its records numbered, and the net column."""
        numbers = pd.RangeIndex(self.records, self.records + len(chunk.table))
        unreadable = {}
        for name, cells in chunk.unreadable.items():
            found = chunk.table.index.get_indexer(list(cells))
            kept = {
                self.records + int(at): why
                for at, why in zip(found, cells.values(), strict=True)
                if at >= 0
            }
            if kept:
                unreadable[name] = kept
        frame, kinds = chunk.table.set_axis(numbers), chunk.kinds
        converted = self.currency.converted if self.currency and self.currency.found else ()
        if not self.records:
            self.net = find_net(frame, kinds, self.options, converted)
        if net := self.net:
            broken = unreadable.get(net.credit, {}) | unreadable.get(net.debit, {})
            frame[net.name] = net.of(frame).mask(numbers.isin(list(broken)))
            kinds = kinds | {net.name: "number"}
            unreadable |= {net.name: broken} if broken else {}
        self.records += len(frame)
        decided = [self.net.choice] if self.net else []
        if self.currency and self.currency.found:
            decided.append(self.currency.choice)
        return replace(
            chunk,
            table=frame,
            kinds=kinds,
            places=chunk.places.set_axis(numbers),
            unreadable=unreadable,
            net=self.net.name if self.net else None,
            sides=(self.net.debit, self.net.credit) if self.net else (),
            converted=converted,
            colored=None if chunk.colored is None else chunk.colored.set_axis(numbers),
            choices=(*chunk.choices, *self.typist.choices, *decided),
            warnings=(
                *self.typist.warnings,
                *self.typist.conventions.warnings.values(),
                *chunk.warnings,
            ),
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
