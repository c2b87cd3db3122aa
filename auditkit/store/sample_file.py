"""The sample workbook as a stored format: what it records, and reading it once it is filled in.

Version 1 records the design as JSON, cut into the cells of one column of a hidden sheet. Of the
visible list only the item's number, its amount and the auditor's entry count, and they are found
by their headings. So the list may be sorted, filtered, renamed or given further columns.
"""

import hashlib
import json
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from decimal import Decimal
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from auditkit.errors import InputError, fold
from auditkit.phrases import count, quoted, series
from auditkit.read import read_amount
from auditkit.records.ledger import Choice, Population, Source
from auditkit.sampling.records import FAIL, PASS, SampleDesign, SamplePlan, Stratum

VERSION = 1
# Sample workbooks hold these names, so they cannot change.
SAMPLE_SHEET, RECORD_SHEET = "Sample", "Sample record"
ITEM, AUDITED, RESULT, NOTE = "Sample item", "Audited amount", "Control result", "Audit note"
ITEM_FIELDS = ["place", "recorded", "stratum", "weight"]
ROWS_ABOVE_HEADINGS = 30
MOST_NAMED = 12
PIECE = 10_000  # letters of JSON in one cell
FIX = "Give the .audit.sample.xlsx that `auditkit sample` wrote, with its entries filled in."

Rows = Sequence[Sequence[Any]]


@dataclass(frozen=True)
class ReturnedSample:
    """A sample workbook that came back complete. The series are indexed by item number."""

    design: SampleDesign
    audited: pd.Series
    notes: pd.Series
    population: Population  # the workbook itself, as the input of an evaluation


def record_cells(design: SampleDesign, amount_heading: str | None) -> list[str]:
    """The cells of the hidden sheet, from the top."""
    record = {
        "version": VERSION,
        "plan": asdict(design.plan),
        "source": design.source,
        "target": design.target,
        "amount_heading": amount_heading,
        "currency": design.currency,
        "strata": [asdict(one) for one in design.strata],
        "interval": design.interval,
        "reading": design.reading,
        "choices": [asdict(one) for one in design.choices],
        "warnings": design.warnings,
        "items": design.items[ITEM_FIELDS].to_dict("list"),
    }
    # With no space in it, nothing is lost where a program trims a cell.
    text = json.dumps(record, default=str, separators=(",", ":")).replace(" ", "\\u0020")
    return [text[at : at + PIECE] for at in range(0, len(text), PIECE)]


def read_sample(path: Path) -> ReturnedSample:
    """Refuses a workbook in which any item is missing, blank or unreadable, and names each."""
    sheets = _sheets(path)
    design, amount_heading = _design(sheets.pop(RECORD_SHEET, ()), path.name)
    entry = RESULT if design.target is None else AUDITED
    name, lines = _listed(sheets, entry, path.name)
    numbers = lines[fold(ITEM)].map(_amount)
    ours = numbers.isin(design.items.index)
    lines = lines[ours].set_axis(numbers[ours].astype(int))
    faults = {"on more than one line, so delete the copy": lines.index[lines.index.duplicated()]}
    lines = lines[~lines.index.duplicated()]
    faults["missing from the sheet, so restore the line"] = design.items.index.difference(
        lines.index
    )
    if amount_heading and fold(amount_heading) in lines:
        shown, recorded = lines[fold(amount_heading)].map(_amount), design.items["recorded"]
        moved = ~np.isclose(shown.astype(float), recorded[lines.index], rtol=1e-12, atol=0.005)
        cause = f"not beside the {amount_heading} that was drawn, so undo the edit or partial sort"
        faults[cause] = lines.index[moved]
    audited = read_entries(design, lines[fold(entry)], faults)
    notes = lines.get(fold(NOTE), pd.Series("", lines.index)).astype("str")
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    population = Population((Source(path, name, 1, digest, {}),), len(lines), 0, (), (), ())
    return ReturnedSample(design, audited, notes.reindex(design.items.index), population)


