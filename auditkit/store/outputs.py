"""Writes outputs whole or not at all, one run at a time, and never at the cost of earlier work.

Each output ends with a seal, which tells a later run whether it may be replaced. The seal holds a
digest of the input and a digest of the output's own bytes. Saving the file in another program
drops the seal or breaks the second digest. It guards against accidents, and is no signature:
anyone can compute one.
"""

import errno
import hashlib
import os
import shutil
import struct
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import wait
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path

from filelock import FileLock

from auditkit import worker
from auditkit.errors import InputError
from auditkit.records.ledger import Population

LOCK = ".auditkit.lock"
STAGE = ".auditkit.partial"
DIGEST_LENGTH = 32
SEAL_PREFIX = "auditkit:"
SEAL_LENGTH = len(SEAL_PREFIX) + DIGEST_LENGTH + 1 + DIGEST_LENGTH
ZIP_END = 22  # bytes of the record that ends a zip
AFTER_SEAL = {".xlsx": b"", ".xlsm": b"", ".html": b" -->\n", ".json": b'"\n}\n'}

Writer = Callable[[Path], object]


def write_outputs(
    writers: Mapping[Path, Writer], population: Population | None, inputs: Iterable[Path] = ()
) -> tuple[Path, ...]:
    """Write files that share a folder, and return the dated copies made of those they replace.

    Each writer is given a temporary path with its file's name. An earlier file is kept unless it
    is unedited and came from the same `population`; with None, as for a model, none is kept.
    Neither the population's own files nor `inputs` are ever overwritten. Any worker
    writes all but the first file, side by side with it.
    """
    (folder,) = {path.parent for path in writers}
    sources = population.sources if population else ()
    inputs = [*inputs, *(source.path for source in sources if source.path)]
    origin = _origin(population) if population else None
    check_outputs(writers, inputs)
    with explained(folder), _staging(folder) as (new, old):
        first, *others = writers
        beside = [worker.submit(_stage, writers[path], new / path.name, origin) for path in others]
        try:
            _stage(writers[first], new / first.name, origin)
        finally:
            wait(beside)
        for done in beside:
            done.result()
        check_outputs(writers, inputs)  # one may have been opened in the meantime
        earlier = [path for path in writers if path.exists()]
        for path in earlier:
            shutil.copy2(path, old / path.name)
            _flush(old / path.name)
        keep = [path for path in earlier if origin and not _is_sealed(path, origin)]
        return _commit(list(writers), keep, new, old)


def _stage(write: Writer, path: Path, origin: str | None) -> None:
    write(path)
    if origin:
        _add_seal(path, origin)
    _flush(path)


def check_outputs(paths: Iterable[Path], inputs: Iterable[Path] = ()) -> None:
    """Refuse paths that cannot be written. Worth calling before long work too."""
    inputs = [path for path in inputs if path.exists()]
    for path in paths:
        with explained(path.parent):
            _check_place(path)
            if path.exists():
                _check_replaceable(path, inputs)


