"""Every row's result as a folder of Parquet files, for a ledger that no sheet can hold."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import pandas as pd
from filelock import FileLock

from auditkit.engine.chunks import Chunks
from auditkit.errors import InputError
from auditkit.findings.priority import prioritise
from auditkit.records.findings import RESULT_COLUMNS
from auditkit.records.ledger import Ledger
from auditkit.records.places import file_names
from auditkit.store.outputs import explained

DRAFTS = "drafts"
PARTS = "part-*.parquet"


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


def save_rows(folder: Path, shared: tuple[str, ...], chunk: Ledger, judged: pd.DataFrame) -> None:
    """A draft, as priorities are not known until every chunk has been scored."""
    if not len(judged):
        return
    files = pd.array(file_names(chunk.sources), dtype="str")
    results = judged.assign(priority="", file=files.take(chunk.places["source"].to_numpy()))
    results = results.assign(row=chunk.places["row"])[["file", "row", *RESULT_COLUMNS]]
    draft = folder / DRAFTS / f"{judged.index[0]:020}.parquet"
    with_inputs(results, chunk.table[list(shared)]).to_parquet(draft, index=False)


def finish_rows(folder: Path, cuts: dict[str, float], chunks: Chunks) -> None:
    drafts = list(enumerate(sorted((folder / DRAFTS).iterdir())))
    list(chunks.spread(partial(_finish, folder, cuts), drafts, "Writing every row's result"))
    shutil.rmtree(folder / DRAFTS)


def _finish(folder: Path, cuts: dict[str, float], numbered: tuple[int, Path]) -> None:
    number, draft = numbered
    rows = prioritise(pd.read_parquet(draft), cuts)
    rows.to_parquet(folder / PARTS.replace("*", f"{number:05}"), index=False)


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Lends a folder that replaces `folder` if the block succeeds. Other runs wait their turn."""
    stage, old, lock = (
        folder.absolute().with_name(f".{folder.name}.{end}") for end in ("partial", "old", "lock")
    )
    if folder.exists() and not (folder.is_dir() and {*folder.iterdir()} == {*folder.glob(PARTS)}):
        raise InputError(f"{folder} holds files of yours. Move it, or choose another --out.")
    with explained(folder.parent):
        folder.parent.mkdir(parents=True, exist_ok=True)
    with explained(folder.parent), FileLock(lock):
        try:
            for leftover in (stage, old):  # of a run that was killed
                shutil.rmtree(leftover, ignore_errors=True)
            (stage / DRAFTS).mkdir(parents=True)
            yield stage
            with suppress(FileNotFoundError):
                folder.rename(old)
            stage.rename(folder)
        finally:
            for leftover in (stage, old):
                shutil.rmtree(leftover, ignore_errors=True)
            with suppress(OSError):
                lock.unlink()
