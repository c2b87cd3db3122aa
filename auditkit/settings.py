"""One set of options behind the command, the API, the settings file and the page."""

# ruff: noqa: RUF009 - each option is a dataclass field

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any, Literal

from auditkit import values
from auditkit.errors import InputError, find_name, flag, says_none
from auditkit.phrases import series
from auditkit.values import money, names, rows, several, share, switch, tables, text, whole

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
    """One option: its group in the help, its default, the parser of its value, and its help."""

    group: str
    default: Any
    parse: Callable[[Any], Any]
    metavar: str  # empty for a switch
    help: str


@dataclass(frozen=True)
class Role:
    """A part that one column of a ledger can play for the checks, such as its party."""

    noun: str  # completes "No column holds ..."
    kind: Literal["code", "date"]


def _option(group: str, default: Any, *described: Any, role: Role | None = None) -> Any:
    metadata = {"option": Option(group, default, *described), "role": role}
    if isinstance(default, dict):
        return field(default_factory=dict, metadata=metadata)
    return field(default=default, metadata=metadata)


def _role(noun: str, kind: Literal["code", "date"], what: str) -> Any:
    return _option("Columns", None, text, "COL", f"{what}, or 'none'.", role=Role(noun, kind))


_reading = partial(_option, "Reading")
_columns = partial(_option, "Columns")
_normal = partial(_option, "Normal rows")
_model = partial(_option, "Model")
_threshold = partial(_option, "Thresholds")
_tests = partial(_option, "Tests")
_workpaper = partial(_option, "Workpaper")
_sampling = partial(_option, "Sampling")