def read_entries(
    design: SampleDesign,
    entries: pd.Series,
    faults: dict[str, pd.Index] | None = None,
    names: pd.Series | None = None,
) -> pd.Series:
    """What the auditor entered, by item number, as amounts or as whether the control passed.

    It refuses if any cannot be read or there are other `faults`, calling the items by `names`.
    """
    control = design.target is None
    values = entries.map(_passed if control else _amount).astype(float)
    blank = entries.isna() | entries.map(lambda cell: not str(cell).strip()).astype(bool)
    wanted = f"{PASS} or {FAIL}" if control else "the audited amount as a number"
    unsupported = FAIL if control else "0"
    faults = (faults or {}) | {
        f"unreadable, so enter {wanted}": entries.index[values.isna() & ~blank],
        f"blank, so enter {wanted}, or {unsupported} if nothing supports it": entries.index[blank],
    }
    if not any(map(len, faults.values())):
        return values.reindex(design.items.index)
    if names is None:
        names = "item " + design.items.index.astype("str") + " (" + design.items["place"] + ")"
    typed = entries[values.isna() & ~blank].map(lambda cell: f" with {quoted(str(cell))}")
    names = names + typed.astype("str").reindex(names.index, fill_value="")
    said = (
        f"{count(len(items), 'item is', 'items are')} {fault}: {_some(names[items.sort_values()])}."
        for fault, items in faults.items()
        if len(items)
    )
    raise InputError(
        f"There is no conclusion yet, as no item is taken as correct unseen. {' '.join(said)} "
        "Then evaluate again."
    )


def _some(names: pd.Series) -> str:
    more = [f"{len(names) - MOST_NAMED:,} more"] * (len(names) > MOST_NAMED)
    return series([*names.iloc[:MOST_NAMED], *more])


def _amount(cell: object) -> float:
    """NaN for all but a number, or text that is the same amount under either decimal mark."""
    if isinstance(cell, str) and cell.strip() and "%" not in cell:
        amount = read_amount(cell, ".")
        return amount if amount == read_amount(cell, ",") else math.nan
    is_number = isinstance(cell, Real | Decimal) and not isinstance(cell, bool)
    return float(cell) if is_number and math.isfinite(cell) else math.nan  # type: ignore[arg-type]


def _passed(cell: object) -> float:
    if isinstance(cell, bool | np.bool_):
        return float(cell)
    return {fold(PASS): 1.0, fold(FAIL): 0.0}.get(fold(cell), math.nan)


def _sheets(path: Path) -> dict[str, Rows]:
    if not path.is_file():
        raise InputError(f"There is no workbook at {path}. {FIX}")
    try:
        with CalamineWorkbook.from_path(path) as workbook:
            names = workbook.sheet_names
            wanted = [SAMPLE_SHEET, RECORD_SHEET] if SAMPLE_SHEET in names else names
            return {
                name: workbook.get_sheet_by_name(name, load_merged_cells=False).to_python()
                for name in wanted
                if RECORD_SHEET in names
            }
    except CalamineError:
        raise InputError(f"{path.name} cannot be read as a workbook. {FIX}") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error}. Close it and run again.") from error


def _design(rows: Rows, file: str) -> tuple[SampleDesign, str | None]:
    try:
        record = json.loads("".join(str(row[0]) for row in rows[1:]))
        if record["version"] > VERSION:
            raise InputError(
                f"{file} was written by a newer auditkit. Upgrade auditkit to read it."
            )
        items = pd.DataFrame(record["items"])
        design = SampleDesign(
            plan=SamplePlan(**record["plan"]),
            source=record["source"],
            target=record["target"],
            currency=record["currency"],
            strata=tuple(
                Stratum(**one | {"total": one["total"] and Decimal(one["total"])})
                for one in record["strata"]
            ),
            interval=record["interval"],
            items=items.set_axis(items.index + 1),
            reading=tuple(record["reading"]),
            choices=tuple(Choice(**one) for one in record["choices"]),
            warnings=tuple(record["warnings"]),
        )
        return design, record["amount_heading"]
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, ArithmeticError):
        raise InputError(
            f"{file} is no sample workbook, or its hidden sheet '{RECORD_SHEET}' was deleted or "
            f"changed. {FIX}"
        ) from None


def _listed(sheets: dict[str, Rows], entry: str, file: str) -> tuple[str, pd.DataFrame]:
    """The sheet that lists the items, and its lines under folded headings."""
    for name, rows in sheets.items():
        for at, row in enumerate(rows[:ROWS_ABOVE_HEADINGS]):
            headings = pd.Index([fold(cell) for cell in row])
            if (headings == fold(ITEM)).sum() == (headings == fold(entry)).sum() == 1:
                lines = pd.DataFrame(rows[at + 1 :], columns=headings, dtype=object)
                return name, lines.loc[:, ~headings.duplicated()]
    raise InputError(
        f"The list of items in {file} needs one column headed '{ITEM}' and one headed '{entry}'. "
        "Restore the headings."
    )
