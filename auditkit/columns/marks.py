"""Decides which rows are known to be normal: by a value, a date, a colour or a review mark.

Each way of pointing at rows is a rule, which gives the same answer on any chunk of the ledger.
"""

import re
from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Any

import numpy as np
import pandas as pd
from dateutil import parser

from auditkit.columns.roles import date_of_all_rows
from auditkit.errors import InputError, find_name, fold, listed, says_none
from auditkit.lexicon import MARKS, words
from auditkit.phrases import series
from auditkit.records.ledger import Choice, Ledger
from auditkit.settings import Settings

MOST_MARKS = 12  # a column with more values than this holds no review marks


@dataclass(frozen=True)
class ValueRule:
    """The rows that have one of these values in a column."""

    column: str
    values: tuple[str, ...]  # as the ledger spells them; "" is an empty cell
    suspect: bool = False  # it was found in the ledger, and names the rows to test

    def matches(self, ledger: Ledger) -> np.ndarray:
        wanted = {_mark_key(value) for value in self.values}
        codes, uniques = pd.factorize(ledger.table[self.column], use_na_sentinel=False)
        return np.array([_mark_key(value) in wanted for value in uniques], dtype=bool)[codes]

    def __str__(self) -> str:
        values = " or ".join(repr(value) if value else "empty" for value in self.values)
        return f"rows where {self.column} is {values}"


@dataclass(frozen=True)
class CutoffRule:
    """The rows dated before a day."""

    column: str
    day: pd.Timestamp

    def matches(self, ledger: Ledger) -> np.ndarray:
        return (ledger.table[self.column] < self.day).to_numpy(bool)

    def __str__(self) -> str:
        return f"rows where {self.column} is before {self.day:%Y-%m-%d}"


@dataclass(frozen=True, eq=False)
class MaskRule:
    """The rows that were picked one by one, with a fill colour or in a call."""

    mask: np.ndarray  # by record
    phrase: str

    def matches(self, ledger: Ledger) -> np.ndarray:
        return self.mask[ledger.table.index.to_numpy()]

    def __str__(self) -> str:
        return self.phrase


RowRule = ValueRule | CutoffRule | MaskRule


@dataclass(frozen=True)
class Marks:
    """The rules that tell normal rows from the rest, in the ledger or any chunk of it."""

    normal_rule: RowRule | None = None
    suspect_rule: RowRule | None = None
    known_rule: RowRule | None = None
    columns: tuple[str, ...] = ()  # they hold marks, so they must not predict the amount
    choices: tuple[Choice, ...] = ()

    @property
    def marked(self) -> bool:
        return self.normal_rule is not None or self.suspect_rule is not None

    @property
    def basis(self) -> str:
        """The normal rows in a phrase, such as "rows where Status is 'OK'"."""
        rows = str(self.normal_rule or "all rows")
        exceptions = [str(rule) for rule in (self.suspect_rule, self.known_rule) if rule]
        return f"{rows} except {series(exceptions)}" if exceptions else rows

    def normal(self, ledger: Ledger) -> np.ndarray:
        """The rows marked normal: none if nothing is marked, and never a suspect or known one."""
        picked = _matches(self.normal_rule, ledger, otherwise=self.marked)
        return picked & ~_matches(self.suspect_rule, ledger) & ~self.known(ledger)

    def known(self, ledger: Ledger) -> np.ndarray:
        return _matches(self.known_rule, ledger)


def choose_marks(ledger: Ledger, settings: Settings) -> Marks:
    """The marks that the options name or, if they name none, an obvious mark column."""
    ignored = says_none(settings.normal)
    _refuse_conflicts(settings, ignored)
    normal = None if ignored else _normal_rule(ledger, settings)
    suspect = _given_rule(settings.suspect, ledger, "--suspect")
    known = _given_rule(settings.known, ledger, "--known")
    found = _find_marks(ledger)
    rules = (normal, suspect, known, *found)
    columns = tuple(dict.fromkeys(rule.column for rule in rules if isinstance(rule, ValueRule)))
    marks = Marks(normal, suspect, known, columns)
    if not (marks.marked or ignored or settings.reference is not None):
        return _with_obvious(marks, found, ledger)
    if marks.marked and not marks.normal(ledger).any():
        raise InputError(
            f"No normal row is left among {marks.basis}. Narrow --suspect or --known, "
            "or pass --normal none to learn from every row."
        )
    return marks


def _matches(rule: RowRule | None, ledger: Ledger, otherwise: bool = False) -> np.ndarray:
    return np.full(len(ledger.table), otherwise) if rule is None else rule.matches(ledger)


