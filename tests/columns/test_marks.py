import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from typed_ledgers import typed_ledger

from auditkit.columns.marks import choose_marks
from auditkit.errors import InputError
from auditkit.settings import Settings

LEDGER = typed_ledger(
    {
        "Date": pd.to_datetime(["2025-01-31", "2025-02-03", "2025-03-01", None, "2025-03-04"]),
        "Seen": [" o k", "Agreed, twice", None, "Query", "OK"],
        "Batch": [1, 1, 2, 2, 3],
    },
    colored=pd.Series([False, True, True, False, False]),
)


def normal_rows(ledger=LEDGER, **options):
    return np.flatnonzero(choose_marks(ledger, Settings(**options)).normal(ledger)).tolist()


@pytest.mark.parametrize(
    ("options", "rows"),
    [
        ({"normal": "seen = ok"}, [0, 4]),
        ({"normal": "Seen=OK,Query"}, [0, 3, 4]),
        ({"normal": "Seen='Query'"}, [3]),
        ({"normal": "Seen=Agreed, twice"}, [1]),
        ({"normal": "Seen=Query,Agreed, twice"}, [1, 3]),
        ({"normal": "Seen=Agreed, twice,OK"}, [0, 1, 4]),
        ({"normal": "Seen='Agreed, twice'|Query,"}, [1, 2, 3]),
        ({"normal": "Seen="}, [2]),
        ({"normal": "Batch=2"}, [2, 3]),
        ({"normal": np.array([True, False, True, False, False])}, [0, 2]),
        ({"normal": "None"}, []),
        ({"normal_color": "green"}, [1, 2]),
        ({"normal_before": "2025-03-01"}, [0, 1]),
        ({"normal_before": "28/02/2025"}, [0, 1]),
        ({"normal_before": "2 March 2025"}, [0, 1, 2]),
        ({"normal_before": "2025-02"}, [0]),
        ({"normal_before": "02/03/2025", "day_first": True}, [0, 1, 2]),
        ({"normal_before": "02/03/2025", "day_first": False}, [0]),
        ({"suspect": "Seen=Query"}, [0, 1, 2, 4]),
        ({"normal": "Seen=OK", "suspect": "Batch=3"}, [0]),
        ({"normal": "Seen=OK", "known": "Batch=1"}, [4]),
    ],
)
def test_normal_rows(options, rows):
    assert normal_rows(**options) == rows


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"normal": "Seen=Fine"}, "No row has 'Fine' in 'Seen'.*'Query'"),
        ({"normal": "Seen=OK,Qeury"}, "No row has 'Qeury'"),
        ({"suspect": "Sean=Query"}, "Did you mean 'Seen'"),
        ({"normal": "Seen"}, "names no value"),
        ({"normal": [True, False]}, "2 values and the ledger has 5"),
        ({"normal": [0, 1, 2, 3, 4]}, "True or False"),
        ({"normal": [False] * 5}, "matches no row"),
        ({"normal_before": "02/03/2025"}, "could be 3 February or 2 March"),
        ({"normal_before": "02/03/25"}, "Cannot read"),
        ({"normal_before": "2025-31-01"}, "Cannot read"),
        ({"normal_before": "2024-12-31"}, "run from 2025-01-31 to 2025-03-04"),
        ({"normal_before": "2025-03-01", "date": "none"}, "needs a column of dates"),
        ({"normal": "Seen=OK", "normal_before": "2025-03-01"}, "only one"),
        ({"normal": "none", "suspect": "Seen=Query"}, "only one"),
        ({"normal": "Batch=3", "suspect": "Seen=OK"}, "No normal row is left"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        normal_rows(**options)


@pytest.mark.parametrize(
    ("heading", "values", "rows"),
    [
        ("Status", ["OK", None, "ok ", "Query"], [0, 2]),
        ("Audit status", ["Agreed", "Open", "Agreed", "Open"], [0, 2]),
        ("Col7", ["normal", "suspect", "normal", "unknown"], [0, 2]),
        ("Checked?", ["Yes", "No", "Y", None], [0, 2]),
        ("is_normal", [1, 0, 1, 0], [0, 2]),
        ("Geprüft", ["x", None, "x", None], [0, 2]),
        ("Tick", ["✓", None, "✓", None], [0, 2]),
        ("Suspect", [False, True, False, True], [0, 2]),
        ("Status", [None, "Query", None, "Query"], [0, 2]),
        ("Status", ["Paid", "Unpaid", "Paid", "Overdue"], []),
        ("Status", ["Approved", "Pending", "Approved", "Rejected"], []),
        ("Priority", ["Normal", "Urgent", "Normal", "Low"], []),
        ("Condition", ["Good", "Damaged", "OK", "Used"], []),
        ("State", ["OK", "TX", "OK", "NY"], []),
        ("Paid", ["Yes", "No", "Yes", "No"], []),
        ("Checked bag", ["Yes", "No", "Yes", "No"], []),
        ("Status", ["OK", "OK", "OK", "OK"], []),
    ],
)
def test_only_review_marks_are_obvious(heading, values, rows):
    ledger = typed_ledger({heading: values})
    marks = choose_marks(ledger, Settings())

    assert np.flatnonzero(marks.normal(ledger)).tolist() == rows
    assert marks.marked == bool(rows)
    assert marks.choices[0].flag == "--normal"


def test_two_mark_columns_are_a_question_only_if_they_disagree():
    columns = {"Status": ["OK", "OK", None], "Checked": ["yes", "yes", "no"]}
    assert normal_rows(typed_ledger(columns)) == [0, 1]
    columns["Checked"][0] = "no"
    with pytest.raises(InputError, match='--normal "Status=OK" or --normal "Checked=yes"'):
        normal_rows(typed_ledger(columns))


@pytest.mark.parametrize("options", [{"normal": "none"}, {"reference": "last.csv"}])
def test_marks_that_are_passed_over_are_still_kept_out_of_the_model(options):
    marks = choose_marks(typed_ledger({"Status": ["OK", None]}), Settings(**options))
    assert (marks.marked, marks.columns) == (False, ("Status",))


def test_marks_travel_to_another_process_and_apply_to_a_chunk():
    settings = Settings(normal=[True, True, False, True, True], known="Seen=query")
    marks = pickle.loads(pickle.dumps(choose_marks(LEDGER, settings)))
    chunk = replace(LEDGER, table=LEDGER.table[2:])

    assert marks.normal(chunk).tolist() == [False, False, True]
    assert marks.known(chunk).tolist() == [False, True, False]
    assert marks.basis == "the rows picked in the call except rows where Seen is 'Query'"


def test_a_mark_with_a_stray_full_stop_is_the_same_mark():
    assert normal_rows(typed_ledger({"Status": ["OK.", "OK", "OK", "Query"]})) == [0, 1, 2]


def test_a_label_of_unknown_sense_marks_nothing_and_predicts_nothing():
    marks = choose_marks(typed_ledger({"label": [0, 1, 0, 0]}), Settings())

    assert (marks.marked, marks.columns) == (False, ("label",))
