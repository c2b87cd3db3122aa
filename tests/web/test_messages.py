"""A message names an option by its flag, and each way in spells that as its users would."""

import ast
from pathlib import Path

import pytest

import auditkit
from auditkit.errors import COMMAND_ONLY, FLAG, InputError, options_named_in
from auditkit.settings import OPTIONS
from auditkit.web.labels import NO_FIELD, fields_named_in, in_page_words, labelled

PACKAGE = Path(auditkit.__file__).parent


def messages():
    """Every text in the source that names an option, except docstrings and the ways in's own."""
    for path in PACKAGE.rglob("*.py"):
        if path.parent.name == "cli" or path.name == "labels.py":
            continue
        nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        for node in nodes:
            is_text = isinstance(node, ast.Constant) and isinstance(node.value, str)
            if is_text and node not in docstrings and FLAG.search(node.value):
                yield node.value


def test_every_option_that_a_message_names_exists_and_the_page_spells_it():
    found = list(messages())
    without_a_field = {*NO_FIELD, *COMMAND_ONLY, "settings"}

    assert len(found) > 50
    for message in found:
        assert set(options_named_in(message)) <= {*OPTIONS, *without_a_field, "month_first"}
        assert set(options_named_in(labelled(message))) <= without_a_field, message


def test_a_traceback_gives_the_keywords():
    error = InputError("Pass --month-first or --header-row, or choose another --out.")

    assert error.__notes__ == [
        "In Python, --month-first is day_first=False, --header-row is header_row="
    ]


def test_a_message_leads_to_the_fields_that_fix_it():
    message = "Pass --day-first or --month-first, or --normal-before, or --out, or --header-row."

    assert fields_named_in(message) == ["day_first", "basis", "header_row"]


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("--materiality cannot be '<b>'.", "[Materiality] cannot be &#39;&lt;b&gt;&#39;."),
        ("Pass --day-first or --month-first.", "Use [Order of dates]."),
        ("Pass --encoding, such as --encoding cp1252.", "Use [Text encoding], such as cp1252."),
        ("Pass --country a two-letter code.", "Give [Country] a two-letter code."),
        ("Pass --currency none if they agree.", "Set [Currency column] to none if they agree."),
        ("Choose the colour (--normal-color).", "Choose the colour."),
        ("No column '--date'.", "No column &#39;--date&#39;."),
        ("The --rule X is long.", "The rule X is long."),
        ("Bus pass: pass it as --reviewed.", "Bus pass: use it as [Reviewed workbook]."),
    ],
)
def test_a_message_names_the_pages_fields_and_not_the_commands_options(message, shown):
    assert in_page_words(message) == shown.replace("[", "<strong>").replace("]", "</strong>")
