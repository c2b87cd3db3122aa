"""The tests of a ledger against master lists of parties, staff and accounts."""

from functools import partial

from auditkit.checks.master_lists import shared_details
from auditkit.checks.master_lists.lists import ACCOUNTS, PARTIES, STAFF
from auditkit.checks.master_lists.standing import inactive, just_created, unlisted
from auditkit.checks.protocol import Check
from auditkit.settings import Settings

_check = partial(Check, optional=False, suits="both")

# Each check, after the lists of which it needs one.
CHECKS = {
    (PARTIES,): (
        _check("unlisted-party", "Unlisted parties", partial(unlisted, PARTIES), family="party"),
        _check("inactive-party", "Inactive parties", partial(inactive, PARTIES)),
        _check(
            "just-created",
            "Parties paid soon after creation",
            partial(just_created, PARTIES),
            needs=("date",),
            family="party",
        ),
    ),
    (STAFF,): (
        _check("unlisted-staff", "Unlisted staff", partial(unlisted, STAFF), family="party"),
        _check("outside-employment", "Rows outside employment", partial(inactive, STAFF)),
    ),
    (ACCOUNTS,): (
        _check("unlisted-account", "Accounts outside the chart", partial(unlisted, ACCOUNTS)),
        _check("inactive-account", "Inactive accounts", partial(inactive, ACCOUNTS)),
    ),
    (PARTIES, STAFF): (_check("shared-details", "Shared details", shared_details.run),),
}


def checks(settings: Settings) -> list[Check]:
    """Those that the given lists allow."""
    return [
        check
        for kinds, some in CHECKS.items()
        if any(getattr(settings, kind.option) is not None for kind in kinds)
        for check in some
    ]
