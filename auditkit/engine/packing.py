"""Scored rows as compressed Arrow data, which is small to keep and quick to cut and join."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from auditkit.keys import code_hashes
from auditkit.records.ledger import LARGEST_EXACT, Ledger
from auditkit.records.scored import ScoredRows

GLANCE = 1_000  # rows
FEW = 300  # text with so few values is kept as codes, and every piece lists them all
AS_CODES = "codes:"  # starts the name under which it is kept
RECORDS = "records/"


class Packed(NamedTuple):
    """Some scored rows. Columns that are equal, as many of the results are, are kept once."""

    ledger: Ledger  # without its table and its places
    kept_as: dict[str, str]  # by "frame/column", the column of `data` that has the values
    data: pa.Buffer


class GroupBy(NamedTuple):
    """Rows that agree in this column, ignoring case and sign, must share a partition."""

    column: str
    blanks: bool = True  # so must those that leave it empty, however many they are
    results: tuple[str, ...] | None = None  # the only ones that the work reads


def pack(rows: ScoredRows, codec: str = "lz4") -> Packed:
    table, kept_as = _as_arrow(rows)
    return Packed(_bare(rows.ledger), kept_as, _compressed(table, codec))


def pack_unscored(chunk: Ledger) -> Packed:
    """Such rows are kept longest and read least, so they get the slower, tighter codec."""
    return pack(ScoredRows(chunk, pd.DataFrame(index=chunk.table.index)), "zstd")


def pack_by(by: GroupBy, buckets: int, rows: ScoredRows) -> Iterator[tuple[int, Packed]]:
    """The rows of each bucket that has any. A value has the same bucket in every process."""
    values = rows.ledger.table[by.column]
    bucket = (_hashes(values) % np.uint64(buckets)).astype(np.int32)
    if not by.blanks:
        bucket = np.where(values.isna(), values.index % buckets, bucket)
    if by.results is not None:
        rows = replace(rows, results=rows.results.filter(by.results))
    table, kept_as = _as_arrow(rows)
    table, sizes = table.take(np.argsort(bucket, kind="stable")), np.bincount(bucket)
    starts, ledger = sizes.cumsum() - sizes, _bare(rows.take(np.arange(0)).ledger)
    for at in np.flatnonzero(sizes).tolist():
        yield at, Packed(ledger, kept_as, _compressed(table.slice(starts[at], sizes[at]), "lz4"))


def unpack(pieces: Iterable[Packed]) -> ScoredRows:
    """The pieces as one, in the order of `ScoredRows.concat`."""
    ledgers, layouts, tables = zip(
        *((p.ledger, p.kept_as, _expanded(p)) for p in pieces), strict=True
    )
    joined = pa.concat_tables(tables, promote_options="permissive")
    columns = dict(zip(joined.column_names, joined.columns, strict=True))
    del joined, tables  # so that each column's pieces are freed as soon as they are joined
    frames: dict[str, dict[str, pd.Series]] = {"table": {}, "places": {}, "results": {}}
    records, made = pd.Index(columns.pop(RECORDS).to_numpy()), {}
    for name in list(columns):
        kept_as, values = tuple(one.get(name) for one in layouts), columns.pop(name)
        if kept_as not in made:
            made[kept_as] = values.combine_chunks().to_pandas().set_axis(records)
        frame, _, column = name.partition("/")
        frames[frame][column] = made[kept_as]
    table, places, results = (pd.DataFrame(one, records, copy=False) for one in frames.values())
    rows = ScoredRows(replace(ledgers[0], table=table, places=places), results)
    order = np.lexsort((np.abs(records), records >= 0))
    return rows.take(order) if (np.diff(order) < 0).any() else rows


def _hashes(values: pd.Series) -> np.ndarray:
    if values.dtype.kind not in "fiu":
        return code_hashes(values)
    sizes = values.abs().fillna(0).clip(upper=LARGEST_EXACT).round(3)
    return pd.util.hash_array(sizes.to_numpy(float))


def _bare(ledger: Any) -> Ledger:
    return replace(ledger, table=None, places=None)


def _as_arrow(rows: ScoredRows) -> tuple[pa.Table, dict[str, str]]:
    frames = {"table": rows.ledger.table, "places": rows.ledger.places, "results": rows.results}
    kept, kept_as = {RECORDS: pa.array(rows.results.index.to_numpy())}, {RECORDS: RECORDS}
    floats: dict[bytes, tuple[str, np.ndarray]] = {}  # by their first values
    for frame, columns in frames.items():
        for column, values in columns.items():
            name = place = f"{frame}/{column}"
            if values.dtype == float:
                bits = values.to_numpy().view(np.int64)
                first, its_bits = floats.setdefault(bits[:GLANCE].tobytes(), (name, bits))
                place = first if np.array_equal(bits, its_bits) else name
                kept[place] = pa.array(values.to_numpy())
            elif values.dtype == "str" and _has_few(values.iloc[:GLANCE]) and _has_few(values):
                place = AS_CODES + name
                kept[place] = pa.array(values).dictionary_encode()
            else:
                kept[place] = pa.array(values)
            kept_as[name] = place
    return pa.table(kept).combine_chunks(), kept_as


def _has_few(values: pd.Series) -> bool:
    return len(values.unique()) <= FEW


def _compressed(table: pa.Table, codec: str) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression=codec, use_threads=False)
    with pa.ipc.new_stream(sink, table.schema, options=options) as stream:
        stream.write_table(table)
    return sink.getvalue()


def _expanded(piece: Packed) -> pa.Table:
    options = pa.ipc.IpcReadOptions(use_threads=False)
    kept = pa.ipc.open_stream(piece.data, options=options).read_all()
    columns = [
        kept[place].cast(pa.large_string()) if place.startswith(AS_CODES) else kept[place]
        for place in piece.kept_as.values()
    ]
    return pa.table(columns, list(piece.kept_as))
