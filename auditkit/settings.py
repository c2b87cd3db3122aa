"""One set of options behind the command, the API, the settings file and the page."""

# ruff: noqa: RUF009 - each option is a dataclass field

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any, Literal

from auditkit import values
from auditkit.errors import InputError, find_name, says_none
from auditkit.phrases import series

MODELS = ("auto", "ols", "robust", "tree", "svr", "boosting", "mlp")
SAMPLE_METHODS = ("units", "random", "stratified")
CROSS_CHECKS = ("forest", "ocsvm", "envelope", "autoencoder")
# Of each set, a run takes one at most.
ALTERNATIVES = (
    ("normal", "normal_before", "normal_color", "reference"),
    ("confidence", "min_score", "top"),
)
# The entries of `test_params` that are amounts of money.
MONEY_PARAMETERS = ("round_unit", "size_minimum", "benford_minimum")

# A float. Given as text, it stays text until `money_options.resolve_amounts` reads it, because
# what 2.500 means depends on the ledger.
Money = Any


@dataclass(frozen=True)
class Option:
    """One option: its group in the help, the parser of its value, and its description."""

    group: str
    parse: Callable[[Any], Any]
    metavar: str  # empty for a switch
    help: str


@dataclass(frozen=True)
class Role:
    """A part that one column of a ledger can play for the checks, such as its party."""

    noun: str  # completes "No column holds ..."
    kind: Literal["code", "date"]


def _option(group: str, default: Any, parse: Callable[[Any], Any], metavar: str, help: str) -> Any:
    metadata = {"option": Option(group, parse, metavar, help)}
    if isinstance(default, dict):
        return field(default_factory=dict, metadata=metadata)
    return field(default=default, metadata=metadata)


def _role(noun: str, kind: Literal["code", "date"], what: str) -> Any:
    option = Option("Columns", values.text, "COL", f"{what}, or 'none'.")
    return field(default=None, metadata={"option": option, "role": Role(noun, kind)})


_reading = partial(_option, "Reading")
_columns = partial(_option, "Columns")
_normal = partial(_option, "Normal rows")
_model = partial(_option, "Model")
_threshold = partial(_option, "Thresholds")
_tests = partial(_option, "Classic tests")
_lists = partial(_option, "Lists and rules")
_workpaper = partial(_option, "Workpaper")
_sampling = partial(_option, "Sampling")


