"""Removes from the findings what a file that gets forwarded must not carry.

The report and the JSON name a party, a user or a document only where a finding shows it, and print
no bank account or address. Headings cannot be trusted to say which columns hold names, so the rule
covers every code but those known to be impersonal, such as an item or a grade: a value is printed
only if a finding's row has it.
"""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace

import pandas as pd

from auditkit.columns.privacy import is_private
from auditkit.keys import code_key
from auditkit.lexicon import senses, words
from auditkit.phrases import LONGEST_VALUE, quoted
from auditkit.records.columns import Columns
from auditkit.records.evidence import CheckResult, Evidence
from auditkit.records.findings import Findings
from auditkit.records.fit import Fit
from auditkit.records.leads import Lead
from auditkit.records.profile import Breakdown, Profile
from auditkit.settings import COLUMN_ROLES

WITHHELD = "(withheld)"
OTHERS = "All others"
PERSONAL_SENSES = {"person", "supplier", "customer", "name", "description"}
# A cell in a sentence. It may hold an apostrophe, so a quote that ends a phrase is tried first.
QUOTED = rf"'.{{0,{LONGEST_VALUE}}}?'(?=$|[,.;:)]| [a-z(])|'.{{0,{LONGEST_VALUE}}}?'(?!\w)"


def forwardable(findings: Findings) -> Findings:
    """The same findings and figures, without the names that no finding shows."""
    columns, cells = findings.columns, findings.cells
    codes = (column for role, column in columns.roles.items() if COLUMN_ROLES[role].kind == "code")
    named = set(codes) - {columns.account}
    others = [name for name in columns.shared if name not in (columns.target, columns.currency)]
    # To name a column in --show is to ask for it.
    private = {name for name in others if name not in columns.show and is_private(cells[name])}
    found = {*findings.flagged.index}.union(*(lead.records for lead in findings.leads))
    on_findings = cells[cells.index.isin(found)]
    shown = {
        name: set(code_key(on_findings[name].drop_duplicates()).tolist())
        for name in others
        if name in named or (_holds_codes(cells[name]) and not _is_impersonal(name, columns))
    }
    never = {name: set[str]() for name in private}
    # A finding's own words may name its rows; all other text may only repeat those names.
    own, other = Redaction(never), Redaction(shown | never)

    parties = findings.parties
    if len(parties):
        parties = parties[parties["flagged"] & (columns.party not in private)]
    return replace(
        findings,
        warnings=other.sentences(findings.warnings),
        headline=own.sentences(findings.headline),
        leads=tuple(_redact_lead(lead, own) for lead in findings.leads)
        if private
        else findings.leads,
        profile=_redact_profile(findings, other),
        choices=tuple(replace(one, why=other.sentence(one.why)) for one in findings.choices),
        fits=tuple(_redact_fit(fit, other, named) for fit in findings.fits),
        flagged=own.texts(findings.flagged, "reason", "shift"),
        unscored=other.texts(findings.unscored, "reason"),
        cells=other.table(cells[list(columns.shared)]),
        similar_cells=other.table(_similar_cells(findings, named)),
        checks=tuple(_redact_check(check, own) for check in findings.checks),
        parties=parties,
    )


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
            # `isin` on Arrow strings converts the allowed values one by one.
            kept = pd.Index(list({*keys, ""}), dtype="str").get_indexer(code_key(cells[name])) >= 0
            cells[name] = cells[name].astype("str").where(kept, WITHHELD)
        return cells

    def sentence(self, text: str) -> str:
        """Sentences quote a cell after its column's name, as in Vendor 'Acme'."""

        def redacted(mention: re.Match[str]) -> str:
            name, value = mention.groups()
            return mention[0] if value.lower() in self.quotable[name] else f"{name} {WITHHELD}"

        return self.mention.sub(redacted, text) if self.allowed else text

    def sentences(self, texts: Iterable[str]) -> tuple[str, ...]:
        return tuple(map(self.sentence, texts))

    def texts(self, rows: pd.DataFrame, *names: str) -> pd.DataFrame:
        return rows.assign(**{name: rows[name].map(self.sentence) for name in names})


def _similar_cells(findings: Findings, named: Collection[str]) -> pd.DataFrame:
    """A row shown for comparison keeps a name only if the rows compared with it have it too."""
    similar = findings.similar_cells.reindex(columns=findings.columns.shared)
    pairs = findings.flagged["similar"].explode().dropna().astype("int64")
    for name in named:
        ours, theirs = findings.cells.loc[pairs.index, name], similar.loc[pairs, name]
        differs = code_key(ours).to_numpy() != code_key(theirs).to_numpy()
        withheld = similar.index.isin(pairs[differs]) & similar[name].notna()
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
    return replace(
        fit,
        coefficients=tuple(one for one in fit.coefficients if is_printable(one.term)),
        sensitivity=replace(
            fit.sensitivity, statements=redaction.sentences(fit.sensitivity.statements)
        ),
        formula=formula,
    )


def _redact_check(check: CheckResult, redaction: Redaction) -> CheckResult:
    if not redaction.allowed:
        return check
    patterns = tuple(_redact_evidence(one, redaction) for one in check.patterns)
    return replace(check, summary=redaction.sentence(check.summary), patterns=patterns)


def _redact_evidence(evidence: Evidence, redaction: Redaction) -> Evidence:
    reason, label = redaction.sentences((evidence.reason, evidence.label))
    return replace(evidence, reason=reason, label=label)


def _redact_lead(lead: Lead, redaction: Redaction) -> Lead:
    signs = (replace(one, evidence=_redact_evidence(one.evidence, redaction)) for one in lead.signs)
    history = lead.history and replace(
        lead.history, subject=redaction.sentence(lead.history.subject)
    )
    return replace(lead, reason=redaction.sentence(lead.reason), signs=(*signs,), history=history)


def _redact_profile(findings: Findings, redaction: Redaction) -> Profile:
    """The lines of the names that no finding shows become one line, so the totals still agree."""
    profile, columns, cells = findings.profile, findings.columns, findings.cells

    def redacted(breakdown: Breakdown) -> Breakdown:
        column, table = breakdown.column, breakdown.table
        if column in redaction.allowed:
            named = code_key(table["label"]).isin(redaction.allowed[column])
        elif column is None or (_is_impersonal(column, columns) and not is_private(cells[column])):
            return breakdown
        else:
            named = pd.Series(False, table.index)
        others = table[~named].groupby("currency", as_index=False)[["rows", "total"]].sum()
        others = others.assign(label=OTHERS).round({"total": 3})
        table = pd.concat([table[named], others]).sort_values("currency", kind="stable")
        return replace(breakdown, table=table.reset_index(drop=True))

    return replace(profile, breakdowns=tuple(map(redacted, profile.breakdowns)))


def _holds_codes(values: pd.Series) -> bool:
    types = pd.api.types
    return not (types.is_numeric_dtype(values) or types.is_datetime64_any_dtype(values))


def _is_impersonal(heading: str, columns: Columns) -> bool:
    """Every word must be known: "Account code" is impersonal, and "Account manager" is not."""
    meant = senses(heading)
    is_impersonal = "impersonal" in meant and not meant & PERSONAL_SENSES
    return (is_impersonal or heading == columns.account) and all(map(senses, words(heading)))
