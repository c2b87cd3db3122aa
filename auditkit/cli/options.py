"""The command's options, made from `Settings`, and their help."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from auditkit.settings import FILE_OPTIONS, OPTIONS, OWN_DEFAULTS, TAKES, Settings, flag, option_of

REPEATED = (*FILE_OPTIONS, "sheet", "reference_sheet", "forest_params", "test_params", "rule")
LISTS = ("using", "show", "codes", "cross_check", "tests")  # repeating one adds to it
OPPOSITES = {"day_first": "/--month-first"}
PATH = click.Path(path_type=Path, readable=False)

ledgers = click.argument("ledgers", metavar="LEDGER...", nargs=-1, required=True, type=PATH)
out = click.option(
    "--out", type=PATH, default="reports", metavar="DIR", help="Where to write. Default: reports."
)
fail_on = click.option(
    "--fail-on",
    type=click.Choice(["high", "medium", "low"], case_sensitive=False),
    help="Exit with status 1 if a lead has this priority or a higher one.",
)
settings_file = click.option(
    "--settings",
    type=PATH,
    metavar="FILE",
    help="Options from a TOML file, or from an earlier run's .audit.json.",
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


def settings_of(command: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        for name in reversed(TAKES[command]):
            function = _option(name, command)(function)
        return settings_file(function)

    return decorate


def _option(name: str, command: str) -> Callable[..., Any]:
    """Values stay text, and None if not given: `parse_settings` reads them."""
    option = option_of(name, command)
    default = getattr(Settings(**OWN_DEFAULTS.get(command, {})), name)
    shown = ",".join(default) if isinstance(default, tuple) else default
    help = option.help + (f" Default: {shown}." if shown else "")
    if not option.metavar:
        spelling = flag(name) + OPPOSITES.get(name, "")
        return click.option(spelling, name, is_flag=True, default=None, help=help)
    return click.option(
        flag(name), metavar=option.metavar, multiple=True, callback=_given, help=help
    )


def _given(ctx: click.Context, option: click.Parameter, values: tuple[str, ...]) -> Any:
    if not values or option.name in REPEATED:
        return values or None
    if len(set(values)) > 1 and option.name not in LISTS:
        raise click.UsageError(f"{option.opts[0]} was given more than once. Give it once.", ctx)
    return ",".join(dict.fromkeys(values))
