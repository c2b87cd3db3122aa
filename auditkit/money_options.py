"""Reads the options that are amounts of money in the way that the ledger's amounts are read."""

import math
import re
from dataclasses import replace
from typing import Any

from auditkit.errors import InputError, fold
from auditkit.read import read_amount
from auditkit.settings import MONEY_PARAMETERS, Money, Settings

BETWEEN_CURRENCIES = re.compile(r";|,(?=[^\d=]+=)")


def resolve_amounts(settings: Settings, ledger_mark: str | None) -> Settings:
    """The settings with every amount as a float. Amounts given as numbers stay as they are.

    Text that reads two ways, such as 2.500, follows `--decimal`, or else `ledger_mark`, the
    decimal mark that the ledger shows. With neither, it is refused. `control_total` becomes one
    float, or a float for each currency that it names.
    """
    mark = settings.decimal or ledger_mark
    limit = _amount(settings.approval_limit, "--approval-limit", mark)
    if limit is not None and limit <= 0:
        raise InputError(
            f"--approval-limit cannot be {settings.approval_limit!r}. Give an amount above zero."
        )
    parameters = {
        name: _amount(value, f"{name} in --test-params", mark) if _is_money(name) else value
        for name, value in settings.test_params.items()
    }
    return replace(
        settings,
        materiality=_not_negative(settings.materiality, "--materiality", mark),
        expected_error=_not_negative(settings.expected_error, "--expected-error", mark),
        approval_limit=limit,
        test_params=parameters,
        control_total=_control_total(settings.control_total, mark),
    )


def _not_negative(given: Money, option: str, mark: str | None) -> float:
    amount = _amount(given, option, mark)
    if amount < 0:
        raise InputError(f"{option} cannot be {given!r}. Give zero or more.")
    return amount


def _is_money(parameter: str) -> bool:
    return fold(parameter).replace("-", "_") in MONEY_PARAMETERS


def _control_total(given: Any, mark: str | None) -> float | dict[str, float] | None:
    if isinstance(given, str) and "=" in given:
        pairs = [part.rpartition("=") for part in BETWEEN_CURRENCIES.split(given) if part.strip()]
        totals = {currency.strip(): typed.strip() for currency, _, typed in pairs}
        if len(totals) < len(pairs):
            raise InputError("--control-total names a currency twice. Give one amount for each.")
        given = totals
    if isinstance(given, dict):
        return {name: _amount(total, "--control-total", mark) for name, total in given.items()}
    return _amount(given, "--control-total", mark)


def _amount(given: Money, option: str, mark: str | None) -> Money:
    if not isinstance(given, str):
        return given
    with_point, with_comma = read_amount(given, "."), read_amount(given, ",")
    if math.isnan(with_point) or "%" in given:
        raise InputError(f"{option} cannot be {given!r}. It must be an amount, such as 1500.50.")
    if mark is None and with_point != with_comma:
        small, large = sorted((with_point, with_comma), key=abs)
        raise InputError(
            f"In {option}, {given!r} could mean {small:g} or {large:.0f}, and the ledger does not "
            f"show which is its decimal mark. Write {large:.0f} or {small:.4f}, or pass --decimal."
        )
    return with_comma if mark == "," else with_point
