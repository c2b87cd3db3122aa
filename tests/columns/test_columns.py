import numpy as np
import pandas as pd
import pytest
from typed_ledgers import cents, invoices, payslips, typed_ledger

from auditkit.columns import choose
from auditkit.errors import InputError
from auditkit.lexicon import meaning
from auditkit.read import read_ledger
from auditkit.settings import Settings

ROWS = 400
HEADINGS = {
    "German": "Rechnungsnr Datum Lieferant Artikel Menge Einzelpreis Netto MwSt Brutto",
    "French": "Facture Date Fournisseur Article Qté Prix_unitaire Montant_HT TVA Montant_TTC",
    "Spanish": "Factura Fecha Proveedor Artículo Cantidad Precio Base_imponible IVA Total",
    "Dutch": "Factuurnummer Datum Leverancier Artikel Aantal Stukprijs Bedrag BTW Totaal",
    "database": "inv_no post_dt vendor_id sku qty unit_cost amt_ex_vat vat_amt amt_inc_vat",
}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def chosen(table, normal=None, exclude=(), fields=None, **options):
    ledger = typed_ledger(table, **fields or {})
    return choose(ledger, normal, Settings(**options), exclude).columns


def nameless(table):
    return table.set_axis([f"c{number}" for number in range(table.shape[1])], axis=1)


def test_every_choice_is_stated_with_its_flag():
    choices = choose(typed_ledger(invoices()), None, Settings()).choices
    assert [(choice.value, choice.flag) for choice in choices] == [
        ("Net", "--target"),
        ("Date, Item, Quantity", "--using"),
        ("Unit price, Tax and Gross", "--using"),
        ("Date", "--date"),
        ("Supplier", "--party"),
        ("Invoice", "--document"),
    ]


@pytest.mark.parametrize("language", HEADINGS)
def test_invoices_in_other_words(language):
    names = HEADINGS[language].split()
    columns = chosen(invoices().set_axis(names, axis=1))
    assert (columns.document, columns.date, columns.party) == tuple(names[:3])
    assert (columns.target, columns.using) == (names[6], (names[1], names[3], names[4]))


@pytest.mark.parametrize("seed", range(6))
def test_invoices_with_meaningless_headings_in_any_order(seed):
    table = nameless(invoices(seed=seed)).sample(frac=1, axis=1, random_state=seed)
    columns = chosen(table)
    assert (columns.target, set(columns.using)) == ("c6", {"c1", "c3", "c4"})
    assert columns.document == "c0"


@pytest.mark.parametrize("target", ["Net", "Gross"])
def test_the_quantity_stays_and_all_that_follows_from_the_price_goes(target):
    assert chosen(invoices(), target=target).using == ("Date", "Item", "Quantity")


def test_deductions_give_pay_away_under_any_headings():
    columns = chosen(payslips())
    assert (columns.target, columns.using) == ("Gross pay", ("Grade", "Hours"))
    assert chosen(nameless(payslips()), target="c2").using == ("c0", "c1")
    assert chosen(nameless(payslips().iloc[:, :4]), target="c2").using == ("c0", "c1")


def test_a_price_goes_even_where_delivery_spoils_the_product(rng):
    table = invoices()[["Item", "Quantity", "Unit price", "Net"]]
    table["Net"] = (table["Net"] * (1 + 0.01 * rng.random(ROWS))).round(2)
    assert chosen(nameless(table), target="c3").using == ("c0", "c1")


@pytest.mark.parametrize("heading", ["Gallons", "Distance", "Hours", "Ad spend", "c1"])
def test_a_real_driver_stays_however_well_it_correlates(heading, rng):
    driver, kind = cents(rng, ROWS), rng.integers(0, 3, ROWS)
    cost = driver * 3 ** (1 + kind) * rng.lognormal(0, 0.002, ROWS)
    table = {"Kind": kind.astype(str), heading: driver, "Cost": cost.round(2)}
    assert chosen(table, target="Cost").using == ("Kind", heading)


@pytest.mark.parametrize("noise", [0, 2])
@pytest.mark.parametrize(
    "names", [("X1", "X2", "Y"), ("Labour", "Parts", "Total"), ("Fees", "Freight", "Total"), "ABC"]
)
@pytest.mark.parametrize("total_first", [False, True])
def test_with_nothing_else_to_go_on_the_sum_is_the_model(names, noise, total_first, rng):
    first, second = cents(rng, ROWS), cents(rng, ROWS)
    total = (first + second + noise * rng.normal(size=ROWS)).round(2)
    table = pd.DataFrame(dict(zip(names, (first, second, total), strict=True)))
    table = table.assign(Branch=rng.choice(list("NESW"), ROWS), Row=np.arange(ROWS))
    columns = chosen(table.iloc[:, ::-1] if total_first else table)
    assert (columns.target, set(columns.using)) == (names[2], set(names[:2]))


