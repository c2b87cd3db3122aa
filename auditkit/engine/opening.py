"""Opens a ledger in the way that suits its size."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from auditkit.engine.chunks import Chunks, ReadPlan, Streamed, Whole
from auditkit.engine.store import DiskStore
from auditkit.errors import InputError
from auditkit.ooxml.cells import SHEET_ROWS
from auditkit.read.files import can_stream, extent, ledger_files
from auditkit.records.ledger import Kind
from auditkit.settings import Settings
from auditkit.steps import READING, Progress

LARGEST_HELD = 200 * 2**20  # bytes of text
CHUNK_BYTES = 24 * 2**20


def open_ledger(
    source: Any,
    settings: Settings,
    progress: Progress,
    like: Mapping[str, Kind] | None = None,
    client: Any = None,
    out: Path | None = None,
    preview: bool = False,
) -> Chunks:
    """`source` is files or a pandas or Dask frame.

    A Dask `client` reads files on its workers, which keep their results in the folder `out`.
    """
    progress(READING, None)
    reading = ReadPlan(settings, like or {}, preview=preview)
    if isinstance(source, pd.DataFrame):
        return Whole(source, reading)
    if hasattr(source, "to_delayed"):
        from auditkit.engine.cluster import DaskFrame

        return DaskFrame(source, reading, progress)
    given = paths_of(source)
    if not given:
        raise InputError(
            f"Cannot read a ledger from {type(source).__name__}. "
            "Give a file, a list of files or a DataFrame."
        )
    if len(given) == 1 and given[0].is_dir():
        reading = replace(reading, name=given[0].resolve().name)
    return _open_files(ledger_files(given), reading, progress, client, out)


def paths_of(source: Any) -> list[Path]:
    """The paths that `source` is, if it is any."""
    items = source if isinstance(source, list | tuple) else [source]
    are_paths = all(isinstance(item, str | PathLike) for item in items)
    return [Path(item).expanduser() for item in items] if are_paths else []


def _open_files(
    files: list[Path], reading: ReadPlan, progress: Progress, client: Any, out: Path | None
) -> Chunks:
    asked = reading.settings.chunk_rows
    if not can_stream(files):
        if asked or client:
            raise InputError(
                f"{'--scheduler' if client else '--chunk-rows'} works on CSV and Parquet files "
                "only. Leave it out for a workbook."
            )
        return Whole(files, reading)
    # A cluster's files are too many to count here, and its progress goes by files.
    rows, size = map(sum, zip(*map(extent, files[:1] if client else files), strict=True))
    chunk_rows = asked or max(1_000, min(250_000, rows * CHUNK_BYTES // max(size, 1)))
    if client:
        from auditkit.engine.cluster import ClusterFiles

        return ClusterFiles(files, reading, chunk_rows, rows, DiskStore(progress, out, client))
    if asked or ((rows > SHEET_ROWS or size > LARGEST_HELD) and not _has_mask(reading.settings)):
        return Streamed(files, reading, chunk_rows, rows, DiskStore(progress))
    return Whole(files, reading)


def _has_mask(settings: Settings) -> bool:
    """A boolean for each row can be checked only against the whole ledger."""
    rules = (settings.normal, settings.suspect, settings.known)
    return not all(isinstance(rule, str | None) for rule in rules)
