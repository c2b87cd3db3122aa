"""Sampling, step by step. The command, the API and the page all call this."""

import re
from collections.abc import Iterator
from dataclasses import astuple, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from auditkit.baseline.inputs import AuditInputs, open_inputs
from auditkit.baseline.plan import make_plan
from auditkit.columns.leakage import leakage_warning
from auditkit.columns.target import resolve_target
from auditkit.engine.opening import paths_of
from auditkit.errors import InputError, find_name, listed
from auditkit.keys import fingerprints
from auditkit.phrases import count, money, series
from auditkit.records.ledger import Choice, Ledger
from auditkit.records.places import file_names, place_names
from auditkit.records.review import Note, Review
from auditkit.render.outputs import output_paths
from auditkit.sampling.evaluate import evaluate
from auditkit.sampling.records import CONTROL, REVIEWED, Evaluation, SampleDesign, SamplePlan
from auditkit.sampling.select import select
from auditkit.settings import Settings
from auditkit.steps import WRITING, Progress, silent
from auditkit.store.outputs import write_outputs
from auditkit.store.sample_file import read_sample

EXPLAINED, ERROR = "Explained", "Error"
MOST_EXAMINED = 10  # rows; a note on a larger lead speaks of a pattern, not of each amount


@dataclass(frozen=True)
class DrawnSample:
    """A sample with the ledger that it came from."""

    design: SampleDesign
    inputs: AuditInputs
    # By item number: its `record`, and the `audited` amount and `note` that a review gave it.
    entries: pd.DataFrame
    rows: Ledger  # those records

    def path_in(self, out: Path) -> Path:
        """Samples of one ledger that test different things do not replace each other."""
        design = self.design
        kind = CONTROL if design.target is None else self.inputs.settings.in_currency
        tag = "-" + re.sub(r"\W", "_", kind) if kind else ""
        return output_paths(out, self.inputs.ledger.head.name + tag, ".sample.xlsx")[0]

    def write(self, path: Path) -> tuple[Path, ...]:
        """Write the sample workbook. An earlier one that was filled in is kept, and returned."""
        from auditkit.render.workbook.sample import write_sample

        ledger = self.inputs.ledger
        self.inputs.progress(WRITING, None)
        write = partial(write_sample, self.design, self.entries, self.rows, ledger.whole)
        reviewed = paths_of(self.inputs.settings.reviewed)
        return write_outputs({path: write}, ledger.population(), reviewed)


def draw(source: Any, settings: Settings, progress: Progress = silent) -> DrawnSample:
    """Read, plan, select."""
    inputs = open_inputs(source, settings, progress)
    plan, ledger = _sample_plan(inputs.settings), inputs.ledger
    inputs = inputs.with_review()
    target, choices, doubts = (None, (), ()) if plan.method == CONTROL else _amount_column(inputs)
    list_amounts = partial(_sampling_frame, target, ledger.head.sole_currency or "")
    frame = pd.concat(ledger.map(list_amounts, "Listing the amounts"))
    labels = ledger.labels(frame.index)
    frame["label"] = pd.util.hash_pandas_object(labels.to_frame(), index=False).to_numpy()
    examined = _examined(inputs.review)
    frame["reviewed"] = frame.index.isin(examined.index)
    currency = _one_currency(frame["currency"], settings.in_currency) if target else ""
    selection = select(frame, plan, currency)

    head, items = ledger.head, selection.items.sort_index()
    records, numbers = items.index, pd.RangeIndex(1, len(items) + 1)
    unreadable = frame.index[frame["unreadable"]]
    fetched = ledger.fetch([*records, *unreadable[:1]])
    places = place_names(fetched.sources, fetched.places.loc[records])
    design = SampleDesign(
        plan=plan,
        source=series(dict.fromkeys(filter(None, file_names(fetched.sources)))) or "a table",
        target=target,
        currency=currency,
        strata=selection.strata,
        interval=selection.interval,
        items=items.assign(place=places).set_axis(numbers),
        reading=tuple(_reading(fetched)),
        choices=(*head.choices, *choices),
    )
    if target and len(unreadable):
        first = fetched.unreadable[target][unreadable[0]]
        doubts += (
            f"{count(len(unreadable), 'amount')} could not be read, so cannot be drawn. {first}",
        )
    warnings = (*fetched.warnings, *doubts, *_review_warnings(inputs, design), *_too_few(design))
    review = examined.reindex(records)
    audited = items["recorded"].where(review["explained"].eq(True))
    entries = pd.DataFrame({"record": records, "audited": audited, "note": review["note"]})
    return DrawnSample(
        replace(design, warnings=warnings), inputs, entries.set_axis(numbers), fetched
    )


def conclude(path: Path, out: Path) -> tuple[Evaluation, Path, tuple[Path, ...]]:
    """Evaluate a filled-in workbook into a new one. Gives also that, and any dated copies."""
    from auditkit.render.workbook.sample import write_evaluation

    returned = read_sample(path)
    found = evaluate(returned.design, returned.audited)
    (written,) = output_paths(out, path.stem.partition(".audit.")[0], ".evaluation.xlsx")
    write = partial(write_evaluation, found, returned)
    return found, written, write_outputs({written: write}, returned.population)


