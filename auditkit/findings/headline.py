"""The result in a few sentences, and the warnings that must be read before them."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from auditkit.baseline.learning import Baseline
from auditkit.checks.wording import money_by_currency
from auditkit.dates import regional_holiday_note
from auditkit.findings.scoring import ScoredLedger
from auditkit.findings.tally import Tally
from auditkit.phrases import count, is_or_are, money, series
from auditkit.records.findings import Findings
from auditkit.records.leads import Lead
from auditkit.settings import Settings

FEWEST_SHIFTED = 8  # among fewer rows, a high median may be a few errors
HALF_A_CENT = 0.005
OF_RANGES = ("confidence", "min_score", "top")


def worklist(leads: Sequence[Lead]) -> str:
    """How many leads there are, and the money in those that are worth following up."""
    pressing = [lead for lead in leads if lead.priority != "low"]
    low = len(leads) - len(pressing)
    weaker = f" {_are(low, 'weaker lead')} listed as low priority." * bool(low)
    if not pressing:
        return f"No lead has high or medium priority.{weaker}" if low else "No test gave a lead."
    counts = Counter(lead.priority for lead in pressing)
    priorities = series(f"{counts[name]:,} {name}" for name in ("high", "medium") if counts[name])
    at_stake = money_by_currency([e.at_stake for e in pressing], [e.currency for e in pressing])
    return (
        f"{count(len(pressing), 'lead')} to follow up ({priorities} priority), with {at_stake} at "
        f"stake.{weaker}"
    )


def headline(findings: Findings, baseline: Baseline, tally: Tally) -> tuple[str, ...]:
    """What was found, what was tested and against what, and what could not be."""
    columns, (tested, *normal) = findings.columns, findings.counts
    said = [worklist(findings.leads)]
    if baseline.by_entry:
        lines = count(tested.scored, "line")
        said.append(f"Tested {lines} as journal entries, against {baseline.against}.")
    elif any(each.scored for each in findings.counts):
        using = f", using {series(columns.using)}" if columns.using else ""
        rows = count(tested.scored, "row")
        said.append(f"Tested {columns.target} in {rows}{using}, against {baseline.against}.")
        said += _flags(findings, tally) if tested.scored else ()
    else:
        said.append(
            f"No {columns.target} was compared with an expectation. The other tests still ran."
        )
    said += (check.headline for check in findings.checks)
    if findings.materiality:
        said.append(f"Leads for sums under {money(findings.materiality)} are low priority.")
    for each in normal:
        if outside := each.high + each.medium:
            rows = count(each.scored, "normal row")
            said.append(f"{outside:,} of the {rows} {is_or_are(outside)} outside the range too.")
    if copies := tally.counts["tested", "copy"]:
        said.append(
            f"{_are(copies, 'tested row')} also among the normal rows, and {is_or_are(copies)} "
            "scored by a fit that left that copy out."
        )
    unscored = sum(account.unscored.rows for account in findings.accounts)
    weak = sum(account.weakly_tested.rows for account in findings.accounts)
    limits = f"{count(unscored, 'row')} could not be scored. " * bool(unscored)
    if weak:
        limits += (
            f"{_are(weak, 'row')} weakly tested: the range is too wide to show a doubled amount."
        )
    return tuple(filter(None, (*said, limits.strip())))


def _flags(findings: Findings, tally: Tally) -> Iterator[str]:
    """The tested rows that are flagged, and those that the materiality let pass."""
    tested, found = findings.counts[0], "No tested row is outside its expected range."
    if outside := tested.high + tested.medium - tested.inside:
        found = f"{_are(outside, 'tested row')} outside the expected range."
        # Rows that set their own range give as many flags as chance does, wrong or not.
        if findings.marked:
            due = tested.outside_by_chance
            found += f" Chance alone would give {f'about {due:,.0f}' if due >= 1 else 'under 1'}."
    if inside := tested.inside:
        rows = count(inside, "row")
        found += f" {rows} inside it {is_or_are(inside)} far from comparable tested rows."
    yield found
    if findings.materiality:
        yield _materiality(findings.materiality, tally)
    if labels := [label for label in findings.flagged["shift"].tolist() if label]:
        shifts = count(len(set(labels)), "shift")
        yield f"{len(labels):,} of the flags belong to {shifts}: many rows with one likely cause."


def _materiality(materiality: float, tally: Tally) -> str:
    removed = {name: tally.totals["immaterial", name] for name in tally.currencies}
    rows = sum(total.rows for total in removed.values())
    said = f"Materiality is {money(materiality)}, so each range is at least that wide either way"
    small = tally.counts["tested", "too small"]
    blind = f" {count(small, 'tested row')} could be doubled and stay below it." * bool(small)
    if not rows:
        return f"{said}. It removed no flag.{blind}"
    net = series(money(total.amount, name) for name, total in removed.items() if total.rows)
    return (
        f"{said}. It removed the flags of {count(rows, 'tested row')} that differ by less, with "
        f"a net difference of {net}.{blind}"
    )


def cautions(findings: Findings, scored: ScoredLedger, tally: Tally) -> Iterator[str]:
    """Warnings that the result deserves less weight."""
    baseline, tested, sample = scored.baseline, findings.counts[0], findings.sample
    if findings.fits and not tested.scored:
        reasons = findings.unscored["reason"][findings.unscored["role"] == "tested"].tolist()
        yield "No row was tested: " + (
            f"none could be scored. The first reason is: {reasons[0]}"
            if reasons
            else "none is left beside the normal rows."
        )
    if baseline.later and tested.scored:
        signed = np.copysign(sample["score"], sample["difference"])[sample["role"] == "tested"]
        median = float(signed.median()) if len(signed) >= FEWEST_SHIFTED else 0.0
        new_codes = tally.counts["tested", "new_code"]
        yield from baseline.detector.drift(tested.scored, new_codes, median)
    settings = scored.inputs.settings
    if not baseline.by_entry:
        yield from baseline.detector.warnings
    elif idle := [name for name in OF_RANGES if getattr(settings, name) != getattr(Settings, name)]:
        flags = series(f"--{name.replace('_', '-')}" for name in idle)
        yield f"A journal's lines have no expected range, so {flags} changed nothing."
    yield from (warning for check in findings.checks for warning in check.warnings)
    for account in findings.accounts:
        if (gap := account.control_difference) and abs(gap) > HALF_A_CENT:
            yield (
                f"The records add up to {money(abs(gap), account.currency)} "
                f"{'more' if gap > 0 else 'less'} than the control total."
            )
    flagged = sum(each.high + each.medium + each.low for each in findings.counts)
    if flagged > len(findings.flagged):
        yield (
            f"Of {count(flagged, 'flagged row')}, the worst {len(findings.flagged):,} are listed. "
            "The counts and totals cover them all."
        )
    days = scored.scope.counts.by_day.index.to_numpy().astype("datetime64[D]")
    if note := regional_holiday_note(settings.country, pd.Series(days)):
        yield note


def _are(how_many: int, noun: str) -> str:
    """1 row is, 2 rows are."""
    return f"{count(how_many, noun)} {is_or_are(how_many)}"
