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


CODES = {"Bank": "1000", "Sales": "4000", "Rent": "6100", "Capital": "3000"}
WITH_BOTH = [
    "{code} {name}",
    "{code} · {name}",
    "{code}-{name}",
    "{name} ({code})",
    "{name} - {code}",
    "9 All:{code} {name}",
]


def written(form, names):
    return [form.format(code=CODES[name], name=name) for name in names]


def differences(lines, balances, **options):
    check = auditkit.audit(lines, trial_balance=balances, **options).checks["roll-forward"]
    return sorted(each.amount for each in check.patterns)


@pytest.mark.parametrize("both", WITH_BOTH)
@pytest.mark.parametrize("one", ["{code}", "{name}", "{code}: {name} account"])
def test_a_code_and_a_name_in_one_cell_match_either(both, one):
    given = pd.DataFrame({"Opening": [50, 0, 0, -50], "Closing": [750, -1000, 320, -50]})
    for own, listed in ((one, both), (both, one)):
        lines = SMALL.assign(Account=written(own, SMALL.Account))
        assert differences(lines, given.assign(Account=written(listed, CODES))) == [20]


def test_accounts_with_one_name_are_kept_apart_by_their_codes():
    lines = SMALL.assign(Account=written("{code} {name}", SMALL.Account))
    lines.loc[5, "Account"] = "4001 Sales"
    given = pd.DataFrame({"Account": list(CODES), "No": CODES.values()})
    assert differences(lines, given.assign(Balance=[700, -1000, 300, 0])) == [400, 400]


def test_the_names_are_used_where_an_account_has_no_code():
    codes = SMALL.Account.map(CODES | {"Rent": None})
    lines = SMALL.assign(Account=codes, **{"Account name": SMALL.Account})
    given = pd.DataFrame({"Code": ["1000", "4000", None], "Name": ["Bank", "Sales", "Rent"]})
    assert differences(lines, given.assign(Balance=[700, -1000, 320]), account="Account") == [20]


def test_the_trial_balances_column_can_be_named():
    lines = SMALL.assign(Account=written("{code}", SMALL.Account))
    given = pd.DataFrame({"Old": [1000, 6100, 4000], "New": [1000, 4000, 6100]})
    given["Balance"] = [700, -1000, 300]
    assert differences(lines, given) != []
    assert differences(lines, given, test_params={"trial_balance_column": "=new"}) == []


@pytest.fixture(scope="module")
def january():
    """A month without its opening entry, and a trial balance that moves 50 from Bank to Rent."""
    lines = books().query("Date < '2025-02-01'")
    opening = lines[lines.Description == "Opening balances"]
    sums = {"Opening": opening, "Closing": lines}
    given = pd.DataFrame({name: own.groupby("Account").Amount.sum() for name, own in sums.items()})
    given.loc[["1000", "6100"], "Closing"] += [-50, 50]
    return lines.drop(opening.index), given.fillna(0).round(2)


def with_subtotals(given):
    return pd.concat([given, given.groupby(given.index.str[0]).sum()]).sort_index()


def before_last_years_closing(given):
    """Each income and expense account opens at 300.25, which the retained earnings lack."""
    last_year = 300.25 * (given.index >= "4000")
    opening = given.Opening + last_year - last_year.sum() * (given.index == "3000")
    return given.assign(Opening=opening)


def with_movements_only(given):
    return given[["Opening"]].assign(Movement=given.Closing - given.Opening)


@pytest.mark.parametrize(
    "drawn_up", [with_subtotals, before_last_years_closing, with_movements_only, pd.DataFrame.round]
)
def test_how_a_trial_balance_is_drawn_up_is_no_difference(january, drawn_up):
    lines, given = january
    assert differences(lines, drawn_up(given).reset_index()) == pytest.approx([50, 50], abs=1)


def test_no_opening_balances_are_one_lead_that_asks_for_them(january):
    lines, given = january
    result = auditkit.audit(lines, trial_balance=given[["Closing"]].reset_index())
    (found,) = result.checks["roll-forward"].patterns
    assert "No opening balances were found" in found.reason


def test_the_roll_forward_is_the_same_in_chunks(january, tmp_path):
    lines, given = january
    lines = lines.assign(Account=lines.Account + " " + lines["Account name"])
    del lines["Account name"]
    lines.to_csv(tmp_path / "journal.csv", index=False)
    assert differences(tmp_path / "journal.csv", given.reset_index(), chunk_rows=40) == [50, 50]


def test_a_balance_that_cannot_be_read_is_not_taken_for_zero():
    given = pd.DataFrame({"Account": NAMES, "Balance": ["700", "-1000", "#REF!", "0"]})
    with pytest.raises(InputError, match=r"In --trial-balance: .*#REF!"):
        differences(SMALL, given)


def test_a_trial_balance_for_several_currencies_is_a_warning():
    lines = SMALL.assign(Currency=["EUR"] * 4 + ["USD"] * 2)
    given = pd.DataFrame({"Account": NAMES, "Balance": [700, -1000, 300, 0]})
    assert "was not used" in " ".join(auditkit.audit(lines, trial_balance=given).warnings)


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
        assert "Entry 'X1'" in found.reason


def test_a_rule_keeps_apart_the_entries_that_share_a_number():
    lines = SMALL.assign(Entry=["1", "1", "2", "2", "1", "1"])
    found = auditkit.audit(lines, rule="Sold: Account = Sales", entry="Entry").checks["Sold"]
    assert [(each.records, each.reason[:17]) for each in found.patterns] == [
        ((1, 0), "Entry '1': -600.0"),
        ((5, 4), "Entry '1': -400.0"),
    ]


def test_a_rule_with_many_entries_names_the_first():
    lines = books()[:200]
    (found,) = auditkit.audit(lines, rule="All: Amount > 0").checks["All"].patterns
    assert found.reason.endswith(f"The first has Entry '{lines.Entry[0]}'.")


def test_a_line_at_fault_is_not_lost_in_its_batch():
    lines = with_entry(books(), {2000: -927.0, 7777: 777.0} | dict.fromkeys(range(5000, 5150), 1.0))
    (found,) = auditkit.audit(lines, rule=["Sevens: Account = 7777"]).checks["Sevens"].patterns
    assert lines.Amount[list(found.records)].tolist() == [777]


def test_a_heading_in_the_trial_balance_does_not_merge_accounts_of_one_name():
    lines = SMALL.assign(Account=SMALL.Account.map(CODES), **{"Account name": SMALL.Account})
    lines.loc[5, "Account"] = "4001"
    rows = [
        (None, "Assets", None),
        ("1000", "Bank", 700),
        ("4000", "Sales", -650),
        ("4001", "Sales", -350),
        ("6100", "Rent", 300),
    ]
    given = pd.DataFrame(rows, columns=["Code", "Account name", "Balance"])
    assert differences(lines, given) == [50, 50]


def test_the_last_account_is_no_subtotal_for_balancing_the_others(january):
    lines, given = january
    given = with_subtotals(given)
    given.loc[["1", "1000"], "Closing"] -= 70
    given.loc["9999"] = [0, 70]
    assert differences(lines, given.reset_index()) == [50, 70, 120]


def test_a_first_year_with_a_few_differences_needs_no_opening_balances():
    lines = pd.DataFrame({"Entry": [n // 2 for n in range(80)], "Account": range(1000, 1080)})
    lines["Amount"] = [100.0, -100.0] * 40
    given = lines[["Account"]].assign(Balance=lines.Amount + 7 * (lines.index < 6))
    assert differences(lines, given, entry="Entry") == [7] * 6
