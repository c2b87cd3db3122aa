"""The tests that set a party against its own history, as a payment list has no quantities.

`histories.py` puts each party's rows in date order. Every test scans those `Histories` for a sign,
and lets `checks.strength` say how rare that is in this ledger.
"""
