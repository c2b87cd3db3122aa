"""What the page calls each option, and messages reworded to name its fields instead of flags."""

import re
from dataclasses import replace

from markupsafe import Markup, escape

from auditkit.errors import FLAG, options_named_in
from auditkit.records.findings import Findings
from auditkit.settings import COLUMN_ROLES, OPTIONS

# Every option but these has a field. A label is the option's name, unless another is given here.
NO_FIELD = ("chunk_rows", "forest_params")
LABELS = {name: name.replace("_", " ").capitalize() for name in OPTIONS if name not in NO_FIELD} | {
    **{role: f"{role.capitalize()} column" for role in (*COLUMN_ROLES, "currency")},
    "entered": "Time of entry column",
    "entered_time": "Time of day column",
    "header_row": "Row with the headings",
    "decimal": "Decimal mark",
    "day_first": "Order of dates",
    "encoding": "Text encoding",
    "codes": "Numbers that are codes",
    "target": "Amount to test",
    "using": "Predictors",
    "show": "Further columns to show",
    "normal": "Normal rows",
    "normal_before": "Rows before a date",
    "normal_color": "Rows filled with a colour",
    "reference": "Another file",
    "reference_sheet": "Sheet of normal rows",
    "suspect": "Rows to test",
    "known": "Known bad rows",
    "cross_check": "Cross-check",
    "confidence": "Confidence level",
    "min_score": "Threshold score",
    "top": "Number of rows to flag",
    "forest_threshold": "Cross-check threshold",
    "tests": "Tests to run",
    "test_params": "Settings of the tests",
    "earlier": "Earlier ledgers",
    "account_list": "Chart of accounts",
    "rule": "Your own rules",
    "reviewed": "Reviewed workbook",
    "trust_explained": "Explained rows",
    "size": "Sample size",
    "in_currency": "Currency to sample",
}
# The options that are set in the field of another, or in that for the choice of normal rows.
BASES = ("normal", "normal_before", "normal_color", "reference")
SHARED_FIELD = {"month_first": "day_first"} | dict.fromkeys((*BASES, "reference_sheet"), "basis")
# How to say of a field what a message says of a flag. VALUE is what would be typed after one.
VALUE = r"""(?:none|ols|robust|forest|utf-8|[.,](?= )|"[^"]*"|[\w.]+=\w+|[A-Z]{2,3}\b|\d[\d.]*\b)"""
REWORDINGS = {
    rf" \({FLAG.pattern}\)": "",
    r"--day-first or --month-first": "--day-first",
    r"(The|this) --rule\b": r"\1 rule",
    r"--normal none": '--normal "None are marked"',
    rf"(such as|as in) {FLAG.pattern}": r"\1",
    rf"(?:Pass|Write) ({FLAG.pattern}) (?={VALUE})": r"Set \1 to ",
    rf"pass ({FLAG.pattern}) (?={VALUE})": r"set \1 to ",
    rf"({FLAG.pattern}) (?={VALUE})": r"\1 set to ",
    rf"Pass(?= {FLAG.pattern} (?:a|the) )": "Give",
    rf"Pass(?= {FLAG.pattern})": "Use",
    rf"pass(?= (?:this one as |it as )?{FLAG.pattern})": "use",
}


def fields_named_in(message: str) -> list[str]:
    """The fields that a message offers as its fix."""
    names = (name for name in options_named_in(message) if name in LABELS or name in SHARED_FIELD)
    return list(dict.fromkeys(SHARED_FIELD.get(name, name) for name in names))


def labelled(message: str, form: str = "“{}”") -> str:
    """The message, with each field's label in place of the flag of its option."""

    def label(flag: re.Match[str]) -> str:
        (name,) = options_named_in(flag[0])
        return form.format(LABELS[name]) if name in LABELS else flag[0]

    for pattern, replacement in REWORDINGS.items():
        message = re.sub(pattern, replacement, message)
    return FLAG.sub(label, message)


def in_page_words(message: str) -> Markup:
    """A message as HTML, with the fields that it names in bold."""
    bold = str(escape(labelled(message, "\0{}\0")))
    return Markup(re.sub("\0(.*?)\0", r"<strong>\1</strong>", bold))


def with_labels(findings: Findings) -> Findings:
    """For a report or a workbook that is made on the page."""
    checks = (
        replace(
            check,
            summary=labelled(check.summary),
            parameters={name: labelled(value) for name, value in check.parameters.items()},
        )
        for check in findings.checks
    )
    return replace(
        findings,
        warnings=tuple(map(labelled, findings.warnings)),
        choices=tuple(replace(one, flag=labelled(one.flag, "{}")) for one in findings.choices),
        checks=tuple(checks),
    )