@dataclass(frozen=True)
class Settings:
    """The options of one run. Each is `--its-name` in the command and `its_name=` in the API."""

    sheet: tuple[str, ...] = _reading((), several, "NAME", "The sheet or sheets to read, or 'all'.")
    header_row: int | None = _reading(None, whole(0), "N", "The row of headings; 0 if it has none.")
    decimal: str | None = _reading(
        None, values.one_of((".", ",")), "MARK", "The decimal mark in amounts: '.' or ','."
    )
    day_first: bool | None = _reading(None, switch, "", "Read 03/04/2025 as 3 April, or March 4.")
    codes: tuple[str, ...] = _reading((), names, "COL,COL", "Numbers that are codes, not amounts.")
    encoding: str | None = _reading(None, text, "NAME", "A text file's encoding, such as cp1250.")
    currency: str | None = _reading(None, text, "COL", "The column of currencies, or 'none'.")
    chunk_rows: int | None = _reading(
        None, whole(1), "N", "Read CSV or Parquet this many rows at a time, as large files are."
    )

    target: str | None = _columns(
        None, values.joined, "COL", "The amount to test, or two columns as 'Debit,Credit'."
    )
    using: tuple[str, ...] | None = _columns(None, names, "COL,COL", "What explains the amount.")
    date: str | None = _role("a date", "date", "The date of each row")
    party: str | None = _role("a party", "code", "The vendor, employee or customer")
    buyer: str | None = _role("a buyer", "code", "Who made each purchase")
    document: str | None = _role("a document number", "code", "The invoice or voucher number")
    entry: str | None = _role("a journal entry's number", "code", "The journal entry's number")
    account: str | None = _role("an account", "code", "The ledger account")
    contra: str | None = _role("a contra account", "code", "The other account of a one-row entry")
    user: str | None = _role("a user", "code", "Who made each journal entry")
    approver: str | None = _role("an approver", "code", "Who approved each journal entry")
    entered: str | None = _role("the time of entry", "date", "When each entry was keyed in")
    entered_time: str | None = _role("a time of day", "code", "Its time of day, if given apart")
    description: str | None = _role("a description", "code", "The text of each journal line")
    show: tuple[str, ...] = _columns((), names, "COL,COL", "More columns for the report and JSON.")

    normal: Any = _normal(None, rows, "COL=VALUE", "The rows to learn from. 'none' ignores marks.")
    normal_before: str | None = _normal(None, text, "DATE", "Learn from the rows before this day.")
    normal_color: str | None = _normal(None, text, "COLOR", "Learn from rows filled, say, green.")
    reference: Any = _normal(None, tables, "FILE", "Learn from another file, or several.")
    reference_sheet: tuple[str, ...] = _normal((), several, "NAME", "That file's sheet or sheets.")
    suspect: Any = _normal(None, rows, "COL=VALUE", "Test these rows, and learn from the rest.")
    known: Any = _normal(None, rows, "COL=VALUE", "Bad rows: never learnt from, counted if caught.")

    model: Any = _model("auto", values.model(MODELS), "NAME", f"One of {', '.join(MODELS)}.")
    cross_check: tuple[str, ...] = _model(
        ("forest",), values.some_of(CROSS_CHECKS), "NAME,NAME", f"Any of {', '.join(CROSS_CHECKS)}."
    )
    forest_params: dict[str, Any] = _model(
        {}, values.parameters, "NAME=VALUE", "IsolationForest's own, such as n_estimators=200."
    )
    country: str | None = _model(None, text, "CODE", "Whose holidays apply, such as FR or US-CA.")
    seed: int = _model(0, whole(0), "N", "The same seed gives the same result.")

    confidence: float = _threshold(0.99, share, "SHARE", "The share of honest rows in the range.")
    min_score: float | None = _threshold(None, values.amount, "SCORE", "Flag scores above this.")
    top: str | None = _threshold(
        None, values.rows_or_share, "N|N%", "Flag this many tested rows, or this share of them."
    )
    forest_threshold: float = _threshold(0.01, share, "SHARE", "Flag a forest_p below this.")
    materiality: Money = _threshold(
        0.0, money, "AMOUNT", "Flag no smaller difference, and make smaller leads low."
    )

    tests: tuple[str, ...] | None = _tests(None, names, "NAME,NAME", "Run only these, or 'none'.")
    approval_limit: Money | None = _tests(
        None, money, "AMOUNT", "Look for split purchases and amounts just under this."
    )
    earlier: Any = _tests(None, tables, "FILE", "Earlier ledgers, searched only for repeats.")
    period_end: str | None = _tests(None, text, "DATE", "The last day of the period under audit.")
    trial_balance: Any = _tests(None, tables, "FILE", "Opening and closing balances by account.")
    party_list: Any = _tests(None, tables, "FILE", "The master list of vendors or customers.")
    staff_list: Any = _tests(None, tables, "FILE", "Employees, with any hire and leaving dates.")
    account_list: Any = _tests(None, tables, "FILE", "The chart of accounts.")
    rule: tuple[str, ...] = _tests(
        (), values.rules, '"NAME: CONDITION"', 'Your own tests, such as "Large: Amount > 5000".'
    )
    test_params: dict[str, Any] = _tests(
        {},
        partial(values.parameters, as_typed=MONEY_PARAMETERS),
        "NAME=VALUE",
        "Settings of the tests, such as round_unit=500.",
    )

    control_total: Money | dict[str, Money] | None = _workpaper(
        None, values.totals, "AMOUNT", "What the amount should add up to, or 'EUR=100; USD=250'."
    )
    reviewed: str | None = _workpaper(
        None, values.file, "FILE", "A workbook whose notes carry over."
    )
    trust_explained: bool = _workpaper(False, switch, "", "Also learn from rows marked Explained.")
    objective: str = _workpaper("", text, "TEXT", "The purpose of the work, for the workpaper.")

    method: str = _sampling(
        "units", values.one_of(SAMPLE_METHODS), "NAME", "By units of money, random or stratified."
    )
    size: int | None = _sampling(None, whole(1), "N", "Examine this many, whatever the plan says.")
    expected_error: Money = _sampling(0.0, money, "AMOUNT", "The overstatement that you expect.")
    in_currency: str | None = _sampling(None, text, "CODE", "Which of the currencies to sample.")
    tolerable_rate: float | None = _sampling(
        None, share, "SHARE", "The share that may fail a control."
    )
    expected_rate: float = _sampling(
        0.0, values.share_or_zero, "SHARE", "The share that you expect to fail it."
    )