def test_a_budget_stays_and_its_variance_goes(rng):
    table = pd.DataFrame({"Budget": cents(rng, ROWS).round()})
    table["Actual"] = (table["Budget"] * rng.lognormal(0, 0.05, ROWS)).round(2)
    columns = chosen(table.eval("Variance = Actual - Budget"))
    assert (columns.target, columns.using) == ("Actual", ("Budget",))


def test_a_commission_is_predicted_from_its_sales(rng):
    sales = cents(rng, ROWS)
    commission = (0.05 * sales * rng.lognormal(0, 0.1, ROWS)).round(2)
    table = {"Sales": sales, "Commission": commission, "Net sales": sales - commission}
    assert chosen(table, target="Commission").using == ("Sales",)


def test_debits_and_credits_are_tested_together_and_give_nothing_away(rng):
    net = cents(rng, ROWS) * rng.choice([1, -1], ROWS)
    table = {
        "Soll": np.where(net > 0, net, np.nan),
        "Haben": np.where(net < 0, -net, np.nan),
        "Stand": net.cumsum().round(2),
        "Soll - Haben": net,
    }
    columns = chosen(table, fields={"net": "Soll - Haben"})
    assert (columns.target, columns.using) == ("Soll - Haben", ())
    assert chosen(table, fields={"net": "Soll - Haben"}, target="Soll,Haben") == columns


def test_ids_notes_marks_constants_and_repeats_are_left_out():
    table = invoices()[["Item", "Quantity", "Net"]].sort_values("Net", ignore_index=True)
    table["Seq"] = table["c9"] = np.arange(ROWS)
    table["Item name"] = table["Item"] + " (long name)"
    table["Comment"] = table["Status"] = np.where(table["Net"] > 500, "big", "small")
    table["Entity"] = "Head office"
    table["Text"] = [f"Paid {amount} on line {row}" for row, amount in enumerate(table["Net"])]
    assert chosen(table, exclude=["Status"]).using == ("Item", "Quantity")


def test_the_party_is_in_the_model_under_one_name_only():
    table = invoices()[["Item", "Quantity", "Net"]].rename(columns={"Item": "Vendor no"})
    table["Vendor name"] = table["Vendor no"] + " Ltd"
    columns = chosen(table)
    assert (columns.party, columns.using) == ("Vendor name", ("Quantity", "Vendor name"))
    assert chosen(table, using=("Vendor no",)).party == "Vendor no"


def test_a_few_kinds_of_ticket_are_no_document_numbers():
    columns = chosen(invoices()[["Item", "Quantity", "Net"]].rename(columns={"Item": "Ticket"}))
    assert (columns.document, columns.using) == (None, ("Ticket", "Quantity"))


def test_a_signed_amount_is_tested_ahead_of_its_debit_and_credit(rng):
    amount = pd.Series(cents(rng, ROWS) * rng.choice([1, -1], ROWS))
    table = {"Debit": amount.where(amount > 0), "Credit": -amount.where(amount < 0)}
    columns = chosen(table | {"Amount": amount})
    assert (columns.target, columns.using) == ("Amount", ())
    assert [relation.result for relation in columns.relations] == ["Amount"]


@pytest.mark.parametrize(("unreadable", "kept"), [(3, True), (120, False)])
def test_a_predictor_must_not_leave_many_rows_unscored(unreadable, kept):
    table = invoices()
    table.loc[: unreadable - 1, "Date"] = None
    fields = {"unreadable": {"Date": dict.fromkeys(range(unreadable), "It holds a note.")}}
    assert ("Date" in chosen(table, fields=fields).using) == kept


def test_every_number_is_kept_for_an_amount_that_passes_through_zero(rng):
    table = pd.DataFrame(rng.normal(size=(ROWS, 9)), columns=list("abcdefghi"))
    table["Amount"] = table @ rng.uniform(2, 9, 9) + rng.normal(size=ROWS)
    assert chosen(table).using == tuple("abcdefghi")


def test_people_with_one_row_each_are_parties_only_if_they_can_recur():
    table = payslips().assign(Employee=[f"E{row}" for row in range(ROWS)])
    first_half = np.arange(ROWS) < 200
    assert chosen(table, first_half).party is None
    assert chosen(table).party == "Employee"  # next month's file may hold them again
    two_months = table.assign(Employee=[f"E{row % 200}" for row in range(ROWS)])
    assert chosen(two_months, first_half).party == "Employee"


