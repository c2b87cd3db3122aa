"""What the command prints, as lines of plain text. A ledger's own text is never markup."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from auditkit.baseline.preview import Preview
from auditkit.findings.notes import LeadNote, place_notes
from auditkit.phrases import count, money, number, series
from auditkit.records.columns import Columns
from auditkit.records.findings import Findings
from auditkit.records.fit import Fit
from auditkit.records.leads import Lead
from auditkit.records.ledger import Choice
from auditkit.render import sections
from auditkit.render.passage import LABEL, Passage, labels

FEW = 3
MOST_WARNINGS = 4
MOST_SET_ASIDE = 10
LONGEST_REASON = 400
INDENT = "  "


class Line(NamedTuple):
    """One paragraph of what the command prints."""

    text: str = ""
    label: str = ""  # stands before the text, and the text wraps beside it
    tone: str = ""  # "heading", "warning" or a priority; it colours the label if there is one


def passage_lines(passages: Iterable[Passage]) -> Iterator[Line]:
    for passage in passages:
        if passage.sentences or passage.rows:
            yield Line(passage.title, tone="heading")
            yield from (Line(sentence, INDENT) for sentence in passage.sentences)
            yield from _table(passage) if passage.rows else ()
            yield Line()


def _table(passage: Passage) -> Iterator[Line]:
    """Only a last column of words may wrap."""
    rows, kinds = filter(None, (passage.headings, *passage.texts)), passage.kinds
    columns = []
    for texts, kind in zip(zip(*rows, strict=True), kinds, strict=True):
        pad, width = str.ljust if kind == LABEL else str.rjust, max(map(len, texts))
        columns.append([pad(text, width) for text in texts])
    for *first, last in zip(*columns, strict=True):
        before = INDENT.join(["", *first, ""])
        yield Line(last.rstrip(), before) if kinds[-1] == LABEL else Line(label=before + last)


def findings_lines(findings: Findings) -> Iterator[Line]:
    yield from warning_lines(findings.warnings[:MOST_WARNINGS])
    if more := len(findings.warnings[MOST_WARNINGS:]):
        yield from (Line(f"{count(more, 'further warning')}: see the report.", INDENT), Line())
    yield from (Line("Leads", tone="heading"), Line(findings.headline[0], INDENT))
    placed = place_notes(findings.review, findings.leads)
    for lead in sections.first_leads(findings):
        yield _lead(findings, lead, placed.by_lead.get(lead.number))
    if more := len(findings.leads) - len(sections.first_leads(findings)):
        yield Line(f"and {more:,} more in the workbook and the report.", INDENT)
    yield Line()
    tie_out, notes = sections.tie_out(findings), []
    earlier = sections.earlier_notes(findings, placed)
    yield from passage_lines([earlier, sections.what_was_tested(findings), *tie_out[:FEW]])
    if more := len(tie_out[FEW:]):
        notes.append(f"{count(more, 'other currency', 'other currencies')}: see the report.")
    if aside := findings.population.rows_set_aside:
        notes.append(f"Set aside: {count(aside, 'row')}, such as blanks, titles and totals.")
    yield from (Line(" ".join(notes), INDENT), Line()) if notes else ()
    yield from passage_lines([sections.choices(findings.choices), sections.known(findings)])


def _lead(findings: Findings, lead: Lead, noted: LeadNote | None) -> Line:
    text = f"{money(lead.at_stake, lead.currency)} at stake. " if lead.at_stake else ""
    text += lead.reason[:LONGEST_REASON] + ("..." if lead.reason[LONGEST_REASON:] else "")
    if places := sections.places(findings, lead.records[:FEW]):
        more = len(lead.records) - len(places)
        text += f" [{series([*places, f'{more:,} more'] if more else places)}]"
    if noted and noted.note.status:
        text += f" Status: {noted.note.status}. {noted.change}".rstrip()
    return Line(text, f"  {lead.number:>2} {lead.priority:<6}  ", lead.priority)


def preview_lines(preview: Preview) -> Iterator[Line]:
    population = preview.population
    totals = [
        (one.name, one.kind, series(money(total, name) for name, total in one.totals.items()))
        for one in population.columns
    ]
    yield from warning_lines((*preview.warnings, *preview.ledger.warnings))
    yield from passage_lines(
        (
            sections.sources(population),
            Passage("Columns", (), labels("", "", ""), totals),
            sections.set_aside(population, MOST_SET_ASIDE),
            sections.choices(preview.choices),
        )
    )
    if preview.problem:
        yield from warning_lines([f"A run would stop here. {preview.problem}"])


def warning_lines(warnings: Iterable[str]) -> Iterator[Line]:
    for warning in warnings:
        yield from (Line(warning, "Warning: ", "warning"), Line())


def choice_lines(choices: Iterable[Choice]) -> Iterator[Line]:
    return passage_lines([sections.choices(choices)])


def path_lines(written: Sequence[Path], kept: Sequence[Path] = ()) -> Iterator[Line]:
    for title, paths in (("Earlier outputs kept as", kept), ("Written", written)):
        if paths:  # each is a label, so that it is never wrapped
            lines = (Line(label=f"{INDENT}{path}") for path in paths)
            yield from (Line(title, tone="heading"), *lines, Line())


def fit_lines(columns: Columns, fits: Sequence[Fit]) -> Iterator[Line]:
    using = f" from {series(columns.using)}" if columns.using else ""
    for fit in fits:
        odd = fit.before.rows - fit.after.rows
        sentences = (
            f"Learnt {columns.target}{using} on {count(fit.before.rows, 'row')}"
            + (f", leaving out {count(odd, 'odd one')}." if odd else "."),
            f"On rows it had not seen, R squared is {fit.after.r_squared:.1%} and the typical "
            f"difference is {money(fit.after.typical_error, fit.currency)}.",
            *fit.sensitivity.statements,
        )
        yield from passage_lines([Passage(f"Model {fit.currency}".strip(), sentences)])


def table_lines(title: str, table: pd.DataFrame) -> Iterator[Line]:
    table = table.reset_index(drop=table.index.name is None)
    columns = labels(*(str(name).replace("_", " ") for name in table.columns))
    cells = table.map(lambda cell: number(cell) if isinstance(cell, float) else str(cell))
    return passage_lines([Passage(title, (), columns, cells.to_numpy().tolist())])
