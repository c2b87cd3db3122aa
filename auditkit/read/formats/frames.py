"""Tables whose columns come named and typed: DataFrames and Parquet."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike
from pandas.api import types

from auditkit.read.files import cut_short
from auditkit.read.formats.grid import Grid, Sheet, check_size
from auditkit.read.values.cells import LARGEST_WHOLE, from_arrays, from_objects
from auditkit.read.values.dates import STAMP

FIRST_ROW = 2  # as if saved under a header
NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def open_frame(frame: pd.DataFrame, places: ArrayLike | None = None) -> Sheet:
    """If the frame is a part of a larger one, `places` are those of its rows there."""
    grid = _grid(frame, 0, last=True)
    grid = grid if places is None else replace(grid, rows=np.add(places, FIRST_ROW))
    return Sheet(None, None, lambda: iter([grid]), names=tuple(map(str, frame.columns)))


def open_parquet(path: Path, rows: int | None) -> Sheet:
    """A Parquet file as grids of `rows` rows, or as one."""
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(path) as file:
            schema, size = file.schema_arrow, file.metadata.num_rows
    except (OSError, pa.ArrowException) as error:
        raise cut_short(path, error) from error
    kept = [
        at
        for at, name in enumerate(schema.names)
        if not name.startswith(("__index_level_", "__null_dask_index"))
    ]
    partition = {name: value for name, value in _partition(path) if name not in schema.names}
    check_size(path.name, min(size, rows or size), len(kept))

    def tables() -> Iterator[pa.Table | pa.RecordBatch]:
        with parquet.ParquetFile(path, pre_buffer=False) as file:
            yield from file.iter_batches(rows) if rows and size else [file.read()]

    def grids() -> Iterator[Grid]:
        done = 0
        try:
            for table in tables():
                frame = table.select(kept).to_pandas(
                    ignore_metadata=True,
                    date_as_object=False,
                    types_mapper={pa.int64(): pd.Int64Dtype()}.get,
                )
                done += len(table)
                yield _grid(frame.assign(**partition), done - len(table), last=done == size)
        except (OSError, pa.ArrowException) as error:
            raise cut_short(path, error) from error

    names = (*(schema.names[at] for at in kept), *partition)
    return Sheet(path, None, grids, names=names, partition=tuple(partition.items()))


def _partition(path: Path) -> list[tuple[str, str]]:
    """The columns that a partitioned set keeps only in folder names, such as Region=North."""
    folders = takewhile(lambda folder: "=" in folder.name, path.absolute().parents)
    pairs = (map(unquote, folder.name.split("=", 1)) for folder in folders)
    return [(name, "" if value == NO_PARTITION else value) for name, value in pairs][::-1]


def _grid(frame: pd.DataFrame, done: int, last: bool) -> Grid:
    columns = [column for _, column in frame.items()]
    arrays = {at: one for at, one in enumerate(map(_array, columns)) if one is not None}
    plain = dict(zip(arrays, from_arrays(arrays.values()), strict=True))
    cells = {
        at: plain[at]
        if at in plain
        else from_objects(np.where(column.isna(), None, column.astype(object)))
        for at, column in enumerate(columns)
    }
    return Grid(cells, np.arange(len(frame)) + done + FIRST_ROW, last=last)


def _array(column: pd.Series) -> pa.Array | None:
    """The column as text, numbers or dates, if its type says which."""
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        numbered = types.is_integer_dtype(dtype.categories)  # such numbers are labels
        names = _array(pd.Series(dtype.categories, dtype="str" if numbered else None))
        codes = column.cat.codes.to_numpy()
        return None if names is None else names.take(pa.array(codes, mask=codes < 0))
    if isinstance(dtype, pd.PeriodDtype):
        return _array(column.dt.to_timestamp())
    if isinstance(dtype, pd.StringDtype):
        return pa.array(column)
    if types.is_datetime64_any_dtype(dtype):
        return pa.array(pd.DatetimeIndex(column).tz_localize(None).to_numpy().astype(STAMP))
    if types.is_float_dtype(dtype) and dtype.itemsize == 4:
        # By way of its shortest spelling, or 0.1 would become 0.10000000149.
        return pa.array(column).cast(pa.string()).cast(pa.float64())
    if types.is_float_dtype(dtype) or types.is_integer_dtype(dtype):
        numbers = column.to_numpy(dtype=float, na_value=np.nan)
        if types.is_float_dtype(dtype) or not (np.abs(numbers) >= LARGEST_WHOLE).any():
            return pa.array(numbers, from_pandas=True)
    return None
