"""The page's form: the fields that each kind of ledger needs, and the settings that they give."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from werkzeug.datastructures import MultiDict

from auditkit.baseline.preview import Preview
from auditkit.errors import InputError, flag
from auditkit.lexicon import senses
from auditkit.records.columns import Columns
from auditkit.settings import (
    COLUMN_ROLES,
    FILE_OPTIONS,
    FOR_READING,
    MODELS,
    OPTIONS,
    TAKES,
    Settings,
    parse_settings,
)
from auditkit.web.labels import BASES, LABELS

Answers = MultiDict[str, str]  # the form as the browser sent it

# These are filled only by an upload, so that a request cannot name a file on this machine.
UPLOADED = (*FILE_OPTIONS, "reviewed")
TICK_BOXES = ("codes", "using", "show")
READING = tuple(name for name in LABELS if OPTIONS[name].group == "Reading")
KINDS = {
    "payments": "Payments or sales",
    "payroll": "Payroll",
    "journal": "Journal",
    "other": "Other: ask me everything",
}
# The fields that some kinds of ledger have no use for.
OF_JOURNALS = "entry contra user approver entered entered_time description period_end trial_balance"
NOT_FOR = {
    "payments": OF_JOURNALS,
    "payroll": f"{OF_JOURNALS} buyer approval_limit party_list",
    "journal": "using buyer document approval_limit earlier model confidence min_score top",
    "other": "",
}
# In place of the command's help, where that tells how to type what the page lets one pick.
NOTES = {
    **dict.fromkeys(("sheet", "decimal", "day_first", "currency", "target", "model"), ""),
    "codes": "Such as account numbers, which are neither added up nor compared by size.",
    "header_row": "As Excel numbers it; 0 if there is none.",
    "confidence": "The share of honest rows that stay inside their range: 99% unless you say.",
    "forest_threshold": "The share of honest rows that the cross-check flags: 1% unless you say.",
    "earlier": "To find a repeat of an earlier payment.",
    "account_list": "To find accounts that are unlisted or closed.",
    **{name: OPTIONS[name].help.replace(", or 'none'", "") for name in COLUMN_ROLES},
    "test_params": "Such as round_unit=500.",
    "rule": "One on each line, such as Day trip: Lodging > 0 and Days = 1",
    "suspect": "Such as Status=Query. The other rows are taken as normal.",
    "known": "Such as Result=Error. They are never learnt from, and are counted if caught.",
    "reviewed": "From an earlier run. Its statuses and notes carry over.",
    "trust_explained": "Those that the reviewed workbook marks Explained.",
}
# What to ask while a choice of normal rows is half made.
UNFINISHED = {
    "normal": "Choose the column and tick the values that mark the normal rows",
    "normal_before": "Choose the first day to be tested",
    "normal_color": "Choose the colour of the normal rows",
    "reference": "Add the file of normal rows",
}


@dataclass(frozen=True)
class FormField:
    """One option, as the form draws it."""

    name: str
    label: str
    note: str
    values: list[str]
    options: dict[str, str] | None  # value and text; None for a box to type in
    control: str  # "file", "ticks", "lines" or "one"
    reread: bool  # whether a change may alter how the files are read, or what is chosen
    wanted: bool  # whether this kind of ledger has a use for it, or it is filled in already


def kind_of(columns: Columns | None) -> str:
    """Which of `KINDS` a ledger with these columns seems to be."""
    if columns and columns.entry:
        return "journal"
    return "payroll" if columns and "pay" in senses(columns.target) else "payments"


def kinds_offered(preview: Preview | None) -> dict[str, str]:
    return {"": f"Automatic ({KINDS[kind_of(preview.columns if preview else None)]})"} | KINDS


def form_fields(
    preview: Preview | None, sheets: Mapping[str, list[str]], answers: Answers
) -> dict[str, FormField]:
    """Every field, filled in. `sheets` has the sheet names of each field's uploaded file."""
    columns = preview.columns if preview else None
    unwanted = NOT_FOR.get(answers.get("kind", ""), NOT_FOR[kind_of(columns)]).split()
    unwanted += ["sheet", "normal_color"] * (not sheets.get("ledger"))
    unwanted += ["trust_explained"] * ("reviewed" not in sheets)
    offered, fields = _options(preview, sheets), {}
    for name, label in LABELS.items():
        values = [value for value in answers.getlist(name) if value]
        if name == "using" and not answers.get("own_using"):
            values, filled = list(columns.using if columns else ()), False
        else:
            filled = bool(values) or name in sheets
        options = offered.get(name)
        if options is not None:  # what was chosen stays on offer while the file cannot be read
            options |= {value: value for value in values if value not in options}
        control = "file" if name in UPLOADED else "ticks" if name in TICK_BOXES else "one"
        fields[name] = FormField(
            name,
            label,
            NOTES.get(name, OPTIONS[name].help),
            values,
            options,
            "lines" if name == "rule" else control,
            name in FOR_READING or name == "rule",
            filled or name not in unwanted,
        )
    return fields


