"""The `auditkit` command. Each subcommand imports what it needs, so that `--help` is instant."""

import atexit
import gc
import io
import os
import sys
from typing import Any

import click

from auditkit import __version__, worker
from auditkit.cli import commands
from auditkit.cli.screen import harmless
from auditkit.errors import InputError

REFUSED, BROKEN, INTERRUPTED = 2, 3, 130  # exit statuses; 1 is kept for --fail-on
FITTING = ("run", "fit", "demo")  # the subcommands that need scikit-learn


class Program(click.Group):
    """The group of subcommands. It turns any failure into one message and an exit status."""

    def main(self, *args: Any, **options: Any) -> Any:
        # On Windows, click would expand patterns itself: *.xlsx would take in Excel's lock files,
        # and GL[1].csv would become GL1.csv. The reader expands them with more care.
        options["windows_expand_args"] = False
        return super().main(*args, **options)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit, BrokenPipeError):
            raise
        except InputError as error:
            message, status = f"Error: {error}", REFUSED
        except KeyboardInterrupt:
            message, status = "Stopped. No output was left half written.", INTERRUPTED
        except MemoryError:
            message = "Error: out of memory. Save the ledger as CSV and pass --chunk-rows 50000."
            status = REFUSED
        except Exception as error:
            if os.environ.get("AUDITKIT_DEBUG"):
                raise
            message = (
                f"auditkit failed through a fault of its own ({type(error).__name__}: {error}). "
                "Set AUDITKIT_DEBUG=1 and run again for the details to report."
            )
            status = BROKEN
        click.echo(harmless(message), err=True)
        raise click.exceptions.Exit(status)


@click.group(
    "auditkit",
    cls=Program,
    commands=commands.ALL,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="auditkit")
@click.pass_context
def main(context: click.Context) -> None:
    """Find the ledger rows that differ from what the other columns predict.

    Start with `auditkit demo`, then `auditkit run YOUR-LEDGER.xlsx`.
    """
    if "numpy" in sys.modules:  # another program is calling, and the process is not ours to tune
        return
    # The libraries make a million lasting objects. Searching them for garbage, while they load
    # and again at exit, would be a fifth of a small run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # The matrices here are too small to share out, and idle BLAS threads spin on the other core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow's own allocator would never reuse what the workbook reader frees.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if context.invoked_subcommand in FITTING:
        context.with_resource(worker.running())
