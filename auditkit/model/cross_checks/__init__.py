"""Second opinions: is this combination of values rare among the normal rows?"""

from collections.abc import Callable
from typing import Protocol

import numpy as np
from threadpoolctl import threadpool_limits

from auditkit.errors import find_name
from auditkit.model.cross_checks.autoencoder import Autoencoder, fit_autoencoder
from auditkit.model.cross_checks.envelope import Envelope, fit_envelope
from auditkit.model.cross_checks.forest import Forest, fit_forest
from auditkit.model.cross_checks.ocsvm import OneClassSvm, fit_ocsvm
from auditkit.model.network import Network
from auditkit.settings import CROSS_CHECKS, Settings

STORED = (Forest, OneClassSvm, Envelope, Autoencoder, Network)


class CrossCheck(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def note(self) -> str:
        """The method in a sentence or two, with any sampling or approximation."""

    def score(self, x: np.ndarray) -> np.ndarray:
        """Higher is odder. A row's score does not depend on the other rows."""


def fit_cross_check(name: str, x: np.ndarray, settings: Settings) -> CrossCheck:
    """Learns from normal rows, whose columns are finite and roughly standardised."""
    name = find_name(name, CROSS_CHECKS, "cross-check")
    x = np.asarray(x, dtype=float)
    if name == "forest":
        return fit_forest(x, settings.seed, settings.forest_params)
    others: dict[str, Callable[..., CrossCheck]] = {
        "ocsvm": fit_ocsvm,
        "envelope": fit_envelope,
        "autoencoder": fit_autoencoder,
    }
    with threadpool_limits(1):  # sums split among threads differ in their last digits
        return others[name](x, settings.seed)