def test_the_few_useful_columns_are_found_among_a_hundred(rng):
    table = invoices(2000)
    noise = {f"n{n}": cents(rng, 2000) for n in range(45)}
    noise |= {f"k{n}": rng.integers(0, 9, 2000).astype(str) for n in range(45)}
    assert chosen(table.assign(**noise)).using == ("Date", "Item", "Quantity")


def test_only_the_normal_rows_decide(rng):
    table = invoices()
    normal = np.arange(ROWS) < 200
    spoilt = table.copy()
    spoilt.loc[~normal, "Net"] = cents(rng, 200)
    assert chosen(spoilt, normal) == chosen(table, normal)


def test_named_columns_are_obeyed_in_the_ledgers_spelling():
    options = {"using": ("unitprice", "TAX"), "party": "item", "date": "None", "show": ("gross",)}
    columns = chosen(invoices(), exclude=["Tax"], target=" net", **options)
    assert (columns.target, columns.using) == ("Net", ("Unit price", "Tax"))
    assert (columns.party, columns.date, columns.show) == ("Item", None, ("Gross",))
    assert [relation.result for relation in columns.relations] == ["Net", "Tax", "Gross"]


@pytest.mark.parametrize("names", [("Fees", "Expenses"), ("Amount 1", "Amount 2"), ("a", "b")])
def test_a_real_tie_is_a_question(names, rng):
    with pytest.raises(InputError, match=f"Which column.*'{names[0]}' and '{names[1]}'.*--target"):
        chosen({name: cents(rng, ROWS) for name in names})


