import json
import subprocess
import sys
import tomllib

import numpy as np
import pandas as pd
import pytest
from pattern_ledgers import ordinary
from supplies import command

import auditkit
from auditkit.errors import InputError
from auditkit.read import read_ledger
from auditkit.rules.expression import Evaluator
from auditkit.rules.parser import DEEPEST, LONGEST_RULE, MOST_OPERATIONS, parse_rule
from auditkit.settings import Settings

CLAIMS = pd.DataFrame(
    {
        "Date": pd.to_datetime(
            ["2025-03-01 00:00", "2025-03-03 09:00", "2025-03-31 23:30", "2025-04-01 00:00", None]
        ),
        "Paid on": pd.to_datetime(["2025-03-02", "2025-05-01", None, "2025-04-01", "2025-04-09"]),
        "Days": [1, 1, 3, None, 2],
        "Lodging": [0, 120, 300, 80, None],
        "Meals and drinks": [0.1, 20, None, 15, None],
        "Amount (EUR)": [0.3, 140, 300, 95, -10],
        "Type": ["Hotel", " HOTEL ", "Café  bill", None, "Manager"],
        "Account": ["6100", "0610", "7200", "suspense", None],
        "Entered by": ["U1", "u2", None, "U3", "U1"],
        "Approved by": ["u1", "U1", None, None, "U2"],
        "Manager": ["U1", "U1", "U2", "U2", "U2"],
        "Note": ["a.b", "Gift (wine)", "axb", "it's U3", None],
    }
)
LEDGER = read_ledger(CLAIMS, Settings())


def hits(condition):
    rule = parse_rule(f"Test: {condition}", LEDGER)
    return np.flatnonzero(Evaluator(LEDGER.table).value(rule.condition)).tolist()


@pytest.mark.parametrize(
    ("condition", "rows"),
    [
        ("lodging > 0 and days = 1", [1]),
        ("LODGING>100 OR DAYS==2", [1, 2, 4]),
        ("days = 2 or days = 1 and lodging > 0", [1, 4]),
        ("(days = 2 or days = 1) and not lodging > 0", [0, 4]),
        ("lodging - 20 * 2 / 4 - 10 = 100", [1]),
        ("lodging / days > 110", [1]),
        ("days / lodging >= 0", [1, 2]),
        ("meals and drinks > 15% * lodging and days = 1", [0, 1]),
        ("meals_and_drinks + 0.2 = amount (eur)", [0]),
        ("lodging + [Meals and drinks] >= 95", [1, 2, 3]),
        ("`amount (eur)` < -5", [4]),
        ('abs("Amount (EUR)") = 10', [4]),
        ("lodging between 80 and 120 and days = 1", [1]),
        ("days in (2, 3)", [2, 4]),
        ("days not in [1,2]", [2, 3]),
        # A blank is neither more nor less than anything, but it does differ from a value.
        ("lodging < 100", [0, 3]),
        ("lodging + meals and drinks < 1", [0]),
        ("days <> 1", [2, 3, 4]),
        ("days is blank", [3]),
        ("type is not blank and note = ''", [4]),
        ("type != 'hotel'", [2, 3, 4]),
        ("entered by = approved by", [0]),
        ('"Entered by" != "Approved by"', [1, 3, 4]),
        ("entered by = manager", [0]),
        ("type = 'Manager'", [4]),
        ("type = Hotel and days = 1", [0, 1]),
        ("type is \u201ccafe bill\u201d", [2]),
        ("type in (Manager, 'Café bill')", [2, 4]),
        ("note contains 'a.b'", [0]),
        ("note contains '(WINE'", [1]),
        ('note contains "it\'s"', [3]),
        ("note contains entered by", [3]),
        ("note does not contain a", [1, 3, 4]),
        ("note starts with gift or note ends with 'XB'", [1, 2]),
        ("account = 6100", [0]),
        ("account >= 6000", [0, 2]),
        ("account in (610, suspense)", [1, 3]),
        ("account starts with 06", [1]),
        ("lodging ends with 00", [2]),
        ("date = 2025-03-31", [2]),
        ("date <= '2025-03-31' and date after 2025-03-01", [1, 2]),
        ("date in (2025-03-03, 2025-04-01)", [1, 3]),
        ("paid on - date > 30", [1]),
        ("paid on <= date + 1", [0, 3]),
        ("weekday(date) = Saturday", [0]),
        ("weekday(date) in (sat, 'Tues')", [0, 3]),
        ("hour(date) >= 22 or month(date) = 4", [2, 3]),
    ],
)
def test_a_condition_picks_the_rows_that_an_auditor_expects(condition, rows):
    assert hits(condition) == rows


