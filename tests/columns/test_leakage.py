"""Columns that leak the amount are known by their values, left out, and warned of."""

import numpy as np
import pytest
from typed_ledgers import cents, invoices, loans, payslips, price_list, typed_ledger

import auditkit
from auditkit.columns import choose
from auditkit.settings import Settings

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


def selected(table, **options):
    return choose(typed_ledger(table), None, Settings(**options))


@pytest.mark.parametrize("nameless", [False, True])
@pytest.mark.parametrize("scale", [0.01, 1, 100])
def test_a_tripled_price_in_whole_units(scale, nameless):
    table = price_list(400)
    table.loc[FORGED, ["Unit price", "Amount"]] *= 3
    table[["Unit price", "Amount"]] *= scale

    assert_leads(audit(table, nameless, "Amount"))


@pytest.mark.parametrize("heading", ["Unit price", "Rate", "Price in pence"])
@pytest.mark.parametrize("dropped", [[], ["Quantity"]])
def test_a_price_leaks_in_any_unit_and_without_its_quantity(heading, dropped):
    table = price_list().drop(columns=dropped)
    table[heading] = table.pop("Unit price") * 100

    assert list(selected(table).leaky) == [heading]


def test_a_padded_instalment():
    table = loans()
    table.loc[FORGED, "payment"] *= 1.25

    assert_leads(auditkit.audit(table, normal=NORMAL))


@pytest.mark.parametrize("months", [(24, 36, 60), (300, 360), (36,)])
@pytest.mark.parametrize(
    ("principal", "rate"),
    [
        ("Principal", "Rate"),
        ("Opening balance", "Rate"),
        ("Amount", "interest_rate"),
        ("c0", "APR %"),
    ],
)
def test_an_interest_rate_is_no_leak(principal, rate, months):
    table = loans(months=months).rename(columns={"loan_amount": principal, "interest_rate": rate})

    selection = selected(table, target="payment")

    assert {principal, rate} <= set(selection.columns.using)
    assert (selection.leaky, selection.warnings) == ({}, ())


def test_what_is_worked_out_from_an_instalment_leaks():
    table = loans().eval("Repayable = payment * term").eval("Interest = Repayable - loan_amount")

    selection = selected(table.round(2), target="payment")

    assert list(selection.leaky) == ["Repayable", "Interest"]
    assert selection.columns.using == ("loan_amount", "term", "interest_rate")


def test_a_bank_balance_is_no_principal_on_the_strength_of_a_few_rows():
    table = {"Balance": [900.0, 1_450, 2_300, 4_100], "Amount": [12.5, 40, 77, 95]}

    assert selected(table).columns.using == ()


def test_a_low_elasticity_clears_a_rate_where_no_heading_speaks_of_a_loan():
    table = loans().rename(columns={"loan_amount": "c0", "interest_rate": "Rate"})

    assert selected(table, target="payment").columns.using == ("c0", "term", "Rate")


def test_a_rate_on_money_is_no_price_even_in_an_exact_product():
    table = loans().eval("payment = loan_amount * interest_rate / 1200").round(2)

    selection = selected(table, target="payment")

    assert [relation.operation for relation in selection.columns.relations] == ["product"]
    assert selection.columns.using == ("loan_amount", "interest_rate")


def test_hours_per_week_are_hours_and_a_rate_per_hour_is_a_price():
    table = price_list().set_axis(["Job", "Hours per week", "Rate per hour", "Pay"], axis=1)

    assert selected(table).columns.using == ("Job", "Hours per week")


def test_every_leak_has_a_reason_whether_or_not_it_is_used():
    for options in ({}, {"target": "Net", "using": ("Item", "Quantity")}):
        selection = selected(invoices(), **options)
        assert list(selection.leaky) == ["Unit price", "Tax", "Gross"]
        assert selection.leaky["Tax"] == "is tied to Net by an exact relation"
        assert selection.warnings == ()


@pytest.mark.parametrize(
    ("using", "opening"),
    [
        (("Tax", "Gross"), "Only the arithmetic of Net"),
        (("Item", "Unit price"), "Little more than"),
    ],
)
def test_leaks_that_the_user_names_are_used_with_a_warning(using, opening):
    selection = selected(invoices(), target="Net", using=using)

    assert selection.columns.using == using
    (warning,) = selection.warnings
    assert warning.startswith(opening)
    assert using[-1] in warning


def test_a_model_of_nothing_but_arithmetic_says_so():
    net = cents(np.random.default_rng(0), 60)
    tax = (0.2 * net).round(2) * (np.arange(60) % 3 > 0)

    selection = selected({"Net": net, "VAT": tax, "Gross": net + tax})

    assert selection.columns.using == ("VAT", "Gross")
    assert selection.warnings[0].startswith("Only the arithmetic of Net was tested.")


def test_a_tax_number_that_few_rows_have_is_no_band():
    table = invoices(60)[["Item", "Quantity", "Net"]].assign(Registration="000")
    table.loc[table["Net"].nlargest(3).index, "Registration"] = ["551", "428", "215"]

    assert selected(table).leaky == {}


def test_last_years_sales_predict_this_years():
    rng = np.random.default_rng(0)
    before = cents(rng, 200, 90_000, spread=1.5)
    table = {"Sales 2024": before, "Sales 2025": (before * rng.lognormal(0, 0.05, 200)).round(2)}

    selection = selected(table, target="Sales 2025")

    assert (selection.columns.using, selection.warnings) == (("Sales 2024",), ())


def test_the_same_amount_in_another_currency_leaks():
    rng = np.random.default_rng(0)
    amount = cents(rng, 200)
    yen = (amount * rng.uniform(148, 152, 200)).round()

    assert list(selected({"Amount JPY": yen, "Amount": amount}, target="Amount").leaky) == [
        "Amount JPY"
    ]
