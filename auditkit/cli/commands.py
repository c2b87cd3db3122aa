"""The subcommands: each reads its options, calls the pipeline and prints the result."""

import json
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from auditkit.cli import options
from auditkit.cli.options import PATH, Command
from auditkit.cli.screen import ProgressLine, harmless, show
from auditkit.settings import Settings, parse_settings
from auditkit.store.settings_file import with_settings_file

if TYPE_CHECKING:
    from auditkit.render.outputs import Written


@click.command(cls=Command)
@options.ledgers
@options.out
@options.fail_on
@options.settings_of("run")
def run(ledgers: Sequence[Path], out: Path, fail_on: str | None, **given: Any) -> None:
    """Test a ledger, and write a workbook, a report and JSON.

    LEDGER is a workbook, a CSV or Parquet file, a folder of them, or several files with the same
    columns. What you leave out is chosen for you, and printed with the option that changes it.
    """
    settings = _settings("run", ledgers, given)
    with ProgressLine() as progress:
        progress("Starting", None)
        from auditkit import pipeline

        written = pipeline.run(ledgers, settings, out, progress)
    _report(written, fail_on)


@click.command(cls=Command)
@options.ledgers
@click.option("--json", "as_json", is_flag=True, help="Print how the file was read, as JSON.")
@options.settings_of("inspect")
def inspect(ledgers: Sequence[Path], as_json: bool, **given: Any) -> None:
    """Show how a ledger is read and what would be chosen."""
    from auditkit import pipeline
    from auditkit.render import terminal
    from auditkit.render.json_report import population_json

    settings = _settings("inspect", ledgers, given)
    if as_json:
        with ProgressLine() as progress:
            population, doubts = pipeline.read_only(ledgers, settings, progress)
        for doubt in doubts:
            click.echo(f"Warning: {harmless(doubt)}", err=True)
        click.echo(json.dumps(population_json(population), indent=2))
        return
    with ProgressLine() as progress:
        seen = pipeline.preview(ledgers, settings, progress)
    show(terminal.preview_lines(seen))


@click.command(cls=Command)
@options.ledgers
@click.option("--save", type=PATH, required=True, metavar="MODEL", help="The model file to write.")
@options.settings_of("fit")
def fit(ledgers: Sequence[Path], save: Path, **given: Any) -> None:
    """Learn from a ledger once, to test later files with `score`.

    It learns from the rows marked normal, or from every row if there are no marks.
    """
    from auditkit import pipeline
    from auditkit.api import Model
    from auditkit.render import terminal
    from auditkit.render.outputs import check_model_path

    settings = _settings("fit", ledgers, given)
    check_model_path(save, ledgers)
    with ProgressLine() as progress:
        model = Model.learnt(*pipeline.fit(ledgers, settings, progress))
    model.save(save)
    show(terminal.warning_lines(model.warnings))
    show(terminal.choice_lines(model.choices))
    show(terminal.fit_lines(model.columns, model.fits))
    show(terminal.path_lines([save]))


@click.command(cls=Command)
@click.argument("model", type=PATH)
@options.ledgers
@options.out
@options.fail_on
@click.option("--scheduler", metavar="ADDRESS", help="Score on the Dask cluster at this address.")
@options.settings_of("score")
def score(
    model: Path,
    ledgers: Sequence[Path],
    out: Path,
    fail_on: str | None,
    scheduler: str | None,
    **given: Any,
) -> None:
    """Test a ledger with a model that `fit` saved.

    The model's thresholds apply unless you give others.
    """
    from auditkit import pipeline
    from auditkit.store.model_file import load_model

    given = with_settings_file(given.pop("settings"), given, "score", ledgers)
    settings = parse_settings(given, "score")
    detector = load_model(model)
    with ProgressLine() as progress, ExitStack() as stack:
        client = None
        if scheduler:
            from auditkit.engine.cluster import connected

            client = stack.enter_context(connected(scheduler))
        scored = pipeline.score(detector, ledgers, settings, given, progress, out, client)
        written = pipeline.report(scored, out)
    _report(written, fail_on)


@click.command(cls=Command)
@options.ledgers
@options.settings_of("compare")
def compare(ledgers: Sequence[Path], **given: Any) -> None:
    """Try every model on a ledger, with errors planted in it."""
    from auditkit import pipeline
    from auditkit.render import terminal

    settings = _settings("compare", ledgers, given)
    with ProgressLine() as progress:
        planned, table = pipeline.compare(ledgers, settings, progress)
    show(terminal.choice_lines(planned.choices))
    show(terminal.table_lines("Each model on rows it had not seen; choose with --model", table))


@click.command(cls=Command)
@options.out
def demo(out: Path) -> None:
    """Write a sample ledger with a few errors in it, and test it."""
    from auditkit import pipeline
    from auditkit.demo import write_ledger
    from auditkit.render import terminal

    with ProgressLine() as progress:
        ledger = write_ledger(out)
        written = pipeline.run([ledger], Settings(), out, progress)
    show([terminal.Line(label=f"This is `auditkit run {ledger}`."), terminal.Line()])
    _report(written, None)


@click.command(cls=Command)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="Default: any free one."
)
@click.option("--no-browser", is_flag=True, help="Only print the page's address.")
def ui(port: int, no_browser: bool) -> None:
    """Do the same from a page in your browser. Nothing leaves this machine."""
    from auditkit.web import serve

    serve(port, open_browser=not no_browser)


ALL = [run, inspect, fit, score, compare, demo, ui]


def _settings(command: str, ledgers: Sequence[Path], given: dict[str, Any]) -> Settings:
    path = given.pop("settings")
    return parse_settings(with_settings_file(path, given, command, ledgers), command)


def _report(written: "Written", fail_on: str | None) -> None:
    from auditkit.render import terminal

    show(terminal.findings_lines(written.findings))
    show(terminal.path_lines(written.paths, written.kept))
    if fail_on and written.findings.reaches(fail_on):
        click.get_current_context().exit(1)
