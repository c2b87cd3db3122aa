"""The choices depend on the normal records alone: not on their order, nor on the unit of money."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from typed_ledgers import cents, invoices, loans, payslips, price_list, recompute, typed_ledger

import auditkit
from auditkit.columns import choose
from auditkit.errors import InputError
from auditkit.settings import Settings


def worked_back(rows, seed):
    """The price is the amount over the quantity, rounded, so their product is a few cents out."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"Units": rng.integers(1, 60, rows), "Cost": cents(rng, rows, 900)})
    return table.eval("Each = Cost / Units").round(2)


MONEY = {
    invoices: ["Unit price", "Net", "Tax", "Gross"],
    payslips: ["Gross pay", "Income tax", "Pension", "Net pay"],
    price_list: ["Unit price", "Amount"],
    loans: ["loan_amount", "payment"],
    worked_back: ["Cost", "Each"],
}


def outcome(table, normal=None):
    """All that is chosen, less the rounding that a relation allows, and the rows that break one."""
    ledger = typed_ledger(table)
    try:
        selection = choose(ledger, normal, Settings())
    except InputError as refusal:
        return str(refusal)
    relations = [replace(r, tolerance=0, slack=()) for r in selection.columns.relations]
    broken = recompute(ledger, selection.columns).hit.tolist() if normal is None else []
    return selection.choices, selection.warnings, selection.leaky, relations, sorted(broken)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("nameless", [False, True])
@pytest.mark.parametrize("make", MONEY)
def test_the_unit_of_money_changes_nothing(make, nameless, seed):
    table = make([30, 120, 400][seed], seed)
    table.loc[3, MONEY[make][-1]] += 7
    scaled = table.assign(**{name: (table[name] * 100).round(2) for name in MONEY[make]})
    names = [f"c{n}" for n in range(table.shape[1])] if nameless else table.columns

    assert outcome(scaled.set_axis(names, axis=1)) == outcome(table.set_axis(names, axis=1))


@pytest.mark.parametrize("rows", [15, 400, 13_000])
def test_the_order_of_the_rows_changes_nothing(rows):
    rng = np.random.default_rng(rows)
    table = invoices(rows).rename(columns={"Invoice": "c0"})
    table["c1"] = 3 * np.arange(rows)
    for weak in range(6):  # on the edge of being useful, so that any other sample would differ
        table[f"k{weak}"] = (table["Net"] * rng.lognormal(0, 9, rows) > 500).map(str)
    shuffled = table.sample(frac=1, random_state=0)

    first, second = (choose(typed_ledger(t), None, Settings()) for t in (table, shuffled))

    assert first == second
    assert first.columns.document == "c0"


def test_tested_rows_and_the_seed_change_nothing():
    table = invoices().assign(Delivered=lambda t: t["Date"] + pd.Timedelta(days=2))
    normal = np.arange(400) < 200
    spoilt = table.copy()
    spoilt.loc[~normal, ["Date", "Item", "Quantity"]] = None
    spoilt.loc[~normal, "Net"] = cents(np.random.default_rng(0), 200)
    unreadable = {"Quantity": dict.fromkeys(range(200, 400), "It holds a note.")}

    first = choose(typed_ledger(table), normal, Settings())
    second = choose(typed_ledger(spoilt, unreadable=unreadable), normal, Settings(seed=5))

    assert first == second


@pytest.mark.parametrize("make", [invoices, price_list])
def test_the_unit_of_money_changes_no_finding(make):
    table = make(300)
    table.loc[[250, 280], MONEY[make]] *= 2
    scaled = table.assign(**{name: (table[name] * 100).round(2) for name in MONEY[make]})

    first, second = (auditkit.audit(t, normal=np.arange(300) < 200).rows for t in (table, scaled))

    assert first["priority"].equals(second["priority"])
    assert first["priority"][[250, 280]].tolist() == ["high", "high"]
    assert second["score"].to_numpy() == pytest.approx(first["score"].to_numpy(), abs=0.01)
