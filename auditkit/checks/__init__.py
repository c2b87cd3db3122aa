"""The classic audit tests. They read all the records and never change a row's score."""

from auditkit.checks.registry import TESTS, check_tests
from auditkit.checks.runs import (
    ClassicPart,
    classic_part,
    finish_classic,
    merge_classic,
    run_classic,
)

__all__ = [
    "TESTS",
    "ClassicPart",
    "check_tests",
    "classic_part",
    "finish_classic",
    "merge_classic",
    "run_classic",
]