def _sample_plan(settings: Settings) -> SamplePlan:
    plan = partial(
        SamplePlan, confidence=settings.confidence, size=settings.size, seed=settings.seed
    )
    if settings.confidence < 0.5:
        raise InputError("--confidence is the chance that the bound holds. Give one such as 95%.")
    if settings.tolerable_rate is not None:
        if settings.expected_rate >= settings.tolerable_rate:
            raise InputError("--expected-rate leaves no room. Give less than --tolerable-rate.")
        if settings.reviewed or settings.in_currency or settings.method == "stratified":
            raise InputError(
                "--tolerable-rate tests a control on records drawn at random from them all. "
                "Leave out --reviewed, --in-currency and --method."
            )
        return plan(CONTROL, tolerable=settings.tolerable_rate, expected=settings.expected_rate)
    if settings.expected_rate:
        raise InputError(
            "--expected-rate is for the test of a control. Give --tolerable-rate too, or give "
            "--expected-error an amount."
        )
    if not settings.materiality:
        raise InputError(
            "A sample is planned from materiality. Give --materiality an amount above zero or, to "
            "test a control, give --tolerable-rate a share such as 5%."
        )
    if settings.expected_error >= settings.materiality:
        raise InputError("--expected-error leaves no room. Give less than --materiality.")
    return plan(settings.method, tolerable=settings.materiality, expected=settings.expected_error)


def _amount_column(inputs: AuditInputs) -> tuple[str, tuple[Choice, ...], tuple[str, ...]]:
    """The column that was named, or else the one that `run` would test, with why and any doubts."""
    if inputs.settings.target is not None:
        return resolve_target(inputs.ledger.head, inputs.settings.target), (), ()
    try:
        plan = make_plan(inputs)
    except InputError:  # marks that a run would ask about do not matter here
        plan = make_plan(replace(inputs, settings=replace(inputs.settings, normal="none")))
    of_predictors = leakage_warning(plan.columns, plan.leaky)
    return (
        plan.columns.target,
        tuple(choice for choice in plan.choices if choice.what == "Amount"),
        tuple(warning for warning in plan.warnings if warning not in of_predictors),
    )


def _sampling_frame(target: str | None, sole_currency: str, chunk: Ledger) -> pd.DataFrame:
    table = chunk.table
    column = None if target in chunk.converted else chunk.foreign.get(target or "", chunk.currency)
    return pd.DataFrame(
        {
            "recorded": table[target] if target else np.nan,
            "currency": table[column].fillna("") if column else sole_currency,
            "unreadable": table.index.isin(chunk.unreadable.get(target or "", {})),
            "cells": fingerprints(table, sorted(table.columns)).to_numpy(),
        },
        index=table.index,
    )


def _reading(ledger: Ledger) -> Iterator[str]:
    for name, source in zip(file_names(ledger.sources), ledger.sources, strict=True):
        if name:
            sheet = f", sheet {source.sheet!r}" if source.sheet else ""
            yield f"{name}{sheet}, {source.headings}. SHA-256 {source.sha256}."
    yield from ledger.sum_checks
    if rows := sum(one.rows for one in ledger.set_aside):
        yield f"Not records: {count(rows, 'row')}, such as titles, which auditkit inspect lists."


def _one_currency(currencies: pd.Series, wanted: str | None) -> str:
    names = sorted(currencies.unique())
    stated = [name for name in names if name]
    if wanted is not None and stated:
        return find_name(wanted, stated, "currency")
    if len(names) > 1 or wanted is not None:
        raise InputError(
            f"The amounts are in {listed(stated)}{' or none' * ('' in names)}, and one materiality "
            f"cannot serve several currencies. Sample each apart: pass --in-currency {stated[0]}."
            if stated
            else "The ledger states no currency. Name its column with --currency, or leave out "
            "--in-currency."
        )
    return names[0]


def _examined(review: Review) -> pd.DataFrame:
    """By record, the rows that a reviewer settled: whether `explained`, and the `note`.

    An Error does not say how large it is, so its amount is still to be entered.
    """
    small = {at for one in review.earlier if len(one.rows) <= MOST_EXAMINED for at in one.records}
    notes = {at: note for at, note in review.notes.items() if at in small and _is_settled(note)}
    lines = [
        (note.has_status(EXPLAINED), "; ".join(filter(None, astuple(note))))
        for note in notes.values()
    ]
    return pd.DataFrame(lines, pd.Index(notes, dtype=int), ["explained", "note"])


def _is_settled(note: Note) -> bool:
    return note.has_status(EXPLAINED) or note.has_status(ERROR)


def _review_warnings(inputs: AuditInputs, design: SampleDesign) -> list[str]:
    warnings = []
    if unmatched := len(inputs.review.unmatched):
        warnings.append(f"{count(unmatched, 'note')} of the reviewed workbook matched no row.")
    settled = (one for one in inputs.review.earlier if _is_settled(one.note))
    if large := sum(len(one.rows) > MOST_EXAMINED and not one.is_lost for one in settled):
        warnings.append(
            f"The rows of {count(large, 'reviewed lead')} are sampled like any others, as a note "
            f"on more than {MOST_EXAMINED} rows does not vouch for each amount."
        )
    if inputs.settings.reviewed and all(one.name != REVIEWED for one in design.strata):
        warnings.append(
            f"No lead counts as examined. One that does is marked {EXPLAINED} or {ERROR}, and has "
            "a row among these amounts."
        )
    return warnings


def _too_few(design: SampleDesign) -> list[str]:
    plan = design.plan
    if plan.size is None:
        return []
    best = evaluate(design, design.items["recorded"].fillna(1)).upper  # each right, or passed
    if best <= plan.tolerable:
        return []
    bound = f"{best:.1%}" if plan.method == CONTROL else money(best, design.currency)
    return [
        f"With {count(plan.size, 'item')}, the upper bound will be {bound} even if no error is "
        "found, which is more than you can accept. Leave out --size to have the size planned."
    ]
