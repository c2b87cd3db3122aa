"""Removes from the findings what a file that gets forwarded must not carry.

The report and the JSON name a party, a user or a document only where a lead or a flagged row has
it, and print no bank account or address. Headings cannot be trusted to say which columns hold
names, so the rule covers every code but those known to be impersonal, such as an item or a grade.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass, field, fields, is_dataclass, replace
from typing import Any

import pandas as pd

from auditkit.columns.privacy import is_private
from auditkit.findings.notes import LeadNote, place_notes
from auditkit.keys import code_key
from auditkit.lexicon import senses, words
from auditkit.phrases import LONGEST_VALUE, quoted
from auditkit.records.columns import Columns
from auditkit.records.findings import Breakdown, Findings
from auditkit.records.fit import Fit
from auditkit.settings import COLUMN_ROLES

WITHHELD = "(withheld)"
OTHERS = "All others"
PERSONAL_SENSES = {"person", "supplier", "customer", "name", "description"}
# A cell in a sentence. It may hold an apostrophe, so a quote that ends a phrase is tried first.
QUOTED = rf"'.{{0,{LONGEST_VALUE}}}?'(?=$|[,.;:)]| [a-z(])|'.{{0,{LONGEST_VALUE}}}?'(?!\w)"


@dataclass(frozen=True)
class RedactedFindings(Findings):
    """Findings that are fit to forward."""

    # By a lead's number. They are placed first, since a note may know its lead by a withheld name.
    notes: dict[int, LeadNote] = field(default_factory=dict)


def forwardable(findings: Findings) -> RedactedFindings:
    """The same figures, without the names that no lead shows. A second call costs nothing."""
    if isinstance(findings, RedactedFindings):
        return findings
    columns = findings.columns
    cells = findings.cells[list(columns.shared)]
    codes = (column for role, column in columns.roles.items() if COLUMN_ROLES[role].kind == "code")
    named = set(codes) - {columns.account}
    others = [name for name in columns.shared if name not in (columns.target, columns.currency)]
    # To name a column in --show is to ask for it.
    private = {name for name in others if name not in columns.show and is_private(cells[name])}
    found = {*findings.flagged.index.tolist()}.union(*(lead.records for lead in findings.leads))
    on_leads = cells[cells.index.isin(found)]
    shown = {
        name: set(code_key(on_leads[name].drop_duplicates()).tolist())
        for name in others
        if name in named or (cells[name].dtype.kind == "O" and not _is_impersonal(name, columns))
    }
    never = {name: set[str]() for name in private}
    # A lead's own words may name its rows; all other text may only repeat those names.
    own, other = Redaction(never), Redaction(shown | never)

    parties = findings.parties
    if len(parties):
        parties = parties[parties["flagged"] & (columns.party not in private)]
    breakdowns = tuple(_redact_totals(one, findings, other) for one in findings.profile.breakdowns)
    changes = {
        "warnings": other.within(findings.warnings),
        "profile": replace(findings.profile, breakdowns=breakdowns),
        "choices": other.within(findings.choices),
        "fits": tuple(_redact_fit(fit, other, named) for fit in findings.fits),
        "unscored": other.texts(findings.unscored, "reason"),
        "cells": other.table(cells),
        "similar_cells": other.table(_similar_cells(findings, named)),
        "parties": parties,
    }
    if private:
        for name in ("headline", "leads", "checks"):
            changes[name] = own.within(getattr(findings, name))
        changes["flagged"] = own.texts(findings.flagged, "reason", "shift")
    notes = place_notes(findings.review, findings.leads).by_lead
    return RedactedFindings(**vars(findings) | changes, notes=notes)


class Redaction:
    """Withholds the values of some columns, except those allowed, from tables and sentences."""

    def __init__(self, allowed: dict[str, set[str]]) -> None:
        self.allowed = allowed  # by column, as `code_key` writes them
        self.quotable = {name: set(map(quoted, keys)) for name, keys in allowed.items()}
        names = "|".join(map(re.escape, sorted(allowed, key=len, reverse=True)))
        self.mention = re.compile(rf"(?<!\w)({names}) ({QUOTED}|\d[\d,]{{5,}}\d)", re.DOTALL)

    def table(self, cells: pd.DataFrame) -> pd.DataFrame:
        cells = cells.copy()
        for name, keys in self.allowed.items():
            at, values = pd.factorize(cells[name].astype("str"))
            kept = [key in keys or not key for key in code_key(pd.Series(values)).tolist()]
            cells[name] = values.where(kept, WITHHELD).array.take(at, allow_fill=True)
        return cells

    def sentence(self, text: str) -> str:
        """Sentences quote a cell after its column's name, as in Vendor 'Acme'."""

        def redacted(mention: re.Match[str]) -> str:
            name, value = mention.groups()
            return mention[0] if value.lower() in self.quotable[name] else f"{name} {WITHHELD}"

        return self.mention.sub(redacted, text) if self.allowed else text

    def within(self, value: Any) -> Any:
        """A sentence, or a record or a tuple with every sentence in it redacted."""
        if isinstance(value, str):
            return self.sentence(value)
        if isinstance(value, tuple):
            return tuple(map(self.within, value))
        if is_dataclass(value) and not isinstance(value, type):
            parts = {one.name: self.within(getattr(value, one.name)) for one in fields(value)}
            return replace(value, **parts)
        return value

    def texts(self, rows: pd.DataFrame, *names: str) -> pd.DataFrame:
        return rows.assign(**{name: rows[name].map(self.sentence) for name in names})


