"""Entries to an account, or by a user, that the journal hardly knows."""

from collections.abc import Callable

import numpy as np

from auditkit.checks.journal.book import Codes, Journal, first_of
from auditkit.checks.journal.signs import EntryTest, Signs, graded
from auditkit.keys import BLANK, joint_ids

FEW_USES = {"account": 3, "user": 10}  # in other entries
SMALL_SHARE = 0.02  # of the entries: in a short journal, three uses are not few


def find_accounts(journal: Journal) -> Signs:
    return _seldom(journal, journal.account, FEW_USES["account"], journal.posted)


def find_users(journal: Journal) -> Signs:
    user = journal.user
    return _seldom(journal, user, FEW_USES["user"], lambda line: f"is by {user.name(line)}")


def _seldom(journal: Journal, codes: Codes, few: int, has: Callable[[int], str]) -> Signs:
    ids, normal = joint_ids(codes.ids), journal.normal[journal.entry]
    uses = np.bincount(ids, normal & first_of(journal.entry, ids))[ids].astype(int) - normal
    few = min(few, int(SMALL_SHARE * journal.normal.sum()))
    shown = ((uses <= few) | (codes.ids == BLANK)) & (journal.units != 0)
    line = journal.first_line(shown)
    level = np.maximum(few + 1 - uses[line], 1) * shown[line]
    at = np.flatnonzero(level)

    def describe(i: int) -> str:
        one = line[at[i]]
        return f"{has(one)}, which is in {journal.others(uses[one])}."

    money = np.minimum(journal.money_of(ids)[line], journal.size)[at]
    return Signs(at, graded(journal, level)[at], money, describe, None, {"few_uses": str(few)})


ACCOUNTS = EntryTest(
    "seldom-accounts",
    "Seldom-used accounts",
    find_accounts,
    "with a seldom-used account, or with none",
    needs=("account",),
    family="coding",
)
USERS = EntryTest(
    "seldom-users",
    "Users who seldom post",
    find_users,
    "by a user who seldom posts, or by none",
    needs=("user",),
    family="party",
)
