"""A profile of the population: where its rows and its money lie."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class Breakdown:
    """Rows and totals by one attribute, such as the month. Its lines add up to the ledger's."""

    title: str  # "By month"
    column: str | None  # the ledger's column whose values are the labels, if they are its cells
    table: pd.DataFrame  # label, currency, rows, total


@dataclass(frozen=True)
class Profile:
    """Totals by month, size band, account and party; blanks and zeros; and the key items."""

    breakdowns: tuple[Breakdown, ...]
    blanks: dict[str, int]  # by column, the rows with no value
    zeros: int  # rows whose amount is zero
    key_items: tuple[int, ...]  # the records with the largest amounts of each currency
