"""The sections that the terminal, the workbook and the report have in common, as passages."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import pandas as pd

from auditkit.findings.notes import PlacedNotes
from auditkit.phrases import count, money
from auditkit.records.evidence import CheckResult, TableColumn
from auditkit.records.findings import Findings, Reconciliation
from auditkit.records.leads import Lead
from auditkit.records.ledger import Choice, Population
from auditkit.records.places import file_names, place_names
from auditkit.render.forwardable import WITHHELD
from auditkit.render.passage import (
    CHANCE,
    COUNT,
    LABEL,
    MONEY,
    NUMBER,
    SHARE,
    Cell,
    Passage,
    TotalLine,
    labels,
)

FIRST_LEADS, FIRST_LOW_LEADS = 10, 3
MOST_LABELS = 3
MOST_LINES = 8
ON_SETTINGS = "Saved as a settings file, such as audit.toml, these lines repeat the run."
CAUTION = (
    "A lead is a reason to look, and does not show an error. Leads are not a random sample, so do "
    "not project their errors onto the ledger: draw a sample for that. This supports documentation "
    "under ISA 230, 240 and 520; the conclusions are the auditor's."
)


def first_leads(findings: Findings) -> Sequence[Lead]:
    """The first leads that are worth following up or, if there are none, a few of the others."""
    pressing = [lead for lead in findings.leads[:FIRST_LEADS] if lead.priority != "low"]
    return pressing or findings.leads[:FIRST_LOW_LEADS]


def places(findings: Findings, records: Iterable[int]) -> list[str]:
    """Each record as "row 12", after its file or sheet if need be, and whether it is hidden."""
    found = findings.places.loc[list(records)]
    names = place_names(findings.population.sources, found)
    return [name + " (hidden)" * at for name, at in zip(names, found["hidden"], strict=True)]


def label_columns(findings: Findings) -> list[str]:
    """The few columns by which a reader knows a row."""
    columns = findings.columns
    of_entry = (columns.entry, columns.account) if columns.entry else ()
    names = (columns.date, *of_entry, columns.document, columns.party, *columns.show)
    others = dict.fromkeys(filter(None, (*names, *columns.using)))
    kept = [name for name in others if name not in (columns.target, columns.currency)]
    return [*kept[:MOST_LABELS], *filter(None, [columns.currency])]


def comparable_rows(findings: Findings) -> str:
    """What to call the rows that set the range."""
    return "normal rows" if findings.marked else "other rows"


def what_was_tested(findings: Findings) -> Passage:
    fits, ran = findings.fits, sum(check.ran for check in findings.checks)
    comfort = fits[0].sensitivity.statements[:1] if len(fits) == 1 else ()
    skipped = len(findings.checks) - ran
    tests = f"{count(ran, 'test')} ran" + (f", and {skipped} did not apply." if skipped else ".")
    return Passage("What was tested", [*findings.headline[1:], *comfort, tests])


def earlier_notes(findings: Findings, placed: PlacedNotes) -> Passage:
    lost = len(findings.review.unmatched)
    changed = sum(bool(one.change) for one in placed.by_lead.values())
    counts = {
        "Beside a lead that is as it was": len(placed.by_lead) - changed,
        "Beside a lead that has changed: see the column Since the note": changed,
        "In Earlier notes: it is not among the leads": len(placed.left_over) - lost,
        "In Earlier notes: its rows changed or have gone": lost,
    }
    lines = [(where, notes) for where, notes in counts.items() if notes]
    columns = [("Where they are", LABEL), ("Notes", COUNT)]
    return Passage("Notes from the earlier review", (), columns, lines)


def tie_out(findings: Findings) -> list[Passage]:
    """A passage for each currency, the busiest first."""
    accounts = sorted(findings.accounts, key=lambda account: -account.records.rows)
    return [_reconciliation(findings, account) for account in accounts]


def _reconciliation(findings: Findings, account: Reconciliation) -> Passage:
    records, debits, credits = account.records, account.debits, account.credits
    parts = {"Normal rows": account.reference, "Tested rows": account.tested}
    parts["Not scored"] = account.unscored
    lines: list[Sequence[Cell]] = [(name, of.rows, of.amount) for name, of in parts.items()]
    sentences, whole = [], "All records"
    if findings.columns.sides_cancel or account.is_two_sided:  # so they are totalled apart
        if account.tested.rows < records.rows:
            counts = (f"{name}: {of.rows:,}." for name, of in parts.items() if of.rows)
            sentences.append(" ".join(counts))
        lines = [("Debits", debits.rows, debits.amount), ("Credits", credits.rows, credits.amount)]
        lines.append(("Zero or blank", records.rows - debits.rows - credits.rows, None))
        whole += ", net"
    lines = [*(line for line in lines if line[1]), TotalLine((whole, records.rows, records.amount))]
    if (difference := account.control_difference) is not None:
        lines.append(("Control total", None, records.amount - difference))
        lines.append(TotalLine(("Records less the control total", None, difference)))
    title = _in("Tie-out", account.currency)
    if findings.accounts[1:] and not account.currency:
        title += ", with no currency stated"
    columns = [("Records", LABEL), ("Rows", COUNT), (findings.columns.target, MONEY)]
    return Passage(title, sentences, columns, lines)


def sources(population: Population, title: str = "Read") -> Passage:
    """The files and their hashes, and the records that they hold."""
    lines = []
    for source, file in zip(population.sources, file_names(population.sources), strict=True):
        sheet = f", sheet '{source.sheet}'" if source.sheet else ""
        lines.append(("File", f"{file}{sheet}, {source.headings}" if file else "A table in Python"))
        lines += [("SHA-256", source.sha256)] if source.sha256 else []
    said = count(population.records, "record")
    said += f", {population.hidden:,} of them hidden." if population.hidden else "."
    return Passage(title, [said, *population.sum_checks[:MOST_LINES]], labels("", ""), lines)


def files(findings: Findings) -> Iterator[Passage]:
    population = findings.population
    if aside := population.rows_set_aside:
        whole = TotalLine(("All rows, besides the headings", population.records + aside))
        lines = [
            ("Records", population.records),
            ("Set aside, such as blanks, titles and totals", aside),
        ]
        yield Passage("Rows in the file", (), [("", LABEL), ("", COUNT)], [*lines, whole])
    yield sources(population)
    if findings.reference:
        yield sources(findings.reference, "Learnt from")


def set_aside(population: Population, most: int) -> Passage:
    """The first rows that are not records, each with the reason."""
    first = pd.DataFrame(map(vars, population.set_aside[:most]), columns=["source", "row", "why"])
    lines = list(zip(place_names(population.sources, first), first["why"], strict=True))
    if more := len(population.set_aside) - len(lines):
        lines.append((f"and {more:,} more", ""))
    return Passage("Set aside", (), labels("", ""), lines)


def choices(made: Iterable[Choice]) -> Passage:
    lines = [(one.what, one.flag, f"{one.value} ({one.why})") for one in made]
    return Passage("Chosen for you", (), labels("What", "To change it", "Choice"), lines)


def leads_by_test(findings: Findings) -> Counter[str]:
    return Counter(test for lead in findings.leads for test in lead.tests)


def result(check: CheckResult) -> str:
    cut = f" The {len(check.patterns):,} weightiest are listed." if check.left_out else ""
    return check.summary + cut


def parameters(check: CheckResult) -> list[str]:
    return [f"{name}: {value}" for name, value in check.parameters.items()]


def figures_behind(check: CheckResult) -> Passage:
    """A test's own table. With no `table_columns`, the table's names serve as headings."""
    table = pd.DataFrame() if check.table is None else check.table
    columns = [one for one in check.table_columns if one.name in table] or [
        TableColumn(name, name, "label" if table[name].dtype.kind == "O" else "number")
        for name in table
    ]
    lines = list(zip(*(table[one.name].tolist() for one in columns), strict=True))
    return Passage(check.title, [check.summary], [(c.heading, c.kind) for c in columns], lines)


def key_items(findings: Findings) -> Passage:
    records, names = list(findings.profile.key_items), label_columns(findings)
    cells, target = findings.cells.loc[records], findings.columns.target
    texts = cells[names].astype("str").to_numpy(object, na_value="").tolist()
    leads = {at: lead.number for lead in reversed(findings.leads) for at in lead.records}
    lines = zip(
        places(findings, records),
        (", ".join(text for text in row if text not in ("", WITHHELD)) for row in texts),
        map(leads.get, records),
        cells[target],
        strict=True,
    )
    columns = [*labels("Where", ", ".join(names)), ("In lead", COUNT), (target, MONEY)]
    said = ["Size alone does not make a lead."] if records else []
    return Passage("Largest amounts", said, columns, list(lines), records)


def breakdowns(findings: Findings) -> Iterator[Passage]:
    """Where the rows and the money lie: by month, by size and so on."""
    for breakdown in findings.profile.breakdowns:
        by_currency: dict[str, list] = {}
        parts = (breakdown.table[name].tolist() for name in ("currency", "label", "rows", "total"))
        for currency, *line in zip(*parts, strict=True):
            by_currency.setdefault(currency, []).append(line)
        heading = breakdown.column or breakdown.title.split()[-1].capitalize()
        columns = [(heading, LABEL), ("Rows", COUNT), ("Total", MONEY)]
        for currency, lines in by_currency.items():
            _, rows, totals = zip(*lines, strict=True)
            lines.append(TotalLine(("All", sum(rows), round(math.fsum(totals), 3))))
            yield Passage(_in(breakdown.title, currency), (), columns, lines)


def blanks(findings: Findings) -> Passage:
    lines = [(f"{name} is blank", rows) for name, rows in findings.profile.blanks.items()]
    lines.append((f"{findings.columns.target} is zero", findings.profile.zeros))
    columns = [("Cell", LABEL), ("Rows", COUNT)]
    return Passage("Blanks and zeros", (), columns, [line for line in lines if line[1]])


def sensitivity(findings: Findings) -> Iterator[Passage]:
    """What became of errors that were planted in copies of rows, and of the known bad rows."""
    weakly_tested = {account.currency: account.weakly_tested for account in findings.accounts}
    for fit in findings.fits:
        found, weak = fit.sensitivity, weakly_tested.get(fit.currency)
        sentences = list(found.statements)
        if weak and weak.rows:
            sentences.append(
                f"In {count(weak.rows, 'row')}, recorded at {money(weak.amount, fit.currency)}, "
                "the range is so wide that even a doubled amount would pass."
            )
        sizes = (f"{size:.0%}" for size in found.sizes)
        columns = [("Size of the error", LABEL), ("Flagged if overstated", SHARE)]
        columns.append(("Flagged if understated", SHARE))
        lines = list(zip(sizes, found.overstated, found.understated, strict=True))
        title = _in("Errors planted in copies of rows", fit.currency)
        yield Passage(title, sentences, columns, lines)
    yield known(findings)


def known(findings: Findings) -> Passage:
    counts = [(heading, COUNT) for heading in ("Rows flagged", "Known rows caught", "Known rows")]
    lines = [(one.threshold, one.flagged, one.caught, one.known) for one in findings.known]
    return Passage("Known bad rows caught", (), [("Threshold", LABEL), *counts], lines)


def models(findings: Findings) -> Iterator[Passage]:
    """How each currency's expectation was formed, and how well it fits."""
    for fit in findings.fits:
        sentences = [
            *fit.description,
            f"A row is outside its range at a score above {fit.cutoff:,.2f}, which {fit.chance:.2%}"
            " of honest rows are expected to reach. To the cross-check, a row is rare at a chance "
            f"below {findings.forest_threshold:g}.",
        ]
        stages = {"With every row": fit.before}
        stages |= {"Without the odd rows": fit.after} if fit.after != fit.before else {}
        lines = [(name, one.rows, one.r_squared, one.typical_error) for name, one in stages.items()]
        figures = [("Rows", COUNT), ("R squared", SHARE), ("Typical difference", MONEY)]
        table = [("Fit on rows that it had not seen", LABEL), *figures]
        yield Passage(_in(f"The model ({fit.model})", fit.currency), sentences, table, lines)


def regressions(findings: Findings) -> Iterator[Passage]:
    """Standard errors come only with the linear models, and their columns only with them."""
    for fit in (fit for fit in findings.fits if fit.coefficients):
        scale = "logarithm of the amount" if fit.scale == "log" else "amount itself"
        said = f"The linear part of the model, on the {scale}."
        if math.isfinite(fit.regression_r_squared):
            said += f" R squared is {fit.regression_r_squared:.1%}."
        columns = [("Term", LABEL), ("Estimate", NUMBER)]
        if any(math.isfinite(one.standard_error) for one in fit.coefficients):
            columns += [("Standard error", NUMBER), ("t", NUMBER), ("p-value", CHANCE)]
        lines = [(c.term, c.estimate, c.standard_error, c.t, c.p_value) for c in fit.coefficients]
        shown = [line[: len(columns)] for line in lines]
        yield Passage(_in("Regression table", fit.currency), [said], columns, shown)


def _in(title: str, currency: str) -> str:
    return f"{title}, in {currency}" if currency else title
