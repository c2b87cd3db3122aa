"""Model files: a zip of JSON and plain arrays. Opening one runs no code."""

import json
import math
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from auditkit.errors import InputError
from auditkit.model.detector import Detector
from auditkit.store.model_migrations import MIGRATIONS
from auditkit.store.model_schema import SCHEMA

FORMAT = "auditkit model"
VERSION = 3
CONTENTS = "model.json"
MOST_UNPACKED = 2 << 30
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError)
NONSENSE = (AttributeError, ArithmeticError, RuntimeError, MemoryError)
_TYPE_NAMES = {kind: name for name, (kind, _) in SCHEMA.items()}


def save_model(detector: Detector, path: Path) -> None:
    detector.require_fit()
    arrays: list[np.ndarray] = []
    contents = {"format": FORMAT, "version": VERSION, "model": _stored(detector, arrays)}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(CONTENTS, json.dumps(contents, allow_nan=False))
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
                model = _with_arrays(contents["model"], archive)
                for version in range(contents["version"], VERSION):
                    model = MIGRATIONS[version](model)
                return _tried(_built(model))
    except (*DAMAGE, *NONSENSE, OSError):
        raise InputError(
            f"{path.name} is damaged, or is not an auditkit model file. "
            "Restore it from a copy, or make it again with: auditkit fit."
        ) from None
    raise InputError(
        f"{path.name} has model format version {contents['version']}, and this auditkit reads up "
        f"to version {VERSION}. Upgrade auditkit to open it."
    )


def _stored(value: Any, arrays: list[np.ndarray]) -> Any:
    """The value as JSON. Its arrays are added to `arrays`."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, np.ndarray):
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if isinstance(value, tuple):
        return [_stored(item, arrays) for item in value]
    if isinstance(value, Mapping):
        return {"mapping": {key: _stored(item, arrays) for key, item in value.items()}}
    if value is None or isinstance(value, str | int | float):
        return value
    if type(value) not in _TYPE_NAMES:
        raise InputError(
            "A model with your own regressor cannot be saved, as a model file holds no pickle. "
            "Choose one of the built-in models, or keep this one in memory."
        )
    name = _TYPE_NAMES[type(value)]
    members = SCHEMA[name][1].items()
    return {"type": name} | {key: _stored(getattr(value, field), arrays) for key, field in members}


def _with_arrays(value: Any, archive: zipfile.ZipFile) -> Any:
    """The JSON of any version, with each array in the place of its number."""
    if isinstance(value, list):
        return [_with_arrays(item, archive) for item in value]
    if not isinstance(value, dict) or "mapping" in value:  # whose keys are the user's words
        return value
    if "array" in value:
        with archive.open(f"arrays/{value['array']}.npy") as part:
            return np.lib.format.read_array(part, allow_pickle=False)
    return {key: _with_arrays(item, archive) for key, item in value.items()}


def _built(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(_built(item) for item in value)
    if not isinstance(value, dict):
        return value
    if "float" in value:
        return float(value["float"])
    if "mapping" in value:
        return {key: _built(item) for key, item in value["mapping"].items()}
    kind, members = SCHEMA[value["type"]]
    return kind(**{field: _built(value[key]) for key, field in members.items() if key in value})


def _tried(detector: Detector) -> Detector:
    """Score one made-up row, so that a file with nonsense in it is refused now."""
    cells = {"number": 1.0, "date": pd.Timestamp(0), "code": ""}
    row = pd.DataFrame({name: [cells[kind]] for name, kind in detector.kinds.items()})
    detector.require_fit()
    for model in detector.models:
        model.measure(row, np.ones(1))
    return detector
