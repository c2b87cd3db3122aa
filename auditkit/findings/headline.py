"""The result in a few sentences: what was tested, against what, what was found, how much."""

from collections.abc import Iterable

from auditkit.findings.tally import Tally
from auditkit.phrases import count, is_or_are, money, series
from auditkit.records.columns import Columns
from auditkit.records.evidence import CheckResult
from auditkit.records.findings import FlagCount, Reconciliation


def headline(
    columns: Columns,
    against: str,
    tally: Tally,
    counts: tuple[FlagCount, ...],
    accounts: tuple[Reconciliation, ...],
    shifts: list[str],
    materiality: float,
    checks: Iterable[CheckResult],
) -> tuple[str, ...]:
    """`shifts` has the label of each flagged row that belongs to one."""
    tested, *reference = counts
    using = f", using {series(columns.using)}" if columns.using else ""
    sentences = (
        f"Tested {columns.target} in {count(tested.scored, 'row')}{using}, against {against}."
        if any(each.scored for each in counts)
        else f"No {columns.target} was compared with an expectation. The other tests still ran.",
        _found(tested),
        *(_money(account, len(accounts) > 1) for account in accounts),
        _materiality(materiality, tally),
        _shifts(shifts),
        *(check.headline for check in checks),
        *map(_odd_reference, reference),
        _copies(tally.rows("copy")),
        _limits(accounts),
    )
    return tuple(filter(None, sentences))


def _by_chance(flags: FlagCount) -> str:
    expected = flags.outside_by_chance
    return f"Chance alone would give {f'about {expected:,.0f}' if expected >= 1 else 'under 1'}."


def _found(tested: FlagCount) -> str:
    if not tested.scored:
        return ""
    outside = tested.high + tested.medium
    found = "No tested row is outside its expected range."
    if outside:
        found = (
            f"{count(outside, 'tested row')} {is_or_are(outside)} outside the expected range: "
            f"{tested.high:,} high priority and {tested.medium:,} medium. {_by_chance(tested)}"
        )
    if tested.low:
        found += f" The cross-check alone flags {count(tested.low, 'row')}, as low priority."
    return found


def _money(account: Reconciliation, several: bool) -> str:
    sides = [
        f"{money(abs(side.amount), account.currency)} {word} the expectation in "
        f"{count(side.rows, 'row')}"
        for word, side in (("above", account.above), ("below", account.below))
        if side.rows
    ]
    tested = money(account.tested.amount, account.currency)
    unstated = " with no currency stated" if several and not account.currency else ""
    return (
        f"Of {tested} tested{unstated}, the differences come to {series(sides)}." if sides else ""
    )


def _shifts(labels: list[str]) -> str:
    if not labels:
        return ""
    shifts = count(len(set(labels)), "shift")
    return f"{len(labels):,} of the flags belong to {shifts}: many rows with one likely cause."


def _materiality(materiality: float, tally: Tally) -> str:
    if not materiality or not tally.rows("tested"):
        return ""
    removed = {name: tally.totals[name, "immaterial"] for name in tally.currencies}
    rows = sum(total.rows for total in removed.values())
    said = f"Materiality is {money(materiality)}"
    if not rows:
        return f"{said}, and it removed no flag."
    net = series(money(total.amount, name) for name, total in removed.items() if total.rows)
    return (
        f"{said}. It removed the flags of {count(rows, 'tested row')} that differ by less, with "
        f"a net difference of {net}."
    )


def _odd_reference(reference: FlagCount) -> str:
    outside = reference.high + reference.medium
    if not outside:
        return ""
    return (
        f"{outside:,} of the {count(reference.scored, 'normal row')} {is_or_are(outside)} outside "
        f"the range too, {reference.high or 'none'} of them high priority. {_by_chance(reference)}"
    )


def _copies(rows: int) -> str:
    if not rows:
        return ""
    return (
        f"{count(rows, 'tested row')} {is_or_are(rows)} also in the reference, and "
        f"{is_or_are(rows)} scored by a fit that left that copy out."
    )


def _limits(accounts: tuple[Reconciliation, ...]) -> str:
    unscored = sum(account.unscored.rows for account in accounts)
    weak = [account for account in accounts if account.weakly_tested.rows]
    sentences = [f"{count(unscored, 'row')} could not be scored."] if unscored else []
    if weak:
        rows = sum(account.weakly_tested.rows for account in weak)
        worth = series(money(account.weakly_tested.amount, account.currency) for account in weak)
        sentences.append(
            f"{count(rows, 'row')}, worth {worth}, {is_or_are(rows)} weakly tested: the range is "
            "too wide to show a doubled amount."
        )
    return " ".join(sentences)
