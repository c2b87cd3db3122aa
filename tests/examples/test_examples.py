import runpy
from pathlib import Path

import pandas as pd
import pytest

from auditkit.demo import LEDGER, write_ledger

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run an example in an empty folder, and give the lines that it printed."""
    monkeypatch.chdir(tmp_path)

    def printed(script):
        runpy.run_path(str(EXAMPLES / script))
        return capsys.readouterr().out.splitlines()

    return printed


def test_the_ledgers_are_what_their_generator_makes(tmp_path):
    runpy.run_path(str(EXAMPLES / "make_ledgers.py"))["write_all"](tmp_path, tmp_path)

    for name in ("purchases.csv", "payroll.csv", "takings.csv"):
        assert (tmp_path / name).read_text() == (EXAMPLES / name).read_text()
    shipped = write_ledger(tmp_path / "shipped")
    sheets = [pd.read_excel(path, engine="openpyxl") for path in (tmp_path / LEDGER, shipped)]
    pd.testing.assert_frame_equal(*sheets)


def test_checked_rows(run, tmp_path):
    ledger = pd.read_csv(EXAMPLES / "purchases.csv")
    padded = ledger.query("Item == 'Toner cartridge' and `Unit price` == 46")["Net"].item()
    doubled = ledger.loc[ledger.duplicated("Invoice"), "Invoice"].item()

    leads = "\n".join(run("checked_rows.py"))

    assert f"Net {padded:,.2f} is" in leads and doubled in leads
    assert {path.suffix for path in tmp_path.glob("reports/purchases.*")} == {".xlsx", ".html"}


def test_next_month(run):
    assert run("next_month.py")[0].startswith("E117 Gross pay")


def test_quiet_days(run):
    first = run("quiet_days.py")[0]
    assert first.startswith("2025-12-25") and "Christmas Day" in first
