"""One set of options behind the command, the API, the settings file and the page."""

# ruff: noqa: RUF009 - `_option` returns a dataclass field

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from auditkit import values
from auditkit.errors import InputError, find_name, fold
from auditkit.phrases import series

MODELS = ("auto", "ols", "robust", "tree", "svr", "boosting", "mlp")
CROSS_CHECKS = ("forest", "ocsvm", "envelope", "autoencoder")
# Of each set, a run takes one at most.
ALTERNATIVES = (
    ("normal", "normal_before", "normal_color", "reference"),
    ("confidence", "min_score", "top"),
)


@dataclass(frozen=True)
class Option:
    """How a setting is typed and explained."""

    parse: Callable[[Any], Any]
    metavar: str  # empty for a switch
    help: str


def _option(default: Any, parse: Callable[[Any], Any], metavar: str, help: str) -> Any:
    metadata = {"option": Option(parse, metavar, help)}
    if isinstance(default, dict):
        return field(default_factory=dict, metadata=metadata)
    return field(default=default, metadata=metadata)


@dataclass(frozen=True)
class Settings:
    """Each field is `--its-name` in the command and `its_name=` in the API."""

    # Reading
    sheet: tuple[str, ...] = _option(
        (), values.several, "NAME", "The sheet to read. Repeat it to join several, or say 'all'."
    )
    header_row: int | None = _option(
        None, values.whole(1), "N", "The row that holds the column names, as Excel numbers it."
    )
    decimal: str | None = _option(
        None, values.one_of((".", ",")), "MARK", "The decimal mark in amounts: '.' or ','."
    )
    day_first: bool | None = _option(
        None, values.switch, "", "Read 03/04/2025 as 3 April, or as March 4."
    )
    codes: tuple[str, ...] = _option(
        (), values.names, "COL,COL", "Columns of digits that are codes, not quantities."
    )
    encoding: str | None = _option(
        None, values.text, "NAME", "The encoding of a text file, such as cp1250."
    )
    currency: str | None = _option(
        None, values.text, "COL", "The column that tells currencies apart, or 'none'."
    )
    chunk_rows: int | None = _option(
        None,
        values.whole(1),
        "N",
        "Read CSV or Parquet this many rows at a time. Large files are read so unasked.",
    )

    # Columns
    target: str | None = _option(
        None, values.joined, "COL", "The amount to test, or two columns as 'Debit,Credit'."
    )
    using: tuple[str, ...] | None = _option(
        None, values.names, "COL,COL", "The columns that should explain the amount."
    )
    date: str | None = _option(None, values.text, "COL", "The date of each row, or 'none'.")
    party: str | None = _option(
        None, values.text, "COL", "The vendor, employee or customer to total by, or 'none'."
    )
    document: str | None = _option(
        None, values.text, "COL", "The invoice or voucher number, or 'none'."
    )
    show: tuple[str, ...] = _option(
        (), values.names, "COL,COL", "Further columns that the report and the JSON may carry."
    )

    # Normal rows
    normal: Any = _option(
        None, values.rows, "COL=VALUE", "The rows to learn from. 'none' ignores any marks."
    )
    normal_before: str | None = _option(
        None, values.text, "DATE", "Learn from the rows dated before this day."
    )
    normal_color: str | None = _option(
        None, values.text, "COLOR", "Learn from the rows filled with this color, such as green."
    )
    reference: Any = _option(
        None, values.tables, "FILE", "Learn from another file. Repeat it for several."
    )
    suspect: Any = _option(
        None, values.rows, "COL=VALUE", "Test these rows, and learn from the rest."
    )
    known: Any = _option(
        None, values.rows, "COL=VALUE", "Known bad rows: never learnt from, and counted if caught."
    )

    # Model
    model: Any = _option(
        "auto", values.one_of_or_regressor(MODELS), "NAME", f"One of {', '.join(MODELS)}."
    )
    cross_check: tuple[str, ...] = _option(
        ("forest",),
        values.some_of(CROSS_CHECKS),
        "NAME,NAME",
        f"The second opinion: any of {', '.join(CROSS_CHECKS)}.",
    )
    forest_params: dict[str, Any] = _option(
        {}, values.parameters, "NAME=VALUE", "IsolationForest's own, such as n_estimators=200."
    )
    country: str | None = _option(
        None, values.text, "CODE", "Whose public holidays apply, such as GB or US-CA."
    )
    seed: int = _option(0, values.whole(0), "N", "The same seed gives the same findings.")

    # Thresholds
    confidence: float = _option(
        0.99, values.share, "SHARE", "The share of normal rows that the range should hold."
    )
    min_score: float | None = _option(
        None, values.amount, "SCORE", "Flag the rows that score above this."
    )
    top: str | None = _option(
        None, values.rows_or_share, "N|N%", "Flag this many tested rows, or this share of them."
    )
    forest_threshold: float = _option(
        0.01, values.share, "SHARE", "The cross-check flags a row whose forest_p is below this."
    )
    materiality: float = _option(
        0.0, values.amount, "AMOUNT", "Leave smaller differences unflagged."
    )

    # Classic tests
    tests: tuple[str, ...] | None = _option(
        None, values.names, "NAME,NAME", "The classic tests to run, or 'none'. Otherwise all."
    )
    approval_limit: float | None = _option(
        None, values.positive, "AMOUNT", "Look for split purchases and amounts just under this."
    )
    test_params: dict[str, Any] = _option(
        {}, values.parameters, "NAME=VALUE", "Settings of the tests, such as round_unit=500."
    )

    # Workpaper
    control_total: str | None = _option(
        None, values.text, "AMOUNT", "What the amount should add up to, from another record."
    )
    reviewed: str | None = _option(
        None, values.text, "FILE", "An earlier workbook whose statuses and notes carry over."
    )
    trust_explained: bool = _option(
        False, values.switch, "", "Also learn from the rows that a reviewer marked Explained."
    )
    objective: str = _option("", values.text, "TEXT", "The purpose of the test, for the workpaper.")


OPTIONS: dict[str, Option] = {each.name: each.metadata["option"] for each in fields(Settings)}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def parse_settings(given: Mapping[str, Any]) -> Settings:
    """Settings from loose values. None and empty text stand for an option that was not given."""
    parsed = {}
    for spelling, value in given.items():
        name = find_name(str(spelling).replace("-", "_"), OPTIONS, "option")
        if value is None or (isinstance(value, str) and not value.strip()):
            continue
        try:
            parsed[name] = OPTIONS[name].parse(value)
        except ValueError as error:
            raise InputError(f"{flag(name)} cannot be {value!r}. It must be {error}.") from None
    settings = Settings(**parsed)
    for alternatives in ALTERNATIVES:
        clash = [flag(name) for name in alternatives if _takes_effect(settings, name)]
        if len(clash) > 1:
            raise InputError(f"{series(clash)} cannot be used together. Give one of them.")
    return settings


def changed(settings: Settings) -> dict[str, Any]:
    """The settings that differ from their defaults."""
    defaults = vars(Settings())
    return {
        name: value
        for name, value in vars(settings).items()
        if type(value) is not type(defaults[name]) or value != defaults[name]
    }


def overlay(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    """`base` changed by `over`, where one alternative displaces the others of its set."""
    over = {name: value for name, value in over.items() if value is not None}
    displaced = {name for names in ALTERNATIVES if over.keys() & names for name in names}
    return {name: value for name, value in base.items() if name not in displaced} | over


def _takes_effect(settings: Settings, name: str) -> bool:
    value = changed(settings).get(name)
    return value is not None and not (isinstance(value, str) and fold(value) == "none")
