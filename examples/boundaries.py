"""Draw where three cross-checks put the edge of normal, on data of three shapes.

python examples/boundaries.py [picture.png]
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from auditkit.model.cross_checks import fit_cross_check
from auditkit.settings import Settings

CHECKS = ("envelope", "ocsvm", "forest")
ROWS = 1000
INSIDE = 0.95  # the share of held-out rows that each boundary encloses
EDGE = 3.5


def shapes(seed: int = 0) -> dict[str, np.ndarray]:
    """Three sets of standardised points."""
    random = np.random.default_rng(seed)
    noise = random.normal(size=(ROWS, 2))
    along = random.uniform(-1, 1, ROWS)
    points = {
        "One cluster": noise @ [[1.0, 0.8], [0.0, 0.6]],
        "Two clusters": noise + random.choice([-3.5, 3.5], size=(ROWS, 1)),
        "Not Gaussian": 0.07 * noise + np.column_stack([np.sin(2.2 * along), -np.cos(2.2 * along)]),
    }
    return {title: (x - x.mean(axis=0)) / x.std(axis=0) for title, x in points.items()}


def beyond_boundary(name: str, normal: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Positive for the points outside. Half the normal rows fit the check, and half place it."""
    fitted, held_out = np.array_split(normal, 2)
    check = fit_cross_check(name, fitted, Settings())
    return check.score(points) - np.quantile(check.score(held_out), INSIDE)


def draw(path: Path) -> None:
    steps = np.linspace(-EDGE, EDGE, 150)
    grid = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    figure = Figure(figsize=(7, 7), layout="constrained")
    for panels, (title, normal) in zip(figure.subplots(3, 3), shapes().items(), strict=True):
        panels[0].set_ylabel(title, fontsize=12)
        for panel, name in zip(panels, CHECKS, strict=True):
            beyond = beyond_boundary(name, normal, grid).reshape(len(steps), -1)
            panel.contourf(steps, steps, beyond, [beyond.min(), 0], colors="#dbe9f6")
            panel.contour(steps, steps, beyond, [0], colors="#1f5f99")
            panel.scatter(*normal[::3].T, s=3, color="#333333", linewidths=0)
            panel.set(xticks=[], yticks=[], xlim=(-EDGE, EDGE), ylim=(-EDGE, EDGE))
    for panel, name in zip(figure.axes, CHECKS, strict=False):
        panel.set_title(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=90)


if __name__ == "__main__":
    picture = Path(sys.argv[1] if len(sys.argv) > 1 else "reports/boundaries.png")
    draw(picture)
    print(f"Wrote {picture}")
