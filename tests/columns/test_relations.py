from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from typed_ledgers import cents, invoices, payslips, recompute, typed_ledger

from auditkit.columns.relation_search import find_relations
from auditkit.columns.relations import formula
from auditkit.records.columns import Columns

ROWS = 300


def columns_of(ledger):
    numbers = [name for name, kind in ledger.kinds.items() if kind == "number"]
    relations, _ = find_relations(ledger, {n: ledger.table[n].to_numpy() for n in numbers})
    return Columns(numbers[0], (), currency=ledger.currency, relations=relations)


def stated(table):
    return [f"{r.result} = {formula(r)}" for r in columns_of(typed_ledger(table)).relations]


def ingredients(seed, rows=ROWS):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "a": cents(rng, rows, 900),
            "b": cents(rng, rows, 90),
            "c": cents(rng, rows, 40),
            "rare": cents(rng, rows, 9) * (rng.random(rows) < 0.05),
            "n": rng.integers(1, 60, rows),
            "m": rng.choice([1, 1.5, 2], rows),
            "off": rng.choice([0, 0, 0, 0.1, 0.25], rows),
            "deal": 0.3 * (rng.random(rows) < 0.04),
            "pct": rng.choice([7, 19], rows),
        }
    )


RECIPES = {
    "a + b": "a + b",
    "a - b - c": "a - b - c",
    "a + b + rare - c": "a + b + rare - c",
    "b x n": "b * n",
    "b x n x m": "b * n * m",
    "b x n / 60": "b * n / 60",
    "b x n x 1.2": "b * n * 1.2",
    "b x n x (1 - off)": "b * n * (1 - off)",
    "b x n x (1 - deal)": "b * n * (1 - deal)",
    "a x off": "a * off",
    "a x pct / 100": "a * pct / 100",
    "a x (1 + pct / 100)": "a * (1 + pct / 100)",
    "17.5% of a": "a * 0.175",
    "a x 1.0825": "a * 1.0825",
}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("written", RECIPES)
def test_a_relation_is_found_despite_rounding_and_its_breaks_are_named(written, seed):
    table = ingredients(seed)
    table["z"] = table.eval(RECIPES[written]).round(2)
    broken = np.sort(np.random.default_rng(seed).choice(ROWS, 6, replace=False))
    table.loc[broken, "z"] += 50 * np.arange(1, 7)
    ledger = typed_ledger(table)

    check = recompute(ledger, columns_of(ledger))

    assert check.summary == f"z = {written} fails in 6 of 300 rows."
    assert check.hit.tolist() == broken.tolist()
    assert [round(p.amount) for p in check.patterns] == [300, 250, 200, 150, 100, 50]


@pytest.mark.parametrize("rows", [8, 20, 300])
@pytest.mark.parametrize("seed", range(8))
def test_unrelated_and_roughly_related_columns_have_no_relation(seed, rows):
    rng = np.random.default_rng(seed)
    table = ingredients(seed, rows)
    table["rough"] = ((table["a"] + table["b"]) * rng.lognormal(0, 0.01, rows)).round(2)
    for name in "uvw":
        table[name] = rng.integers(0, 3, rows)
    assert stated(table) == []


def test_each_relation_of_an_invoice_is_stated_once():
    assert stated(invoices()) == [
        "Net = Quantity x Unit price",
        "Tax = 0% or 5% or 20% of Net",
        "Gross = Net + Tax",
    ]


@pytest.mark.parametrize("decimals", [2, 0, -1])
def test_a_single_tax_rate_does_not_disguise_the_sum(decimals):
    net = cents(np.random.default_rng(0), ROWS).round(decimals)
    table = {"Net": net, "VAT": (0.2 * net).round(2), "Gross": (1.2 * net).round(2)}
    assert stated(table) == ["VAT = 20% of Net", "Gross = Net + VAT"]


def test_deductions_are_taken_from_the_subtotal():
    assert stated(payslips()) == [
        "Pension = 5% of Gross pay",
        "Net pay = Gross pay - Income tax - Pension",
    ]
    table = ingredients(0).eval("d = a + b").eval("e = d - c")
    assert stated(table.round(2)) == ["d = a + b", "e = d - c"]


