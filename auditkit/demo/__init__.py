"""The ledger behind `auditkit demo`. `examples/make_ledgers.py` makes it."""

from importlib.resources import files
from pathlib import Path

from auditkit.errors import InputError

LEDGER = "demo-purchases.xlsx"


def write_ledger(folder: Path | str) -> Path:
    """Copy the demo's workbook into `folder`, where the user can open it."""
    path = Path(folder) / LEDGER
    content = files(__name__).joinpath(LEDGER).read_bytes()
    try:
        if not path.exists() or path.read_bytes() != content:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. Close it, or choose another folder with --out."
        ) from error
    return path
