"""The subcommands that draw an audit sample and evaluate it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from auditkit.cli import options
from auditkit.cli.options import PATH, Command
from auditkit.cli.screen import ProgressLine, show
from auditkit.settings import parse_settings
from auditkit.store.settings_file import with_settings_file


@click.command(cls=Command)
@options.ledgers
@options.out
@options.settings_of("sample")
def sample(ledgers: Sequence[Path], out: Path, **given: Any) -> None:
    """Draw a statistical sample, and write a workbook to fill in.

    Give --materiality to test the amounts for overstatement, or --tolerable-rate to test a control.
    """
    from auditkit import sample_pipeline
    from auditkit.render import terminal
    from auditkit.render.sampling import passage_lines, sample_passages

    given = with_settings_file(given.pop("settings"), given, "sample", ledgers)
    with ProgressLine() as progress:
        drawn = sample_pipeline.draw(ledgers, parse_settings(given, "sample"), progress)
        path = drawn.path_in(out)
        kept = sample_pipeline.hand_over(drawn, path)
    show(terminal.warning_lines(drawn.design.warnings))
    show(terminal.choice_lines(drawn.design.choices))
    show(passage_lines(sample_passages(drawn.design)))
    show(terminal.path_lines([path], kept))


@click.command(cls=Command)
@click.argument("workbook", metavar="SAMPLE.xlsx", type=PATH)
@options.out
def evaluate(workbook: Path, out: Path) -> None:
    """Project the errors in a filled-in sample, and bound them.

    It gives no conclusion while any item is blank. SAMPLE.xlsx is not changed.
    """
    from auditkit import sample_pipeline
    from auditkit.render import terminal
    from auditkit.render.sampling import evaluation_passages, passage_lines

    found, path, kept = sample_pipeline.conclude(workbook, out)
    show(terminal.warning_lines(found.design.warnings))
    show(passage_lines(evaluation_passages(found)))
    show(terminal.path_lines([path], kept))


ALL = [sample, evaluate]