def test_several_fixed_rate_deductions_from_round_salaries():
    salary = cents(np.random.default_rng(0), ROWS, 40_000, 0.3).round(-2)
    table = pd.DataFrame({"Salary": salary, "Tax": 0.2 * (salary - 9000), "Fund": 0.06 * salary})
    table = table.eval("Levy = 0.0145 * Salary").eval("Paid = Salary - Tax - Fund - Levy")
    assert stated(table.round(2))[-1] == "Paid = Salary - Tax - Fund - Levy"


def test_a_price_worked_back_from_the_amount_breaks_nothing():
    table = ingredients(0)[["n", "a"]].eval("each = a / n").round(2)
    ledger = typed_ledger(table)
    assert recompute(ledger, columns_of(ledger)).summary == "a = n x each holds in all 300 rows."


def test_a_quantity_that_is_nearly_always_one_is_still_a_factor():
    table = ingredients(0)[["b"]].assign(n=np.where(np.arange(ROWS) % 25, 1, 3)).eval("z = b * n")
    assert stated(table.round(2)) == ["z = b x n"]


def test_an_empty_term_is_zero_and_an_unreadable_one_is_not_tested():
    table = ingredients(0)[["a", "b", "rare"]].eval("z = a + b + rare").round(2)
    table = table.replace(0, np.nan)
    table.loc[[3, 4], "b"] = np.nan
    ledger = typed_ledger(table, unreadable={"b": {4: "B6 holds an error."}})

    check = recompute(ledger, columns_of(ledger))

    assert check.summary == "z = a + b + rare fails in 1 of 299 rows."
    assert check.hit.tolist() == [3]


def test_a_break_gives_its_size_and_currency_but_no_other_cell():
    table = invoices().assign(Currency="EUR")
    table.loc[7, "Gross"] -= 1234.5
    ledger = typed_ledger(table, currency="Currency")

    (pattern,) = recompute(ledger, columns_of(ledger)).patterns

    assert pattern.reason == "Gross is 1,234.50 EUR less than Net + Tax."
    assert (pattern.records, pattern.currency) == ((7,), "EUR")


def statement(layout):
    rng = np.random.default_rng(1)
    amount = cents(rng, ROWS) * rng.choice([1, -1], ROWS)
    account = rng.choice(["Cash", "Bank", "Card"], ROWS)
    table = pd.DataFrame(
        {
            "Account": {"blocks": np.sort(account), "mixed": account}.get(layout, "Bank"),
            "Out": np.where(amount < 0, -amount, np.nan),
            "In": np.where(amount > 0, amount, np.nan),
        }
    )
    table["Left"] = (5000 + pd.Series(amount).groupby(table["Account"]).cumsum()).round(2)
    return table[::-1].reset_index(drop=True) if layout == "newest first" else table


@pytest.mark.parametrize("layout", ["plain", "newest first", "blocks", "mixed"])
def test_a_running_balance_is_recomputed_the_same_whole_or_in_chunks(layout):
    table = statement(layout)
    changed = [49, 50, 177]  # the first two lie on either side of a chunk's edge
    table.loc[changed, "In"] = table.loc[changed, "In"].fillna(0) + 25
    ledger = typed_ledger(table)
    columns = columns_of(ledger)

    whole = recompute(ledger, columns)

    assert set(columns.relations[0].terms) == {"In", "Out"}
    assert whole.hit.tolist() == changed
    assert recompute(ledger, columns, chunk_rows=50) == whole


def test_a_balance_brought_forward_is_no_break():
    table = statement("plain")
    table.loc[100, ["In", "Out"]] = np.nan
    ledger = typed_ledger(table)
    assert recompute(ledger, columns_of(ledger)).summary.endswith("holds in all 298 rows.")


def test_a_later_file_without_a_relations_columns_keeps_the_other_relations():
    columns = columns_of(typed_ledger(invoices()))
    later = typed_ledger(invoices(50, seed=1).drop(columns="Tax"))
    assert recompute(later, columns).summary == "Net = Quantity x Unit price holds in all 50 rows."
    assert not recompute(later, replace(columns, relations=())).ran
