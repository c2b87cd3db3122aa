"""The auditor's own rules. Each `--rule` is a check, whose hits are leads under its name."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from auditkit.checks.breaches import breaches, entry_name, in_all, money_at_stake
from auditkit.checks.entries import Entries
from auditkit.checks.protocol import Check, Outcome, total
from auditkit.checks.scope import Scope
from auditkit.checks.wording import named, when
from auditkit.columns.privacy import is_private
from auditkit.errors import InputError, fold
from auditkit.keys import BLANK, joint_ids
from auditkit.phrases import count, number, quoted, series
from auditkit.rules.expression import Evaluator, Expression
from auditkit.rules.parser import Rule, split_rule
from auditkit.settings import Settings

MOST_LEADS = 15  # with more hits than this, a rule has a lead for each party, or else one in all
MOST_CELLS = 5  # shown in a reason


@dataclass(frozen=True)
class RuleHits:
    """What one rule found in one partition."""

    records: np.ndarray
    unreadable: int  # rows that it could not be applied to
    unseen: set[tuple[str, str]]  # each text that it looks for in vain, after its column


def checks(settings: Settings, taken: Collection[str]) -> list[Check]:
    """A check for each rule. `taken` are the names of the other checks."""
    names = [split_rule(rule)[0] for rule in settings.rule]
    uses = Counter(map(fold, (*names, *taken)))
    for name in names:
        if uses[fold(name)] > 1:
            raise InputError(f"Another test is called {name!r} too. Give this --rule a new name.")
    return [
        Check(name, name, partial(_run, place), optional=False, suits="both", depends_on=("rule",))
        for place, name in enumerate(names)
    ]


def _run(place: int, scope: Scope) -> Outcome:
    found, entries = scope.shared(_apply_all)
    rule, parts = found[place]
    at = entries.in_date_order(entries.among(np.concatenate([part.records for part in parts])))
    shown = [name for name in rule.columns if not is_private(entries.table[name])]
    entry = _entries_of(entries)
    # By row or entry, by party or all together: the finest that makes few enough leads.
    groupings = (entry[at], entries.party[at], np.zeros(len(at), dtype=np.int64))
    group = next(group for group in groupings if len(pd.unique(group)) <= MOST_LEADS)

    def describe(members: np.ndarray) -> str:
        first, days = members[0], when(entries.day[members])
        what = entries.money(entries.units[first], first) + days
        if len(members) > 1:
            what = f"{len(members):,} rows{days}, {in_all(entries, members)},"
        its_entry, one_entry = entry_name(entries, first), np.ptp(entry[members]) == 0
        cells = [its_entry] * bool(its_entry and not one_entry)
        said = (entries.columns.target, its_entry and entries.columns.entry)
        cells += [_cell(entries, name, first) for name in shown if name not in said]
        cells_of = "It has" if len(members) == 1 else "The first has"
        sentence = f"{what} meet{'s' * (len(members) == 1)} the rule {quoted(rule.name)}."
        sentence += f" {cells_of} {series(cells[:MOST_CELLS])}." if cells else ""
        if its_entry and one_entry:
            return f"{its_entry}: {sentence}"
        one_party = np.ptp(entries.party[members]) == 0
        return entries.lead_in(first, sentence) if one_party else sentence

    units = money_at_stake(entries, at, group)
    evidence = entries.evidence(at, group, units, describe, normal_too=True)
    unreadable = sum(part.unreadable for part in parts)
    tested = count(scope.counts.rows - unreadable, "row")
    summary = f"None of the {tested} meets the rule."
    if evidence:
        summary = f"The rule is met by {len(at):,} of the {tested}, with {total(evidence)} in all."
    unseen = set.intersection(*(part.unseen for part in parts))
    warnings = _warnings(rule, unreadable, {one for one in unseen if one[0] in shown})
    evidence = breaches(evidence, len(at), scope.counts.rows)
    return Outcome(summary, {"condition": rule.text}, evidence, warnings=tuple(warnings))


def _apply_all(scope: Scope) -> tuple[list[tuple[Rule, tuple[RuleHits, ...]]], Entries]:
    """Each rule with its hits by partition, and the rows of all hits. It takes two passes."""
    rules = scope.rules
    by_rule = list(zip(*scope.map(_scan, rules), strict=True))
    records = np.concatenate([part.records for parts in by_rule for part in parts])
    return list(zip(rules, by_rule, strict=True)), scope.select(Entries.among, np.unique(records))


def _scan(entries: Entries, rules: tuple[Rule, ...]) -> list[RuleHits]:
    evaluator, found = Evaluator(entries.table), []
    for rule in rules:
        cells = entries.rows.ledger.unreadable
        unread = entries.table.index.isin(
            [at for name in rule.columns for at in cells.get(name, ())]
        )
        unseen = {
            (column.value, text)
            for column, texts in _texts_sought(rule.condition)
            for text in set(texts) - set(evaluator.value(column).unique())
        }
        hits = evaluator.value(rule.condition) & ~unread
        found.append(RuleHits(entries.records[hits], int(unread.sum()), unseen))
    return found


def _texts_sought(condition: Expression) -> Iterator[tuple[Expression, tuple[str, ...]]]:
    for part in condition.parts():
        match part.operation, part.operands:
            case "=" | "!=" | "in", (Expression("column", "text"), Expression("constant")):
                column, texts = part.operands[0], part.operands[1].value
                yield column, texts if isinstance(texts, tuple) else (texts,)


def _warnings(rule: Rule, unreadable: int, unseen: set[tuple[str, str]]) -> Iterator[str]:
    if unreadable:
        yield (
            f"The rule {rule.name!r} was not applied to {count(unreadable, 'row')} in which a cell "
            "that it needs cannot be read. Correct those cells."
        )
    if unseen:
        sought = [f"{quoted(text)} in {column}" for column, text in sorted(unseen)]
        more = [f"{len(sought) - MOST_CELLS:,} more"] * (len(sought) > MOST_CELLS)
        yield (
            f"The rule {rule.name!r} looks for {series(sought[:MOST_CELLS] + more)}, which no row "
            "has. Check the spelling, or use 'contains' for a part of a cell."
        )


def _entries_of(entries: Entries) -> np.ndarray:
    """A number for each row, shared by the lines of one entry. Entry numbers may start anew."""
    columns, own = entries.columns, -2 - np.arange(len(entries.records))
    if not columns.sides_cancel or columns.entry == columns.date:
        return own
    number = entries.ids(columns.entry)
    return np.where(number == BLANK, own, joint_ids(number, entries.day))


def _cell(entries: Entries, column: str, at: int) -> str:
    cell = entries.table[column].iloc[at]
    if pd.isna(cell):
        return f"no {column}"
    if isinstance(cell, pd.Timestamp):
        return f"{column} {cell.isoformat(' ', 'minutes').removesuffix(' 00:00')}"
    return f"{column} {number(cell)}" if isinstance(cell, float) else named(column, cell)
