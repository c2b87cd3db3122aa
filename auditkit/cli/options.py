"""The command's options, made from `Settings`, and their help."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from auditkit.read.formats import preload
from auditkit.settings import (
    FILE_OPTIONS,
    OPTIONS,
    TAKES,
    Settings,
    flag,
    option_of,
    parse_settings,
)
from auditkit.store.settings_file import with_settings_file

REPEATED = (*FILE_OPTIONS, "sheet", "reference_sheet", "forest_params", "test_params", "rule")
LISTS = ("using", "show", "codes", "cross_check", "tests")  # repeating one adds to it
OPPOSITES = {"day_first": "/--month-first"}
PATH = click.Path(path_type=Path, readable=False)

out = click.option(
    "--out", type=PATH, default="reports", metavar="DIR", help="Where to write. Default: reports."
)
fail_on = click.option(
    "--fail-on",
    type=click.Choice(["high", "medium", "low"], case_sensitive=False),
    help="Exit with status 1 if a lead has this priority or a higher one.",
)


class Command(click.Command):
    """A subcommand whose help lists its options under the headings of their groups."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, records in self.sections(ctx).items():
            with formatter.section(title):
                formatter.write_dl(records)

    def sections(self, ctx: click.Context) -> dict[str, list[tuple[str, str]]]:
        sections = defaultdict[str, list[tuple[str, str]]](list, Options=[])
        for option in self.get_params(ctx):
            if isinstance(option, click.Option) and (record := option.get_help_record(ctx)):
                name = option.name or ""
                group = option_of(name, self.name or "").group if name in OPTIONS else "Options"
                sections[group].append(record)
        return sections


def ledger_command(function: Callable[..., None]) -> Command:
    """A subcommand that also takes LEDGER..., --settings, and the options that `TAKES` gives it."""
    command, name = click.command(cls=Command)(function), function.__name__
    in_file = "Options from a TOML file, or from an earlier run's .audit.json."
    command.params += [
        click.Argument(["ledgers"], metavar="LEDGER...", nargs=-1, required=True, type=PATH),
        click.Option(["--settings"], type=PATH, metavar="FILE", help=in_file),
        *(_option(option, name) for option in TAKES[name]),
    ]
    return command


def settings_from(given: dict[str, Any], ledgers: Sequence[Path]) -> Settings:
    """The settings of the subcommand that is running. It also starts to load the ledger."""
    command = str(click.get_current_context().command.name)
    settings = parse_settings(with_settings_file(given, command, ledgers), command)
    preload(ledgers, settings)
    return settings


def _option(name: str, command: str) -> click.Option:
    """Values stay text, and None if not given: `parse_settings` reads them."""
    option = option_of(name, command)
    shown = ",".join(option.default) if isinstance(option.default, tuple) else option.default
    help = option.help + (f" Default: {shown}." if shown else "")
    if not option.metavar:
        spelling = flag(name) + OPPOSITES.get(name, "")
        return click.Option([spelling, name], is_flag=True, default=None, help=help)
    return click.Option(
        [flag(name)], metavar=option.metavar, multiple=True, callback=_given, help=help
    )


def _given(ctx: click.Context, option: click.Parameter, values: tuple[str, ...]) -> Any:
    if not values or option.name in REPEATED:
        return values or None
    if len(set(values)) > 1 and option.name not in LISTS:
        raise click.UsageError(f"{option.opts[0]} was given more than once. Give it once.", ctx)
    return ",".join(dict.fromkeys(values))