def _check_place(path: Path) -> None:
    nearest = next(folder for folder in path.absolute().parents if folder.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, not a folder. Choose another folder with --out.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Rename it, or write somewhere else.")


def _check_replaceable(path: Path, inputs: list[Path]) -> None:
    if any(path.samefile(given) for given in inputs):
        raise InputError(
            f"{path} is an input, and inputs are never changed. Write to another name or folder."
        )
    for program, marker in (("Excel", f"~${path.name}"), ("LibreOffice", f".~lock.{path.name}#")):
        if path.with_name(marker).exists():
            raise InputError(
                f"{path} is open in {program}. Close it and run again. "
                f"If it is not open, delete the leftover file {marker} beside it."
            )
    try:
        path.open("r+b").close()
    except PermissionError as error:
        raise _in_use(path) from error


def _in_use(path: Path) -> InputError:
    return InputError(
        f"{path} cannot be replaced: it is open in Excel or another program, or is read-only. "
        "Close it and run again, or choose another folder with --out."
    )


def _origin(population: Population) -> str:
    """Identifies the input: by its files' hashes, and by its totals, as a DataFrame has none."""
    sources = [(source.sha256, source.sheet) for source in population.sources]
    described = repr((sources, population.records, population.columns))
    return hashlib.sha256(described.encode()).hexdigest()


@contextmanager
def explained(folder: Path) -> Iterator[None]:
    """Turn a failure to write into a message with its fix."""
    try:
        yield
    except OSError as error:
        fix = "Free some space, or choose" if error.errno == errno.ENOSPC else "Choose"
        raise InputError(
            f"Cannot write to {folder}: {error.strerror or error}. Earlier outputs are unchanged. "
            f"{fix} another folder with --out."
        ) from error


@contextmanager
def _staging(folder: Path) -> Iterator[tuple[Path, Path]]:
    """Lock the folder, and lend empty folders in it for the new files and the old."""
    folder.mkdir(parents=True, exist_ok=True)
    stage = folder / STAGE
    with FileLock(folder / LOCK):
        try:
            shutil.rmtree(stage, ignore_errors=True)  # left by a run that was killed
            for name in ("new", "old"):
                (stage / name).mkdir(parents=True)
            yield stage / "new", stage / "old"
        finally:
            shutil.rmtree(stage, ignore_errors=True)
            # A waiting run notices that the file has gone. On Windows, filelock removes it.
            with suppress(OSError):
                (folder / LOCK).unlink()


def _flush(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def _commit(paths: list[Path], keep: list[Path], new: Path, old: Path) -> tuple[Path, ...]:
    """Move the new files into place by renaming alone, and back again if one will not go."""
    backups = {path: old / path.name for path in paths if path.exists()}
    try:
        for path in keep:
            backups[path] = backups[path].rename(_dated(path))
        for path in paths:
            try:
                (new / path.name).replace(path)
            except PermissionError as error:
                raise _in_use(path) from error
    except BaseException:
        for path in paths:
            _undo(path, backups.get(path), replaced=not (new / path.name).exists())
        raise
    return tuple(backups[path] for path in keep)


def _undo(path: Path, backup: Path | None, replaced: bool) -> None:
    if backup and replaced:
        backup.replace(path)
    elif backup or replaced:
        (backup or path).unlink(missing_ok=True)


def _dated(path: Path) -> Path:
    """A free name such as ledger.audit.2026-03-31-1405.xlsx, from when the file was last saved."""
    saved = datetime.fromtimestamp(path.stat().st_mtime).strftime("%Y-%m-%d-%H%M")
    stems = (f"{path.stem}.{saved}" + (f"-{n}" if n > 1 else "") for n in count(1))
    return next(name for name in map(path.with_stem, stems) if not name.exists())


def _add_seal(path: Path, origin: str) -> None:
    """Seal a workbook, a page or a JSON object. Other files stay unsealed, so are always kept."""
    suffix = path.suffix.lower()
    with path.open("r+b") as file:
        start = file.seek(max(path.stat().st_size - ZIP_END, 0))
        end = file.read()
        if suffix == ".html":
            end += b"\n<!-- "
        elif suffix == ".json" and end.rstrip().endswith(b"}"):
            end = end.rstrip()[:-1].rstrip() + b',\n  "seal": "'
        elif suffix in AFTER_SEAL and end.startswith(b"PK\x05\x06"):
            end = end[:-2] + struct.pack("<H", SEAL_LENGTH)  # the length of the zip's comment
        else:
            return
        file.truncate(file.seek(start))
        file.write(end)
        file.seek(0)
        digest = hashlib.file_digest(file, "sha256").hexdigest()
        file.write(_seal(digest, origin) + AFTER_SEAL[suffix])


def _is_sealed(path: Path, origin: str) -> bool:
    """Whether the file is, byte for byte, what a run on this input wrote."""
    content, closing = path.read_bytes(), AFTER_SEAL.get(path.suffix.lower(), b"")
    digest = hashlib.sha256(memoryview(content)[: -SEAL_LENGTH - len(closing)]).hexdigest()
    return content.endswith(_seal(digest, origin) + closing)


def _seal(digest: str, origin: str) -> bytes:
    return f"{SEAL_PREFIX}{origin[:DIGEST_LENGTH]}:{digest[:DIGEST_LENGTH]}".encode()
