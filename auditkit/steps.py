"""What the steps of a run share: a bar that shows how far they are, and a memo of their results."""

from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")

STEPS = READING, CHOOSING, LEARNING, SCORING, TESTING, RANKING, WRITING = (
    "Reading",
    "Choosing the columns",
    "Learning",
    "Scoring",
    "Running the tests",
    "Ranking the leads",
    "Writing",
)

# Is told the work under way, and the share of it that is done if that can be measured.
Progress = Callable[[str, float | None], None]


def silent(work: str, done: float | None) -> None:
    """Progress that nobody watches."""


class ProgressBar:
    """How far a whole run is. Each of `STEPS` fills an equal part; other work is just named."""

    def __init__(self) -> None:
        self.text, self.share = "Starting", 0.0

    def __call__(self, work: str, done: float | None) -> None:
        self.text = work
        if work in STEPS:
            self.share = max(self.share, (STEPS.index(work) + (done or 0)) / len(STEPS))
        elif done is not None:
            self.text += f" ({done:.0%})"


class Memo:
    """The last result of each step, so that a rerun does only the steps whose key has changed."""

    def __init__(self) -> None:
        self._last: dict[str, tuple[object, Any]] = {}

    def reuse(self, step: str, key: object, work: Callable[..., T], *arguments: Any) -> T:
        """`work(*arguments)`, whose result `key` must decide. Nobody may change that result."""
        if step not in self._last or self._last[step][0] != key:
            self._last.pop(step, None)  # which frees its memory for the work
            self._last[step] = key, work(*arguments)
        return self._last[step][1]
