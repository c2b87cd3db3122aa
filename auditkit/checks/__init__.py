"""The checks: every test of the ledger, all on one protocol.

To add one, write a module with a `CHECK` (see `protocol.py`) and list it in `CHECKS`.
`records/evidence.py` says how to weigh its evidence.
"""

from dataclasses import replace
from functools import partial
from itertools import count

from auditkit.checks import (
    benford,
    blank_currency,
    duplicates,
    gaps,
    journal,
    limits,
    near_duplicates,
    new_parties,
    parties,
    recomputation,
    residual,
    reversals,
    round_amounts,
    shifts,
    spellings,
    timing,
)
from auditkit.checks.history import changes, habits, outsized, second_payments
from auditkit.checks.journal import with_whole_entries
from auditkit.checks.parameters import read_parameters
from auditkit.checks.protocol import Check, Outcome, Skipped, Unusable
from auditkit.checks.scope import Scope
from auditkit.errors import find_name, says_none
from auditkit.records.evidence import CheckResult
from auditkit.settings import COLUMN_ROLES, FOR_TESTS, Settings, flag, picked
from auditkit.steps import TESTING, Memo, Progress, silent

__all__ = ["CHECKS", "Scope", "checks_left_out", "run_checks", "validate_options"]

CHECKS: tuple[Check, ...] = (
    *journal.CHECKS,
    residual.CHECK,
    parties.CHECK,
    new_parties.CHECK,
    shifts.CHECK,
    recomputation.CHECK,
    new_parties.ONLY_ROW,
    duplicates.CHECK,
    near_duplicates.CHECK,
    spellings.CHECK,
    reversals.CHECK,
    *limits.CHECKS,
    *second_payments.CHECKS,
    *outsized.CHECKS,
    *changes.CHECKS,
    *habits.CHECKS,
    *timing.CHECKS,
    gaps.CHECK,
    round_amounts.CHECK,
    *benford.CHECKS,
)


def run_checks(
    scope: Scope, memo: Memo | None = None, progress: Progress = silent
) -> tuple[CheckResult, ...]:
    """The result of every chosen check, with the reason for any that could not run.

    A list leaves out the checks of journals, and a journal those of lists, unless they are named.
    `memo` holds earlier results for the same ledger and fit.
    """
    chosen = [c for c in _chosen(scope.settings) if _suits(c, scope) or scope.names_test(c.name)]
    earlier, finished = memo or Memo(), count(1)

    def result(check: Check) -> CheckResult:
        key = picked(scope.settings, (*FOR_TESTS, *check.depends_on))
        found = earlier.reuse(check.name, key, _result, check, scope)
        progress(TESTING, next(finished) / len(chosen))
        return found

    progress(TESTING, 0.0)
    first, *others = scope.together([partial(result, check) for check in chosen], TESTING)
    journal.release(scope)
    if "trial_balance" in scope.tables and not scope.columns.entry:
        first = replace(first, warnings=(*first.warnings, journal.UNUSED_BALANCES))
    assumed = blank_currency.choices(scope.blank_currency, scope.columns)
    return (replace(first, choices=(*assumed, *first.choices)), *others)


def checks_left_out(scope: Scope) -> tuple[CheckResult, ...]:
    """The chosen checks that are for the other kind of ledger, each saying so."""
    return tuple(_result(c, scope) for c in _chosen(scope.settings) if not _suits(c, scope))


def validate_options(settings: Settings) -> None:
    """Refuses an unknown test or parameter, so that a run can stop before it reads the file."""
    _chosen(settings)
    read_parameters(settings)


def _chosen(settings: Settings) -> list[Check]:
    """The tests of lists and rules exist only where those were given, and load only then."""
    files = (settings.party_list, settings.staff_list, settings.account_list)
    if not settings.rule and all(given is None for given in files):
        return _classic(settings)
    from auditkit.checks import master_lists, own_rules

    lists = master_lists.checks(settings)
    rules = own_rules.checks(settings, taken=[check.name for check in (*CHECKS, *lists)])
    return [*_classic(settings), *lists, *rules]


def _classic(settings: Settings) -> list[Check]:
    if settings.tests is None:
        return list(CHECKS)
    offered = [*(check.name for check in CHECKS if check.optional), "all"]
    spellings = (str(name).replace("_", "-") for name in settings.tests if not says_none(name))
    names = {find_name(name, offered, "classic test") for name in spellings}
    return [c for c in CHECKS if not c.optional or names & {c.name, c.chosen_with, "all"}]


def _result(check: Check, scope: Scope) -> CheckResult:
    try:
        outcome = _run(check, scope)
    except Skipped as why:
        warnings = (str(why),) * isinstance(why, Unusable)
        return CheckResult(check.name, check.title, False, str(why), warnings=warnings)
    rows = scope.counts.rows
    found = sorted(
        outcome.evidence, key=lambda e: (-e.surprise(rows), -abs(e.amount), e.reason, e.records)
    )
    listed = tuple(found[: scope.parameters.listed if check.optional else None])
    said = {name: value for name, value in vars(outcome).items() if name != "evidence"}
    said |= {"left_out": len(found) - len(listed), "family": check.family or check.name}
    return CheckResult(check.name, check.title, True, patterns=listed, **said)


def _suits(check: Check, scope: Scope) -> bool:
    return check.suits in ("both", "journals" if scope.columns.entry else "lists")


def _run(check: Check, scope: Scope) -> Outcome:
    if not _suits(check, scope):
        raise Skipped(
            "The test is not for journals. Pass --entry none to test the lines as a list."
            if scope.columns.entry
            else "The test is for journals. Pass --entry with the column that numbers the entries."
        )
    for role in check.needs:
        if role not in scope.columns.roles:
            noun = COLUMN_ROLES[role].noun
            raise Skipped(f"No column holds {noun}. Pass {flag(role)} to name one.")
    outcome = check.run(scope)
    if scope.columns.entry and check.suits == "both":
        return replace(outcome, evidence=with_whole_entries(outcome.evidence, scope))
    return outcome
