import numpy as np
import pandas as pd
import pytest
from pattern_ledgers import groups, judge, named_check, priced

import auditkit

SEEDS = range(40)


def padded(table, share, vendor="V7"):
    return table.assign(Amount=table["Amount"] * np.where(table["Vendor"] == vendor, 1 + share, 1))


def test_totals_can_be_worked_out_on_paper():
    table = pd.DataFrame({"Vendor": [*"AAa", *"BBB", "C", None], "Item": "x", "Due": 100.0})
    table["Amount"] = [110, 120, 130, 99, 100, 101, np.nan, 500]
    parties = groups(table).parties
    assert sorted(parties.index) == ["A", "B", "C"]
    # The differences 10, 20 and 30 have a standard deviation of 10; t(2) at 97.5% is 4.303.
    margin = 4.303 * 10 * 3**0.5
    figures = parties.loc["A", ["rows", "recorded", "difference", "low", "high", "excess"]]
    assert list(figures) == pytest.approx([3, 360, 60, 60 - margin, 60 + margin, 0.2], abs=0.01)
    assert list(parties.loc["C", ["rows", "difference", "flagged"]]) == [0, 0, False]
    assert parties["flagged"].dtype == bool


def test_six_percent_on_every_invoice_reaches_the_top_three():
    tops = [groups(padded(priced(seed), 0.06)).parties.index[:3] for seed in SEEDS]
    assert np.mean(["V7" in top for top in tops]) >= 0.9


@pytest.mark.parametrize("seed", range(5))
def test_fifteen_percent_is_flagged_among_vendors_that_differ(seed):
    result = groups(padded(priced(seed, honest=0.02), 0.15))
    assert result.parties.index[0] == "V7"
    assert result.parties.loc["V7", "flagged"]
    assert named_check(result, "party").patterns[0].reason.startswith("Vendor 'V7': ")


@pytest.mark.parametrize(("vendors", "honest"), [(200, 0), (200, 0.02), (8, 0.02)])
def test_honest_vendors_are_rarely_flagged(vendors, honest):
    tables = (priced(seed, vendors, vendors * 50, honest=honest) for seed in SEEDS)
    assert np.mean([groups(table).parties["flagged"].any() for table in tables]) <= 0.1


def test_one_wild_row_neither_flags_a_vendor_nor_hides_one():
    table = padded(priced(), 0.15)
    table.loc[table.index[table["Vendor"] == "V3"][0], "Amount"] *= 1e6
    table.loc[table.index[table["Vendor"] == "V7"][0], "Amount"] /= 1e6
    assert list(groups(table).parties.query("flagged").index) == ["V7"]


def test_a_gross_overcharge_shows_where_vendors_differ_more_than_rows_do():
    table = padded(priced(noise=0.02, honest=0.1), 2)
    assert list(groups(table).parties.query("flagged").index) == ["V7"]


def test_errors_in_both_directions_do_not_cancel():
    table = priced()
    rows = table.index[table["Vendor"] == "V7"][:24]
    table.loc[rows, "Amount"] *= [2, 0.5] * 12
    (pattern,) = named_check(groups(table), "party").patterns
    assert pattern.reason.startswith("Vendor 'V7': 24 of its")
    assert "are far from" in pattern.reason


def test_reference_rows_do_not_excuse_a_vendor():
    table = padded(priced(), 0.15)
    assert groups(table, judged=judge(table, role="reference")).parties.loc["V7", "flagged"]


def test_a_party_has_a_line_for_each_currency():
    table = priced().assign(Currency=["EUR", "EUR", "EUR", "JPY"] * 2500)
    yen = (table["Vendor"] == "V7") & (table["Currency"] == "JPY")
    table.loc[yen, "Amount"] *= 1.3
    result = groups(table)
    lines = result.parties.loc["V7"].set_index("currency")
    assert lines["flagged"].to_dict() == {"JPY": True, "EUR": False}
    assert lines.at["JPY", "difference"] == pytest.approx(
        (table["Amount"] - table["Due"])[yen].sum()
    )
    (pattern,) = named_check(result, "party").patterns
    assert (pattern.currency, pattern.records) == ("JPY", tuple(table.index[yen]))