def test_the_same_amount_twice_is_no_tie(rng):
    amount = cents(rng, ROWS)
    columns = chosen({"Amount": amount, "Amount booked": amount})
    assert (columns.target, columns.using) == ("Amount", ())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "Nett"}, "Did you mean 'Net'"),
        ({"target": "Item"}, "does not hold numbers"),
        ({"target": "Net", "using": ("Net",)}, "from itself"),
        ({"date": "Item"}, "does not hold dates"),
        ({"party": "Net"}, "amount being tested"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        chosen(invoices(), **options)


@pytest.mark.parametrize("rows", range(1, 12))
def test_tiny_ledgers_with_gaps_get_a_choice(rows):
    table = invoices(rows).assign(Empty=np.nan, Zero=0.0)
    table.loc[0, ["Date", "Quantity", "Supplier"]] = None
    assert chosen(table).target in ("Net", "Gross")


@pytest.mark.parametrize(
    ("heading", "holds"),
    [
        ("Amount excl. VAT", "money"),
        ("VAT amount", "extra"),
        ("Rechnungsbetrag (€)", "money"),
        ("Cost centre", "id"),
        ("No. of nights", "quantity"),
        ("Overtime hours", "quantity"),
        ("Cost per mile", "price"),
        ("Stundenlohn", "price"),
        ("ClosingBalance", "balance"),
        ("Budget amount", "baseline"),
        ("Directorate", ""),
    ],
)
def test_what_a_heading_means(heading, holds):
    assert meaning(heading) == holds


def chosen_as_read(table):
    ledger = read_ledger(pd.DataFrame(table), Settings())
    return choose(ledger, None, Settings()).columns


def test_the_net_is_chosen_in_any_order_of_columns():
    assert chosen(invoices().iloc[:, ::-1]).target == "Net"


def test_a_code_that_decides_only_the_sign_is_a_predictor(rng):
    credit, quantity = rng.random(ROWS) < 0.1, rng.integers(1, 50, ROWS)
    amount = (quantity * rng.normal(20, 1, ROWS)).round(2) * np.where(credit, -1, 1)
    table = {
        "Type": np.where(credit, "Credit note", "Invoice"),
        "Shed": rng.choice(["A", "B"], ROWS),
    }

    assert chosen(table | {"Qty": quantity, "Amount": amount}).using == ("Type", "Qty")
    assert chosen(table | {"Qty": quantity * np.sign(amount), "Amount": amount}).using == ("Qty",)


def test_a_booked_amount_is_not_totalled_under_the_original_currencies(rng):
    pounds, currency = rng.uniform(10, 900, ROWS).round(2), rng.choice(["EUR", "GBP"], ROWS)
    original = (pounds * np.where(currency == "EUR", 1.2, 1)).round(2)

    columns = chosen_as_read({"Amount GBP": pounds, "Currency": currency, "Amount": original})

    assert (columns.target, columns.currency, columns.using) == ("Amount GBP", None, ())


def test_the_sides_of_a_net_amount_do_not_predict_it(rng):
    sides = {name: rng.uniform(10, 900, ROWS).round(2) for name in ("Debit", "Credit")}

    columns = chosen_as_read(sides)

    assert (columns.target, columns.using) == ("Debit less Credit", ())


def test_a_recurring_name_is_the_party(rng):
    table = {"Name": rng.choice(["Acme", "Bolt"], ROWS), "Amount": rng.uniform(1, 9, ROWS).round(2)}

    assert chosen(table).party == "Name"


@pytest.mark.parametrize("spell", [np.asarray, lambda levels: np.array(list("ABCDE"))[levels]])
def test_a_level_that_is_read_off_the_amount_is_left_out(spell):
    table = invoices()[["Item", "Quantity", "Net"]]
    limits = table["Net"].quantile([0.2, 0.4, 0.6, 0.8])

    using = chosen(table.assign(Level=spell(np.digitize(table["Net"], limits)))).using

    assert using == ("Item", "Quantity")


@pytest.mark.parametrize("noise", [0, 0.01, 0.03, 0.05])
def test_a_grade_that_sets_the_amount_is_no_band_of_it(noise, rng):
    grade = rng.integers(0, 6, ROWS)
    salary = (2_000 * 1.2**grade * rng.lognormal(0, noise, ROWS)).round(2)
    table = {"Team": np.where(grade < 3, "Floor", "Office"), "Salary": salary}

    assert "Grade" in chosen(table | {"Grade": np.array(list("ABCDEF"))[grade]}).using


def test_the_party_does_not_crowd_out_what_it_sells(rng):
    vendor = rng.integers(0, 24, ROWS)
    amount = (100 * 2.0 ** (vendor % 4) * np.where(vendor == 5, 1.5, 1)) * rng.normal(1, 0.03, ROWS)
    table = {"Vendor": [f"V{n}" for n in vendor], "Category": [f"C{n % 4}" for n in vendor]}

    assert "Category" in chosen(table | {"Amount": amount.round(2)}).using


def test_a_date_of_hire_is_not_the_date_of_the_row():
    assert chosen(invoices().rename(columns={"Date": "Date first hired"})).date is None


@pytest.mark.parametrize("rows", [3, 5, 40])
@pytest.mark.parametrize("newest_first", [False, True])
@pytest.mark.parametrize("names", [("a", "b"), ("a", "Amount"), ("Amount", "Total amount")])
def test_a_running_balance_is_never_the_target(names, newest_first, rows, rng):
    movement = cents(rng, rows)
    table = pd.DataFrame(dict(zip(names, (movement, movement.cumsum().round(2)), strict=True)))

    columns = chosen(table[::-1] if newest_first else table)

    assert (columns.target, columns.using) == (names[0], ())


def test_a_balance_is_known_in_an_extract_with_rows_missing(rng):
    movement = cents(rng, 60).round() * rng.choice([1, -1, -1], 60)
    table = pd.DataFrame({"a": movement, "b": 30_000.33 + movement.cumsum()})
    table["c"] = pd.date_range("2025-01-01", periods=60)

    assert chosen(table[::7]).target == "a"


def test_a_balance_that_does_not_run_can_be_the_target(rng):
    table = {"Customer": rng.choice(["A", "B"], ROWS), "Balance": cents(rng, ROWS)}

    assert chosen(table).target == "Balance"


def test_the_booked_amount_is_tested_ahead_of_the_original(rng):
    booked = cents(rng, ROWS)
    table = {"Amount paid": (booked * rng.choice([1, 160], ROWS)).round(2), "Value": -booked}

    columns = chosen(table, fields={"foreign": {"Amount paid": "Currency"}})

    assert (columns.target, columns.using) == ("Value", ())


@pytest.mark.parametrize("heading", ["Amount", "c1"])
def test_an_unreadable_amount_is_not_passed_over(heading, rng):
    quantity = rng.integers(1, 30, 20)
    with pytest.raises(InputError, match=rf"'{heading}', such as '\d+\.\d\d zz'.*--target"):
        chosen({"Quantity": quantity, heading: [f"{each:.2f} zz" for each in cents(rng, 20)]})
    cells = dict.fromkeys(range(20), "B2 holds an error.")
    with pytest.raises(InputError, match=f"No cell of '{heading}'.*B2 holds an error"):
        chosen({"Quantity": quantity, heading: np.nan}, fields={"unreadable": {heading: cells}})


def test_an_unreadable_amount_beside_a_readable_one_is_a_warning(rng):
    table = {"Net": [f"{each:.2f} zz" for each in cents(rng, 20)], "Gross": cents(rng, 20)}

    (warning,) = choose(typed_ledger(table), None, Settings()).warnings

    assert warning.startswith("The cells of 'Net'")
    assert warning.endswith("Gross was tested instead.")


def test_a_code_that_halves_a_few_rows_is_used(rng):
    title = rng.integers(0, 60, 3000)
    part_time = (title < 6) | (rng.random(3000) < 0.01)  # most have titles of their own
    salary = 40_000 * rng.lognormal(0, 0.3, 60)[title] * rng.lognormal(0, 0.1, 3000)
    table = {
        "Title": title.astype(str),
        "Basis": np.where(part_time, "Part", "Full"),
        "Site": rng.choice(["North", "South"], 3000),
        "Salary": (salary / (1 + part_time)).round(2),
    }

    assert chosen(table).using == ("Title", "Basis")


@pytest.mark.parametrize(("heading", "documents"), [("Line No", False), ("c1", True)])
@pytest.mark.parametrize("spell", [int, str])
def test_a_line_number_is_no_predictor(heading, documents, spell, rng):
    line = np.arange(ROWS) % 4 + 1
    table = {heading: list(map(spell, line)), "Amount": cents(rng, ROWS, spread=0.1) * line}
    if documents:
        table["Invoice"] = [f"A-{row // 4}" for row in range(ROWS)]

    assert chosen(table).using == ()


def test_a_tax_in_whole_units_is_no_line_number():
    table = invoices().assign(Invoice=[f"A-{row // 2}" for row in range(ROWS)])
    table["Tax"] = (table["Tax"] * 100).round() * (np.arange(ROWS) % 2)

    assert "Tax" in choose(typed_ledger(table), None, Settings()).leaky


def test_naming_the_tax_as_a_predictor_does_not_move_the_target():
    assert chosen(invoices(), using=("Item", "Tax")).target == "Net"


@pytest.mark.parametrize("heading", ["Num", "c0"])
def test_an_entry_number_stays_on_one_day_and_an_item_number_does_not(heading, rng):
    entry = np.arange(ROWS) // 4
    table = {"Date": pd.Timestamp("2025-01-01") + pd.to_timedelta(entry // 2, "D")}
    table["Amount"] = cents(rng, ROWS)

    assert chosen(table | {heading: entry.astype(str)}).document == heading
    assert chosen(table | {heading: rng.permutation(entry).astype(str)}).document is None


@pytest.mark.parametrize("heading", ["Cardholder", "Card number", "Buyer", "Employee"])
def test_a_buyer_is_chosen_only_beside_a_party(heading, rng):
    table = invoices().assign(**{heading: rng.integers(10, 20, ROWS).astype(str)})

    assert (chosen(table).party, chosen(table).buyer) == ("Supplier", heading)
    assert chosen(table, party="none").buyer is None


def test_firms_are_the_party_under_any_heading():
    table = nameless(invoices())
    assert chosen(table).party is None
    table["c2"] += np.where(table["c2"].str.endswith(("1", "2")), " GmbH", "")
    assert chosen(table).party == "c2"
    assert chosen(table.rename(columns={"c2": "Description"})).party is None


def test_a_reference_in_words_is_no_document_number(rng):
    texts = [f"Thanks {a}{b}" for a in "abcdef" for b in "uvwxyz"]

    assert chosen({"Payment reference": texts, "Amount": cents(rng, 36)}).document is None


@pytest.mark.parametrize("day", ["0001-01-01", "9999-12-31"])
def test_a_far_date_gets_a_choice(day):
    table = invoices().astype({"Date": "datetime64[s]"})
    table.loc[0, "Date"] = np.datetime64(day, "s")

    assert chosen(table).date == "Date"


@pytest.mark.parametrize("rows", [1, 2, 30])
def test_a_constant_amount_is_still_the_amount(rows):
    table = {"Quantity": np.arange(rows) % 3 + 1, "Amount": 50.0, "Amount booked": 50.0}

    assert chosen(table).target == "Amount"


def test_the_date_alone_is_not_said_to_predict_noise():
    rng = np.random.default_rng(0)
    days = pd.date_range("2025-01-01", periods=200)
    ledger = typed_ledger({"Date": days, "Amount": rng.lognormal(5, 1, 200).round(2)})
    (why,) = [c.why for c in choose(ledger, None, Settings()).choices if c.what == "Predictors"]
    assert why == "the date allows for any trend or season"
