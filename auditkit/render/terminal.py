"""What the command prints, as lines of plain text. A ledger's own text is never markup."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from auditkit.baseline.preview import Preview
from auditkit.phrases import count, money, number, series
from auditkit.records.columns import Columns
from auditkit.records.findings import Findings, Reconciliation
from auditkit.records.fit import Fit
from auditkit.records.leads import Lead
from auditkit.records.ledger import Choice, Population, Source
from auditkit.records.places import place_names

TOP_LEADS = 10
FEW = 3
MOST_WARNINGS = 4
MOST_LISTED = 10
LONGEST_REASON = 400


@dataclass(frozen=True)
class Line:
    """One paragraph of what the command prints."""

    text: str = ""
    label: str = ""  # stands before the text, and the text wraps beside it
    tone: str = ""  # "heading", "warning" or a priority; it colours the label if there is one


def findings_lines(findings: Findings) -> Iterator[Line]:
    yield from warning_lines(findings.warnings[:MOST_WARNINGS])
    if more := len(findings.warnings[MOST_WARNINGS:]):
        yield from (_item(f"{count(more, 'further warning')}: see the report."), Line())
    worklist, *tested = findings.headline
    yield from _section("Leads", (_item(worklist), *_top(findings)))
    comfort = findings.fits[0].sensitivity.statements[:1] if len(findings.fits) == 1 else ()
    yield from _section("What was tested", map(_item, (*tested, *comfort, _checks(findings))))
    yield from _section("Tie-out", _tie_out(findings))
    yield from choice_lines(findings.choices)
    yield from _section(
        "Known bad rows caught",
        _table(
            (
                each.threshold,
                f"{each.caught:,} of {each.known:,}, among {count(each.flagged, 'flag')}",
            )
            for each in findings.known
        ),
    )


def preview_lines(preview: Preview) -> Iterator[Line]:
    yield from warning_lines((*preview.warnings, *preview.ledger.warnings))
    yield from population_lines(preview.population)
    yield from choice_lines(preview.choices)
    yield from warning_lines([f"A run would stop here. {preview.problem}"] * bool(preview.problem))


def warning_lines(warnings: Iterable[str]) -> Iterator[Line]:
    for warning in warnings:
        yield Line(warning, "Warning: ", "warning")
        yield Line()


def choice_lines(choices: Iterable[Choice]) -> Iterator[Line]:
    rows = ((each.what, f"{each.value} ({each.why}). Change with {each.flag}") for each in choices)
    return _section("Chosen for you", _table(rows))


def path_lines(written: Iterable[Path], kept: Iterable[Path] = ()) -> Iterator[Line]:
    # A path is a label, so that it is never wrapped.
    yield from _section("Earlier outputs kept as", (Line(label=f"  {path}") for path in kept))
    yield from _section("Written", (Line(label=f"  {path}") for path in written))


def fit_lines(columns: Columns, fits: Sequence[Fit]) -> Iterator[Line]:
    using = f" from {series(columns.using)}" if columns.using else ""
    for fit in fits:
        odd = fit.before.rows - fit.after.rows
        sentences = (
            f"Learnt {columns.target}{using} on {count(fit.before.rows, 'row')}"
            + (f", leaving out {count(odd, 'odd one')}." if odd else "."),
            f"On rows it had not seen, R squared is {fit.after.r_squared:.3f} and the typical "
            f"difference is {money(fit.after.typical_error, fit.currency)}.",
            *fit.sensitivity.statements,
        )
        yield from _section(f"Model {fit.currency}".strip(), map(_item, sentences))


def population_lines(population: Population) -> Iterator[Line]:
    hidden = f", {population.hidden:,} of them hidden" if population.hidden else ""
    read = [*map(_source, population.sources), f"{count(population.records, 'record')}{hidden}."]
    yield from _section("Read", map(_item, (*read, *population.sum_checks)))
    columns = (
        (one.name, one.kind, series(money(total, name) for name, total in one.totals.items()))
        for one in population.columns
    )
    yield from _section("Columns", _table(columns))
    aside = population.set_aside
    first = pd.DataFrame(map(vars, aside[:MOST_LISTED]), columns=["source", "row", "why"])
    listed = list(zip(place_names(population.sources, first), first["why"], strict=True))
    more = [("", f"and {len(aside) - len(listed):,} more; --json lists all")]
    yield from _section("Set aside", _table(listed + more * (len(aside) > len(listed))))


def table_lines(title: str, table: pd.DataFrame) -> Iterator[Line]:
    table = table.reset_index(drop=table.index.name is None)
    headings = tuple(str(name).replace("_", " ") for name in table.columns)
    cells = table.map(lambda cell: number(cell) if isinstance(cell, float) else str(cell))
    return _section(title, _table([headings, *cells.itertuples(index=False)]))


def _section(title: str, lines: Iterable[Line]) -> Iterator[Line]:
    if body := list(lines):
        yield from (Line(title, tone="heading"), *body, Line())


def _item(text: str) -> Line:
    return Line(text, "  ")


def _table(rows: Iterable[Sequence[str]]) -> list[Line]:
    rows = list(rows)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [Line(row[-1], "  ".join(["", *map(str.ljust, row[:-1], widths), ""])) for row in rows]


def _source(source: Source) -> str:
    sheet = f", sheet {source.sheet!r}" if source.sheet else ""
    name = source.path.name if source.path else "A table"
    return f"{name}{sheet}, {source.headings}. SHA-256 {source.sha256}"


def _tie_out(findings: Findings) -> Iterator[Line]:
    accounts = sorted(findings.accounts, key=lambda account: -account.records.rows)
    for each in accounts[:FEW]:
        is_journal = findings.columns.entry or each.is_two_sided
        yield _item(_sides(each) if is_journal else _account(each, len(accounts) > 1))
    if rest := accounts[FEW:]:
        records = count(sum(each.records.rows for each in rest), "record")
        others = count(len(rest), "other currency", "other currencies")
        yield _item(f"{records} in {others}: see the report.")
    if aside := findings.population.rows_set_aside:
        yield _item(f"Set aside: {count(aside, 'row')} of titles, totals and the like.")


def _sides(account: Reconciliation) -> str:
    """A journal's lines add up to nothing, so its two sides are totalled apart."""
    debits, credits, currency = account.debits, account.credits, account.currency
    gap = account.records.amount
    sides = [
        f"{count(debits.rows, 'debit')} of {money(debits.amount, currency)}",
        f"{count(credits.rows, 'credit')} of {money(abs(credits.amount), currency)}",
    ]
    if empty := account.records.rows - debits.rows - credits.rows:
        sides.append(f"{empty:,} with no amount")
    agreement = f"They differ by {money(abs(gap), currency)}." if gap else "They agree."
    return f"{count(account.records.rows, 'line')}: {series(sides)}. {agreement}"


