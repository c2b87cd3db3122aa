"""Chooses the column to test, its predictors and each role's column, where the user did not."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from auditkit.columns.journal import Scan
from auditkit.columns.leakage import leakage_warning
from auditkit.columns.predictors import select_predictors
from auditkit.columns.profile import ColumnProfile, profile
from auditkit.columns.relation_search import find_relations
from auditkit.columns.roles import choose_roles
from auditkit.columns.target import choose_target, likely_balances, resolve_target
from auditkit.errors import InputError, find_name, says_none
from auditkit.phrases import series
from auditkit.records.columns import Columns
from auditkit.records.ledger import Choice, Ledger
from auditkit.settings import Settings

MOST_RELATED = 40  # columns searched for relations


@dataclass(frozen=True)
class ColumnSelection:
    """The columns that a run will use, and what the user should know about them."""

    columns: Columns
    choices: tuple[Choice, ...]  # one for each thing that the user left open
    warnings: tuple[str, ...]  # sentences that every output puts first
    leaky: Mapping[str, str]  # each column that would give the amount away, used or not, and why


def choose(
    ledger: Ledger,
    normal: np.ndarray | None,
    settings: Settings,
    exclude: Collection[str] = (),
    scan: Scan | None = None,
) -> ColumnSelection:
    """Settle every column, judging by the `normal` rows, or by all if that is None.

    The columns in `exclude` are used only where the user names them. If `ledger` is a sample,
    `scan` reaches all the rows.
    """
    target = None if settings.target is None else resolve_target(ledger, settings.target)
    using = _resolve_using(ledger, settings.using, target)
    profiles = profile(ledger, normal, set(exclude) - {target, *(using or ())})
    numbers = _most_like_money(profiles, target)
    relations, balances = find_relations(ledger, {c.name: c.numbers for c in numbers})
    balances.update(likely_balances(ledger, numbers))

    choices: tuple[Choice, ...] = ()
    warnings: tuple[str, ...] = ()
    if target is None:
        free = [c for c in profiles if c.name not in {*balances, *(using or ())}]
        choice, warnings = choose_target(ledger, free, relations)
        target, choices = choice.value, (choice,)
    roles, role_choices = choose_roles(ledger, settings, profiles, target, using or (), scan)
    columns = Columns(
        target,
        (),
        currency=ledger.currency,
        sole_currency=ledger.sole_currency,
        show=_resolve(ledger, settings.show),
        relations=relations,
        roles=roles,
    )

    # Predictors are selected even where the user names them, as that is how leakage shows.
    selected, why, leaky = select_predictors(ledger, columns, profiles, balances)
    if using is None:
        using = selected
        choices += (Choice("Predictors", ", ".join(using) or "none", why, "--using"),)
        if left_out := [name for name in leaky if name not in using]:
            why = "they follow from the amount, so they would hide a padded one"
            choices += (Choice("Left out", series(left_out), why, "--using"),)
    columns = replace(columns, using=using)
    warnings += leakage_warning(columns, leaky)
    return ColumnSelection(columns, (*choices, *role_choices), warnings, leaky)


def _resolve(ledger: Ledger, names: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(find_name(name, ledger.kinds, "column") for name in names))


def _resolve_using(
    ledger: Ledger, given: tuple[str, ...] | None, target: str | None
) -> tuple[str, ...] | None:
    if given is None:
        return None
    if len(given) == 1 and says_none(given[0]) and given[0] not in ledger.kinds:
        return ()
    using = _resolve(ledger, given)
    if target in using:
        raise InputError(f"{target!r} cannot be predicted from itself. Take it out of --using.")
    return using


def _most_like_money(profiles: list[ColumnProfile], target: str | None) -> list[ColumnProfile]:
    """The columns of numbers that could be in a relation, in the sheet's order."""
    numbers = [column for column in profiles if column.kind == "number" and column.distinct > 1]
    usable = [column for column in numbers if column.meaning not in ("id", "calendar")]
    usable.sort(key=lambda c: (c.name != target, not c.meaning, not c.looks_like_money))
    return sorted(usable[:MOST_RELATED], key=lambda column: column.position)
