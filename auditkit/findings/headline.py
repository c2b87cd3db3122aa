"""The result in a few sentences: what was tested, against what, what was found, how much."""

from collections import Counter
from collections.abc import Iterable, Sequence

from auditkit.baseline.learning import Baseline
from auditkit.checks.wording import money_by_currency
from auditkit.findings.tally import Tally
from auditkit.phrases import count, is_or_are, money, series
from auditkit.records.evidence import CheckResult
from auditkit.records.findings import FlagCount, Reconciliation
from auditkit.records.leads import Lead


def worklist(leads: Sequence[Lead]) -> str:
    """How many leads there are, and the money in those that are worth following up."""
    pressing = [lead for lead in leads if lead.priority != "low"]
    low = len(leads) - len(pressing)
    weaker = f" {count(low, 'weaker lead')} {is_or_are(low)} listed as low priority." * bool(low)
    if not pressing:
        return f"No lead has high or medium priority.{weaker}"
    counts = Counter(lead.priority for lead in pressing)
    priorities = series(f"{counts[name]:,} {name}" for name in ("high", "medium") if counts[name])
    at_stake = money_by_currency([e.at_stake for e in pressing], [e.currency for e in pressing])
    return (
        f"{count(len(pressing), 'lead')} to follow up ({priorities} priority), with {at_stake} at "
        f"stake.{weaker}"
    )


def headline(
    baseline: Baseline,
    tally: Tally,
    counts: tuple[FlagCount, ...],
    accounts: tuple[Reconciliation, ...],
    shifts: list[str],
    checks: Iterable[CheckResult],
) -> tuple[str, ...]:
    """`shifts` has the label of each flagged row that belongs to one."""
    columns, against, materiality = (
        baseline.plan.columns,
        baseline.against,
        baseline.detector.materiality,
    )
    tested, *reference = counts
    if baseline.by_entry:
        lines = f"Tested {count(tested.scored, 'line')} as journal entries, against {against}."
        return tuple(
            filter(None, (lines, *(check.headline for check in checks), _limits(accounts)))
        )
    using = f", using {series(columns.using)}" if columns.using else ""
    sentences = (
        f"Tested {columns.target} in {count(tested.scored, 'row')}{using}, against {against}."
        if any(each.scored for each in counts)
        else f"No {columns.target} was compared with an expectation. The other tests still ran.",
        _found(tested, baseline.marked),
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


def _found(tested: FlagCount, marked: bool) -> str:
    """Rows that set their own range give as many flags as chance does, wrong or not."""
    if not tested.scored:
        return ""
    outside = tested.high + tested.medium - tested.inside
    found = "No tested row is outside its expected range."
    if outside:
        found = f"{count(outside, 'tested row')} {is_or_are(outside)} outside the expected range."
        found += f" {_by_chance(tested)}" * marked
    if tested.inside:
        found += (
            f" {count(tested.inside, 'row')} inside it {is_or_are(tested.inside)} far from "
            "comparable tested rows."
        )
    return found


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
    small = tally.rows("too small")
    blind = f" {count(small, 'tested row')} could be doubled and stay below it." * bool(small)
    if not rows:
        return f"{said}, and it removed no flag.{blind}"
    net = series(money(total.amount, name) for name, total in removed.items() if total.rows)
    return (
        f"{said}. It removed the flags of {count(rows, 'tested row')} that differ by less, with "
        f"a net difference of {net}.{blind}"
    )


def _odd_reference(reference: FlagCount) -> str:
    outside = reference.high + reference.medium
    if not outside:
        return ""
    return (
        f"{outside:,} of the {count(reference.scored, 'normal row')} {is_or_are(outside)} outside "
        "the range too."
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
        sentences.append(
            f"{count(rows, 'row')} {is_or_are(rows)} weakly tested: the range is "
            "too wide to show a doubled amount."
        )
    return " ".join(sentences)
