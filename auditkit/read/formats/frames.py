"""Tables whose columns come named and typed: DataFrames and Parquet."""

from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types

from auditkit.read.grid import Grid, Sheet, check_size, cut_short
from auditkit.read.values.cells import (
    LARGEST_WHOLE,
    Cells,
    from_dates,
    from_numbers,
    from_objects,
    from_text,
)

FIRST_ROW = 2  # as if saved under a header
NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def open_frame(frame: pd.DataFrame) -> Sheet:
    grid = _grid(frame, 0)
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
                yield _grid(frame.assign(**partition), done)
                done += len(table)
        except (OSError, pa.ArrowException) as error:
            raise cut_short(path, error) from error

    names = (*(schema.names[at] for at in kept), *partition)
    return Sheet(path, None, grids, names=names, partition=tuple(partition.items()))


def _partition(path: Path) -> list[tuple[str, str]]:
    """The columns that a partitioned set keeps only in folder names, such as Region=North."""
    folders = takewhile(lambda folder: "=" in folder.name, path.absolute().parents)
    pairs = (map(unquote, folder.name.split("=", 1)) for folder in folders)
    return [(name, "" if value == NO_PARTITION else value) for name, value in pairs][::-1]


def _grid(frame: pd.DataFrame, done: int) -> Grid:
    columns = {at: _cells(frame.iloc[:, at]) for at in range(frame.shape[1])}
    return Grid(columns, np.arange(len(frame)) + done + FIRST_ROW)


def _cells(column: pd.Series) -> Cells:
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        categories = _cells(pd.Series(dtype.categories))
        if types.is_integer_dtype(dtype.categories):
            categories = from_text(categories.values.labels.take(categories.codes))
        return Cells(categories.values, np.append(categories.codes, 0)[column.cat.codes.to_numpy()])
    if isinstance(dtype, pd.PeriodDtype):
        return _cells(column.dt.to_timestamp())
    if isinstance(dtype, pd.StringDtype):
        return from_text(pa.array(column))
    if types.is_datetime64_any_dtype(dtype):
        return from_dates(pd.DatetimeIndex(column).tz_localize(None).to_numpy())
    if types.is_float_dtype(dtype) and dtype.itemsize == 4:
        # By way of its shortest spelling, or 0.1 would become 0.10000000149.
        written = pa.array(column).cast(pa.string()).cast(pa.float64())
        return from_numbers(written.to_numpy(zero_copy_only=False))
    if types.is_float_dtype(dtype) or types.is_integer_dtype(dtype):
        numbers = column.to_numpy(dtype=float, na_value=np.nan)
        if types.is_float_dtype(dtype) or not (np.abs(numbers) >= LARGEST_WHOLE).any():
            return from_numbers(numbers)
    return from_objects(column.astype(object).to_numpy())
