"""From a ledger to its findings, where the forger recomputed everything."""

import numpy as np
import pytest
from typed_ledgers import invoices, payslips

import auditkit

FORGED = 390
NORMAL = np.arange(400) < 300


def audit(table, nameless, target):
    if not nameless:
        return auditkit.audit(table, normal=NORMAL)
    names = [f"c{number}" for number in range(table.shape[1])]
    target = names[table.columns.get_loc(target)]
    return auditkit.audit(table.set_axis(names, axis=1), normal=NORMAL, target=target)


def assert_leads(result):
    assert result.rows["score"].idxmax() == FORGED
    assert result.rows["priority"][FORGED] == "high"


@pytest.mark.parametrize("nameless", [False, True])
def test_a_raised_price(nameless):
    table = invoices()
    price = round(1.3 * table["Unit price"][FORGED], 2)
    net = round(price * table["Quantity"][FORGED], 2)
    tax = round(net * round(table["Tax"][FORGED] / table["Net"][FORGED], 2), 2)
    table.loc[FORGED, ["Unit price", "Net", "Tax", "Gross"]] = [price, net, tax, net + tax]

    assert_leads(audit(table, nameless, "Gross"))


@pytest.mark.parametrize("nameless", [False, True])
def test_a_raised_salary(nameless):
    table = payslips()
    # The pay and deductions of someone a grade higher, for the same hours.
    table.loc[FORGED] = table.query("Grade == 'G3'").iloc[0]
    table.loc[FORGED, "Grade"] = "G2"

    assert_leads(audit(table, nameless, "Gross pay"))
