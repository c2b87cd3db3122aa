"""Find the ledger rows that differ from what the other columns predict."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from auditkit.errors import InputError
from auditkit.version import VERSION

if TYPE_CHECKING:
    from auditkit.api import audit, compare, evaluate, fit, inspect, load, sample
    from auditkit.api.result import Model, Result
    from auditkit.api.sampling import Conclusion, Sample
    from auditkit.estimator import ResidualDetector

__version__ = VERSION
__all__ = [
    "Conclusion",
    "InputError",
    "Model",
    "ResidualDetector",
    "Result",
    "Sample",
    "audit",
    "compare",
    "evaluate",
    "fit",
    "inspect",
    "load",
    "sample",
]


def __getattr__(name: str) -> Any:
    """Imports on first use, so that `auditkit --help` does not wait for pandas."""
    if name not in __all__:
        raise AttributeError(f"module 'auditkit' has no attribute {name!r}")
    module = "estimator" if name == "ResidualDetector" else "api"
    return getattr(import_module(f"auditkit.{module}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
