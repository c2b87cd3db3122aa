"""Balance, numbering and the roll-forward to a trial balance."""

import pandas as pd
import pytest
from journal_ledgers import books, leads_by_entry, with_entry

import auditkit
from auditkit.errors import InputError

# Bank +700, Sales -1,000, Rent +300.
SMALL = pd.DataFrame(
    {
        "Entry": ["1", "1", "2", "2", "3", "3"],
        "Date": pd.to_datetime(["2025-01-06"] * 2 + ["2025-01-07"] * 2 + ["2025-01-08"] * 2),
        "Account": ["Bank", "Sales", "Rent", "Bank", "Bank", "Sales"],
        "Amount": [600.0, -600, 300, -300, 400, -400],
    }
)
NAMES = ["bank", "Sales ", "Rent", "Capital"]


def test_the_sides_are_totalled_apart_and_make_no_lead():
    result = auditkit.audit(SMALL)
    assert (
        "3 entries, with debits of 1,300.00 and credits of 1,300.00"
        in result.checks["balance"].summary
    )
    assert result.leads.empty


def test_an_unbalanced_entry_is_a_lead_for_the_difference():
    leads = auditkit.audit(SMALL.assign(Amount=[600, -600, 300, -291, 400, -400])).leads
    assert [(list(lead.rows), lead.at_stake) for lead in leads.itertuples()] == [([2, 3], 9)]


def test_many_unbalanced_entries_point_to_the_extract():
    lines = books()
    lines = lines.drop(lines.index[lines.Account == "2200"][:60])
    result = auditkit.audit(lines)
    assert len(result.checks["balance"].patterns) == 60
    assert "missing from the extract" in " ".join(result.warnings)
    assert "high" not in set(result.leads.priority)


def test_an_entry_with_one_side_pairs_no_accounts():
    lines = with_entry(books(), {"5000": 2812.44})
    assert list(leads_by_entry(lines).set_index("entry").tests["X1"]) == ["balance"]


def test_an_entry_in_two_currencies_is_not_called_unbalanced():
    lines = with_entry(books(), {"5000": 900, "2000": -1000}).assign(Currency="EUR")
    lines.loc[lines.index[-1], "Currency"] = "USD"
    balance = auditkit.audit(lines).checks["balance"]
    assert not balance.patterns
    assert "1 entry in several currencies" in balance.summary


def test_a_missing_entry_leaves_a_gap():
    lines = books()
    gaps = auditkit.audit(lines[lines.Entry != "J10300"]).checks["gaps"].patterns
    assert ["'J10299' and 'J10301'" in gap.reason for gap in gaps] == [True]


@pytest.mark.parametrize(
    "balances",
    [
        {"Opening": [50, 0, 0, -50], "Closing": [750, -1000, 320, -50]},
        {"Opening balance": [-50, 0, 0, 50], "Closing balance": [-750, 1000, -320, 50]},
        {"Beginning": [50, 0, 0, 50], "Ending": [750, 1000, 320, 50]},
        {"This year": [750, -1000, 320, -50], "Last year": [50, 0, 0, -50]},
        {
            "Opening debit": [50, None, None, None],
            "Opening credit": [None, None, None, 50],
            "Debit": [1000, 0, 300, 0],
            "Credit": [300, 1000, 0, 0],
            "Closing debit": [750, None, 320, None],
            "Closing credit": [None, 1000, None, 50],
        },
    ],
)
def test_the_one_account_that_differs_is_found_in_any_layout(balances):
    given = pd.DataFrame({"Type": "A", "Name": NAMES, **balances})
    check = auditkit.audit(SMALL, trial_balance=given).checks["roll-forward"]
    assert [(each.amount, each.reason[:14]) for each in check.patterns] == [(20, "Account 'Rent'")]
    assert check.table.set_index("account").loc["Bank"].tolist() == [50, 1000, 300, 750, 0]


def test_an_account_in_only_one_of_the_files_differs():
    given = pd.DataFrame({"Account": ["Bank", "Sales", "Loan"], "Balance": [700, -1000, 45]})
    check = auditkit.audit(SMALL, trial_balance=given).checks["roll-forward"]
    assert sorted(each.amount for each in check.patterns) == [45, 300]
    assert [each.reason.split(", but the trial balance ")[1] for each in check.patterns] == [
        "does not list it: a difference of 300.00.",
        "closes it at 45.00: a difference of 45.00.",
    ]


def test_a_trial_balance_for_what_is_no_journal_is_a_warning():
    given = pd.DataFrame({"Account": ["1000", "4000"], "Balance": [700, -1000]})
    for entry, is_warned in ((None, False), ("none", True)):
        warnings = auditkit.audit(books(), entry=entry, trial_balance=given).warnings
        assert any("trial balance was not used" in each for each in warnings) == is_warned


def test_a_file_for_each_date(tmp_path):
    for name, values in {"a": [50, 0, 0, -50], "b": [750, -1000, 300, -50]}.items():
        pd.DataFrame({"Account": NAMES, "Balance": values}).to_csv(
            tmp_path / f"{name}.csv", index=False
        )
    check = auditkit.audit(SMALL, trial_balance=[tmp_path / "b.csv", tmp_path / "a.csv"]).checks
    assert check["roll-forward"].summary == "All 4 accounts agree with the trial balance."


def test_opening_and_closing_entries_are_not_counted_twice():
    lines = books()
    opening = lines[lines.Description == "Opening balances"]
    sums = {"Opening": opening, "Closing": lines}
    given = pd.DataFrame(
        {name: rows.groupby("Account").Amount.sum() for name, rows in sums.items()}
    )
    result = auditkit.audit(books(closed=True), trial_balance=given.round(2).reset_index())
    assert result.checks["roll-forward"].summary.startswith("All 14 accounts agree")


def test_a_trial_balance_of_other_accounts_is_refused():
    given = pd.DataFrame({"Account": ["1000", "4000"], "Balance": [700, -700]})
    with pytest.raises(InputError, match="Pass --account"):
        leads_by_entry(SMALL, trial_balance=given)


@pytest.mark.parametrize("chunk_rows", [None, 100])
def test_a_rule_or_a_list_points_to_the_whole_entry(chunk_rows, tmp_path):
    honest = books()[:400]
    lines = with_entry(honest, {2000: -900.0, 5000: 123.0, 7777: 777.0})
    lines.to_csv(tmp_path / "journal.csv", index=False)
    given = {
        "rule": ["Sevens: Amount = 777"],
        "account_list": honest[["Account"]].drop_duplicates(),
    }
    result = auditkit.audit(tmp_path / "journal.csv", chunk_rows=chunk_rows, **given)
    for name in ("Sevens", "unlisted-account"):
        (found,) = result.checks[name].patterns
        assert (found.records, found.amount) == ((402, 400, 401), 777)


def test_a_line_at_fault_is_not_lost_in_its_batch():
    lines = with_entry(books(), {2000: -927.0, 7777: 777.0} | dict.fromkeys(range(5000, 5150), 1.0))
    (found,) = auditkit.audit(lines, rule=["Sevens: Account = 7777"]).checks["Sevens"].patterns
    assert lines.Amount[list(found.records)].tolist() == [777]
