"""How evidence becomes leads, and what comes first in whole ledgers."""

import numpy as np
import pandas as pd
import pytest
from pattern_ledgers import (
    as_ledger,
    clean_payments,
    clean_payroll,
    clean_purchases,
    columns_of,
    joined,
    monthly,
    ordinary,
    payments,
    scope_of,
)

import auditkit
from auditkit.checks import run_checks
from auditkit.findings.leads import rank_leads
from auditkit.records.evidence import CheckResult, Evidence
from auditkit.records.findings import OUTSIDE
from auditkit.records.review import EarlierNote, Note, Review


def sign(rows, amount=5000, strength=2.0, among=100, **more):
    return Evidence(f"Rows {rows}.", tuple(rows), amount, strength=strength, among=among, **more)


def ranked(options=None, review=None, **by_family):
    """The leads from that evidence, in a ledger of 1,000 rows of 1,000 each."""
    table = ordinary(1000).assign(Amount=1000.0)
    checks = [
        CheckResult(name, name, True, "", patterns=tuple(found), family=name.rstrip("_"))
        for name, found in by_family.items()
    ]
    return rank_leads(
        checks, scope_of(as_ledger(table), columns_of(table), **options or {}), review
    )


def test_related_signs_count_once_and_independent_ones_add():
    one = [sign([1], strength=2.5)]
    (related,), (independent,) = ranked(size=one, size_=one), ranked(size=one, timing=one)
    assert (related.priority, related.tests) == ("medium", ("size", "size_"))
    assert independent.priority == "high"


def test_neither_size_alone_nor_a_certain_trifle_is_pressing():
    leads = ranked(size=[sign([1], 1e7, strength=0)], repeat=[sign([2, 3], 0.25, 3, among=1)])
    assert [lead.priority for lead in leads] == ["low", "low"]


def test_a_breach_that_is_material_by_nature_is_pressing_whatever_its_money():
    (lead,) = ranked(sums=[sign([1], 0.25, 2, among=1, material_by_nature=True)])
    assert (lead.priority, lead.at_stake) == ("medium", 0.25)


def test_materiality_takes_the_place_of_the_ledgers_own_yardstick():
    found = [sign([1], 4000, 3, among=1), sign([2], 30, 3, among=1)]
    priorities = {
        limit: [lead.priority for lead in ranked({"materiality": limit}, repeat=found)]
        for limit in (20, 100, 5000)
    }
    assert priorities == {20: ["high", "high"], 100: ["high", "low"], 5000: ["low", "low"]}


def test_a_shared_cause_takes_in_its_own_rows_but_not_another_matter_among_them():
    leads = ranked(
        size=[sign(range(40), 9000, 4), sign([5], 200), sign([6], 90_000, 5)],
        repeat=[sign([7, 8], 300, 3, among=1)],
    )
    assert sorted(len(lead.records) for lead in leads) == [1, 2, 40]


def test_overlaps_do_not_chain_into_a_lead_of_everything():
    leads = ranked(size=[sign([n, n + 1, n + 2]) for n in range(100)])
    assert max(len(lead.records) for lead in leads) <= 5
    assert {row for lead in leads for row in lead.records} == set(range(102))


def test_supporting_evidence_strengthens_a_lead_but_makes_none():
    support = [sign([1], strength=3, supporting=True), sign([2], strength=9, supporting=True)]
    (lead,) = ranked(repeat=[sign([1], strength=2.5)], size=support)
    assert (lead.records, lead.priority) == ((1,), "high")


def test_a_tests_tail_of_chance_signs_is_one_lead_but_breaches_and_noted_rows_stay_apart():
    chance = [sign([n], 200 - n, strength=1) for n in range(80)]
    breaches = [sign([n], 0.25, 3, among=1) for n in range(100, 180)]
    leads = ranked(size=chance, repeat=breaches)
    assert [len(lead.records) for lead in leads] == [1] * 130 + [30]
    assert leads[-1].records == tuple(range(50, 80))
    assert leads[-1].at_stake == sum(200 - n for n in range(50, 80))
    assert leads[-1].reason.startswith("30 weaker cases are listed together, as chance could")

    review = Review((EarlierNote(Note("Explained"), ("size",), {"key": 60}),))
    noted = ranked(review=review, size=chance)
    assert (60,) in [lead.records for lead in noted] and len(noted[-1].records) == 29


