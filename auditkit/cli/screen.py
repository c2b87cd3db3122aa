"""Puts lines and progress on the terminal."""

import re
import shutil
import sys
import textwrap
import time
from collections.abc import Iterable
from itertools import chain
from typing import TYPE_CHECKING, Any

import click

from auditkit.steps import ProgressBar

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
BAR_WIDTH = 28
LOG_EVERY = 10  # seconds


def harmless(text: str) -> str:
    """Text that cannot move the cursor, change the colours or start a line of its own."""
    return UNSAFE.sub(" ", text)


def show(*sections: Iterable["Line"]) -> None:
    """Lines are wrapped on a terminal only, so that a log can be searched."""
    width = min(shutil.get_terminal_size().columns, WIDEST)
    for line in chain(*sections):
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


class ProgressLine(ProgressBar):
    """Shows the bar on one line of a terminal, or in a log every few seconds of long work."""

    def __init__(self) -> None:
        super().__init__()
        self.logged, self.line = time.monotonic(), ""

    def __call__(self, work: str, done: float | None) -> None:
        super().__call__(work, done)
        line = f"[{'#' * round(self.share * BAR_WIDTH):.<{BAR_WIDTH}}] {self.text}"
        if sys.stderr.isatty():
            self._rewrite(line[: shutil.get_terminal_size().columns - 1])
        elif time.monotonic() - self.logged > LOG_EVERY:
            click.echo(line, err=True)
            self.logged = time.monotonic()

    def __enter__(self) -> "ProgressLine":
        self(self.text, None)
        return self

    def __exit__(self, *_: object) -> None:
        self._rewrite("")

    def _rewrite(self, line: str) -> None:
        if line != self.line:
            click.echo(f"\r{' ' * len(self.line)}\r{line}", err=True, nl=False)
            self.line = line
