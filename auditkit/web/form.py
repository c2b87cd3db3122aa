"""The page's form: its fields, the settings that they give, and messages that name them."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from markupsafe import Markup
from werkzeug.datastructures import MultiDict

from auditkit.errors import InputError
from auditkit.render.report.templating import FLAG, prose
from auditkit.settings import COLUMN_ROLES, MODELS, OPTIONS, TAKES, Settings, flag, parse_settings
from auditkit.web.summaries import PreviewSummary

Answers = MultiDict[str, str]  # the form as the browser sent it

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
    **{
        name: re.sub("^(an?|the) ", "", role.noun).capitalize() + " column"
        for name, role in COLUMN_ROLES.items()
    },
    "show": "Further columns to show",
    "reference_sheet": "Sheet of normal rows",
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
    "period_end": "Period end",
    "rule": "Rule",
}
# The options that take uploaded files, to be read beside the ledger.
LIST_FILES = {
    "party_list": "Party list",
    "staff_list": "Staff list",
    "account_list": "Chart of accounts",
    "trial_balance": "Trial balance",
    "earlier": "Earlier ledgers",
}
SAMPLE_LABELS = {
    "materiality": "Materiality",
    "expected_error": "Expected error",
    "confidence": "Confidence level",
    "method": "Method",
    "size": "Sample size",
    "seed": "Seed",
    "in_currency": "Currency to sample",
    "tolerable_rate": "Tolerable rate",
    "expected_rate": "Expected rate",
}
# In place of the command's help, where that tells how to type what the page lets one pick.
NOTES = {
    **dict.fromkeys(("sheet", "reference_sheet", "decimal", "day_first", "currency"), ""),
    **dict.fromkeys(("target", "model"), ""),
    **{name: OPTIONS[name].help.replace(", or 'none'", "") for name in COLUMN_ROLES},
    "rule": "One on each line, such as Day trip: Lodging > 0 and Days = 1",
    "suspect": "Such as Status=Query. The other rows are taken as normal.",
    "min_score": "Flag the rows that score above this. The report calls it --min-score.",
    "forest_threshold": "A share, such as 0.005. The report calls it --forest-threshold.",
    "known": "Such as Result=Error. They are never learnt from, and are counted if caught.",
}
TICK_BOXES = ("codes", "using", "show")
# A change to one of these alters how the files are read, or what is chosen automatically.
REREAD = {*TAKES["inspect"], "known", "reference_sheet", "rule"} - {"show"}
# The kinds of column that can fill a role of each kind.
ROLE_KINDS = {"date": ("date",), "code": ("code", "text", "number")}
# The options that say which rows are normal: the name of each, and what to ask while it is empty.
BASES = {
    "normal": ("Normal rows", "Choose the column and tick the values that mark the normal rows"),
    "normal_before": ("Rows before a date", "Choose the first day to be tested"),
    "normal_color": ("Rows filled with a colour", "Choose the colour of the normal rows"),
    "reference": ("Another file", "Add the file of normal rows"),
}


@dataclass(frozen=True)
class FormField:
    """One option, as the form draws it."""

    name: str
    label: str
    note: str
    values: list[str]
    options: dict[str, str] | None  # value and text; None for a box to type in
    tick_boxes: bool
    reread: bool


def form_fields(
    preview: PreviewSummary | None, sheets: Mapping[str, list[str]], answers: Answers
) -> dict[str, FormField]:
    """Every field, filled in. `sheets` holds the sheet names of each uploaded file."""
    offered, fields = _options(preview, sheets), {}
    for name, label in LABELS.items():
        values = [value for value in answers.getlist(name) if value]
        if name == "using" and not answers.get("own_using"):
            values = list(preview.columns.using) if preview and preview.columns else []
        options = offered.get(name)
        if options is not None:  # what was chosen stays on offer while the file cannot be read
            options |= {value: value for value in values if value not in options}
        note = NOTES.get(name, OPTIONS[name].help)
        fields[name] = FormField(
            name, label, note, values, options, name in TICK_BOXES, name in REREAD
        )
    return fields


def _options(
    preview: PreviewSummary | None, sheets: Mapping[str, list[str]]
) -> dict[str, dict[str, str]]:
    def among(names: Iterable[str]) -> dict[str, str]:
        return {name: name for name in names}

    def columns(*kinds: str) -> dict[str, str]:
        return among(preview.names(*kinds) if preview else ())

    def chosen(role: str) -> str | None:
        return getattr(preview.columns, role, None) if preview else None

    def automatic(role: str) -> dict[str, str]:
        return {"": f"Automatic ({chosen(role)})" if chosen(role) else "Automatic"}

    none = {"none": "None"}
    options = {
        "decimal": {"": "Automatic", ".": "Point: 1,234.50", ",": "Comma: 1.234,50"},
        "day_first": {"": "Automatic", "true": "Day first", "false": "Month first"},
        "currency": automatic("currency") | columns("code", "text") | none,
        "codes": columns("number"),
        "target": automatic("target") | columns("number"),
        "using": {name: name for name in columns() if name != chosen("target")},
        "show": columns(),
        "model": {"": "Automatic"} | among(MODELS[1:]),
        "trust_explained": {"": "Test them", "true": "Learn from them"},
    }
    for name, role in COLUMN_ROLES.items():
        options[name] = automatic(name) | columns(*ROLE_KINDS[role.kind]) | none
    for name, file in {"sheet": "ledger", "reference_sheet": "reference"}.items():
        if sheets.get(file):
            options[name] = {"": "Automatic"} | among(sheets[file]) | {"all": "All, joined"}
    return options


def typed_options(answers: Answers) -> dict[str, Any]:
    """What each field holds, or None."""
    return {
        name: answers.getlist(name) or None if name in TICK_BOXES else answers.get(name)
        for name in LABELS
    }


def settings_from(answers: Answers, files: Mapping[str, list[Path]], complete: bool) -> Settings:
    """Until the form is `complete`, a half-made choice of normal rows counts as none."""
    options = typed_options(answers)
    options["using"] = answers.getlist("using") if answers.get("own_using") else None
    options["reviewed"] = next(map(str, files.get("reviewed", ())), None)
    options["rule"] = answers.get("rule", "").splitlines()
    options |= {name: files.get(name) for name in LIST_FILES}
    basis, marks = answers.get("basis"), answers.getlist("mark")
    normal_rows = {
        "normal": marks and f"{answers.get('mark_column', '')}={','.join(marks)}",
        "normal_before": answers.get("normal_before"),
        "normal_color": answers.get("normal_color"),
        "reference": files.get("reference"),
    }
    if basis in BASES and normal_rows[basis]:
        options[basis] = normal_rows[basis]
    elif basis in BASES and complete:
        raise InputError(f"{BASES[basis][1]} ({flag(basis)}).")
    elif basis:
        options["normal"] = "none"
    if "reference" not in options:
        del options["reference_sheet"]
    return parse_settings(options)


def reading_answers(answers: Answers) -> Answers:
    """Only the answers that say how to read the ledger."""
    names = [name for name in LABELS if OPTIONS[name].group == "Reading"]
    return Answers({name: answers.getlist(name) for name in names})


# Messages name the command's options. For each: the field that sets it, and its name on the page.
# "basis" is the choice of normal rows.
FLAGS = {
    **{flag(name): (f"sample_{name}", label) for name, label in SAMPLE_LABELS.items()},
    **{flag(name): (name, label) for name, label in (LABELS | LIST_FILES).items()},
    **{flag(name): ("basis", label) for name, (label, _) in BASES.items()},
    "--reference-sheet": ("basis", LABELS["reference_sheet"]),
    "--day-first": ("day_first", "Day first"),
    "--month-first": ("day_first", "Month first"),
    "--reviewed": ("reviewed", "Reviewed workbook"),
}
ANY_FLAG = rf"(?:{'|'.join(FLAGS)})(?![\w-])"
REWORDINGS = {
    rf" \({ANY_FLAG}\)": "",
    rf"(such as|as in|it as|Write) {ANY_FLAG}": r"\1",
    rf"Pass(?= {ANY_FLAG} (?:a|the) )": "Give",
    rf"Pass(?= {ANY_FLAG})": "Use",
    rf"pass(?= (?:this one as )?{ANY_FLAG})": "use",
}


def fields_named_in(message: str) -> list[str]:
    """The fields that a message offers as its fix."""
    return list(dict.fromkeys(FLAGS[each][0] for each in FLAG.findall(message) if each in FLAGS))


def in_page_words(message: str) -> Markup:
    """A message as HTML, naming the page's fields where it named the command's options."""
    for pattern, replacement in REWORDINGS.items():
        message = re.sub(pattern, replacement, message)
    option = rf'<code class="flag">({ANY_FLAG})</code>'
    return Markup(
        re.sub(option, lambda found: f"<strong>{FLAGS[found[1]][1]}</strong>", prose(message))
    )
