"""Give each column its part: as the user said, or else as headings and values suggest."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from auditkit.columns.leakage import certain_giveaways
from auditkit.columns.predictors import choose_predictors
from auditkit.columns.profile import Column, profile
from auditkit.columns.relations import find_relations
from auditkit.columns.roles import choose_date, choose_document, choose_party
from auditkit.columns.target import choose_target, resolve_target
from auditkit.errors import InputError, find_name, says_none
from auditkit.phrases import series
from auditkit.records.columns import Columns, Relation
from auditkit.records.ledger import Choice, Ledger
from auditkit.settings import Settings

__all__ = ["ColumnSelection", "choose", "choose_columns"]

MOST_UNREADABLE = 0.05
MOST_RELATED = 40  # columns searched for relations


@dataclass(frozen=True)
class ColumnSelection:
    """The columns that a run will use, and what the user should know about them."""

    columns: Columns
    choices: tuple[Choice, ...]  # one for each thing that the user left open
    warnings: tuple[str, ...]  # sentences that every output puts first
    leaky: Mapping[str, str]  # each column that would give the amount away, used or not, and why


def choose_columns(
    ledger: Ledger, normal: np.ndarray | None, settings: Settings, exclude: Collection[str] = ()
) -> tuple[Columns, tuple[Choice, ...]]:
    selection = choose(ledger, normal, settings, exclude)
    return selection.columns, selection.choices


def choose(
    ledger: Ledger, normal: np.ndarray | None, settings: Settings, exclude: Collection[str] = ()
) -> ColumnSelection:
    """The columns, and a `Choice` for each one that the user left open.

    They are judged on the `normal` rows, or on all if it is None. Those in `exclude` are used
    only where the user names them.
    """
    target = None if settings.target is None else resolve_target(ledger, settings.target)
    using = _resolve_using(ledger, settings.using, target)
    columns = profile(ledger, normal, set(exclude) - {target})
    numbers = [column for column in columns if column.kind == "number"]
    relations = _relations(ledger, numbers, target)

    choices: list[Choice] = []
    if target is None:
        free = [column for column in numbers if column.name not in (using or ())]
        target, choice = choose_target(ledger, free, relations)
        choices.append(choice)
    others = [column for column in columns if column.name not in (target, ledger.currency)]
    date, date_choice = choose_date(ledger, settings.date)
    party, party_choice = choose_party(ledger, settings.party, others, using or ())
    others = [column for column in others if column.name != party]
    document, document_choice = choose_document(ledger, settings.document, others)
    if party == target:
        raise InputError(f"{party!r} is the amount being tested. Give --party another column.")

    show = _resolve(ledger, settings.show)
    chosen = Columns(
        target,
        using or (),
        currency=ledger.currency,
        sole_currency=ledger.sole_currency,
        show=show,
        relations=relations,
        date=date,
        party=party,
        document=document,
    )
    amount = next(column for column in columns if column.name == target)
    if using is None:
        sides = ledger.sides if target == ledger.net else ()
        using, using_choices = choose_predictors(chosen, amount, columns, _patchy(ledger), sides)
        choices += using_choices
    rest = [column for column in numbers if column is not amount and column.distinct > 1]
    labels = [column for column in others if column.kind == "code"]
    leaks = certain_giveaways(amount, rest, labels, relations)
    leaky = {c.name: f"is computed from {target}" for c in rest if c.name in leaks}
    used = series(name for name in using if name in leaky)
    warning = f"Only the arithmetic of {target} was tested: {used} would hide a padded amount."
    return ColumnSelection(
        replace(chosen, using=using),
        (*choices, *date_choice, *party_choice, *document_choice),
        (warning,) if used else (),
        leaky,
    )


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


def _patchy(ledger: Ledger) -> set[str]:
    """Columns with many unreadable cells. As predictors, they would leave those rows unscored."""
    most = max(3, MOST_UNREADABLE * len(ledger.table))
    return {name for name, cells in ledger.unreadable.items() if len(cells) > most}


def _relations(ledger: Ledger, numbers: list[Column], target: str | None) -> tuple[Relation, ...]:
    """In a very wide ledger, only the columns most like money are searched."""
    usable = [c for c in numbers if c.meaning not in ("id", "calendar") and c.distinct > 1]
    usable.sort(key=lambda c: (c.name != target, not c.meaning, not c.has_cents))
    searched = sorted(usable[:MOST_RELATED], key=lambda column: column.position)
    return find_relations(ledger, {column.name: column.numbers for column in searched})