def _refuse_conflicts(settings: Settings, ignored: bool) -> None:
    options = {
        "--normal none" if ignored else "--normal": settings.normal,
        "--normal-before": settings.normal_before,
        "--normal-color": settings.normal_color,
        "--reference": None if ignored else settings.reference,
        "--suspect": settings.suspect if ignored or settings.reference is not None else None,
    }
    given = [flag for flag, value in options.items() if value is not None]
    if len(given) > 1:
        raise InputError(f"{series(given)} each say which rows are normal. Give only one of them.")


def _normal_rule(ledger: Ledger, settings: Settings) -> RowRule | None:
    if settings.normal_color is not None:
        filled = np.zeros(len(ledger.table)) if ledger.colored is None else ledger.colored
        colored = MaskRule(np.asarray(filled, bool), f"rows filled {settings.normal_color}")
        return _some_rows(colored, ledger, "--normal-color")
    if settings.normal_before is None:
        return _given_rule(settings.normal, ledger, "--normal")
    column = date_of_all_rows(ledger, settings)
    if column is None:
        raise InputError("--normal-before needs a column of dates. Name one with --date.")
    day = parse_day(settings.normal_before, settings.day_first, "--normal-before")
    rule = CutoffRule(column, day)
    if not rule.matches(ledger).any():
        dates = ledger.table[column].dropna()
        span = f"run from {dates.min():%Y-%m-%d} to {dates.max():%Y-%m-%d}" if len(dates) else ""
        raise InputError(
            f"There are no {rule}: the dates {span or 'are empty'}. "
            "Give --normal-before a later date."
        )
    return rule


def _some_rows(rule: RowRule, ledger: Ledger, flag: str) -> RowRule:
    if not rule.matches(ledger).any():
        raise InputError(f"{flag} matches no row: it asks for {rule}. Mark some, or leave it out.")
    return rule


def _with_obvious(unmarked: Marks, found: list[ValueRule], ledger: Ledger) -> Marks:
    """Marks that leave no row to test, or none to learn from, are passed over."""
    options: dict[bytes, tuple[ValueRule, Marks]] = {}
    for each in sorted(found, key=lambda each: each.suspect):
        normal_rule, suspect_rule = (None, each) if each.suspect else (each, None)
        marks = replace(unmarked, normal_rule=normal_rule, suspect_rule=suspect_rule)
        normal = marks.normal(ledger)
        if normal.any() and not normal.all():
            options.setdefault(normal.tobytes(), (each, marks))
    if not options:
        why = "no column sets checked rows apart, so every row is tested against the rest"
        return replace(unmarked, choices=(Choice("Normal rows", "none marked", why, "--normal"),))
    (first, marks), *others = options.values()
    if rivals := [each for each, _ in others if each.suspect == first.suspect]:
        flag = "--suspect" if first.suspect else "--normal"
        flags = [f'{flag} "{e.column}={",".join(e.values)}"' for e in (first, *rivals)]
        raise InputError(
            "Which column marks the normal rows? More than one could, and they disagree. "
            f"Pass {' or '.join(flags)}, or --normal none."
        )
    why = f"{first.column} holds review marks"
    return replace(marks, choices=(Choice("Normal rows", marks.basis, why, "--normal"),))


def _spelling(value: object) -> str:
    """A cell as the user would type it."""
    if pd.isna(value):
        return ""
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d}"
    return re.sub(r"^(-?\d+)\.0+$", r"\1", str(value).strip())


def _mark_key(value: object) -> str:
    return fold(_spelling(value))


def _values_in(column: pd.Series) -> dict[str, str]:
    """Each mark's key and its commonest spelling, commonest first."""
    found: dict[str, str] = {}
    counts = column.value_counts(dropna=False)
    for value, _ in sorted(counts.items(), key=lambda each: (-each[1], str(each[0]))):
        found.setdefault(_mark_key(value), _spelling(value))
    return found


def _given_rule(given: Any, ledger: Ledger, flag: str) -> RowRule | None:
    """From 'Status=OK', 'Status=OK,Agreed', or one boolean for each record."""
    if given is None:
        return None
    if not isinstance(given, str):
        return _some_rows(_parse_mask(given, ledger, flag), ledger, flag)
    if "=" not in given:
        raise InputError(f'{flag} {given!r} names no value. Write it as {flag} "Status=OK".')
    splits = [(given[:at], given[at + 1 :]) for at, sign in enumerate(given) if sign == "="]
    headings = {fold(name) for name in ledger.kinds}
    heading, text = next((split for split in splits if fold(split[0]) in headings), splits[0])
    column = find_name(heading.strip(), ledger.kinds, "column")
    present = _values_in(ledger.table[column])
    keys = []
    pieces = re.split("([,|])", text if _mark_key(text) in present else text.lstrip("="))
    while pieces:
        # A mark may itself hold a comma, so the longest run of pieces that is a mark comes first.
        runs = ((end, "".join(pieces[:end])) for end in range(len(pieces), 0, -2))
        tries = ((end, _mark_key(way)) for end, run in runs for way in (run, run.strip(" '\"")))
        end, key = next((each for each in tries if each[1] in present), (0, ""))
        if not end:
            offered = listed([value for value in present.values() if value])
            raise InputError(
                f"No row has {pieces[0].strip()!r} in {column!r}. "
                f"Give {flag} one of the values there: {offered or 'it is empty'}."
            )
        keys.append(key)
        pieces = pieces[end + 1 :]
    return ValueRule(column, tuple(present[key] for key in dict.fromkeys(keys)))


