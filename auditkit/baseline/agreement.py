"""Matches the columns that a model was learnt with to those of the ledger it is to test."""

from dataclasses import replace
from difflib import get_close_matches

from auditkit.errors import InputError, find_column_or_none, find_name, fold
from auditkit.phrases import count, series
from auditkit.records.columns import Columns
from auditkit.records.ledger import Ledger, currencies_differ
from auditkit.settings import COLUMN_ROLES, Settings, flag


def has_column(ledger: Ledger, name: str) -> bool:
    return fold(name) in map(fold, ledger.kinds)


def adapted(learnt: Columns, ledger: Ledger, settings: Settings, teacher: str) -> Columns:
    """The columns to test the ledger with. `teacher` is "the model" or the reference's name."""
    needed = filter(None, (learnt.target, *learnt.using, learnt.currency))
    missing = [name for name in dict.fromkeys(needed) if name not in ledger.kinds]
    if learnt.currency and not missing and _states_no_currency(ledger, learnt.currency):
        missing = [learnt.currency]
    if missing:
        raise _lacks(ledger, missing, teacher)
    check_currency(ledger, learnt, teacher)
    roles = {
        role: name
        for role in COLUMN_ROLES
        if (name := _optional(getattr(settings, role), learnt.roles.get(role), ledger))
    }
    for role, name in roles.items():
        if COLUMN_ROLES[role].kind == "date" and ledger.kinds[name] != "date":
            raise InputError(f"{name!r} does not hold dates. Give {flag(role)} another column.")
    asked = with_full_names(settings, ledger).show
    show = [find_name(name, ledger.kinds, "column") for name in asked]
    return replace(
        learnt,
        roles=roles,
        show=tuple(show or (name for name in learnt.show if name in ledger.kinds)),
        relations=tuple(
            relation
            for relation in learnt.relations
            if all(
                name in ledger.kinds for name in filter(None, (*relation.columns, relation.within))
            )
        ),
    )


def check_currency(chunk: Ledger, learnt: Columns, teacher: str = "the model") -> None:
    """Refuses to test amounts against others that are in another currency."""
    if chunk.currency not in (None, learnt.currency):
        raise InputError(
            f"The ledger has several currencies in {chunk.currency!r}, and the rows learnt from "
            "do not. Learn from rows that have them, or pass --currency none."
        )
    own, other = chunk.sole_currency, learnt.sole_currency
    if currencies_differ(own, other) and not learnt.currency:
        raise InputError(
            f"The ledger's amounts are in {own}, and those of {teacher} are in {other}. Learn from "
            f"rows in {own}, or pass --currency none if the two are one currency."
        )


def _states_no_currency(ledger: Ledger, column: str) -> bool:
    """The reader adds the column if the file lacks it, from any signs beside the amounts."""
    return column not in ledger.sources[0].positions and ledger.table[column].isna().all()


def _optional(given: str | None, learnt: str | None, ledger: Ledger) -> str | None:
    if given is None:
        return learnt if learnt in ledger.kinds else None
    return find_column_or_none(given, ledger.kinds)


def _lacks(ledger: Ledger, missing: list[str], teacher: str) -> InputError:
    nearest = get_close_matches(missing[0], ledger.kinds.keys() - {missing[0]}, n=1)
    hint = f" Is {missing[0]!r} now called {nearest[0]!r}?" if nearest else ""
    return InputError(
        f"The ledger lacks {count(len(missing), 'column')} that {teacher} needs: "
        f"{series(map(repr, missing))}.{hint} "
        "Give the ledger the same headings, or learn again with --using and the columns it has."
    )


def with_full_names(settings: Settings, ledger: Ledger) -> Settings:
    """A heading with a comma in it was cut in two when the option was read; this rejoins it."""
    using = settings.using and _rejoined(settings.using, ledger)
    return replace(settings, using=using, show=_rejoined(settings.show, ledger))


def _rejoined(pieces: tuple[str, ...], ledger: Ledger) -> tuple[str, ...]:
    names: list[str] = []
    while pieces:
        whole = (n for n in range(1, len(pieces) + 1) if has_column(ledger, ",".join(pieces[:n])))
        length = next(whole, 1)
        names.append(",".join(pieces[:length]))
        pieces = pieces[length:]
    return tuple(names)