@pytest.mark.parametrize(
    ("condition", "place", "fix"),
    [
        ("days = 1 and lodgng > 0", ">>>lodgng", "Did you mean 'Lodging'"),
        ("'Lodgings' > 0", ">>>'Lodgings'", "Did you mean 'Lodging'"),
        ("entered by = aproved by", ">>>aproved", "Did you mean the column 'Approved by'"),
        ('"Type" = "Manager"', '>>>"Manager"', "square brackets"),
        ("lodging >", 'lodging >>>>"', "Put a column"),
        ("lodging", ">>>lodging", "compared with nothing"),
        ("lodging > 0 days = 1", ">>>days", "Join conditions"),
        ("0 < days < 3", ">>>< 3", "Join conditions"),
        ("days = 1 or 2", ">>>2", "compared with nothing"),
        ("(days = 1", ">>>(days", "not closed"),
        ("type = 'hotel", ">>>'hotel", "not closed"),
        ("type > 5", ">>>5", "'Type', read as text, is not a number"),
        ("days = 'one'", ">>>'one'", "not a number"),
        ("lodging > 1,000", ">>>1,000", "without thousands separators"),
        ("lodging in (1,500, 2,500)", ">>>1,500", "without thousands separators"),
        ("date > 31/03/2025", ">>>31/03", "2025-03-31"),
        ("date > 2025", ">>>2025", "not a date"),
        ("date > 2025-02-30", ">>>2025", "no such day"),
        ("weekday(date) = 'Samstag'", ">>>'Samstag'", "day of the week"),
        ("1 = 1", ">>>", "No column is compared"),
        ("__import__('os').getcwd() = 1", ">>>__import__", "no such function"),
        ("days.real > 0", ">>>", "compared with nothing"),
        ("days ** 2 > 0", ">>>* 2", "Put a column"),
        ("(" * 2000 + "days = 1", ">>>(", f"{DEEPEST} deep"),
        ("days" + "+1" * 2000 + " > 0", ">>>", f"{MOST_OPERATIONS} operations"),
        ("days in (" + "1, " * LONGEST_RULE + "2)", "Test", "Split it"),
    ],
    ids=lambda value: value[:25],
)
def test_a_mistake_is_pointed_at(condition, place, fix):
    with pytest.raises(InputError) as refusal:
        hits(condition)
    assert place in str(refusal.value) and fix in str(refusal.value)


def test_any_run_of_words_and_signs_gives_rows_or_a_message():
    parts = """days lodging type account date note = = != < >= + - * / ( ) , and or not in is blank
        between contains 1 2.5 0 'hotel' '7' '' 2025-03-01 abs( weekday( day( [ ] " % İ ²"""
    starts = ["", "days", "type", "date", "account", "1", "'7'", "2025-03-01", "weekday(date)"]
    rng, understood = np.random.default_rng(0), 0
    for _ in range(6000):
        middle = rng.choice(["=", "!=", "<", "contains", "in (", "is", "+", "-", "between"])
        try:
            hits(
                " ".join(
                    [rng.choice(starts), middle, *rng.choice(parts.split(), rng.integers(1, 4))]
                )
            )
            understood += 1
        except InputError:
            pass
    assert understood > 50


def audit(table, *rules, **options):
    return auditkit.audit(table, target="Amount", tests="none", rule=list(rules), **options)


def rows_under(result, name):
    return [sorted(lead.rows) for lead in result.leads.itertuples() if name in lead.tests]