@dataclass(frozen=True)
class Settings:
    """The options of one run.

    Each field is `--its-name` in the command and `its_name=` in the API.
    """

    sheet: tuple[str, ...] = _reading(
        (), values.several, "NAME", "The sheet to read. Repeat it to join several, or say 'all'."
    )
    header_row: int | None = _reading(
        None, values.whole(0), "N", "The row that holds the column names; 0 if there is none."
    )
    decimal: str | None = _reading(
        None, values.one_of((".", ",")), "MARK", "The decimal mark in amounts: '.' or ','."
    )
    day_first: bool | None = _reading(
        None, values.switch, "", "Read 03/04/2025 as 3 April, or as March 4."
    )
    codes: tuple[str, ...] = _reading(
        (), values.names, "COL,COL", "Columns of digits that are codes, not quantities."
    )
    encoding: str | None = _reading(
        None, values.text, "NAME", "The encoding of a text file, such as cp1250."
    )
    currency: str | None = _reading(
        None, values.text, "COL", "The column that tells currencies apart, or 'none'."
    )
    chunk_rows: int | None = _reading(
        None,
        values.whole(1),
        "N",
        "Read CSV or Parquet this many rows at a time. Large files are read so unasked.",
    )

    target: str | None = _columns(
        None, values.joined, "COL", "The amount to test, or two columns as 'Debit,Credit'."
    )
    using: tuple[str, ...] | None = _columns(
        None, values.names, "COL,COL", "The columns that should explain the amount."
    )
    date: str | None = _role("a date", "date", "The date of each row")
    party: str | None = _role("a party", "code", "The vendor, employee or customer to total by")
    buyer: str | None = _role("a buyer", "code", "The cardholder or employee who made the purchase")
    document: str | None = _role("a document number", "code", "The invoice or voucher number")
    entry: str | None = _role(
        "a journal entry's number", "code", "The number that a journal entry's lines share"
    )
    account: str | None = _role("an account", "code", "The ledger account")
    user: str | None = _role("a user", "code", "Who made each journal entry")
    approver: str | None = _role("an approver", "code", "Who approved each journal entry")
    entered: str | None = _role("the time of entry", "date", "When each journal entry was keyed in")
    description: str | None = _role("a description", "code", "The text of each journal line")
    show: tuple[str, ...] = _columns(
        (), values.names, "COL,COL", "Further columns that the report and the JSON may carry."
    )

    normal: Any = _normal(
        None, values.rows, "COL=VALUE", "The rows to learn from. 'none' ignores any marks."
    )
    normal_before: str | None = _normal(
        None, values.text, "DATE", "Learn from the rows dated before this day."
    )
    normal_color: str | None = _normal(
        None, values.text, "COLOR", "Learn from the rows filled with this color, such as green."
    )
    reference: Any = _normal(
        None, values.tables, "FILE", "Learn from another file. Repeat it for several."
    )
    reference_sheet: tuple[str, ...] = _normal(
        (), values.several, "NAME", "The sheet of the reference file. Repeat it to join several."
    )
    suspect: Any = _normal(
        None, values.rows, "COL=VALUE", "Test these rows, and learn from the rest."
    )
    known: Any = _normal(
        None, values.rows, "COL=VALUE", "Known bad rows: never learnt from, and counted if caught."
    )

    model: Any = _model(
        "auto", values.one_of_or_regressor(MODELS), "NAME", f"One of {', '.join(MODELS)}."
    )
    cross_check: tuple[str, ...] = _model(
        ("forest",),
        values.some_of(CROSS_CHECKS),
        "NAME,NAME",
        f"The second opinion: any of {', '.join(CROSS_CHECKS)}.",
    )
    forest_params: dict[str, Any] = _model(
        {}, values.parameters, "NAME=VALUE", "IsolationForest's own, such as n_estimators=200."
    )
    country: str | None = _model(
        None, values.text, "CODE", "Whose public holidays apply, such as FR, GB-SCT or US-CA."
    )
    seed: int = _model(0, values.whole(0), "N", "The same seed gives the same findings.")

    confidence: float = _threshold(
        0.99, values.share, "SHARE", "The share of normal rows that the range should hold."
    )
    min_score: float | None = _threshold(
        None, values.amount, "SCORE", "Flag the rows that score above this."
    )
    top: str | None = _threshold(
        None, values.rows_or_share, "N|N%", "Flag this many tested rows, or this share of them."
    )
    forest_threshold: float = _threshold(
        0.01, values.share, "SHARE", "The cross-check flags a row whose forest_p is below this."
    )
    materiality: Money = _threshold(
        0.0, values.money, "AMOUNT", "Leave smaller differences unflagged."
    )

    tests: tuple[str, ...] | None = _tests(
        None, values.names, "NAME,NAME", "The classic tests to run, or 'none'. Otherwise all."
    )
    approval_limit: Money | None = _tests(
        None, values.money, "AMOUNT", "Look for split purchases and amounts just under this."
    )
    earlier: Any = _tests(
        None,
        values.tables,
        "FILE",
        "An earlier file in which to look for the first of two payments. It is never learnt from. "
        "Repeat it for several.",
    )
    period_end: str | None = _tests(
        None, values.text, "DATE", "The last day of the period under audit."
    )
    trial_balance: Any = _tests(
        None,
        values.tables,
        "FILE",
        "Opening and closing balances by account, to roll the journal forward against.",
    )
    test_params: dict[str, Any] = _tests(
        {},
        partial(values.parameters, as_typed=MONEY_PARAMETERS),
        "NAME=VALUE",
        "Settings of the tests, such as round_unit=500.",
    )

    party_list: Any = _lists(
        None, values.tables, "FILE", "The master list of vendors or customers, to match rows with."
    )
    staff_list: Any = _lists(
        None, values.tables, "FILE", "The list of employees, with any hire and leaving dates."
    )
    account_list: Any = _lists(None, values.tables, "FILE", "The chart of accounts.")
    rule: tuple[str, ...] = _lists(
        (),
        values.rules,
        '"NAME: CONDITION"',
        'A test of your own, such as "Day trip: Lodging > 0 and Days = 1". Repeat it for several.',
    )

    control_total: Money | dict[str, Money] | None = _workpaper(
        None, values.totals, "AMOUNT", "What the amount should add up to, or 'EUR=100; USD=250'."
    )
    reviewed: str | None = _workpaper(
        None, values.file, "FILE", "An earlier workbook whose statuses and notes carry over."
    )
    trust_explained: bool = _workpaper(
        False, values.switch, "", "Also learn from the rows that a reviewer marked Explained."
    )
    objective: str = _workpaper(
        "", values.text, "TEXT", "The purpose of the test, for the workpaper."
    )

    method: str = _sampling(
        "units",
        values.one_of(SAMPLE_METHODS),
        "NAME",
        "How to select: by units of money, at random, or stratified by amount.",
    )
    size: int | None = _sampling(
        None, values.whole(1), "N", "Examine this many items, in place of the planned number."
    )
    expected_error: Money = _sampling(
        0.0, values.money, "AMOUNT", "The overstatement that you expect in the whole ledger."
    )
    in_currency: str | None = _sampling(
        None, values.text, "CODE", "The currency to sample, where the ledger has several."
    )
    tolerable_rate: float | None = _sampling(
        None, values.share, "SHARE", "Test a control, pass or fail: the share that may fail it."
    )
    expected_rate: float = _sampling(
        0.0, values.share_or_zero, "SHARE", "The share of the records that you expect to fail it."
    )