def test_a_new_rate_is_one_lead_and_strengthens_no_other():
    table = ordinary(600)
    table["VAT"] = (table["Amount"] * np.where(table.index < 400, 0.2, 0.25)).round(2)
    leads = auditkit.audit(table, "Amount", normal=table.index < 400).leads
    (rows,) = leads["rows"][["recomputation" in tests for tests in leads["tests"]]]
    assert set(rows) == set(range(400, 600))


@pytest.mark.parametrize(("heading", "amount"), [("Vendor", -9e6), ("Customer", 9e6)])
def test_neither_a_credit_nor_a_sale_is_called_the_only_payment(heading, amount):
    table = joined(payments(("Developer", "1", "2025-02-18", amount)), clean_payments(2))
    leads = auditkit.audit(table.rename(columns={"Vendor": heading})).leads
    assert leads["reason"].str.contains(f"is the only row of {heading} 'Developer'").any()


def test_one_partys_duplicates_of_like_size_are_one_lead_with_all_the_money():
    rows = [("Acme", f"A-{n}", "2025-03-03", amount) for n, amount in enumerate([900, 700, 12])]
    table = joined(payments(*rows, *rows), ordinary(300))
    scope = scope_of(as_ledger(table), columns_of(table), tests="duplicates")
    large, small = (
        one for one in rank_leads(run_checks(scope), scope) if one.tests == ("duplicates",)
    )
    assert (sorted(large.records), large.at_stake, small.at_stake) == ([0, 1, 3, 4], 1600, 12)
    assert large.reason.endswith("It has 1 more such case, with 700.00 in question.")


def test_a_second_payment_is_not_lost_among_a_partys_equal_lines():
    lines = [("Acme", f"A-{n}", f"2025-0{n}-03", 800 + n) for n in range(1, 6)]
    twice = [("Acme", "B-1", day, 900) for day in ("2025-07-01", "2025-07-22")]
    table = joined(payments(*twice, *lines * 3), ordinary(300))
    scope = scope_of(as_ledger(table), columns_of(table), tests="duplicates")
    assert rank_leads(run_checks(scope), scope)[0].records == (0, 1)


@pytest.mark.parametrize("chunk_rows", [None, 30])
def test_a_partys_history_reaches_back_into_the_reference_file(tmp_path, chunk_rows):
    table = joined(clean_purchases(5).drop(columns="Item"), schemes()["dormant"].assign(Quantity=1))
    earlier = table["Date"] < "2025-11-01"
    table[earlier].to_csv(tmp_path / "earlier.csv", index=False)
    table[~earlier].to_csv(tmp_path / "later.csv", index=False)
    result = auditkit.audit(
        tmp_path / "later.csv", reference=tmp_path / "earlier.csv", chunk_rows=chunk_rows
    )
    reasons = [pattern.reason for pattern in result.checks["dormant"].patterns]
    assert any("Glazier" in one and "had 3 of at most 140.90" in one for one in reasons)


def schemes():
    """Rows for six schemes, each at its own vendor, in no way the ledger's largest."""

    def every(days, start, vendor, amounts, numbers=None):
        dates = pd.bdate_range(start, periods=len(amounts), freq=f"{days}B")
        numbers = numbers or [
            str(31 * 977 * (n + len(vendor)) % 99991) for n in range(len(amounts))
        ]
        return payments(*zip([vendor] * len(dates), numbers, dates, amounts, strict=True))

    return {
        "rise": every(21, "2025-01-07", "Cleaners", [1810.5] * 6 + [2590.5] * 6),
        "unusual-amount": every(
            25, "2025-01-09", "Stationer", [310, 280, 6450, 330, 295, 260, 305]
        ),
        "splits": every(1, "2025-05-12", "Joiner", [4720.1, 4855.3, 4610.9]),
        "consecutive": every(
            15, "2025-07-01", "Adviser", [3200, 4450, 3900, 4800, 4650], list("12345")
        ),
        "dormant": joined(
            every(9, "2025-01-06", "Glazier", [85.2, 140.9, 66.3]),
            every(9, "2025-11-03", "Glazier", [3890.4, 5210.8]),
        ),
        "spellings": joined(
            every(1, "2025-04-01", "Kestrel Signs Ltd", [3318.75]),
            every(1, "2025-04-22", "KESTREL SIGNS", [3318.75]),
        ),
    }