def test_hits_are_leads_under_the_name_of_the_rule():
    table = ordinary(300).assign(Days=2, Status=["OK", ""] * 150)
    table.loc[[10, 21], ["Days", "Amount"]] = [[1, 900], [1, 700]]

    result = audit(table, "Day trip: days = 1", "Never: amount < 0", normal="Status=OK")

    assert rows_under(result, "Day trip") == [[10], [21]]  # a checked row can break a rule too
    lead = next(lead for lead in result.findings.leads if lead.records == (10,))
    assert (lead.kind, lead.priority, lead.at_stake) == ("Day trip", "high", 900)
    assert "Days 1" in lead.reason
    assert result.checks["Never"].summary == "None of the 300 rows meets the rule."


def test_a_rare_hit_is_worth_following_up_however_small():
    table = ordinary(300)
    table.loc[5, "Amount"] = 1.25
    leads = audit(table, "Tiny: amount < 2").leads
    assert [one.priority for one in leads.itertuples() if "Tiny" in one.tests] == ["medium"]


def test_a_rule_with_many_hits_is_one_lead_with_all_its_rows():
    table = ordinary(1000)
    result = audit(table, "Large: amount > 100")
    assert rows_under(result, "Large") == [table.index[table["Amount"] > 100].tolist()]


def test_text_that_no_row_has_and_cells_that_cannot_be_read_are_warned_of():
    table = ordinary(50).assign(Quantity=[*map(str, range(49)), "#REF!"])
    result = audit(table, "Typo: vendor = 'V-1'", "Unfilled: quantity is blank")
    said = " ".join(result.warnings)
    assert "looks for 'v-1' in Vendor" in said and "'Unfilled' was not applied to 1 row" in said
    assert rows_under(result, "Unfilled") == []


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        (["amount > 5"], "needs a name"),
        (["A: amount > 5", "a: amount > 6"], "new name"),
        (["Duplicates: amount > 5"], "new name"),
        ([5], "must be text"),
    ],
)
def test_a_rule_needs_a_name_of_its_own(rules, message):
    with pytest.raises(InputError, match=message):
        audit(ordinary(20), *rules)


def test_a_dask_frame_gives_the_same_hits_and_unlisted_parties():
    import dask.dataframe as dd

    table = ordinary(300)
    options = {"rule": "Large: amount > 9000", "party_list": table[["Vendor"]][:80]}
    model = auditkit.fit(table, target="Amount", using="none")
    whole, split = (
        model.score(rows, tests="none", **options).checks
        for rows in (table, dd.from_pandas(table, 3))
    )
    for name in ("Large", "unlisted-party"):
        assert whole[name].patterns and split[name] == whole[name]


def test_rules_are_recorded_repeat_in_chunks_and_print_no_private_cell(tmp_path):
    table = ordinary(400).assign(Phone=[f"01632 960{n:03}" for n in range(400)], Memo="secret")
    table.to_csv(tmp_path / "ledger.csv", index=False)
    rules = ["Large, late: amount > 9000 and phone is not blank", "Some: vendor in (V1, V2)"]
    typed = [part for rule in rules for part in ("--rule", rule)]
    first, again = (tmp_path / name / "ledger.audit.json" for name in ("first", "again"))

    command("run", tmp_path / "ledger.csv", *typed, "--out", first.parent)
    again_with = ["--settings", first, "--chunk-rows", 90]
    command("run", tmp_path / "ledger.csv", *again_with, "--out", again.parent)

    one, other = (json.loads(path.read_text(encoding="utf-8")) for path in (first, again))
    assert tomllib.loads(one["settings"])["rule"] == rules
    assert one["checks"][-2:] == other["checks"][-2:]
    assert [len(check["patterns"]) for check in one["checks"][-2:]] == [
        (table["Amount"] > 9000).sum(),
        2,
    ]
    for path in (first, first.with_suffix(".html")):
        text = path.read_text(encoding="utf-8")
        assert "01632" not in text and "secret" not in text


def test_a_run_with_no_rule_or_list_loads_neither():
    script = (
        "import sys, auditkit.pipeline as p, auditkit.settings as s;"
        "p.validate_options(s.Settings());"
        "print([name for name in sys.modules if name.endswith(('.parser', '.master_lists'))"
        " and name.startswith('auditkit')])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
