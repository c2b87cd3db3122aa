"""Puts lines and progress on the terminal."""

import re
import shutil
import sys
import textwrap
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from auditkit.render.terminal import Line

TONES: dict[str, dict[str, Any]] = {
    "heading": {"bold": True},
    "warning": {"fg": "yellow", "bold": True},
    "high": {"fg": "red", "bold": True},
    "medium": {"fg": "yellow"},
    "low": {"fg": "cyan"},
}
# Control characters, those that reorder text, and halves of characters.
UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
WIDEST = 120
LONG_WORK = 10  # seconds
LONG_PASS = 3  # for work that is measured, which only a large ledger has


def harmless(text: str) -> str:
    """Text that cannot move the cursor, change the colours or start a line of its own."""
    return UNSAFE.sub(" ", text)


def show(lines: Iterable["Line"]) -> None:
    """Lines are wrapped on a terminal only, so that a log can be searched."""
    width = min(shutil.get_terminal_size().columns, WIDEST)
    for line in lines:
        label, text = harmless(line.label), harmless(line.text)
        if sys.stdout.isatty():
            wrapped = textwrap.wrap(text, max(width - len(label) - 1, 30), break_on_hyphens=False)
            text = ("\n" + " " * len(label)).join(wrapped)
        if line.tone:
            tone = TONES[line.tone]
            label, text = (
                (click.style(label, **tone), text) if label else ("", click.style(text, **tone))
            )
        click.echo((label + text).rstrip())


class ProgressLine:
    """Shows progress on one line of a terminal, or in a log at each tenth of long work."""

    def __init__(self) -> None:
        self.started = time.monotonic()
        self.last = ""

    def __call__(self, step: str, done: float | None) -> None:
        if sys.stderr.isatty():
            self._rewrite(f"{step}..." if done is None else f"{step}... {done:.0%}")
            return
        line = f"{step}..." if done is None else f"{step}... {int(done * 10) * 10}%"
        patience = LONG_WORK if done is None else LONG_PASS
        if line != self.last and time.monotonic() - self.started > patience:
            click.echo(line, err=True)
            self.last = line

    def __enter__(self) -> "ProgressLine":
        return self

    def __exit__(self, *_: object) -> None:
        if sys.stderr.isatty():
            self._rewrite("")

    def _rewrite(self, line: str) -> None:
        click.echo(f"\r{' ' * len(self.last)}\r{line}", err=True, nl=False)
        self.last = line
