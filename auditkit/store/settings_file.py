"""Settings as TOML: what every run records, and what `--settings` reads back."""

import json
import tomllib
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import tomli_w

from auditkit.errors import InputError, fold
from auditkit.settings import ALTERNATIVES, FILE_OPTIONS, TAKES, Settings, changed, parse_options

FORMAT = 1
FILES = (*FILE_OPTIONS, "reviewed")


def settings_text(settings: Settings) -> str:
    """TOML that repeats a run. What cannot be written down, such as a DataFrame, is named."""
    written: dict[str, Any] = {"format": FORMAT}
    comments = []
    for name, value in changed(settings).items():
        if name in FILES and isinstance(value, str | tuple):
            value = _each_file(_short_path, value)
        if _is_plain(value):
            written[name] = value
        else:
            comments.append(f"# {name} was a Python {type(value).__name__}, so is not recorded.\n")
    return "".join(comments) + tomli_w.dumps(written)


def with_settings_file(
    options: dict[str, Any], command: str, ledgers: Iterable[Path]
) -> dict[str, Any]:
    """The other options over those in the file that the option `settings` names.

    One file serves every command: each takes the lines that it knows. Where only one of several
    options can be used, that which is given displaces the file's.
    """
    given = {name: value for name, value in options.items() if value is not None}
    path = given.pop("settings", None)
    saved = {} if path is None else load_settings(Path(path), ledgers)
    displaced = {name for names in ALTERNATIVES if given.keys() & names for name in names}
    if "reference" in displaced - given.keys():
        displaced.add("reference_sheet")
    kept = (name for name in TAKES[command] if name in saved and name not in displaced)
    return {name: saved[name] for name in kept} | given


def load_settings(path: Path, ledgers: Iterable[Path] = ()) -> dict[str, Any]:
    """The options in a settings file, or those recorded in an earlier run's JSON.

    A file that they name is looked for here, then beside `path`, then beside the ledgers.
    """
    options = _read_options(path)
    version = options.pop("format", FORMAT)
    if version != FORMAT:
        raise InputError(
            f"{path} has settings format {version!r}, and this auditkit reads format {FORMAT}. "
            "Upgrade auditkit, or correct the 'format' line."
        )
    try:
        parsed = parse_options(options)
    except InputError as error:
        raise InputError(f"In {path}: {error}") from None
    folders = [Path(), path.parent, *(ledger.parent for ledger in ledgers)]
    for name in parsed.keys() & FILES:
        options[name] = _each_file(partial(_located, folders=folders), parsed[name])
    return options


def _read_options(path: Path) -> dict[str, Any]:
    try:
        text = path.read_text(encoding="utf-8-sig")
        written = tomllib.loads(_recorded_in(text) if path.suffix.lower() == ".json" else text)
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror}. Check the --settings path."
        ) from None
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path} does not hold settings: {error}. Give an earlier run's .audit.json, or a "
            'UTF-8 file with lines such as target = "Amount".'
        ) from None
    options = {}
    for spelling, value in written.items():
        name = fold(spelling).replace("-", "_")
        if name in options:
            raise InputError(f"{path} sets {name} twice. Remove one of the lines.")
        options[name] = value
    return options


def _recorded_in(json_text: str) -> str:
    match json.loads(json_text):
        case {"settings": str(toml)}:
            return toml
    raise ValueError('it has no text under "settings"')


def _each_file(change: Callable[[str], str], files: str | tuple[str, ...]) -> str | list[str]:
    return change(files) if isinstance(files, str) else [*map(change, files)]


def _short_path(file: str) -> str:
    """Reports get forwarded, so they name no folder outside the working one."""
    path, here = Path(file).absolute(), Path.cwd()
    return path.relative_to(here).as_posix() if path.is_relative_to(here) else path.name


def _located(name: str, folders: list[Path]) -> str:
    return next((str(folder / name) for folder in folders if (folder / name).exists()), name)


def _is_plain(value: Any) -> bool:
    if isinstance(value, dict | list | tuple):
        return all(map(_is_plain, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str | int | float)