OPTIONS: dict[str, Option] = {each.name: each.metadata["option"] for each in fields(Settings)}
# The options that name further tables: files or, in the API, DataFrames.
FILE_OPTIONS = tuple(name for name, option in OPTIONS.items() if option.parse is values.tables)
# The registry of column roles. Each is also the option that names its column.
COLUMN_ROLES: dict[str, Role] = {
    each.name: each.metadata["role"] for each in fields(Settings) if "role" in each.metadata
}


def _named(*groups: str, also: str = "") -> tuple[str, ...]:
    return tuple(name for name, it in OPTIONS.items() if it.group in groups or name in also.split())


_LEARNING = "normal normal_before normal_color suspect known reviewed trust_explained"
# The options that each command takes, and with it the function of the same name.
TAKES = {
    "run": tuple(name for name in OPTIONS if name not in _named("Sampling")),
    "inspect": _named("Reading", "Columns", also="normal normal_before normal_color suspect"),
    "fit": _named("Reading", "Columns", "Model", "Thresholds", also=_LEARNING),
    "compare": _named("Reading", also=f"target using country seed confidence {_LEARNING}"),
    "score": _named(
        "Reading",
        "Thresholds",
        "Classic tests",
        "Lists and rules",
        also=f"{' '.join(COLUMN_ROLES)} show known country control_total reviewed objective",
    ),
    "sample": _named("Reading", "Sampling", also="target seed confidence materiality reviewed"),
}
# Shared options that mean something else to a sample, and the defaults that differ there.
SAMPLE_HELP = {
    "target": "The amount to sample, or two columns as 'Debit,Credit'.",
    "seed": "The same seed gives the same sample.",
    "confidence": "How sure the upper bound must be.",
    "materiality": "The most overstatement that you can accept in the whole ledger.",
    "reviewed": "A reviewed workbook from `run`. Its examined leads are not sampled again.",
}
OWN_DEFAULTS: dict[str, dict[str, Any]] = {"sample": {"confidence": 0.95}}

# The options on which the result of each step depends.
FOR_READING = _named("Reading", "Columns", "Normal rows")
FOR_FITTING = (*FOR_READING, *_named("Model", also="reviewed trust_explained"))
THRESHOLDS = _named("Thresholds")
FOR_SCORING = (*FOR_FITTING, *THRESHOLDS)
FOR_TESTS = tuple(name for name in _named("Classic tests", "Lists and rules") if name != "rule")


def picked(settings: Settings, names: Iterable[str]) -> dict[str, Any]:
    return {name: getattr(settings, name) for name in names}


def option_of(name: str, command: str) -> Option:
    """An option as this command describes it."""
    if command == "sample" and name in SAMPLE_HELP:
        return replace(OPTIONS[name], group="Sampling", help=SAMPLE_HELP[name])
    return OPTIONS[name]


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def parse_settings(given: Mapping[str, Any], command: str = "run") -> Settings:
    """Settings from loose values, refusing options that do not go together."""
    settings = Settings(**OWN_DEFAULTS.get(command, {}) | parse_options(given, command))
    for alternatives in ALTERNATIVES:
        clash = [flag(name) for name in alternatives if _takes_effect(settings, name)]
        if len(clash) > 1:
            raise InputError(f"{series(clash)} cannot be used together. Give one of them.")
    if settings.reference_sheet and settings.reference is None:
        raise InputError(
            "--reference-sheet names a sheet of the reference file. Pass --reference FILE too, "
            "which may be the ledger's own workbook."
        )
    return settings


def parse_options(given: Mapping[str, Any], command: str | None = None) -> dict[str, Any]:
    """Each value made exact. None and empty text stand for an option that was not given."""
    parsed = {}
    for spelling, value in given.items():
        name = find_name(str(spelling).replace("-", "_"), OPTIONS, "option")
        if value is None or (isinstance(value, str) and not value.strip()):
            continue
        if command and name not in TAKES[command]:
            takers = series(each for each in TAKES if name in TAKES[each])
            raise InputError(f"{flag(name)} is for {takers}, not {command}. Leave it out here.")
        try:
            parsed[name] = OPTIONS[name].parse(value)
        except ValueError as error:
            shown = repr(value) if len(repr(value)) < 200 else f"this {type(value).__name__}"
            raise InputError(f"{flag(name)} cannot be {shown}. It must be {error}.") from None
    return parsed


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
    if "reference" in displaced - over.keys():
        displaced.add("reference_sheet")
    return {name: value for name, value in base.items() if name not in displaced} | over


def _takes_effect(settings: Settings, name: str) -> bool:
    value = changed(settings).get(name)
    return value is not None and not says_none(value)
