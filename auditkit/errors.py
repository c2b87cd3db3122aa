"""The one error that users should see, the options it names, and the names that they type."""

import re
from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches

MOST_NAMES_LISTED = 20
# A message names an option by its flag, such as --header-row. The command prints that as it is,
# an `InputError` adds the keyword, and the page puts the label of the field in its place.
FLAG = re.compile(r"(?<![\w'-])--[a-z]+(?:-[a-z]+)*")  # after a quote, it is the user's own text
COMMAND_ONLY = ("out", "fail_on", "json", "port", "scheduler")


class InputError(ValueError):
    """The input or the options were refused. The message names the cause and ends with the fix."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        if names := [name for name in options_named_in(message) if name not in COMMAND_ONLY]:
            self.add_note(f"In Python, {', '.join(map(_keyword, names))}")


def flag(option: str) -> str:
    return "--" + option.replace("_", "-")


def options_named_in(message: str) -> list[str]:
    return list(dict.fromkeys(each[2:].replace("-", "_") for each in FLAG.findall(message)))


def _keyword(option: str) -> str:
    keyword = "day_first=False" if option == "month_first" else f"{option}="
    return f"{flag(option)} is {keyword}"


def fold(name: object) -> str:
    """A name without regard to case or spaces."""
    return "".join(str(name).split()).casefold()


def find_name(wanted: object, names: Iterable[str], what: str) -> str:
    """The one of `names` that the user means, or an error that offers the nearest."""
    names = list(names)
    if str(wanted) in names:
        return str(wanted)
    folded = {fold(name): name for name in reversed(names)}
    if fold(wanted) in folded:
        return folded[fold(wanted)]
    nearest = get_close_matches(fold(wanted), folded, n=1, cutoff=0.5)
    hint = f" Did you mean {folded[nearest[0]]!r}?" if nearest else ""
    raise InputError(f"There is no {what} {str(wanted)!r}.{hint} Choose from: {listed(names)}.")


def find_column_or_none(wanted: str, columns: Collection[str]) -> str | None:
    """For an option that also takes "none". A column that is called so comes first."""
    return (
        None
        if says_none(wanted) and wanted not in columns
        else find_name(wanted, columns, "column")
    )


def says_none(value: object) -> bool:
    """Whether an option was turned off."""
    return isinstance(value, str) and fold(value) == "none"


def listed(names: Sequence[str]) -> str:
    """'A', 'B', 'C', for a message to offer."""
    more = ", ..." if len(names) > MOST_NAMES_LISTED else ""
    return ", ".join(map(repr, names[:MOST_NAMES_LISTED])) + more
