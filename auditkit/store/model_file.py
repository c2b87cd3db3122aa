"""Model files: a zip of JSON and plain arrays. Opening one runs no code."""

import json
import zipfile
import zlib
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from lightgbm.basic import LightGBMError

from auditkit.errors import InputError
from auditkit.model.detector import Detector
from auditkit.store.model_parts import PARTS

FORMAT = "auditkit model"
VERSION = 1
CONTENTS = "model.json"
MOST_UNPACKED = 2 << 30
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError)
NONSENSE = (AttributeError, ArithmeticError, RuntimeError, MemoryError, LightGBMError)


def save_model(detector: Detector, path: Path) -> None:
    arrays: list[np.ndarray] = []
    contents = {"format": FORMAT, "version": VERSION, "model": _plain(detector, arrays)}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(CONTENTS, json.dumps(contents))
        for number, array in enumerate(arrays):
            with archive.open(f"arrays/{number}.npy", "w") as part:
                np.lib.format.write_array(part, array, allow_pickle=False)


def load_model(path: Path) -> Detector:
    path = Path(path)
    if not path.is_file():
        raise InputError(f"There is no model file {str(path)!r}. Make one with: auditkit fit.")
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MOST_UNPACKED:
                raise ValueError("too large")
            contents = json.loads(archive.read(CONTENTS))
            if contents["format"] != FORMAT:
                raise ValueError("another format")
            if contents["version"] <= VERSION:
                return _tried(_rebuilt(contents["model"], archive))
    except (*DAMAGE, *NONSENSE, OSError):
        raise InputError(
            f"{path.name} is damaged, or is not an auditkit model file. "
            "Restore it from a copy, or make it again with: auditkit fit."
        ) from None
    raise InputError(
        f"{path.name} has model format version {contents['version']}, and this auditkit reads up "
        f"to version {VERSION}. Upgrade auditkit to open it."
    )


def _plain(value: Any, arrays: list[np.ndarray]) -> Any:
    if isinstance(value, np.ndarray):
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, tuple):
        return [_plain(item, arrays) for item in value]
    if isinstance(value, dict):
        return {"mapping": {key: _plain(item, arrays) for key, item in value.items()}}
    if value is None or isinstance(value, str | int | float):
        return value
    if type(value) not in PARTS.values():
        raise InputError(
            "A model with your own regressor cannot be saved, as a model file holds no pickle. "
            "Choose one of the built-in models, or keep this one in memory."
        )
    parts = {field.name: _plain(getattr(value, field.name), arrays) for field in fields(value)}
    return {"part": next(name for name in PARTS if PARTS[name] is type(value)), "fields": parts}


def _rebuilt(value: Any, archive: zipfile.ZipFile) -> Any:
    if isinstance(value, list):
        return tuple(_rebuilt(item, archive) for item in value)
    if not isinstance(value, dict):
        return value
    if "array" in value:
        with archive.open(f"arrays/{value['array']}.npy") as part:
            return np.lib.format.read_array(part, allow_pickle=False)
    stored = value["mapping" if "mapping" in value else "fields"]
    items = {key: _rebuilt(item, archive) for key, item in stored.items()}
    return items if "mapping" in value else PARTS[value["part"]](**items)


def _tried(detector: Detector) -> Detector:
    """Score one made-up row, so that a file with nonsense in it is refused now."""
    cells = {"number": 1.0, "date": pd.Timestamp(0), "code": ""}
    row = pd.DataFrame({name: [cells[kind]] for name, kind in detector.kinds.items()})
    for scorer in detector.scorers:
        scorer.measure(row, np.ones(1))
    return detector
