"""The tests of a ledger against master lists of parties, staff and accounts."""

from functools import partial
from typing import Any

from auditkit.checks.master_lists import shared_details
from auditkit.checks.master_lists.lists import ACCOUNTS, PARTIES, STAFF
from auditkit.checks.master_lists.standing import inactive, just_created, looked_up, unlisted
from auditkit.checks.protocol import Check
from auditkit.settings import Settings


def _check(name: str, title: str, *how: Any, **more: Any) -> Check:
    return Check(name, title, partial(looked_up, *how), optional=False, suits="both", **more)


# Each check, after the lists of which it needs one.
CHECKS = {
    (PARTIES,): (
        _check("unlisted-party", "Unlisted parties", unlisted, PARTIES, family="party"),
        _check("inactive-party", "Inactive parties", inactive, PARTIES),
        _check(
            "just-created",
            "Parties paid soon after creation",
            just_created,
            PARTIES,
            needs=("date",),
            family="party",
        ),
    ),
    (STAFF,): (
        _check("unlisted-staff", "Unlisted staff", unlisted, STAFF, family="party"),
        _check("outside-employment", "Rows outside employment", inactive, STAFF),
    ),
    (ACCOUNTS,): (
        _check("unlisted-account", "Accounts outside the chart", unlisted, ACCOUNTS),
        _check("inactive-account", "Inactive accounts", inactive, ACCOUNTS),
    ),
    (PARTIES, STAFF): (
        Check("shared-details", "Shared details", shared_details.run, optional=False, suits="both"),
    ),
}


def checks(settings: Settings) -> list[Check]:
    """Those that the given lists allow."""
    return [
        check
        for kinds, some in CHECKS.items()
        if any(getattr(settings, kind.option) is not None for kind in kinds)
        for check in some
    ]
