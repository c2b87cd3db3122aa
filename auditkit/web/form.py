"""The page's fields, and how they become settings."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from werkzeug.datastructures import MultiDict

from auditkit.errors import InputError
from auditkit.settings import MODELS, OPTIONS, Settings, parse_settings
from auditkit.web.outline import Outline

# The options that have a field of their own. No other is taken from a request, and so no path is.
LABELS = {
    "sheet": "Sheet",
    "header_row": "Row with the headings",
    "decimal": "Decimal mark",
    "day_first": "Order of dates",
    "encoding": "Text encoding",
    "currency": "Currency column",
    "codes": "Numbers that are codes",
    "target": "Amount to test",
    "using": "Columns that explain it",
    "date": "Date column",
    "party": "Party column",
    "document": "Document number column",
    "show": "Further columns to show",
    "objective": "Objective",
    "materiality": "Materiality",
    "control_total": "Control total",
    "approval_limit": "Approval limit",
    "country": "Country",
    "suspect": "Rows to test",
    "known": "Known bad rows",
    "model": "Model",
    "confidence": "Confidence level",
    "min_score": "Threshold score",
    "top": "Number of rows to flag",
    "forest_threshold": "Cross-check threshold",
    "cross_check": "Cross-check",
    "tests": "Other tests",
    "test_params": "Settings of the other tests",
    "trust_explained": "Explained rows",
}
# In place of the command's help, where that tells how to type what the page lets one pick.
NOTES = dict.fromkeys(("sheet", "decimal", "day_first", "currency", "target", "date", "model"), "")
NOTES |= {
    "party": "The vendor, employee or customer to total by.",
    "document": "The invoice or voucher number.",
    "suspect": "Such as Status=Query. The other rows are taken as normal.",
    "min_score": "Flag the rows that score above this. The report calls it --min-score.",
    "forest_threshold": "A share, such as 0.005. The report calls it --forest-threshold.",
    "known": "Such as Result=Error. They are never learnt from, and are counted if caught.",
}
TICKED = ("codes", "using", "show")
# The ways of saying which rows are normal: the option that each sets, and what it still needs.
BASES = {
    "normal": "Choose the column and tick the values that mark the normal rows (--normal).",
    "normal_before": "Choose the first day to be tested (--normal-before).",
    "normal_color": "Choose the colour of the normal rows (--normal-color).",
    "reference": "Add the file of normal rows (--reference).",
}


@dataclass(frozen=True)
class Field:
    name: str
    label: str
    note: str
    values: list[str]
    options: dict[str, str] | None  # value and text; None for a box to type in
    ticked: bool


def fields(
    outline: Outline | None, sheets: list[str], given: MultiDict[str, str]
) -> dict[str, Field]:
    offered = _offered(outline, sheets)
    made = {}
    for name, label in LABELS.items():
        values = [value for value in given.getlist(name) if value]
        if name == "using" and not given.get("own_using"):
            values = list(outline.columns.using) if outline and outline.columns else []
        options = offered.get(name)
        if options is not None:  # what was chosen stays on offer while the file cannot be read
            options |= {value: value for value in values if value not in options}
        note = NOTES.get(name, OPTIONS[name].help)
        made[name] = Field(name, label, note, values, options, name in TICKED)
    return made


def _offered(outline: Outline | None, sheets: list[str]) -> dict[str, dict[str, str]]:
    def among(names: Iterable[str]) -> dict[str, str]:
        return {name: name for name in names}

    def columns(*kinds: str) -> dict[str, str]:
        return among(outline.names(*kinds) if outline else ())

    def chosen(role: str) -> str | None:
        return getattr(outline.columns, role, None) if outline else None

    def automatic(role: str) -> dict[str, str]:
        return {"": f"Automatic ({chosen(role)})" if chosen(role) else "Automatic"}

    none = {"none": "None"}
    offered = {
        "decimal": {"": "Automatic", ".": "Point: 1,234.50", ",": "Comma: 1.234,50"},
        "day_first": {"": "Automatic", "true": "Day first", "false": "Month first"},
        "currency": automatic("currency") | columns("code", "text") | none,
        "codes": columns("number"),
        "target": automatic("target") | columns("number"),
        "using": {name: name for name in columns() if name != chosen("target")},
        "date": automatic("date") | columns("date") | none,
        "party": automatic("party") | columns("code", "text") | none,
        "document": automatic("document") | columns("code", "text", "number") | none,
        "show": columns(),
        "model": {"": "Automatic"} | among(MODELS[1:]),
        "trust_explained": {"": "Test them", "true": "Learn from them"},
    }
    if sheets:
        offered["sheet"] = {"": "Automatic"} | among(sheets) | {"all": "All, joined"}
    return offered


def settings(
    given: MultiDict[str, str], files: Mapping[str, list[Path]], finished: bool
) -> Settings:
    """Until the form is `finished`, a half-made choice of normal rows counts as none."""
    options: dict[str, Any] = {
        name: given.getlist(name) or None if name in TICKED else given.get(name) for name in LABELS
    }
    options["using"] = given.getlist("using") if given.get("own_using") else None
    options["reviewed"] = next(map(str, files["reviewed"]), None)
    basis, marks = given.get("basis"), given.getlist("mark")
    answers = {
        "normal": marks and f"{given.get('mark_column', '')}={','.join(marks)}",
        "normal_before": given.get("normal_before"),
        "normal_color": given.get("normal_color"),
        "reference": files["reference"],
    }
    if basis in BASES and answers[basis]:
        options[basis] = answers[basis]
    elif basis in BASES and finished:
        raise InputError(BASES[basis])
    elif basis:
        options["normal"] = "none"
    return parse_settings(options)
