"""One amount under two parties: under two spellings of a name, or too exactly for chance."""

import re
from collections import Counter
from difflib import SequenceMatcher

import numpy as np

from auditkit.checks.entries import Entries
from auditkit.checks.protocol import Check, Outcome, summarise
from auditkit.checks.reversals import reversed_records, standing
from auditkit.checks.scope import Scope
from auditkit.checks.strength import (
    UNSEEN,
    Sizes,
    among_as_large,
    capped_by_ledger,
    coarseness,
    from_chance,
    rows_as_large,
)
from auditkit.checks.wording import when
from auditkit.keys import BLANK, Runs, joint_ids, sizes
from auditkit.lexicon import plain, word_senses
from auditkit.records.evidence import Evidence, rarity

FEW = 4  # an amount on more rows than this is a common price
SHORTEST, ALIKE = 4, 0.85  # letters of a name, and the share of them that two spellings match in
SOON, COINCIDENCES = 30, 2.0  # days; and the pairs, of that size or more, that chance may give
LIKE_SIZE = 0.67
FILLERS = {"the", "and", "co", "com", "www"}


def run(scope: Scope) -> Outcome:
    scope, found = scope.with_earlier, []
    parts = scope.map(_pairs, scope.shared(reversed_records), scope.sizes, by=("amount",))
    records, alike = map(np.concatenate, zip(*parts, strict=True))
    if len(records):
        entries = scope.select(Entries.among, records.ravel())
        pairs = entries.positions(records)
        for same_name in (True, False):
            each = _evidence(entries, pairs[alike == same_name], same_name, scope.sizes)
            found += capped_by_ledger(each, scope.counts.rows)
    summary = summarise(
        found, "amount under two names", "amounts under two names", "in the second of each"
    )
    return Outcome(summary, scope.parameters.printed("duplicate_days"), found)


def _evidence(entries: Entries, pairs: np.ndarray, alike: bool, amounts: Sizes) -> list[Evidence]:
    def describe(n: int) -> str:
        one, other = (
            entries.name(entries.columns.party, row) + when(entries.day[row, None])
            for row in pairs[n]
        )
        amount = entries.money(entries.units[pairs[n, 0]], pairs[n, 0])
        why = "whose name is nearly the same" if alike else "and in no other unreversed row"
        return f"{amount} is entered under {one} and under {other}, {why}."

    # Two names that share many amounts are a change of name or two branches with one price list.
    strength = rarity(sizes(joint_ids(*np.sort(entries.party[pairs]).T)) ** 2, UNSEEN)
    among = np.ones(len(pairs))
    if not alike:
        strength = from_chance(10**-strength + _coincidence(entries, pairs[:, 0], amounts)[0])
        among = among_as_large(entries, pairs[:, 0], amounts)
    return entries.evidence_of_pairs(pairs, describe, strength, among, by_party=True)


def _pairs(entries: Entries, reversals: np.ndarray, amounts: Sizes) -> tuple[np.ndarray, ...]:
    """The records of neighbours in time among an amount's few rows; whether the names are alike."""
    at = np.flatnonzero(standing(entries, reversals) & (entries.party != BLANK))
    amount = joint_ids(entries.currency, entries.units)
    rows = np.bincount(amount[at], minlength=len(amount))[amount]
    # An amount that one party has several times is its standing charge.
    at = at[(rows[at] > 1) & (rows[at] <= FEW) & ~entries.repeated[at]]
    at = entries.in_date_order(at, amount[at])
    pairs = at[np.flatnonzero(Runs(amount[at]).place)[:, None] - np.array([1, 0])]
    wait = np.ptp(entries.day[pairs], axis=1)
    near = (wait <= entries.parameters.duplicate_days) & entries.tested[pairs].any(axis=1)
    pairs, wait = pairs[near], wait[near]
    chance, rivals = _coincidence(entries, pairs[:, 0], amounts)
    exact = (rows[pairs[:, 0]] == 2) & (chance * rivals < COINCIDENCES) & (wait <= SOON)
    alike = _named_alike(entries, pairs)
    return entries.records[pairs[alike | exact]], alike[alike | exact]


def _coincidence(entries: Entries, at: np.ndarray, amounts: Sizes) -> tuple[np.ndarray, np.ndarray]:
    """About how likely each row is to share its amount by chance, and the rows that could."""
    size, rivals = np.abs(entries.units[at]), rows_as_large(entries, at, amounts, LIKE_SIZE)
    return rivals * coarseness(size) / size, rivals


def _named_alike(entries: Entries, pairs: np.ndarray) -> np.ndarray:
    _, first, name = np.unique(entries.party[pairs], return_index=True, return_inverse=True)
    words = list(map(_words, entries.table[entries.columns.party].iloc[pairs.flat[first]].tolist()))
    # Branch 12 and Branch 13 are two parties, and so are two codes.
    digits = np.array([re.sub(r"\D", "", "".join(each)) for each in words], dtype=object)
    one, other = digits[name.reshape(-1, 2).T]
    alike = (one == other) | (one == "") | (other == "")
    alike[alike] = [_same_name(words[a], words[b]) for a, b in name.reshape(-1, 2)[alike].tolist()]
    return alike


def _words(name: object) -> list[str]:
    """A name's words, without case, accents, punctuation or legal form."""
    words = re.findall(r"\w+", re.sub(r"[.']", "", plain(str(name)).casefold()))
    legal_forms = {word for word in words if word.isalpha() and "company" in word_senses(word)}
    return [word for word in words if word not in FILLERS and word not in legal_forms]


def _same_name(one: list[str], other: list[str]) -> bool:
    """Whether two names' words differ only in order, by a slip or by being cut short."""
    short, long = sorted(("".join(one), "".join(other)), key=len)
    letters = set(short), set(long)
    # Spellings of one name share most of their letters, which is quick to rule out.
    if len(letters[0] & letters[1]) < min(map(len, letters)) - 1:
        return False
    if sorted(one) == sorted(other) or short == long:
        return bool(short)
    if len(short) < SHORTEST:
        return False
    if long.startswith(short):
        return len(short) > SHORTEST or one[0] == other[0]
    differing = (Counter(one) - Counter(other)) + (Counter(other) - Counter(one))
    if len(one) == len(other) and all(len(word) == 1 for word in differing):
        return False  # as are Vendor A and Vendor B
    return SequenceMatcher(None, short, long).ratio() >= ALIKE


CHECK = Check("spellings", "One bill under two names", run, ("party",), family="repeat")