def test_a_markup_reads_in_full_though_the_party_drew_the_fit_towards_itself():
    rng = np.random.default_rng(0)
    item, quantity = rng.integers(10, size=600), rng.integers(1, 30, 600)
    vendor = np.where((item < 2) & (rng.random(600) < 0.4), 0, rng.integers(1, 15, 600))
    price = 10 * (item + 1) * np.where(vendor == 0, 1.3, 1) * rng.lognormal(0, 0.04, 600)
    table = pd.DataFrame({"Vendor": vendor, "Item": item}).astype(str).assign(Quantity=quantity)
    table["Amount"] = (quantity * price).round(2)
    parties = auditkit.audit(table, "Amount", ["Quantity", "Item"], party="Vendor").parties
    assert parties.loc["0", "flagged"]
    assert parties.loc["0", "excess"] == pytest.approx(0.3, abs=0.03)


def test_new_parties_come_with_first_date_rows_and_money():
    table = pd.DataFrame(
        {
            "Vendor": ["Old ", "Ghost", "ghost", "Marked", "Marked", "Tiny"],
            "Item": "x",
            "Date": pd.to_datetime(["2025-01-01", "2025-06-09", "2025-06-02", *["2025-07-01"] * 3]),
            "Due": 100.0,
            "Amount": [100, 900, 350.5, 100, 100, 5],
        }
    )
    judged = judge(table, role=["tested"] * 3 + ["reference"] + ["tested"] * 2)
    ghost, tiny = named_check(groups(table, ["old"], judged), "new-party").patterns
    assert (tuple(sorted(ghost.records)), ghost.amount, tiny.records) == ((1, 2), 1250.5, (5,))
    assert "first appears on 2025-06-02. It has 2 rows, totalling 1,250.50." in ghost.reason
    assert not named_check(groups(table.drop(columns="Date")), "new-party").ran


def test_without_a_party_column_the_table_is_empty_and_the_checks_say_why():
    result = groups(priced(size=200).drop(columns="Vendor"))
    assert result.parties.empty
    assert {"difference", "flagged"} <= set(result.parties)
    assert "--party" in named_check(result, "party").summary


def test_chunks_give_the_same_findings_as_the_whole():
    table = padded(priced(), 0.15).assign(Currency=["EUR", "USD"] * 5000)
    table.loc[(table["Item"] == "Item 3") & (table["Date"] >= "2025-07-01"), "Amount"] *= 1.6
    known = [f"v{n}" for n in range(190)]
    whole, merged = groups(table, known), groups(table, known, chunk_rows=3333)
    pd.testing.assert_frame_equal(merged.parties, whole.parties)
    for one, other in zip(merged.checks[:4], whole.checks[:4], strict=True):
        assert one.patterns
        assert [(p.reason, p.records) for p in one.patterns] == [
            (p.reason, p.records) for p in other.patterns
        ]


def test_an_overcharge_that_began_after_the_normal_rows_is_flagged():
    table = priced()
    tested = table["Date"] >= "2025-08-01"
    table.loc[tested & (table["Vendor"] == "V7"), "Amount"] *= 1.15
    result = groups(table, judged=judge(table, role=np.where(tested, "tested", "reference")))
    (pattern,) = named_check(result, "party").patterns
    assert pattern.reason.startswith("Vendor 'V7': ") and "tested rows are above" in pattern.reason


def test_a_party_with_no_flagged_row_still_names_rows_to_look_at():
    table = padded(priced(noise=0.01), 0.1)
    (pattern,) = named_check(groups(table), "party").patterns
    assert pattern.records == tuple(table.index[table["Vendor"] == "V7"])
