"""The checks that set a party against its own history, each on a case worked out on paper."""

import numpy as np
import pandas as pd
import pytest
from pattern_ledgers import check, found, joined, monthly, ordinary, payments


def billed(vendor, amounts, start="2025-01-06", every=28, numbers=None):
    days = pd.date_range(start, periods=len(amounts), freq=f"{every}D")
    numbers = numbers or [f"{vendor}-{7919 * (at + 1)}" for at in range(len(amounts))]
    return payments(*zip([vendor] * len(amounts), numbers, days, amounts, strict=True))


def only(name, table, **options):
    """The one piece of evidence on those rows, once they are among 40 ordinary vendors."""
    patterns = check(name, joined(table, ordinary(600)), **options).patterns
    (pattern,) = (one for one in patterns if min(one.records) < len(table))
    return pattern


def quiet(name, table, **options):
    rows = found(name, joined(table, ordinary(600)), **options)
    return not any(min(records) < len(table) for records in rows)


def test_an_amount_far_above_the_partys_others():
    pattern = only("unusual-amount", billed("Acme", [210, 190, 240, 2450, 200, 180, 230]))
    assert (pattern.records, pattern.amount) == ((3,), 2450 - 205)
    assert pattern.reason == (
        "Vendor 'Acme': 2,450.00 on 2025-03-31 is 10.2 times the largest of its 6 other amounts, "
        "240.00; their median is 205.00."
    )


def test_two_large_amounts_do_not_hide_each_other():
    amounts = [210, 190, 240, 2450, 200, 180, 230, 2600, 220]
    assert only("unusual-amount", billed("Acme", amounts)).records == (3, 7)


@pytest.mark.parametrize(
    "amounts",
    [[5, 40, 2450, 300, 12, 900, 110], [210, 190, 2450], [210, 190, 240, 2450, -2450, 200, 180]],
    ids=["scattered", "no history", "reversed"],
)
def test_look_alikes_of_an_unusual_amount_stay_quiet(amounts):
    assert quiet("unusual-amount", billed("Acme", amounts))


def test_a_bonus_for_everyone_is_weaker_than_a_bonus_for_one():
    def strongest(lucky):
        pay = [
            billed(f"E{n}", [2000 + n] * 11 + [(2000 + n) * (1 + 4 * (n < lucky))])
            for n in range(50)
        ]
        return check("unusual-amount", joined(*pay)).patterns[0].surprise(600)

    assert strongest(1) == pytest.approx(2.5)
    assert strongest(50) == pytest.approx(2.5 - np.log10(50))


def test_an_amount_far_above_the_buyers_others_is_found_at_any_vendor():
    table = ordinary(600).assign(Buyer="Bo")
    table.loc[:11, ["Buyer", "Amount"]] = [("Ann", 20.0 + n) for n in range(11)] + [("Ann", 900.0)]
    pattern = check("unusual-amount", table).patterns[0]
    assert pattern.records == (11,)
    assert pattern.reason.startswith("Buyer 'Ann': 900.00 ")


def test_a_charge_that_steps_up():
    pattern = only("rise", billed("Acme", [1000] * 7 + [1400] * 5))
    assert (pattern.records, pattern.amount) == ((7, 8, 9, 10, 11), pytest.approx(2000))
    assert pattern.reason == (
        "Vendor 'Acme': its amounts step up, and the 5 from 2025-07-21 to 2025-11-10 have a "
        "median of 1,400.00, against 1,000.00 for the 7 before."
    )


def test_a_charge_that_creeps_up():
    pattern = only("rise", billed("Acme", range(1000, 1600, 50)))
    assert pattern.records == tuple(range(3, 12))
    assert "creep up" in pattern.reason
    assert pattern.amount == pytest.approx(9 * (1350 - 1050))


