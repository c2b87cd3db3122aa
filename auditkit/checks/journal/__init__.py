"""The checks of a general ledger, whose subject is the whole entry.

`book.py` gathers the lines into entries. Completeness is checked first. Every other test has a
function that finds its `Signs`; `habits.py` and `signs.py` say how rare they are in this journal,
and `weighing.py` makes evidence of them. To add a test, write its module and list it here.
"""

from auditkit.checks.journal import (
    amounts,
    backdating,
    balance,
    coding,
    cross_check,
    hours,
    narratives,
    pairings,
    period_end,
    roll_forward,
    round_entries,
    seldom_used,
    self_approval,
    sides,
    twins,
    users,
)
from auditkit.checks.journal.weighing import Battery

_BATTERY = Battery(
    (
        # What this journal does not usually do.
        pairings.TEST,
        sides.TEST,
        coding.TEST,
        amounts.TEST,
        users.TEST,
        hours.TEST,
        # The signs that the auditing standards name.
        seldom_used.ACCOUNTS,
        seldom_used.USERS,
        period_end.AT_END,
        period_end.AFTER_CLOSE,
        backdating.TEST,
        narratives.BLANKS,
        narratives.TELLING,
        round_entries.TEST,
        self_approval.TEST,
        twins.REVERSALS,
        twins.REPEATS,
    )
)
CHECKS = (
    balance.CHECK,
    roll_forward.CHECK,
    *_BATTERY.checks,
    cross_check.check(_BATTERY.leading_entries),
)
