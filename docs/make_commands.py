"""Writes commands.md from the command itself. Usage: python docs/make_commands.py"""

from pathlib import Path

import click

from auditkit.cli import main

PAGE = Path(__file__).with_name("commands.md")
INTRODUCTION = """\
# Commands

<!-- Made by docs/make_commands.py from the command's own help. -->

LEDGER is a workbook, a CSV or Parquet file, a folder of them, or several files with the same
columns. What you leave out is chosen for you, and printed with the option that changes it.
"""
OPTIONS_INTRODUCTION = """\
## Options

`run` takes every group but Sampling; `auditkit COMMAND --help` lists each command's. Repeat an
option to give several files, sheets or rules.
"""
REFERENCE = """\
## Amounts

An option that takes money is read as the ledger's amounts are, so `£500`, `1 000`, `1.000,50` and
`1,000.50` all work. That includes `round_unit`, `size_minimum` and `benford_minimum` in
`--test-params`. `2.500` and `2,500` follow `--decimal`, or else the ledger's decimal mark. If it
shows none, they are refused: write `2500`. A number in a settings file or in Python is taken as it
is.

## Countries

`--country GB` uses the national holidays and those that most regions keep. For one region's own,
add its code or name: `GB-SCT`, `GB-Scotland`, `DE-Augsburg`.

## The settings file

`--settings audit.toml` takes options by name. Those on the command line win.

```toml
format = 1
target = "Amount"
using = ["Quantity", "Item"]
normal = "Status=OK"
materiality = 250
```

Every run records such a text in its outputs, with the columns that it chose. So
`auditkit run april.xlsx --settings reports/march.audit.json` tests April as March was tested.
Override a control total or a reviewed workbook, as they belong to one ledger. Because reports get
forwarded, a file outside the working folder is recorded by name alone. It is looked for in the
working folder, then beside the settings file, then beside the ledger.

## Exit status

0 means done; 1, that `--fail-on` was met; 2, that the input was refused and nothing was written;
3, a fault in auditkit, which `AUDITKIT_DEBUG=1` details; and 130, Ctrl-C.
"""


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    cells = ([cell.replace("|", r"\|") for cell in line] for line in lines)
    return "".join(f"| {' | '.join(line)} |\n" for line in cells)


def context_of(name):
    return click.Context(main.commands[name], help_option_names=[])


def commands():
    rows = []
    for name, command in main.commands.items():
        arguments = command.collect_usage_pieces(context_of(name))[1:]
        rows.append([f"`{' '.join(['auditkit', name, *arguments])}`", command.help.splitlines()[0]])
    return table(["Command", "What it does"], rows)


def options():
    """Each option once, under its group; one that is not a setting says which commands take it."""
    groups, takers = {}, {}
    for name, command in main.commands.items():
        for group, records in command.sections(context_of(name)).items():
            for flag, text in records:
                groups.setdefault(group, {}).setdefault(flag, text.split("  [")[0])
                takers.setdefault(flag, []).append(name)
    own = [[f"`{it}`", text, ", ".join(takers[it])] for it, text in groups.pop("Options").items()]
    sections = [f"### Of single commands\n\n{table(['Option', 'Meaning', 'Commands'], own)}"]
    for group, texts in groups.items():
        rows = [[f"`{flag}`", text] for flag, text in texts.items()]
        sections.append(f"### {group}\n\n{table(['Option', 'Meaning'], rows)}")
    return sections


def page():
    return "\n".join([INTRODUCTION, commands(), OPTIONS_INTRODUCTION, *options(), REFERENCE])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
