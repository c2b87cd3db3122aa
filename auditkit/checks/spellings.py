"""One amount paid to two parties: under two spellings of a name, or too exactly for chance."""

import re
from collections import Counter
from difflib import SequenceMatcher

import numpy as np

from auditkit.checks.entries import Entries
from auditkit.checks.protocol import Check, Outcome, summarise
from auditkit.checks.reversals import reversed_records, standing
from auditkit.checks.scope import AmountSizes, Scope
from auditkit.checks.strength import (
    UNSEEN,
    among_as_large,
    capped_by_ledger,
    coarseness,
    from_chance,
    rows_as_large,
)
from auditkit.checks.wording import when
from auditkit.keys import BLANK, NO_DAY, joint_ids, sizes
from auditkit.lexicon import plain, word_senses
from auditkit.records.evidence import rarity

FEW = 4  # an amount on more rows than this is a common price
SHORTEST, ALIKE = 4, 0.85  # letters of a name, and the share of them that two spellings match in
SOON, COINCIDENCES = 30, 2.0  # days; and the pairs, of that size or more, that chance may give
LIKE_SIZE = 0.67
FILLERS = {"the", "and", "co", "com", "www"}


def run(scope: Scope) -> Outcome:
    scope = scope.with_earlier
    pairs = np.concatenate(
        scope.map(_pairs, scope.shared(reversed_records), scope.sizes, by=("amount",))
    )
    pairs, alike = pairs[:, :2], pairs[:, 2] > 0
    entries = scope.select(Entries.among, pairs.ravel())
    at, party = entries.positions(pairs), entries.columns.party
    is_alike = dict(zip(map(tuple, at.tolist()), alike.tolist(), strict=True))

    def describe(pair: np.ndarray) -> str:
        one, other = (f"{entries.name(party, row)}{when(entries.day[[row]])}" for row in pair)
        amount = entries.money(entries.units[pair[0]], pair[0])
        why = (
            ", whose name is nearly the same"
            if is_alike[pair[0], pair[1]]
            else ", and in no other row"
        )
        return f"{amount} is entered under {one} and under {other}{why}."

    # Two names that share many amounts are a change of name or two branches with one price list.
    names = np.sort(entries.party[at], axis=1)
    strength = rarity(sizes(joint_ids(names[:, 0], names[:, 1])) ** 2, UNSEEN)
    chance = _coincidence(entries, at[:, 0], scope.sizes)[0]
    strength = np.where(alike, strength, from_chance(10**-strength + chance))
    money, found = entries.units[at] * [0, 1], []
    for some, among in ((alike, 1), (~alike, None)):
        each = entries.evidence_of_pairs(
            at[some], money[some], describe, strength[some], among=among, by_party=True
        )
        found += among_as_large(capped_by_ledger(each, scope.counts.rows), scope.sizes)
    summary = summarise(
        found, "amount under two names", "amounts under two names", "in the second of each"
    )
    return Outcome(summary, scope.parameters.printed("duplicate_days"), found)


def same_name(one: list[str], other: list[str]) -> bool:
    """Whether two names' `words_of` differ only in order, by a slip or by being cut short."""
    short, long = sorted(("".join(one), "".join(other)), key=len)
    if sorted(one) == sorted(other) or short == long:
        return bool(short)
    # Branch 12 and Branch 13 are two parties, and so are two codes.
    if len(short) < SHORTEST or re.findall(r"\d+", short) not in ([], re.findall(r"\d+", long)):
        return False
    if long.startswith(short):
        return len(short) > SHORTEST or one[0] == other[0]
    differing = (Counter(one) - Counter(other)) + (Counter(other) - Counter(one))
    if len(one) == len(other) and all(len(word) == 1 for word in differing):
        return False  # as are Vendor A and Vendor B
    return SequenceMatcher(None, short, long).ratio() >= ALIKE


def words_of(name: object) -> list[str]:
    """A name's words, without case, accents, punctuation or legal form."""
    words = re.findall(r"\w+", re.sub(r"[.']", "", plain(str(name)).casefold()))
    return [word for word in words if word not in FILLERS and not _is_legal_form(word)]


def _is_legal_form(word: str) -> bool:
    return word.isalpha() and "company" in word_senses(word)


def _pairs(entries: Entries, reversals: np.ndarray, amounts: dict[str, AmountSizes]) -> np.ndarray:
    """The records of neighbours in time among the few rows of an amount, and 1 for like names."""
    at = np.flatnonzero(standing(entries, reversals) & (entries.party != BLANK))
    amount = joint_ids(entries.currency[at], entries.units[at])
    rows = np.zeros(len(entries.units), dtype=np.int64)
    rows[at] = sizes(amount)
    at = entries.in_date_order(np.flatnonzero((rows > 1) & (rows <= FEW)))
    # An amount that one party has several times is its standing charge.
    at = at[~entries.repeated[at]]
    at = at[np.lexsort((entries.units[at], entries.currency[at]))]
    pairs = np.column_stack([at[:-1], at[1:]])
    day = entries.day[pairs]
    near = (np.ptp(day, axis=1) <= entries.parameters.duplicate_days) | (day == NO_DAY).all(axis=1)
    for same in (entries.units, entries.currency):
        near &= same[pairs[:, 0]] == same[pairs[:, 1]]
    pairs = pairs[near & entries.tested[pairs].any(axis=1)]
    ids, first = np.unique(entries.party[pairs], return_index=True)
    names = entries.table[entries.columns.party].iloc[pairs.ravel()[first]]
    words = dict(zip(ids.tolist(), map(words_of, names.tolist()), strict=True))
    # Spellings of one name share most of their letters, which is quick to rule out.
    letters = {party: set("".join(name)) for party, name in words.items()}
    alike = [
        len(letters[one] & letters[other]) >= min(len(letters[one]), len(letters[other])) - 1
        and same_name(words[one], words[other])
        for one, other in entries.party[pairs].tolist()
    ]
    found = np.column_stack([entries.records[pairs], np.array(alike, dtype=np.int64)])
    chance, rivals = _coincidence(entries, pairs[:, 0], amounts)
    exact = (rows[pairs[:, 0]] == 2) & (chance * rivals < COINCIDENCES)
    exact &= np.ptp(entries.day[pairs], axis=1) <= SOON
    return found[(found[:, 2] > 0) | exact]


def _coincidence(
    entries: Entries, at: np.ndarray, amounts: dict[str, AmountSizes]
) -> tuple[np.ndarray, np.ndarray]:
    """About how likely each row is to share its amount by chance, and the rows that could."""
    size, rivals = np.abs(entries.units[at]), rows_as_large(entries, at, amounts, LIKE_SIZE)
    return rivals * coarseness(size) / size, rivals


CHECK = Check("spellings", "One bill under two names", run, ("party",), family="repeat")