def test_schemes_lead_a_payment_list_with_nothing_marked():
    planted = schemes()
    table = joined(clean_payments(0, 200), *planted.values())
    leads = auditkit.audit(table, approval_limit=5000).leads.head(8)
    for test, rows in planted.items():
        (lead,) = (
            one
            for one in leads.itertuples()
            if test in one.tests and table.at[one.rows[0], "Vendor"] in set(rows["Vendor"])
        )
        assert lead.priority != "low"


def test_leads_are_the_same_in_chunks_and_in_any_row_order():
    table = joined(clean_payments(1, 150), *schemes().values())
    table["Buyer"] = table["Vendor"].str.len().astype(str) + (table["Amount"] > 300).astype(str)

    def leads(rows, **options):
        scope = scope_of(as_ledger(rows), columns_of(rows), approval_limit=5000, **options)
        found = rank_leads(run_checks(scope), scope)
        return [(one.priority, one.reason, one.at_stake, sorted(one.records)) for one in found]

    whole = leads(table)
    assert leads(table, chunk_rows=500) == whole
    assert leads(table.sample(frac=1, random_state=0)) == whole


def test_few_clean_ledgers_have_a_high_lead():
    kinds = [(clean_payments, 30), (clean_purchases, 300), (clean_payroll, 20)] * 10
    kinds += [(clean_payments, 400), (clean_purchases, 4000), (clean_payroll, 250)] * 2
    high = 0
    for seed, (make, size) in enumerate(kinds, 1000):
        options = {"approval_limit": 5000} if seed % 2 else {"normal_before": "2025-08-01"}
        high += (auditkit.audit(make(seed, size), **options).leads["priority"] == "high").any()
    assert high <= 5  # of 36; a rate of 10% exceeds that one time in seven


def test_padded_rows_lead_where_the_model_is_good_and_every_flagged_row_is_in_a_lead():
    table = clean_purchases(3, 1500)
    padded = table.index[table["Amount"] > table["Amount"].median()][50::150]
    excess = table["Amount"][padded] / 2
    table.loc[padded, "Amount"] += excess
    result = auditkit.audit(table)
    first = result.leads.head(len(padded))
    assert sorted(first["rows"].sum()) == list(padded)
    assert first["at_stake"].sum() == pytest.approx(excess.sum(), rel=0.15)
    outside = result.rows.index[result.rows["verdict"].isin(OUTSIDE)]
    assert set(outside) <= set(result.leads["rows"].sum())


@pytest.mark.parametrize("unit", [1, 1000])
def test_a_tripled_price_in_a_small_row_is_high_in_any_unit_of_money(unit):
    table = clean_purchases(4, 200)
    row = (table["Amount"] - table["Amount"].quantile(0.2)).abs().idxmin()
    table["Amount"] *= np.where(table.index == row, 3, 1) * unit
    first = auditkit.audit(table).leads.loc[1]
    assert (first["priority"], first["rows"]) == ("high", [row])


def test_a_duplicate_and_an_only_payment_lead_and_trifles_do_not():
    table = joined(
        payments(
            *[("Builder", "B-7731", "2025-03-11", 38_215.4)] * 2,
            ("Developer", "1", "2025-02-18", 9_400_000.5),
            ("V3", "X1", "2025-04-08", 0.0),
            ("V4", "X2", "2025-04-09", 0.4),
        ),
        clean_payments(2),
    )
    leads = auditkit.audit(table).leads
    assert leads["rows"].head(2).tolist() == [[0, 1], [2]]
    assert leads.loc[2, "reason"] == (
        "9,400,000.50 on 2025-02-18 is the only payment to Vendor 'Developer', so there is nothing "
        "to compare it with."
    )
    assert not {3, 4} & set(leads.query("priority == 'high'")["rows"].sum())


