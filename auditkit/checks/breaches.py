"""Weighs breaches of something that the auditor supplied: a rule, or a master list."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from auditkit.checks.entries import Entries
from auditkit.checks.strength import UNSEEN
from auditkit.keys import BLANK, joint_ids, sizes
from auditkit.phrases import count, money
from auditkit.records.evidence import Evidence, as_one, rarity

FEW = 10  # more cases than this are partly how the ledger or the list is kept
MOST_CASES = 50


def breaches(
    found: Sequence[Evidence], at_fault: int, subjects: int, innocent: float = 1
) -> list[Evidence]:
    """Each as strong as it is rare that `at_fault` of the `subjects` are so.

    Honest subjects never show it, unless `innocent` says how many could. The cases after the
    largest `MOST_CASES` become one, so that they cannot bury the other leads.
    """
    strength = round(float(rarity(at_fault, subjects + UNSEEN)), 6)
    among = innocent * max(len(found) / FEW, 1)
    ordered = sorted(found, key=lambda one: (-abs(one.amount), one.reason))
    rest: dict[str, list[Evidence]] = {}
    for one in ordered[MOST_CASES:]:
        rest.setdefault(one.currency, []).append(one)
    cases = (*ordered[:MOST_CASES], *map(_as_one, rest.values()))
    by_nature = innocent == 1  # a rare breach is worth following up, however small
    return [
        replace(one, strength=strength, among=among, material_by_nature=by_nature) for one in cases
    ]


def money_at_stake(entries: Entries, at: np.ndarray, group: np.ndarray) -> np.ndarray:
    """The size of each row. In a journal, that of each group is on its first row.

    There an invoice and its payment hold the same money four times. So each account is netted,
    and only the heavier side counts, or else the most that one account has on one side.
    """
    units = entries.units[at]
    if not entries.columns.sides_cancel or not len(at):
        return np.abs(units)
    group, column = joint_ids(group, entries.currency[at]), entries.columns.account
    account = joint_ids(group, entries.ids(column)[at] if column else units > 0)
    net = np.bincount(account, units)[account] / sizes(account)
    stake = np.maximum(*(np.bincount(group, (sign * net).clip(0)) for sign in (1, -1)))
    posting = joint_ids(account, units > 0)
    np.maximum.at(stake, group, np.bincount(posting, np.abs(units))[posting])
    return stake[group].round().astype(np.int64) * ~pd.Index(group).duplicated()


def in_all(entries: Entries, at: np.ndarray) -> str:
    """The `money_at_stake` of one group, for a sentence."""
    units = entries.units[at]
    if not entries.columns.sides_cancel:
        return entries.in_all(at)
    debits, credits = units[units > 0].sum(dtype=float), -units[units < 0].sum(dtype=float)
    side = "debits" if debits >= credits else "credits"
    return f"{entries.money(max(debits, credits), at[0])} in {side}"


def entry_name(entries: Entries, at: int) -> str:
    """Entry 'J1042', or "" if the row is in no numbered journal entry."""
    column = entries.columns.entry
    numbered = column not in (None, entries.columns.date) and entries.ids(column)[at] != BLANK
    return entries.name(column, at) if numbered else ""


def _as_one(cases: list[Evidence]) -> Evidence:
    first, *others = cases
    if not others:
        return first
    more = math.fsum(one.amount for one in others)
    worth = f", with {money(more, first.currency)} in all" if more else ""
    said = f"{first.reason} This lead also holds {count(len(others), 'such case')}{worth}."
    return as_one(cases, said)