OPTIONS: dict[str, Option] = {each.name: each.metadata["option"] for each in fields(Settings)}
# The options that name further tables: files or, in the API, DataFrames.
FILE_OPTIONS = tuple(name for name, option in OPTIONS.items() if option.parse is tables)
# The registry of column roles. Each is also the option that names its column.
COLUMN_ROLES: dict[str, Role] = {
    each.name: each.metadata["role"] for each in fields(Settings) if each.metadata["role"]
}


def _named(*groups: str, also: str = "") -> tuple[str, ...]:
    return tuple(name for name, it in OPTIONS.items() if it.group in groups or name in also.split())


# The options on which the result of each step of a run depends.
THRESHOLDS = _named("Thresholds")
FOR_READING = _named("Reading", "Columns", "Normal rows")
FOR_FITTING = (*FOR_READING, *_named("Model", also="reviewed trust_explained"))
FOR_SCORING = (*FOR_FITTING, *THRESHOLDS)
FOR_TESTS = tuple(name for name in _named("Tests") if name != "rule")

_MARKS = "normal normal_before normal_color suspect"
_LEARNING = f"{_MARKS} known reviewed trust_explained"
_SCORING = " ".join((*COLUMN_ROLES, "show known country control_total reviewed objective"))
# The options that each command takes, and with it the function of the same name.
TAKES = {
    "run": tuple(name for name in OPTIONS if name not in _named("Sampling")),
    "inspect": _named("Reading", "Columns", also=_MARKS),
    "fit": _named("Reading", "Columns", "Model", "Thresholds", also=_LEARNING),
    "compare": _named("Reading", also=f"target using country seed confidence {_LEARNING}"),
    "score": _named("Reading", "Thresholds", "Tests", also=_SCORING),
    "sample": _named("Reading", "Sampling", also="target seed confidence materiality reviewed"),
}
# Shared options that mean something else to a sample.
FOR_A_SAMPLE: dict[str, dict[str, Any]] = {
    "materiality": {"help": "The most overstatement that you can accept in the whole ledger."},
    "confidence": {"help": "How sure the upper bound must be.", "default": 0.95},
    "reviewed": {"help": "A reviewed workbook, whose examined leads are not sampled again."},
}


def option_of(name: str, command: str) -> Option:
    """An option as this command describes it."""
    if command == "sample" and name in FOR_A_SAMPLE:
        return replace(OPTIONS[name], group="Sampling", **FOR_A_SAMPLE[name])
    return OPTIONS[name]


def parse_settings(given: Mapping[str, Any], command: str = "run") -> Settings:
    """Settings from loose values, refusing options that do not go together."""
    defaults = {name: option_of(name, command).default for name in FOR_A_SAMPLE}
    settings = Settings(**defaults | parse_options(given, command))
    in_effect = [name for name, value in changed(settings).items() if not says_none(value)]
    for alternatives in ALTERNATIVES:
        clash = [flag(name) for name in alternatives if name in in_effect]
        if len(clash) > 1:
            raise InputError(f"{series(clash)} cannot be used together. Give one of them.")
    if settings.reference_sheet and settings.reference is None:
        raise InputError(
            "--reference-sheet names a sheet of another file. Give --reference that file, which "
            "may be the ledger's own workbook."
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
    return {
        name: value
        for name, value in vars(settings).items()
        if type(value) is not type(OPTIONS[name].default) or value != OPTIONS[name].default
    }


def picked(settings: Settings, options: Iterable[str]) -> dict[str, Any]:
    return {name: getattr(settings, name) for name in options}