def _similar_cells(findings: Findings, named: Collection[str]) -> pd.DataFrame:
    """A row shown for comparison keeps a name only if the rows compared with it have it too."""
    similar = findings.similar_cells.reindex(columns=findings.columns.shared)
    pairs = findings.flagged["similar"].explode().dropna().astype("int64")
    ours, theirs = findings.cells.loc[pairs.index], similar.loc[pairs]
    for name in named:
        differs = code_key(ours[name]).array != code_key(theirs[name]).array
        withheld = similar.index.isin(theirs.index[differs & pd.notna(theirs[name].array)])
        similar[name] = similar[name].astype("str").mask(withheld, WITHHELD)
    return similar


def _redact_fit(fit: Fit, redaction: Redaction, named: Collection[str]) -> Fit:
    """A party's own coefficient tells what it is usually paid, so none is kept."""
    levels = {name: () if name in named else keys for name, keys in redaction.allowed.items()}

    def is_printable(term: str) -> bool:
        splits = ((term.partition(f"{name}: "), keys) for name, keys in levels.items())
        return all(not found or level.strip().lower() in keys for (_, found, level), keys in splits)

    formula = fit.formula
    if formula and any(code.column in levels for code in formula.codes):
        formula = None  # it lists every code, and would be wrong without some
    coefficients = tuple(one for one in fit.coefficients if is_printable(one.term))
    sensitivity = redaction.within(fit.sensitivity)
    return replace(fit, coefficients=coefficients, sensitivity=sensitivity, formula=formula)


def _redact_totals(breakdown: Breakdown, findings: Findings, redaction: Redaction) -> Breakdown:
    """The lines of the names that no lead shows become one line, so the totals still agree."""
    column, table = breakdown.column, breakdown.table
    if column is None or (
        column not in redaction.allowed
        and _is_impersonal(column, findings.columns)
        and not is_private(findings.cells[column])
    ):
        return breakdown
    allowed = redaction.allowed.get(column, ())
    named = pd.Series([key in allowed for key in code_key(table["label"])], table.index, bool)
    others = table[~named].groupby("currency", as_index=False)[["rows", "total"]].sum()
    table = pd.concat([table[named], others.assign(label=OTHERS, total=others["total"].round(3))])
    return replace(breakdown, table=table.sort_values("currency", kind="stable", ignore_index=True))


def _is_impersonal(heading: str, columns: Columns) -> bool:
    """Every word must be known: "Account code" is impersonal, and "Account manager" is not."""
    meant = senses(heading)
    is_impersonal = "impersonal" in meant and not meant & PERSONAL_SENSES
    return (is_impersonal or heading == columns.account) and all(map(senses, words(heading)))
