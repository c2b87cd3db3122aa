"""The conventions behind the checks. `--test-params` changes any of them."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any

from auditkit import values
from auditkit.errors import InputError, find_name
from auditkit.phrases import number
from auditkit.settings import Settings

DAY_NAMES = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")


def _weekdays(value: Any) -> tuple[int, ...]:
    names = [name[:3].casefold() for name in values.names(value)]
    if not 0 < len(set(names)) < len(DAY_NAMES) or not set(names) <= set(DAY_NAMES):
        raise ValueError("some days of the week, such as Fri,Sat")
    return tuple(sorted({DAY_NAMES.index(name) for name in names}))


def _parameter(default: Any, parse: Callable[[Any], Any]) -> Any:
    return field(default=default, metadata={"parse": parse})


@dataclass(frozen=True)
class Parameters:
    """The value of each `--test-params` name, with its default."""

    listed: int | None = _parameter(None, values.whole(1))
    duplicate_days: int = _parameter(180, values.whole(0))
    reversal_days: int = _parameter(30, values.whole(0))
    split_days: int = _parameter(3, values.whole(0))
    split_part: float = _parameter(0.1, values.share)
    split_by: str | None = _parameter(None, values.text)
    limit_needs_approval: bool = _parameter(False, values.switch)
    limit_band: float = _parameter(0.05, values.share)
    limit_currency: str | None = _parameter(None, values.text)
    gap_step: int = _parameter(1, values.whole(1))
    round_unit: float = _parameter(1000.0, values.positive)
    weekend: tuple[int, ...] | None = _parameter(None, _weekdays)
    size_ratio: float = _parameter(10.0, values.positive)
    size_rows: int = _parameter(3, values.whole(2))
    size_minimum: float | None = _parameter(None, values.amount)
    benford_minimum: float | None = _parameter(None, values.amount)
    created_days: int = _parameter(7, values.whole(0))
    party_column: str | None = _parameter(None, values.text)
    staff_column: str | None = _parameter(None, values.text)
    account_column: str | None = _parameter(None, values.text)
    trial_balance_column: str | None = _parameter(None, values.text)
    status_column: tuple[str, ...] = _parameter((), values.names)
    inactive: tuple[str, ...] = _parameter((), values.names)
    start_column: tuple[str, ...] = _parameter((), values.names)
    end_column: tuple[str, ...] = _parameter((), values.names)

    def printed(self, *names: str) -> dict[str, str]:
        chosen = {name: getattr(self, name) for name in names}
        return {
            name: str(value).lower() if isinstance(value, bool) else number(value)
            for name, value in chosen.items()
        }


def read_parameters(settings: Settings) -> Parameters:
    parsers = {each.name: each.metadata["parse"] for each in fields(Parameters)}
    parsed = {}
    for spelling, value in settings.test_params.items():
        name = find_name(str(spelling).replace("-", "_"), parsers, "test parameter")
        try:
            parsed[name] = parsers[name](value)
        except ValueError as error:
            raise InputError(
                f"{name} in --test-params cannot be {value!r}. It must be {error}."
            ) from None
    return Parameters(**parsed)
