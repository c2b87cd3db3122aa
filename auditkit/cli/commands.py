"""The subcommands: each reads its options, calls a pipeline and prints the result.

Each imports what it needs only after `settings_from`, so that `--help` does not wait for pandas and
a workbook is read while pandas loads.
"""

import json
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from auditkit.cli import options
from auditkit.cli.options import PATH, Command, ledger_command, settings_from
from auditkit.cli.screen import ProgressLine, harmless, show
from auditkit.settings import Settings
from auditkit.store.settings_file import with_settings_file

if TYPE_CHECKING:
    from auditkit.render.outputs import Written


@ledger_command
@options.out
@options.fail_on
def run(ledgers: Sequence[Path], out: Path, fail_on: str | None, **given: Any) -> None:
    """Test a ledger, and write a workbook, a report and JSON.

    LEDGER is a workbook, a CSV or Parquet file, a folder of them, or several files with the same
    columns. What you leave out is chosen for you, and printed with the option that changes it.
    """
    settings = settings_from(given, ledgers)
    with ProgressLine() as progress:
        from auditkit import pipeline

        written = pipeline.run(ledgers, settings, out, progress)
    _report(written, fail_on)


@ledger_command
@click.option("--json", "as_json", is_flag=True, help="Print how the file was read, as JSON.")
def inspect(ledgers: Sequence[Path], as_json: bool, **given: Any) -> None:
    """Show how a ledger is read and what would be chosen."""
    settings = settings_from(given, ledgers)
    from auditkit import pipeline
    from auditkit.render import terminal
    from auditkit.render.json_report import population_json

    if not as_json:
        with ProgressLine() as progress:
            seen = pipeline.preview(ledgers, settings, progress)
        return show(terminal.preview_lines(seen))
    with ProgressLine() as progress:
        population, doubts = pipeline.read_only(ledgers, settings, progress)
    for doubt in doubts:
        click.echo(f"Warning: {harmless(doubt)}", err=True)
    return click.echo(json.dumps(population_json(population), indent=2))


@ledger_command
@click.option("--save", type=PATH, required=True, metavar="MODEL", help="The model file to write.")
def fit(ledgers: Sequence[Path], save: Path, **given: Any) -> None:
    """Learn from a ledger once, to test later files with `score`.

    It learns from the rows marked normal, or from every row if there are no marks.
    """
    settings = settings_from(given, ledgers)
    from auditkit import pipeline
    from auditkit.api import Model
    from auditkit.render import terminal
    from auditkit.render.outputs import check_model_path

    check_model_path(save, ledgers)
    with ProgressLine() as progress:
        model = Model.learnt(*pipeline.fit(ledgers, settings, progress))
    model.save(save)
    show(
        terminal.warning_lines(model.warnings),
        terminal.choice_lines(model.choices),
        terminal.fit_lines(model.columns, model.fits),
        terminal.path_lines([save]),
    )


@ledger_command
@click.argument("model", type=PATH)
@options.out
@options.fail_on
@click.option("--scheduler", metavar="ADDRESS", help="Score on the Dask cluster at this address.")
def score(
    model: Path, ledgers: Sequence[Path], out: Path, fail_on: str, scheduler: str, **given: Any
) -> None:
    """Test a ledger with a model that `fit` saved.

    The model's thresholds apply unless you give others.
    """
    settings, given = settings_from(given, ledgers), with_settings_file(given, "score", ledgers)
    from auditkit import pipeline
    from auditkit.store.model_file import load_model

    detector = load_model(model)
    if scheduler:
        from auditkit.engine.cluster import connected
    with ProgressLine() as progress, connected(scheduler) if scheduler else nullcontext() as client:
        scored = pipeline.score(detector, ledgers, settings, given, progress, out, client)
        written = pipeline.report(scored, out)
    _report(written, fail_on)


@ledger_command
def compare(ledgers: Sequence[Path], **given: Any) -> None:
    """Try every model on a ledger, with errors planted in it."""
    settings = settings_from(given, ledgers)
    from auditkit import pipeline
    from auditkit.render import terminal

    with ProgressLine() as progress:
        plan, table = pipeline.compare(ledgers, settings, progress)
    title = "Each model on rows it had not seen; choose with --model"
    show(terminal.choice_lines(plan.choices), terminal.table_lines(title, table))


@ledger_command
@options.out
def sample(ledgers: Sequence[Path], out: Path, **given: Any) -> None:
    """Draw a statistical sample, and write a workbook to fill in.

    Give --materiality to test the amounts for overstatement, or --tolerable-rate to test a control.
    """
    settings = settings_from(given, ledgers)
    from auditkit import sample_pipeline
    from auditkit.render import terminal
    from auditkit.render.sampling import sample_passages

    with ProgressLine() as progress:
        drawn = sample_pipeline.draw(ledgers, settings, progress)
        kept = drawn.write(path := drawn.path_in(out))
    show(
        terminal.warning_lines(drawn.design.warnings),
        terminal.choice_lines(drawn.design.choices),
        terminal.passage_lines(sample_passages(drawn.design)),
        terminal.path_lines([path], kept),
    )


@click.command(cls=Command)
@click.argument("workbook", metavar="SAMPLE.xlsx", type=PATH)
@options.out
def evaluate(workbook: Path, out: Path) -> None:
    """Project the errors in a filled-in sample, and bound them.

    It gives no conclusion while any item is blank. SAMPLE.xlsx is not changed.
    """
    from auditkit import sample_pipeline
    from auditkit.render import terminal
    from auditkit.render.sampling import evaluation_passages

    found, path, kept = sample_pipeline.conclude(workbook, out)
    show(
        terminal.warning_lines(found.design.warnings),
        terminal.passage_lines(evaluation_passages(found)),
        terminal.path_lines([path], kept),
    )


@click.command(cls=Command)
@options.out
def demo(out: Path) -> None:
    """Write a sample ledger with a few errors in it, and test it."""
    from auditkit import pipeline
    from auditkit.demo import write_ledger

    with ProgressLine() as progress:
        ledger = write_ledger(out)
        written = pipeline.run([ledger], Settings(), out, progress)
    click.echo(harmless(f"This is `auditkit run {ledger}`.") + "\n")
    _report(written, None)


@click.command(cls=Command)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="Default: any free one."
)
@click.option("--no-browser", is_flag=True, help="Only print the page's address.")
def ui(port: int, no_browser: bool) -> None:
    """Test or sample a ledger from a page in your browser. Nothing leaves this machine."""
    from auditkit.web import serve

    serve(port, open_browser=not no_browser)


ALL = [run, ui, demo, inspect, sample, evaluate, fit, score, compare]


def _report(written: "Written", fail_on: str | None) -> None:
    from auditkit.render import terminal

    show(
        terminal.findings_lines(written.findings), terminal.path_lines(written.paths, written.kept)
    )
    if fail_on and written.findings.reaches(fail_on):
        click.get_current_context().exit(1)
