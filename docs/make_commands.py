"""Writes commands.md from the command itself. Usage: python docs/make_commands.py"""

from pathlib import Path

import click

from auditkit.cli import main
from auditkit.settings import OPTIONS, TAKES

PAGE = Path(__file__).with_name("commands.md")
INTRODUCTION = """\
# Commands

<!-- Made by docs/make_commands.py from the command's own help. -->

| Exit status | Meaning |
|---|---|
| 0 | Done. |
| 1 | Done, and `--fail-on` was met. |
| 2 | The input or an option was refused, and nothing was written. |
| 3 | A fault in auditkit. `AUDITKIT_DEBUG=1` shows the details. |
| 130 | Stopped with Ctrl-C. |
"""
AMOUNTS_AND_COUNTRIES = """\
## Amounts

An option that takes money is read as the ledger's amounts are, so `£500`, `1 000`, `1.000,50` and
`1,000.50` all work. That goes for `--materiality`, `--approval-limit`, `--control-total`, and
`round_unit`, `size_minimum` and `benford_minimum` in `--test-params`.

`2.500` and `2,500` can each be read in two ways. They follow `--decimal`, or else the decimal mark
that the ledger shows. If it shows none, as in a workbook of plain numbers, the run is refused:
write `2500`. A number in a settings file or in Python is always taken as it is.

## Countries

`--country GB` uses the national holidays and those that more than half of the regions keep, and
says so where the regions differ. For one region's own, add its code or name: `GB-SCT`,
`GB-Scotland`, `DE-Augsburg`.
"""
SETTINGS_FILE = """\
## The settings file

`--settings audit.toml` takes the shared options by name. Options on the command line win.

```toml
format = 1
target = "Amount"
using = ["Quantity", "Item"]
normal = "Status=OK"
materiality = 250
```

Every run records such a text in its three outputs, with the columns it chose filled in. So
`auditkit run april.xlsx --settings reports/march.audit.json` tests April as March was tested.
A control total and a reviewed workbook belong to one ledger: override them for another.
Because reports get forwarded, a file outside the working folder is recorded by name alone. It is
looked for in the working folder, then beside the settings file, then beside the ledger.
"""


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    cells = ([cell.replace("|", r"\|") for cell in line] for line in lines)
    return "".join(f"| {' | '.join(line)} |\n" for line in cells)


def described(name, command):
    context = click.Context(command, info_name=f"auditkit {name}", help_option_names=[])
    usage = " ".join(["auditkit", name, *command.collect_usage_pieces(context)])
    sections = command.sections(context)
    own = [[f"`{flag}`", text] for flag, text in sections["Options"] + sections["Sampling"]]
    about = "\n".join(line.strip() for line in command.help.strip().splitlines())
    return f"## {name}\n\n`{usage}`\n\n{about}\n\n{table(['Option', 'Meaning'], own)}"


def shared_options():
    run = main.commands["run"]
    context, groups = click.Context(run), {}
    for option in run.params:
        if option.name in OPTIONS:
            flag, text = option.get_help_record(context)
            takers = ", ".join(name for name in TAKES if option.name in TAKES[name])
            groups.setdefault(OPTIONS[option.name].group, []).append([f"`{flag}`", text, takers])
    tables = (
        f"### {group}\n\n{table(['Option', 'Meaning', 'Commands'], rows)}"
        for group, rows in groups.items()
    )
    return "\n".join(["## Shared options\n", *tables])


def page():
    commands = (described(name, command) for name, command in main.commands.items())
    return "\n".join(
        [INTRODUCTION, *commands, shared_options(), AMOUNTS_AND_COUNTRIES, SETTINGS_FILE]
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