def _account(account: Reconciliation, several: bool) -> str:
    parts = {"reference": account.reference, "tested": account.tested, "unscored": account.unscored}
    sums = " + ".join(f"{of.rows:,} {name} ({money(of.amount)})" for name, of in parts.items())
    whole = money(account.records.amount, account.currency)
    whole += ", with no currency stated" if several and not account.currency else ""
    agrees = account.control_difference is not None and abs(account.control_difference) <= 0.005
    control = " This agrees with the control total." if agrees else ""
    return f"{count(account.records.rows, 'record')} ({whole}) = {sums}.{control}"


def _top(findings: Findings) -> Iterator[Line]:
    """The first leads that are worth following up or, if there are none, a few of the others."""
    leads = findings.leads
    top = [lead for lead in leads[:TOP_LEADS] if lead.priority != "low"] or leads[:FEW]
    for lead in top:
        at_stake = f"{money(lead.at_stake, lead.currency)} at stake. " * bool(lead.at_stake)
        text = f"{at_stake}{_clipped(lead.reason)}{_where(findings, lead)}"
        yield Line(text, f"  {lead.number:>2} {lead.priority:<6}  ", lead.priority)
    if more := len(leads) - len(top):
        yield _item(f"and {more:,} more in the workbook and the report.")


def _where(findings: Findings, lead: Lead) -> str:
    places, more = _places(findings, lead.records[:FEW]), len(lead.records[FEW:])
    return f" [{series([*places, *[f'{more:,} more'] * bool(more)])}]" * bool(places)


def _places(findings: Findings, records: Iterable[int]) -> list[str]:
    places = findings.places.loc[list(records)]
    names = place_names(findings.population.sources, places)
    return [
        name + " (hidden)" * hidden for name, hidden in zip(names, places["hidden"], strict=True)
    ]


def _clipped(text: str) -> str:
    return text if len(text) <= LONGEST_REASON else text[:LONGEST_REASON] + "..."


def _checks(findings: Findings) -> str:
    ran = sum(check.ran for check in findings.checks)
    return f"{count(ran, 'test')} ran, and {len(findings.checks) - ran} did not apply."
