"""The approval limit, as the checks that use it read it."""

from dataclasses import dataclass

from auditkit.checks.entries import to_units
from auditkit.checks.protocol import Skipped
from auditkit.checks.scope import Scope
from auditkit.errors import find_name
from auditkit.phrases import money


@dataclass(frozen=True)
class Limit:
    """The amount from which a purchase needs approval."""

    amount: float
    currency: str  # the one named, or else the ledger's commonest
    most: int  # the largest amount, in units, that needs no approval


def approval_limit(scope: Scope) -> Limit:
    amount, rows = scope.settings.approval_limit, scope.counts.by_currency
    if amount is None:
        raise Skipped("No approval limit was given. Pass --approval-limit with the amount.")
    wanted, currency = scope.parameters.limit_currency, str(rows.idxmax())
    if wanted is not None and scope.columns.currency is not None:
        currency = find_name(wanted, rows.index, "currency")
    return Limit(amount, currency, int(to_units(amount)) - scope.parameters.limit_needs_approval)


def printed(scope: Scope, limit: Limit, *names: str) -> dict[str, str]:
    """The limit and those other parameters, for the workpaper."""
    shown = {"approval_limit": money(limit.amount, limit.currency)}
    return shown | scope.parameters.printed("limit_needs_approval", *names)
