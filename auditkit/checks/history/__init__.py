"""The checks that set a party against its own history, as a payment list has no quantities.

`payments.py` puts each party's payments in date order. Every other module is one test, which scans
those `Histories` for a sign and lets `checks.strength` say how rare that is in this ledger.
"""

from auditkit.checks.history import (
    ceilings,
    consecutive,
    dormant,
    extra_payments,
    generous_buyers,
    reissues,
    repeats,
    rises,
    round_parties,
    sole_buyers,
    statements,
    surges,
    unusual_amounts,
)

CHECKS = (
    # Money that may have been paid twice.
    repeats.CHECK,
    reissues.CHECK,
    statements.CHECK,
    extra_payments.CHECK,
    # More than the party's usual.
    unusual_amounts.CHECK,
    rises.CHECK,
    dormant.CHECK,
    surges.CHECK,
    generous_buyers.CHECK,
    # The habits of an invented party.
    consecutive.CHECK,
    round_parties.CHECK,
    ceilings.CHECK,
    sole_buyers.CHECK,
)
