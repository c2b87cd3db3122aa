"""What a script passes: keyword arguments as settings, and the paths of outputs."""

from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from auditkit.engine.opening import paths_of
from auditkit.errors import InputError
from auditkit.settings import Settings, parse_settings
from auditkit.store.settings_file import with_settings_file


def settings_for(command: str, table: Any, options: dict[str, Any]) -> Settings:
    return parse_settings(options_for(command, table, options), command)


def options_for(command: str, table: Any, options: dict[str, Any]) -> dict[str, Any]:
    """`settings=` names a settings file, which the other options override."""
    options = {name: _aligned(value, table) for name, value in options.items()}
    return with_settings_file(options, command, paths_of(table))


def workbook_path(given: str | PathLike[str], *also: str) -> Path:
    """Refuses a name that ends in neither .xlsx nor one of the suffixes in `also`."""
    path = Path(given).expanduser()
    if path.suffix.lower() not in (".xlsx", *also):
        raise InputError(f"Excel would not open {path.name}. Name it {path.stem}.xlsx.")
    return path


def _aligned(value: Any, table: Any) -> Any:
    """A Series that has the table's labels in another order follows the labels, as in pandas."""
    if not isinstance(value, pd.Series) or not isinstance(table, pd.DataFrame):
        return value
    same_labels = value.index.is_unique and table.index.isin(value.index).all()
    return value.reindex(table.index) if same_labels and len(table) else value
