"""How much each test's sign counts for, and which tests see the same fact.

A sign's strength is how rare it is in this journal. Its weight is `trust` times the strength beyond
an `allowance`. Trust is less where honest books often have a plain explanation. The figures were
chosen on improper entries planted in real journals, and a step either way changes little.
"""

from typing import NamedTuple

FULL, MOST, SOME = 1.0, 0.7, 0.4


class Weight(NamedTuple):
    """Of the signs of an entry that are about one `fact`, only the weightiest counts."""

    fact: str
    trust: float
    allowance: float = 0.5


WEIGHTS = {
    "pairings": Weight("pairing", FULL),
    "sides": Weight("side", MOST),
    "coding": Weight("coding", FULL, allowance=0),
    "seldom-accounts": Weight("account", SOME),
    "extra-lines": Weight("lines", MOST),
    "unmatched": Weight("match", FULL, allowance=0),
    "descriptions": Weight("description", SOME),
    "no-description": Weight("description", MOST),
    "telling-words": Weight("description", MOST),
    "entry-amounts": Weight("amount", FULL, allowance=1.2),
    "fixed-amounts": Weight("amount", MOST),
    "round-entries": Weight("digits", SOME),
    "users": Weight("user", FULL),
    "seldom-users": Weight("user", MOST),
    "self-approved": Weight("approval", FULL),
    "hours": Weight("hour", MOST),
    "period-end": Weight("period", SOME),
    "after-close": Weight("lateness", MOST),
    "backdated": Weight("lateness", MOST),
    "out-of-sequence": Weight("lateness", FULL, allowance=0),
    "reversed-entries": Weight("reversal", MOST),
    "repeated-entries": Weight("repeat", MOST),
    "split-entries": Weight("run", MOST),
    "flurries": Weight("run", SOME),
    "short-series": Weight("run", FULL, allowance=0),
}
