"""Keyword arguments as settings."""

from typing import Any

import pandas as pd

from auditkit.engine.opening import paths_of
from auditkit.settings import Settings, parse_settings
from auditkit.store.settings_file import with_settings_file


def settings_for(command: str, table: Any, options: dict[str, Any]) -> Settings:
    return parse_settings(options_for(command, table, options), command)


def options_for(command: str, table: Any, options: dict[str, Any]) -> dict[str, Any]:
    """`settings=` names a settings file, which the other options override."""
    options = {name: _aligned(value, table) for name, value in options.items()}
    return with_settings_file(options.pop("settings", None), options, command, paths_of(table))


def _aligned(value: Any, table: Any) -> Any:
    """A Series that has the table's labels in another order follows the labels, as in pandas."""
    if not isinstance(value, pd.Series) or not isinstance(table, pd.DataFrame):
        return value
    same_labels = value.index.is_unique and table.index.isin(value.index).all()
    return value.reindex(table.index) if same_labels and len(table) else value
