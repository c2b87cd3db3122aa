"""Real files, with no options."""

import json

import pytest

from auditkit.columns import choose
from auditkit.columns.marks import choose_marks
from auditkit.read import read_ledger
from auditkit.settings import Settings


def chosen(path):
    ledger = read_ledger(path, Settings())
    marks = choose_marks(ledger, Settings())
    assert not marks.marked
    return ledger, choose(ledger, None, Settings(), marks.columns).columns


@pytest.mark.parametrize(
    ("name", "drivers", "giveaways"),
    [
        ("nyc_taxi", {"distance", "minutes"}, {"tip", "total"}),
        ("montgomery_payroll", {"employee_position_title", "assignment_category"}, set()),
        ("college_fuel_deliveries", {"Gallons", "Fuel Type"}, {"Unit Cost"}),
        ("canada_travel", {"days", "destination_en"}, {"airfare", "lodging", "meals"}),
        ("home_utility_bills", {"kwh", "ccf"}, {"gasbill", "elecbill"}),
        (
            "scms_shipments",
            {"Line Item Quantity", "Item Description"},
            {"Pack Price", "Unit Price", "Line Item Insurance (USD)", "ID"},
        ),
    ],
)
def test_ledgers(data, name, drivers, giveaways):
    manifest = json.loads((data / "ledgers" / "manifest.json").read_text())
    _, columns = chosen(data / "ledgers" / f"{name}.csv.gz")

    assert columns.target == manifest[name]["target"]
    assert drivers <= set(columns.using)
    assert not giveaways & set(columns.using)


def test_exports(data):
    expected = json.loads((data / "exports" / "expected.json").read_text(encoding="utf-8"))
    for name, about in expected.items():
        if "amount" in about:
            ledger, columns = chosen(data / "exports" / name)
            amount = {"Gross": "Net", "Debit": "Amount"}.get(about["amount"], about["amount"])
            assert columns.target == (ledger.net or amount), name
            assert columns.date is not None, name