def _parse_mask(given: Any, ledger: Ledger, flag: str) -> MaskRule:
    name = flag.removeprefix("--")
    mask = pd.Series(given) if np.ndim(given) == 1 else None
    if mask is None or not mask.dropna().isin([True, False]).all():
        raise InputError(f'Give {name}= a True or False for each row, or text such as "Status=OK".')
    if len(mask) != len(ledger.table):
        raise InputError(
            f"{name}= has {len(mask):,} values and the ledger has {len(ledger.table):,} records. "
            "Give one True or False for each."
        )
    return MaskRule(mask.fillna(False).to_numpy(bool), "the rows picked in the call")


def parse_day(given: str | date, day_first: bool | None, option: str) -> pd.Timestamp:
    """A typed date. One that reads two ways is refused, unless the user has said which."""
    if isinstance(given, date):
        return pd.Timestamp(given).tz_localize(None)
    text = given.strip()
    if re.match(r"\d{4}", text):
        orders = [False]
    else:
        orders = [True, False] if day_first is None else [day_first]
    try:
        start = datetime(1, 1, 1)
        days = {
            parser.parse(text, default=start, dayfirst=order, ignoretz=True) for order in orders
        }
    except (ValueError, OverflowError):
        days = set()
    if not days or not re.search(r"\d{4}", text):
        raise InputError(f"Cannot read {text!r} as a date. Write it as {option} 2025-03-31.")
    if len(days) > 1:
        first, second = sorted(days)
        raise InputError(
            f"{text!r} could be {first.day} {first:%B} or {second.day} {second:%B}. "
            f"Write {option} {first:%Y-%m-%d} or {option} {second:%Y-%m-%d}."
        )
    return pd.Timestamp(days.pop())


def _find_marks(ledger: Ledger) -> list[ValueRule]:
    """A business status, such as paid or approved, does not say that a row was checked."""
    found, telling = [], MARKS["review_headings"] | MARKS["suspect"]
    for name, kind in ledger.kinds.items():
        heading = set(words(name)) - MARKS["filler"]
        if kind == "date" or (kind == "number" and not heading & telling):
            continue
        column = ledger.table[name]
        if column.iloc[:: len(column) // 300 + 1].nunique() > 3 * MOST_MARKS:
            continue
        values = _values_in(column)
        if len(values) <= MOST_MARKS and (marks := _read_marks(name, heading, values)):
            found.append(marks)
    return found


def _read_marks(name: str, heading: set[str], values: dict[str, str]) -> ValueRule | None:
    checked, sound, queried, unchecked = (MARKS[n] for n in ("checked", "sound", "suspect", "open"))
    review, status = MARKS["review_headings"], MARKS["status_headings"]
    # 'OK' and 'OK.' are one mark.
    spellings = {value: "".join(words(key)) or key for key, value in values.items() if key}
    plain = set(spellings.values())

    def having(marks: frozenset[str], suspect: bool = False) -> ValueRule | None:
        hits = tuple(value for value, key in spellings.items() if key in marks)
        return ValueRule(name, hits, suspect) if hits else None

    if plain <= MARKS["yes"] | MARKS["no"]:
        asked = heading - status
        if asked and asked <= checked | {"normal"}:
            return having(MARKS["yes"])
        if asked and asked <= queried:
            return having(MARKS["yes"], suspect=True)
        # Yes under Label may mean either, so it picks no row. But it must not predict the amount.
        return ValueRule(name, ()) if asked and asked <= review else None
    rest = plain - checked - sound
    of_review = bool(heading & review) and heading <= review | status
    of_status = bool(heading) and heading <= status
    if of_review or (rest and rest <= queried | unchecked) or (of_status and not rest):
        normal = having(checked | sound)
    else:
        normal = having(checked) if of_status or not rest else None
    if normal is None and (of_review or of_status) and rest <= queried:
        return having(queried, suspect=True)
    return normal
