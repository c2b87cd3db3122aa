"""Every row's result as a folder of Parquet files, for a ledger that no sheet can hold."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd
from filelock import FileLock

from auditkit.errors import InputError
from auditkit.findings.priority import Cuts, prioritise
from auditkit.records.columns import Columns
from auditkit.records.findings import RESULT_COLUMNS
from auditkit.records.places import file_names
from auditkit.records.scored import ScoredRows
from auditkit.store.outputs import explained

PARTS = "part-*.parquet"
LEFT_BY_FILE_MANAGERS = (".DS_Store", "Thumbs.db", "desktop.ini", ".directory")


def with_inputs(results: pd.DataFrame, inputs: pd.DataFrame) -> pd.DataFrame:
    """Both side by side, with the inputs' index. An input named like a result gains " (input)"."""
    taken = {*results.columns, *inputs.columns}
    names = {}
    for clash in inputs.columns.intersection(results.columns):
        names[clash] = f"{clash} (input)"
        while names[clash] in taken:
            names[clash] += " (input)"
    sides = [inputs.rename(columns=names), results]
    joined = pd.concat([side.reset_index(drop=True) for side in sides], axis=1)
    return joined.set_axis(inputs.index)


def write_part(folder: Path, columns: Columns, cuts: Cuts, rows: ScoredRows) -> None:
    """One partition's results, in a file whose name sorts in the ledger's order."""
    if not len(rows):
        return
    chunk = rows.ledger
    files = pd.array(file_names(chunk.sources), dtype="str").take(chunk.places["source"].to_numpy())
    results = prioritise(rows, cuts).assign(file=files, row=chunk.places["row"])
    table = with_inputs(
        results[["file", "row", *RESULT_COLUMNS]], chunk.table[list(columns.shared)]
    )
    table.to_parquet(folder / PARTS.replace("*", f"{results.index[0]:020}"), index=False)


def _holds_only_parts(folder: Path) -> bool:
    if not folder.is_dir():
        return False
    return all(path.match(PARTS) or path.name in LEFT_BY_FILE_MANAGERS for path in folder.iterdir())


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Lends a folder that replaces `folder` if the block succeeds. Other runs wait their turn."""
    stage, old, lock = (
        folder.absolute().with_name(f".{folder.name}.{end}") for end in ("partial", "old", "lock")
    )
    if folder.exists() and not _holds_only_parts(folder):
        raise InputError(f"{folder} holds files of yours. Move it, or choose another --out.")
    with explained(folder.parent):
        folder.parent.mkdir(parents=True, exist_ok=True)
    with explained(folder.parent), FileLock(lock):
        try:
            for leftover in (stage, old):  # of a run that was killed
                shutil.rmtree(leftover, ignore_errors=True)
            stage.mkdir()
            yield stage
            with suppress(FileNotFoundError):
                folder.rename(old)
            stage.rename(folder)
        finally:
            for leftover in (stage, old):
                shutil.rmtree(leftover, ignore_errors=True)
            with suppress(OSError):
                lock.unlink()