def test_a_weak_model_raises_no_high_lead_by_size_and_claims_no_difference():
    table = ordinary(60).assign(Vendor=[f"Clinic {n % 30}" for n in range(60)], Date="2025-03-31")
    table.loc[[5, 35], "Amount"] = [8_000_000.5, 2_500_000.5]
    for rows in (table, table.drop(columns="Vendor")):
        leads = auditkit.audit(rows).leads
        assert "high" not in set(leads["priority"])
        assert leads.loc[1, "at_stake"] == 8_000_000.5
        assert not leads["reason"].str.contains("expected").any()


def test_large_contracts_among_small_ones_of_their_area_are_only_large():
    rng = np.random.default_rng(0)
    area = np.repeat(["Acute", "Estates"], [34, 20])
    amount = np.where(area == "Acute", 130_000, 40_000) * rng.uniform(0.35, 1.6, 54)
    amount[:2] = 9_000_000.5, 2_100_000.5
    table = pd.DataFrame({"Supplier": [f"Trust {n}" for n in range(54)], "Area": area})
    leads = auditkit.audit(
        table.assign(Amount=amount.round(2)), using="Area", party="Supplier"
    ).leads
    assert "high" not in set(leads["priority"])
    assert leads["at_stake"].head(2).tolist() == [9_000_000.5, 2_100_000.5]


def test_fares_beside_their_own_fees_are_not_pressing():
    rng = np.random.default_rng(0)
    rows = [
        (f"Rail {n}", None, day, amount)
        for n, day in enumerate(pd.bdate_range("2025-01-06", periods=25))
        for fare in [round(rng.uniform(40, 190), 1)]
        for amount in (fare, round(fare * 0.03, 2), 3.5, 0.75)
    ]
    leads = auditkit.audit(payments(*rows).drop(columns="Invoice")).leads
    assert "high" not in set(leads["priority"])
    pressing = {tests[0] for tests in leads.query("priority != 'low'")["tests"]}
    assert not pressing & {"residual", "unusual-amount", "size-factor"}


@pytest.mark.parametrize(("heading", "priority"), [("Invoice", "high"), ("Payment No", "low")])
def test_equal_lines_of_one_payment_are_at_most_a_weak_lead(heading, priority):
    table = joined(payments(*[("V1", "P-88", "2025-06-02", 2140.5)] * 2), ordinary(80))
    leads = auditkit.audit(table.rename(columns={"Invoice": heading}), document=heading).leads
    assert [one.priority for one in leads.itertuples() if one.rows == [0, 1]] == [priority]


def test_monthly_rent_is_no_round_amount_even_with_no_party():
    table = joined(payments(*monthly("", 9000), ("", "X", "2025-06-11", 7000)), ordinary(200))
    patterns = auditkit.audit(table.drop(columns="Vendor")).checks["round"].patterns
    assert [pattern.records for pattern in patterns] == [(12,)]


def test_honest_amounts_with_long_tails_seldom_give_a_high_lead():
    def has_high(seed):
        rng = np.random.default_rng(seed)
        vendor = rng.integers(200, size=3000)
        noise = rng.uniform(0.2, 0.8, 200)[vendor] * rng.standard_t(5, 3000)
        table = pd.DataFrame(
            {
                "Date": pd.Timestamp("2025-01-01")
                + pd.to_timedelta(rng.integers(365, size=3000), "D"),
                "Vendor": [f"V{number}" for number in vendor],
                "Amount": np.exp(rng.normal(5, 1.2, 200)[vendor] + noise).round(2),
            }
        )
        return (auditkit.audit(table, tests="unusual-amount").leads["priority"] == "high").any()

    assert sum(map(has_high, range(100, 120))) <= 3


def test_no_possible_second_payment_and_no_breach_is_pooled():
    twice = [sign([n, n + 100], 20, strength=1) for n in range(100, 180)]
    breach = [sign([70], 0.01, 0.5, among=1)]

    leads = ranked(repeat=twice)
    assert sum(lead.tests == ("repeat",) for lead in leads) == 80

    flagged = [sign([n], 1 - n / 100, 3, modelled=True) for n in range(80)]
    assert ("size", "sums") in [lead.tests for lead in ranked(size=flagged, sums=breach)]