@pytest.mark.parametrize(
    "amounts",
    [
        [1000] * 6 + [1040] * 6,
        [1400] * 6 + [1000] * 6,
        (1000 - 300 * np.cos(np.arange(12) * np.pi / 6)).round(2),
        (1000 * 1.035 ** (np.arange(72) // 12)).round(2),
    ],
    ids=["a review", "a fall", "a season", "six years of inflation"],
)
def test_look_alikes_of_a_rise_stay_quiet(amounts):
    assert quiet("rise", billed("Acme", amounts, every=30))


def test_a_dormant_party_that_returns_with_large_payments():
    early = billed("Acme", [120, 80, 150], every=10)
    pattern = only("dormant", joined(early, billed("Acme", [4000, 5200], "2025-11-03", 14)))
    assert (pattern.records, pattern.amount) == ((3, 4), 9200)
    assert pattern.reason == (
        "Vendor 'Acme': after 281 days with none, 2 large amounts from 2025-11-03 to 2025-11-17, "
        "9,200.00 in all; before that it had 3 of at most 150.00."
    )
    assert quiet("dormant", joined(early, billed("Acme", [140, 160], "2025-11-03", 14)))


def test_a_surge_of_payments():
    table = joined(billed("Acme", [500] * 12), billed("Acme", [480] * 9, "2025-06-03", 2))
    pattern = only("surge", table)
    assert set(range(12, 21)) < set(pattern.records) <= {5, 6, *range(12, 21)}
    assert quiet(
        "surge", joined(billed("Acme", [500] * 12), *[billed("Acme", [9], "2025-06-03")] * 9)
    )


@pytest.mark.parametrize("amounts", [[2000] * 12, np.arange(12) * 7 % 12 * 10 + 1900])
def test_a_charge_that_is_paid_once_too_often(amounts):
    extra = payments(("Acme", "X1", "2025-05-06", 2000))
    pattern = only("extra-payment", joined(billed("Acme", amounts), extra))
    assert (pattern.records, pattern.amount) == ((4, 12), 2000)
    assert "about every 28 days, 13 times in all" in pattern.reason


def test_a_late_payment_is_no_extra_one():
    rent = payments(*monthly("Landlord", 2000))
    rent.loc[4, "Date"] = pd.Timestamp("2025-05-28")
    assert quiet("extra-payment", rent)


def test_the_same_amount_again_under_an_unrelated_number():
    pattern = only("repeats", billed("Acme", [812.4, 8310.55, 8310.55, 97.2], every=12))
    assert (pattern.records, pattern.amount) == ((1, 2), 8310.55)
    assert pattern.reason == (
        "Vendor 'Acme': 8,310.55 is entered on 2025-01-18 (Invoice 'Acme-15838') and again on "
        "2025-01-30 (Invoice 'Acme-23757'). Of its 2 other amounts, none came more than once."
    )
    assert quiet("repeats", billed("Acme", [8310.55] * 3, every=12))
    assert quiet(
        "repeats",
        billed("Acme", [8310.55] * 2, every=12, numbers=["4471", "4472"]).assign(
            Date=pd.Timestamp("2025-03-03")
        ),
    )


def test_one_bill_paid_by_two_buyers():
    table = joined(billed("Acme", [8310.55] * 2, every=3), ordinary(600)).drop(columns="Invoice")
    table["Buyer"] = ["Ann", "Bo"] * 301
    reason = check("repeats", table).patterns[0].reason
    assert "8,310.55 is entered on 2025-01-06 (Buyer 'Ann') and again on 2025-01-09" in reason


def test_transfers_to_and_from_one_account_are_no_payments():
    assert quiet(
        "unusual-amount", billed("Savings", [210, -50, 190, -75, 240, 2450, -90, 200, -60])
    )


def test_a_repeat_means_less_from_a_party_that_often_repeats():
    seldom = billed("Acme", [8310.55, 8310.55, *range(101, 109)], every=12)
    often = billed("Acme", [8310.55, 8310.55, *[101, 102, 103, 104] * 2], every=12)
    strengths = [
        next(
            one
            for one in check("repeats", joined(rows, ordinary(600))).patterns
            if 0 in one.records
        )
        for rows in (seldom, often)
    ]
    assert strengths[0].strength > strengths[1].strength + 1


def test_one_number_with_and_without_tax():
    pattern = only("reissues", billed("Acme", [5000, 6000], numbers=["A-17"] * 2))
    assert pattern.reason == (
        "Vendor 'Acme': Invoice 'A-17' is entered for 5,000.00 on 2025-01-06 and again for "
        "6,000.00 on 2025-02-03."
    )
    assert only("reissues", billed("Acme", [1942.5, 9142.5], numbers=["A-17"] * 2)).amount == 9142.5
    assert quiet("reissues", billed("Acme", [600, 5400], numbers=["A-17"] * 2))


@pytest.mark.parametrize(
    ("other", "same"),
    [
        ("HARBOUR LIGHT PRINTING", True),
        ("Harbour-Light Printing Limited", True),
        ("Harbor Light Printing Ltd", True),
        ("The Printing Harbour Light", True),
        ("Harbour Light Pri", True),
        ("Harbour Dredging Ltd", False),
        ("Northern Printing Ltd", False),
    ],
)
def test_one_bill_under_two_spellings(other, same):
    table = joined(
        billed("Harbour Light Printing Ltd", [731.2]), billed(other, [731.2], "2025-03-03")
    )
    assert found("spellings", table) == [[0, 1]] * same


@pytest.mark.parametrize(
    "names", [("Branch 12", "Branch 13"), ("Vendor A", "Vendor B"), ("40417", "40471")]
)
def test_numbered_parties_are_no_spellings_of_each_other(names):
    assert found("spellings", joined(*(billed(name, [700]) for name in names), ordinary(600))) == []


def test_the_habits_of_an_invented_party_are_each_one_sign():
    amounts = [3250, 4100, 4750, 3900, 4900, 4450]
    table = billed("Ghost", amounts, "2025-07-07", 21, [f"G{n}" for n in range(101, 107)])
    reasons = {
        name: only(name, table, approval_limit=5000).reason.removeprefix("Vendor 'Ghost'")
        for name in ("consecutive", "round-party", "ceiling")
    }
    assert reasons == {
        "consecutive": ": the numbers of its 6 rows from 2025-07-07 to 2025-10-20 mostly "
        "follow on, from Invoice 'G101' to 'G106'; 25,350.00 in all.",
        "round-party": ": 6 of its 6 amounts are multiples of 50; 25,350.00 in all.",
        "ceiling": ": 6 of its 6 amounts lie between 3,250.00 and 4,900.00, and none is over the "
        "limit of 5,000.00.",
    }


@pytest.mark.parametrize("name", ["round-party", "ceiling"])
def test_rent_has_none_of_those_habits(name):
    assert quiet(name, payments(*monthly("Landlord", 4500)), approval_limit=5000)


def test_a_party_that_only_one_buyer_uses():
    table = joined(billed("Ghost", [310, 95, 420, 180, 260]), ordinary(600))
    table["Buyer"] = ["Ann"] * 5 + ["Ann", "Bo", "Cy"] * 200
    (pattern,) = check("sole-buyer", table).patterns
    assert pattern.reason.endswith("have Buyer 'Ann'; 1,265.00 in all.")


def test_a_buyer_who_pays_a_party_more_than_the_others_do():
    table = joined(billed("Acme", [100, 400, 100, 100, 400] * 3, every=14), ordinary(600))
    table["Buyer"] = np.where(table["Amount"] == 400, "Ann", "Bo")
    (pattern,) = check("buyer-pays-more", table).patterns
    assert pattern.amount == 6 * 300
    assert pattern.reason == (
        "Vendor 'Acme' with Buyer 'Ann': its 6 amounts are typically 400.00, against 100.00 for "
        "the 9 by other buyers (geometric means)."
    )


def test_an_idle_card_that_returns_at_several_vendors():
    table = ordinary(600).assign(Buyer="Bo")
    table.loc[[0, 9, 20, 580, 590], "Amount"] = [30, 45, 25, 3100, 2800]
    table.loc[[0, 9, 20, 580, 590], "Buyer"] = "Ann"
    pattern = check("dormant", table).patterns[0]
    assert pattern.records == (580, 590)
    assert pattern.reason.startswith("Buyer 'Ann': after ")


def test_a_statement_paid_as_well_as_its_invoices():
    table = billed("Acme", [1204.17, 88.5, 2930.26, 417.08, 4551.51], every=9)
    pattern = only("statements", table)
    assert (pattern.records, pattern.amount) == ((0, 2, 3, 4), 4551.51)
    assert pattern.reason == (
        "Vendor 'Acme': 4,551.51 on 2025-02-11 is exactly the sum of 1,204.17, 2,930.26 and "
        "417.08, entered from 2025-01-06 to 2025-02-02."
    )
    assert quiet("statements", billed("Acme", [1000, 2000, 3000, 5000], every=9))


@pytest.mark.parametrize(("amount", "listed"), [(9731.27, True), (9000, False)])
def test_one_exact_amount_under_two_unlike_names(amount, listed):
    table = joined(billed("Acme", [amount]), billed("Bolt", [amount], "2025-01-20"))
    assert quiet("spellings", table) != listed


def test_a_split_by_one_buyer_is_found_at_a_vendor_that_everyone_uses():
    busy = ordinary(700).assign(Vendor="Shop", Amount=np.linspace(2600, 4900, 700).round(2))
    busy["Buyer"] = [f"B{n % 233}" for n in range(700)]
    split = billed("Shop", [4800, 4700, 4900], "2025-06-02", 1).assign(Buyer="Ann")
    pattern = check("splits", joined(split, busy), approval_limit=5000).patterns[0]
    assert pattern.records == (0, 1, 2)
    assert "with Buyer 'Ann'" in pattern.reason


def test_dates_that_cannot_be_right():
    table = ordinary(200)
    table["Paid"] = table["Date"] + pd.to_timedelta(np.arange(200) % 30, "D")
    table.loc[[10, 20], "Paid"] = [table.at[10, "Date"] + pd.Timedelta(days=d) for d in (-3650, 0)]
    table.loc[20, "Paid"] = table.at[20, "Date"] - pd.Timedelta(days=9)
    table.loc[30, "Date"] = pd.Timestamp("2052-02-27")
    reasons = {one.records: one.reason for one in check("dates", table).patterns}
    assert reasons.keys() == {(10,), (20,), (30,)}
    assert "Paid is 3,650 days before Date" in reasons[10,]
    assert reasons[20,].endswith("Only 1 of 200 rows have that order.")
    assert "Date is 2052-02-27. The other rows run from 2025-01-" in reasons[30,]


def test_dates_of_hire_over_many_years_are_possible():
    hired = pd.Timestamp("2024-12-01") - pd.to_timedelta(
        np.random.default_rng(0).exponential(3000, 300), "D"
    )
    assert found("dates", ordinary(300).assign(Hired=hired)) == []


def test_a_surge_by_many_buyers_is_the_partys_season():
    quiet_months = billed("Acme", [101, 102, 103, 104, 105], every=70)
    table = joined(quiet_months, billed("Acme", list(range(200, 212)), "2025-06-03", every=2))
    buyers = [f"B{number}" for number in range(len(table))]
    assert not quiet("surge", table.assign(Buyer="Ann"))
    assert quiet("surge", table.assign(Buyer=buyers))


def test_ordinary_amounts_after_trial_charges_are_no_dormant_return():
    trial = billed("Acme", [1, 0.5, 0.8], every=3)
    assert quiet("dormant", joined(trial, billed("Acme", [61, 75, 58], "2025-10-01", every=5)))
    assert not quiet("dormant", joined(trial, billed("Acme", [6100, 7500], "2025-10-01", every=5)))


@pytest.mark.parametrize(("item", "listed"), [("Rent", True), ("Deposit", False)])
def test_another_line_of_the_invoice_is_no_extra_payment(item, listed):
    rent = payments(*monthly("Acme", 900)).assign(Item="Rent")
    table = joined(rent, rent.iloc[[5]].assign(Item=item))
    assert quiet("extra-payment", table, using=("Item",)) != listed


def test_months_with_a_blank_currency_join_the_partys_history():
    table = joined(billed("Acme", [210, 190, 240, 200, 180, 230, 205, 2450]), ordinary(600))
    table["Currency"] = pd.Series("CHF", table.index).where(table["Date"] >= "2025-07-01")
    pattern = next(one for one in check("unusual-amount", table).patterns if one.records == (7,))
    assert pattern.currency == "CHF"
    assert "its 7 other amounts, 240.00 CHF" in pattern.reason
    in_chunks = check("unusual-amount", table, chunk_rows=100)
    assert pattern in in_chunks.patterns


def test_blanks_among_stated_currencies_stay_apart():
    table = joined(billed("Acme", [210, 190, 240, 200, 180, 230, 205, 2450]), ordinary(600))
    table["Currency"] = pd.Series("JPY", table.index).where(table.index % 8 == 7)
    table.loc[8:, "Currency"] = np.where(np.arange(600) % 8, "JPY", None)
    assert [7] not in found("unusual-amount", table)


def test_a_line_of_an_invoice_is_no_statement():
    bills = billed("Acme", [3120.17, 2871.46, 5991.63], every=9)
    assert not quiet("statements", bills)
    assert quiet("statements", joined(bills, bills.tail(1).assign(Amount=44.1)))


def test_a_count_says_which_of_the_partys_rows_it_leaves_out():
    table = billed("Acme", [210, 190, 240, 2450, 200, 180, 230, 777, -777, -15], every=9)
    assert only("unusual-amount", table).reason.endswith(
        "the largest of its 6 other amounts, 240.00; their median is 205.00 (not counting "
        "2 reversed rows and 1 row of the other sign)."
    )


def test_a_sign_that_chance_gives_dozens_of_is_not_listed():
    def listed(others):
        steady = pd.DataFrame({"Vendor": np.arange(4 * others) // 4, "Amount": 100.0})
        odd = pd.DataFrame({"Vendor": -1, "Amount": [100.0, 110, 120, 115, 105, 300]})
        return found("unusual-amount", joined(odd, steady))

    assert (listed(20), listed(50_000)) == ([[5]], [])


def test_several_invoices_of_one_day_are_a_history_but_the_lines_of_one_are_not():
    table = billed("Acme", [210, 190, 240, 2450, 200, 180, 230]).assign(
        Date=pd.Timestamp("2025-06-02")
    )
    assert only("unusual-amount", table).records == (3,)
    assert quiet("unusual-amount", table.assign(Invoice="A-1"))
