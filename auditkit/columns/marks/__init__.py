"""Which rows are known to be normal."""

from dataclasses import dataclass, replace

import numpy as np

from auditkit.columns.marks.obvious import Found, find_marks
from auditkit.columns.marks.rules import Before, Colored, HasValue, Rule, parse_day, parse_rule
from auditkit.columns.roles import choose_date
from auditkit.errors import InputError, says_none
from auditkit.phrases import series
from auditkit.records.ledger import Choice, Ledger
from auditkit.settings import Settings

__all__ = ["Marks", "choose_marks"]


@dataclass(frozen=True)
class Marks:
    """The rules that tell normal rows from the rest, in the ledger or any chunk of it."""

    normal_rule: Rule | None = None
    suspect_rule: Rule | None = None
    known_rule: Rule | None = None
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
    suspect, known = (
        None if given is None else _some_rows(parse_rule(given, ledger, flag), ledger, flag)
        for given, flag in ((settings.suspect, "--suspect"), (settings.known, "--known"))
    )
    found = find_marks(ledger)
    rules = (normal, suspect, known, *(each.rule for each in found))
    columns = tuple(dict.fromkeys(rule.column for rule in rules if isinstance(rule, HasValue)))
    marks = Marks(normal, suspect, known, columns)
    if not (marks.marked or ignored or settings.reference is not None):
        return _with_obvious(marks, found, ledger)
    if marks.marked and not marks.normal(ledger).any():
        raise InputError(
            f"No normal row is left among {marks.basis}. Narrow --suspect or --known, "
            "or pass --normal none to learn from every row."
        )
    return marks


def _matches(rule: Rule | None, ledger: Ledger, otherwise: bool = False) -> np.ndarray:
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


def _normal_rule(ledger: Ledger, settings: Settings) -> Rule | None:
    if settings.normal is not None:
        return _some_rows(parse_rule(settings.normal, ledger, "--normal"), ledger, "--normal")
    if settings.normal_color is not None:
        return _some_rows(Colored(settings.normal_color), ledger, "--normal-color")
    if settings.normal_before is None:
        return None
    column, _ = choose_date(ledger, settings.date)
    if column is None:
        raise InputError("--normal-before needs a column of dates. Name one with --date.")
    rule = Before(column, parse_day(settings.normal_before, settings.day_first))
    if not rule.matches(ledger).any():
        dates = ledger.table[column].dropna()
        span = f"run from {dates.min():%Y-%m-%d} to {dates.max():%Y-%m-%d}" if len(dates) else ""
        raise InputError(
            f"There are no {rule}: the dates {span or 'are empty'}. "
            "Give --normal-before a later date."
        )
    return rule


def _some_rows(rule: Rule, ledger: Ledger, flag: str) -> Rule:
    if not rule.matches(ledger).any():
        raise InputError(f"{flag} matches no row: it asks for {rule}. Mark some, or leave it out.")
    return rule


def _with_obvious(unmarked: Marks, found: list[Found], ledger: Ledger) -> Marks:
    """Marks that leave no row to test, or none to learn from, are passed over."""
    options: dict[bytes, tuple[Found, Marks]] = {}
    for each in sorted(found, key=lambda each: each.suspect):
        normal_rule, suspect_rule = (None, each.rule) if each.suspect else (each.rule, None)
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
        flags = [f'{flag} "{e.rule.column}={",".join(e.rule.values)}"' for e in (first, *rivals)]
        raise InputError(
            "Which column marks the normal rows? More than one could, and they disagree. "
            f"Pass {' or '.join(flags)}, or --normal none."
        )
    why = f"{first.rule.column} holds review marks"
    return replace(marks, choices=(Choice("Normal rows", marks.basis, why, "--normal"),))
