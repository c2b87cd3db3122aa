"""Which files a ledger is in, and whether they are too large to hold at once."""

import glob
import gzip
import hashlib
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from io import BufferedIOBase
from pathlib import Path

from auditkit.errors import InputError

TEXT = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".txt.gz")
PARQUET = (".parquet", ".pq")
ZIPPED = (".xlsx", ".xlsm", ".xlsb", ".ods", ".xltx", ".xltm")
LEDGERS = (*TEXT, *PARQUET, *ZIPPED, ".xls")
BLOCK = 2**22
LONGEST_HEADINGS = 2**16
UNREADABLE = (OSError, EOFError, ValueError, zlib.error)


def ledger_files(given: Iterable[str | Path]) -> list[Path]:
    """Folders and patterns become their files, with part-2 before part-10."""
    files: list[Path] = []
    for path in map(Path, given):
        if path.is_dir():
            found = _ledgers(_inside(path), LEDGERS)
            if not found:
                raise InputError(f"The folder {path} holds no ledger. Give the file's own path.")
        else:
            found = [path] if path.exists() else _ledgers(_matching(path), ("",)) or [path]
        files += found
    # Dask and Spark write a file for an empty partition too.
    return (_with_rows(files) or files) if len(files) > 1 else files


def _matching(pattern: Path) -> list[Path]:
    """Only * and ? are wild: a missing GL[1].csv must not become GL1.csv."""
    # Path.glob takes no absolute pattern.
    return list(map(Path, glob.glob(str(pattern).replace("[", "[[]"))))  # noqa: PTH207


def _inside(folder: Path) -> Iterator[Path]:
    """Of subfolders, only partitions such as year=2025 are entered."""
    for path in folder.iterdir():
        yield from _inside(path) if "=" in path.name and path.is_dir() else [path]


def _ledgers(paths: Iterable[Path], suffixes: tuple[str, ...]) -> list[Path]:
    """Leaves out hidden files, Excel's lock files and auditkit's own outputs."""
    found = [
        path
        for path in paths
        if path.name.lower().endswith(suffixes)
        and not path.name.startswith((".", "_", "~$"))
        and ".audit." not in path.name
    ]
    return sorted(found, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), str(path)))


def _with_rows(files: list[Path]) -> list[Path]:
    """A text file has none if it holds only the first line of a longer one."""
    starts = {path: _first_lines(path) for path in files if path.name.lower().endswith(TEXT)}
    headings = {lines[:1] for lines in starts.values() if len(lines) > 1}
    return [path for path in files if not (starts.get(path) in headings or _is_empty_parquet(path))]


def _first_lines(path: Path) -> tuple[bytes, ...]:
    with suppress(*UNREADABLE), _opened(path) as file:
        return tuple(file.read(LONGEST_HEADINGS).splitlines()[:2])
    return ()


def _opened(path: Path) -> BufferedIOBase:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")


def _is_empty_parquet(path: Path) -> bool:
    return path.suffix.lower() in PARQUET and extent(path)[0] == 0 < extent(path)[1]


def can_stream(files: Iterable[Path]) -> bool:
    return all(path.name.lower().endswith((*TEXT, *PARQUET)) for path in files)


def extent(path: Path) -> tuple[int, int]:
    """About how many rows a CSV or Parquet file has, and how many bytes unpacked.

    A file that cannot be opened counts as empty here: the reader will say what is wrong with it.
    """
    rows = size = 0
    with suppress(*UNREADABLE):
        if path.suffix.lower() in PARQUET:
            from pyarrow.parquet import read_metadata

            metadata = read_metadata(path)
            return metadata.num_rows, 10 * max(metadata.num_rows, 1) * metadata.num_columns
        with _opened(path) as file:
            for block in iter(partial(file.read, BLOCK), b""):
                rows, size = rows + block.count(b"\n"), size + len(block)
    return rows, size


def version(path: Path) -> tuple[Path, int, int, int]:
    """A key for a file, which changes when the file does."""
    status = path.stat()
    return path.resolve(), status.st_size, status.st_mtime_ns, status.st_ctime_ns


def sha256(path: Path) -> str:
    return _digest(*version(path))


@lru_cache(maxsize=1024)
def _digest(path: Path, *_version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def cut_short(path: Path, error: object) -> InputError:
    """The refusal of a text or Parquet file that cannot be read to its end."""
    return InputError(f"{path.name} is damaged or cut short ({error}). Export it again.")


def locked(path: Path) -> InputError:
    return InputError(
        f"{path.name} is protected by a password. Open it and save a copy with no password."
    )
