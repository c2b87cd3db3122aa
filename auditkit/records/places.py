"""Where a row is, in words."""

from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

import pandas as pd

from auditkit.records.ledger import Source


def file_names(sources: Sequence[Source]) -> list[str | None]:
    """Each source's file, with its folder only where that tells it from another's."""
    paths = {source.path for source in sources if source.path}
    names = {path: _with_partitions(path) for path in paths}
    if len(set(names.values())) < len(paths):
        names = {path: f"{path.absolute().parent.name}/{path.name}" for path in paths}
    return [names[source.path] if source.path else None for source in sources]


def _with_partitions(path: Path) -> str:
    folders = takewhile(lambda name: "=" in name, reversed(path.parts[:-1]))
    return "/".join([*reversed(list(folders)), path.name])


def source_prefixes(sources: Sequence[Source], name_files: bool = False) -> list[str]:
    """What goes before "row 12" for each source: its file or its sheet, where they differ."""
    files = [name or "reference" for name in file_names(sources)]
    sheets = [source.sheet or "" for source in sources]
    telling = [files] if name_files or len(set(files)) > 1 else []
    telling += [sheets] if len(set(sheets)) > 1 else []
    return ["".join(f"{names[at]} " for names in telling if names[at]) for at in range(len(files))]


def place_names(
    sources: Sequence[Source], places: pd.DataFrame, name_files: bool = False
) -> list[str]:
    """Each of the `places` as "row 12", after its file or sheet where that is needed to find it."""
    before = source_prefixes(sources, name_files)
    return [f"{before[at]}row {row}" for at, row in places[["source", "row"]].to_numpy().tolist()]
