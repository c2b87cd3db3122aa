"""Codes that two files write differently, and codes of one file that only look alike."""

import numpy as np
import pandas as pd
import pytest
from pattern_ledgers import ordinary

import auditkit

LISTS = {
    "party_list": ("Vendor No", "unlisted-party", "inactive-party"),
    "staff_list": ("Employee ID", "unlisted-staff", "outside-employment"),
    "account_list": ("Account", "unlisted-account", "inactive-account"),
}
OTHERS = ["7001", "7002", "7003", "7004"]
LOOK_ALIKE = [
    ("1.1.11", "1.1.1.1"),
    ("10-100", "101-00"),
    ("10100", "10-100"),
    ("6100.1", "6100.10"),
    ("AB-1", "A-B1"),
    ("1.11 Cash", "11.1 Cash"),
]


def faults(option, own, listed, closed=(), **options):
    """The ledger's codes that are unlisted, and those that are inactive."""
    heading, *tests = LISTS[option]
    codes = pd.Series([*own, *map(type(own[0]), OTHERS)] * 10)
    ledger = ordinary(len(codes))[["Date", "Amount"]].assign(**{heading: codes})
    given = pd.DataFrame({heading: [*listed, *map(type(listed[0]), OTHERS)]})
    given["Status"] = np.where(given[heading].isin(closed), "Blocked", "Active")
    result = auditkit.audit(ledger, target="Amount", using="none", tests="none", **{option: given})
    assert all(result.checks[name].ran for name in tests)
    return [
        sorted({codes[row] for one in result.checks[name].patterns for row in one.records})
        for name in tests
    ]


def roll_forward(own, listed, balances, folder=None):
    """Each account in `own` is debited with 100 times its place, against account 9."""
    amounts = np.ravel([(100.0 * n, -100.0 * n) for n in range(1, len(own) + 1)])
    lines = pd.DataFrame({"Entry": np.arange(len(amounts)) // 2, "Amount": amounts})
    lines["Account"] = [code for each in own for code in (each, type(each)(9))]
    given = pd.DataFrame({"Account": [*listed, type(listed[0])(9)]})
    given["Balance"] = [*balances, amounts[1::2].sum()]
    if folder:
        lines.to_csv(folder / "journal.csv", index=False)
    source, rows = (folder / "journal.csv", 3) if folder else (lines, None)
    result = auditkit.audit(source, entry="Entry", trial_balance=given, chunk_rows=rows)
    return sorted(one.amount for one in result.checks["roll-forward"].patterns)


@pytest.mark.parametrize("option", LISTS)
@pytest.mark.parametrize("codes", LOOK_ALIKE)
def test_codes_that_look_alike_stay_two(option, codes):
    one, other = codes
    assert faults(option, codes, codes, closed=[other]) == [[], [other]]
    assert faults(option, codes, [one]) == [[other], []]
    assert faults(option, codes, [other]) == [[one], []]


@pytest.mark.parametrize("codes", [*LOOK_ALIKE, ("0100", "100")])
def test_a_move_between_such_accounts_shows_in_the_roll_forward(codes, tmp_path):
    assert roll_forward(codes, codes, [100, 200]) == []
    assert roll_forward(codes, codes, [130, 170], tmp_path) == [30, 30]


@pytest.mark.parametrize(
    ("own", "listed", "unlisted"),
    [
        (["10100", "10200"], ["10-100", "10-200"], []),
        (["10.100", "101.00"], ["10-100", "101-00"], []),
        (["v-100", "V 200"], ["V100", "V200"], []),
        (["00100", "100"], ["0100"], []),
        (["10100"], ["10-100", "101-00"], ["10100"]),
        (["10100", "10-100"], ["10-100", "101-00"], ["10100"]),
        (["1.1.11"], ["1.1.1.1"], ["1.1.11"]),
        (["6100.1"], ["6100.10", "6100.100"], ["6100.1"]),
        (["6100.1", "6100.20"], ["6100.10", "6100.20"], ["6100.1"]),
    ],
)
def test_a_code_is_matched_only_if_no_other_could_be_meant(own, listed, unlisted):
    assert faults("account_list", own, listed) == [unlisted, []]


TYPED = ["6100.10", "6100.25", "6200.00", "0300.50"]
STORED = [6100.1, 6100.25, 6200.0, 300.5]


@pytest.mark.parametrize("option", LISTS)
def test_a_code_that_is_stored_as_a_number_matches_its_text(option):
    assert faults(option, [*STORED, 6100.2], TYPED, closed=TYPED[:1]) == [[6100.2], STORED[:1]]
    assert faults(option, [*TYPED, "6100.20"], STORED, STORED[:1]) == [["6100.20"], TYPED[:1]]


def test_so_it_does_in_a_trial_balance():
    for own, listed in ((TYPED, STORED), (STORED, TYPED)):
        assert roll_forward(own, listed, [100, 200, 300, 420]) == [20]


def test_two_codes_that_became_one_number_are_a_warning():
    lines = pd.DataFrame({"Entry": 1, "Account": ["61.1", "61.10", "70"], "Amount": [1.0, 2, -3]})
    given = pd.DataFrame({"Account": [61.1, 61.1, 70], "Balance": [1, 2, -3]})
    said = "61.1 and 61.10 cannot be told apart if the trial balance"
    for balances, is_warned in ((given, True), (given.assign(Account=lines.Account), False)):
        warnings = auditkit.audit(lines, entry="Entry", trial_balance=balances).warnings
        assert (said in " ".join(warnings)) == is_warned


def test_two_trial_balances_may_write_a_code_differently(tmp_path):
    lines = pd.DataFrame({"Entry": 1, "Account": TYPED, "Amount": [10.0, 20, 30, -60]})
    files = [tmp_path / "opening.csv", tmp_path / "closing.csv"]
    pd.DataFrame({"Account": TYPED, "Balance": [1, 2, 3, -6]}).to_csv(files[0], index=False)
    pd.DataFrame({"Account": STORED, "Balance": [11, 22, 33, -66]}).to_csv(files[1], index=False)
    check = auditkit.audit(lines, entry="Entry", trial_balance=files).checks["roll-forward"]
    assert check.summary == "All 4 accounts agree with the trial balance."


def test_parties_whose_codes_look_alike_can_share_an_account():
    given = pd.DataFrame({"Vendor": ["1-11", "11-1", "2"], "Bank account": [55501234] * 2 + [None]})
    ledger = ordinary(30).assign(Vendor=given["Vendor"].tolist() * 10)
    result = auditkit.audit(ledger, using="none", tests="none", party_list=given)
    assert [len(one.records) for one in result.checks["shared-details"].patterns] == [20]


def test_an_account_that_is_stored_as_a_number_is_still_the_account():
    lines = pd.DataFrame({"Entry": 1, "Account": STORED, "Amount": [10.0, 20, 30, -60]})
    assert auditkit.audit(lines, entry="Entry").columns.account == "Account"