def _options(preview: Preview | None, sheets: Mapping[str, list[str]]) -> dict[str, dict[str, str]]:
    def among(names: Iterable[str]) -> dict[str, str]:
        return {name: name for name in names}

    def columns(*kinds: str) -> dict[str, str]:
        described = preview.population.columns if preview else ()
        return among(each.name for each in described if not kinds or each.kind in kinds)

    def automatic(role: str) -> dict[str, str]:
        name = getattr(preview.columns, role, None) if preview else None
        return {"": f"Automatic ({name})" if name else "Automatic"}

    target = getattr(preview.columns, "target", None) if preview else None
    suggested = re.findall(
        r'--target "([^"]+)"', " ".join(preview.ledger.warnings) if preview else ""
    )
    options = {
        "decimal": {"": "Automatic", ".": "Point: 1,234.50", ",": "Comma: 1.234,50"},
        "day_first": {"": "Automatic", "true": "Day first", "false": "Month first"},
        "currency": automatic("currency") | columns("code", "text") | {"none": "None"},
        "codes": columns("number"),
        "target": automatic("target") | columns("number") | among(suggested),
        "using": among(name for name in columns() if name != target),
        "show": columns(),
        "model": {"": "Automatic"} | among(MODELS[1:]),
        "trust_explained": {"": "Test them", "true": "Learn from them"},
    }
    for name, role in COLUMN_ROLES.items():
        kinds = ("date",) if role.kind == "date" else ("code", "text", "number")
        options[name] = automatic(name) | columns(*kinds) | {"none": "None"}
    for name, file in {"sheet": "ledger", "reference_sheet": "reference"}.items():
        if sheets.get(file):
            options[name] = {"": "Automatic"} | among(sheets[file]) | {"all": "All, joined"}
    return options


def run_settings(
    answers: Answers,
    files: Mapping[str, list[Path]],
    complete: bool = True,
    only: Collection[str] = OPTIONS,
) -> Settings:
    """Until the form is `complete`, a half-made choice of normal rows counts as none."""
    options = _typed(answers, files, TAKES["run"])
    options["using"] = answers.getlist("using") if answers.get("own_using") else None
    options["rule"] = answers.get("rule", "").splitlines()
    if answers.get("kind") in ("payments", "payroll"):
        options["entry"] = options["entry"] or "none"
    basis, marks = answers.get("basis"), answers.getlist("mark")
    options["normal"] = marks and f"{answers.get('mark_column', '')}={','.join(marks)}"
    chosen = {name: options.pop(name) for name in BASES}.get(basis or "")
    if basis in BASES and not chosen and complete:
        raise InputError(f"{UNFINISHED[basis]} ({flag(basis)}).")
    if basis:
        options |= {basis: chosen} if chosen else {"normal": "none"}
    if "reference" not in options:
        del options["reference_sheet"]
    return parse_settings({name: value for name, value in options.items() if name in only})


def sample_settings(answers: Answers, files: Mapping[str, list[Path]]) -> Settings:
    """The ledger is read as the main form says. The sample's own fields start with "sample_"."""
    options = _typed(answers, files, (*READING, "reviewed"))
    options["target"] = answers.get("target") or answers.get("shown_target")
    own = (name for name in TAKES["sample"] if name not in options)
    options |= {name: answers.get(f"sample_{name}") for name in own}
    if not answers.get("sample_reviewed"):
        del options["reviewed"]
    return parse_settings(options, "sample")


def _typed(
    answers: Answers, files: Mapping[str, list[Path]], names: Iterable[str]
) -> dict[str, Any]:
    """What the field of each of these options holds, or None."""

    def held(name: str) -> Any:
        if name in UPLOADED:
            return files[name][0] if name == "reviewed" and name in files else files.get(name)
        return (answers.getlist(name) or None) if name in TICK_BOXES else answers.get(name)

    return {name: held(name) for name in names if name in LABELS}
