"""From files or a DataFrame to a `Ledger`. Start in `reader.py`.

`formats/` gives a file's raw cells, `values/` reads their text as amounts and dates, and `layout/`
tells the records from the header, the totals and the notes.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from auditkit.read.reader import read_chunks, read_ledger, sheet_names
    from auditkit.read.values.amounts import read_amount

__all__ = ["read_amount", "read_chunks", "read_ledger", "sheet_names"]


def __getattr__(name: str) -> Any:
    """Imports on first use, so that `formats.preload` can start before pandas is loaded."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = "values.amounts" if name == "read_amount" else "reader"
    return getattr(import_module(f"{__name__}.{module}"), name)
