"""A journal that gives an entry's number only on its first line is the filled-in journal."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from journal_ledgers import books

import auditkit
from auditkit.read.reader import Hindsight, read_chunks, read_ledger
from auditkit.records.ledger import concat
from auditkit.settings import Settings

LEFT_OUT = [
    ("Entry",),
    ("Entry", "Date", "Description"),
    ("Entry", "Date", "Description", "User", "Approved by", "Entered"),
]


def journal():
    """With a gap, and an entry that does not balance."""
    lines = books().query("Entry < 'J10120' and Entry != 'J10030'").reset_index(drop=True)
    lines.loc[50, "Amount"] += 9
    return lines


def thinned(lines, names, by="Entry"):
    later = lines[by] == lines[by].shift()
    return lines.assign(**{name: lines[name].mask(later) for name in names})


def outline(result):
    leads, summaries = result.leads, [check.summary for check in result.checks.values()]
    rows = leads["rows"].map(sorted)
    return summaries, list(zip(leads.priority, leads.reason, rows, strict=True))


@cache
def expected():
    result = auditkit.audit(journal())
    assert [len(result.checks[name].patterns) for name in ("gaps", "balance")] == [1, 1]
    return outline(result)


def table(source):
    return read_ledger(source, Settings()).table


@pytest.mark.parametrize("names", LEFT_OUT)
@pytest.mark.parametrize(
    ("suffix", "rows"),
    [(None, None), ("csv", None), ("csv", 7), ("xlsx", None), ("parquet", 3), ("parquet", 45)],
)
def test_in_any_file_and_in_chunks(names, suffix, rows, tmp_path):
    source = lines = thinned(journal(), names)
    if suffix:
        source = tmp_path / f"journal.{suffix}"
        getattr(lines, f"to_{suffix.replace('xlsx', 'excel')}")(source, index=False)
    assert outline(auditkit.audit(source, chunk_rows=rows)) == expected()


def test_in_a_dask_frame():
    dd = pytest.importorskip("dask.dataframe")
    parts = dd.from_pandas(thinned(journal(), LEFT_OUT[1]), npartitions=7)
    model = auditkit.fit(journal())
    assert outline(model.score(parts)) == outline(model.score(journal()))


@pytest.mark.parametrize("heading", ["Entry", "JE", "Foo"])
def test_plain_numbers_beside_debits_and_credits(heading):
    lines = journal()
    amount = lines.pop("Amount").round()
    lines = lines.assign(Debit=amount.where(amount > 0), Credit=-amount.where(amount < 0))
    lines[heading] = lines.pop("Entry").str[1:].astype(int)
    pd.testing.assert_frame_equal(table(thinned(lines, [heading], heading)), table(lines))


def test_entries_of_zeros_do_not_hide_it():
    lines = journal()
    lines["Amount"] *= lines.Entry.str[-1] < "6"
    pd.testing.assert_frame_equal(table(thinned(lines, ["Entry"])), table(lines))


def test_a_date_that_is_written_once_a_day():
    lines = thinned(thinned(journal(), ["Entry"]), ["Date"], "Date")
    pd.testing.assert_frame_equal(table(lines), table(journal()))


def test_only_one_of_two_files_leaves_them_out(tmp_path):
    lines, files = journal(), [tmp_path / "a.csv", tmp_path / "b.csv"]
    lines.query("Entry < 'J10080'").to_csv(files[0], index=False)
    thinned(lines.query("Entry >= 'J10080'"), LEFT_OUT[1]).to_csv(files[1], index=False)
    assert outline(auditkit.audit(files, chunk_rows=40)) == expected()


@pytest.mark.parametrize("dropped", [[], ["Entry"]])
def test_a_number_that_only_some_entries_have_is_not_spread(dropped):
    lines = journal()
    cheques = lines.Entry.str.replace("J", "C").where(lines.Entry.str[-1].isin(list("147")))
    lines = thinned(lines.assign(Cheque=cheques), ["Cheque"]).drop(columns=dropped)
    assert table(lines)["Cheque"].count() == lines["Cheque"].count()


def test_an_entry_with_no_number_does_not_take_the_last_ones():
    lines = journal()
    lines["Entry"] = lines.Entry.mask(lines.Entry.str[-1].isin(["3", "8"]))
    assert table(lines)["Entry"].count() == lines["Entry"].count()
    lines = journal().assign(Own=lambda rows: rows.Entry.mask(rows.Entry == "J10020"))
    read = table(thinned(lines, ["Own", "Date"]).drop(columns="Entry"))
    assert np.array_equal(read["Own"].isna(), lines["Own"].isna())


@pytest.mark.parametrize("rows", [3, 10_000])
def test_an_entry_with_no_number_is_known_by_its_date(rows, tmp_path):
    lines = journal()
    firsts = lines.Entry[lines.Date != lines.Date.shift()]
    lines["Own"] = lines.Entry.mask(lines.Entry == firsts.iloc[9])
    thinned(lines, ["Own"]).drop(columns="Entry").to_parquet(tmp_path / "journal.parquet")
    known = Hindsight(misled=True)
    while known.misled:
        read = concat(read_chunks(tmp_path / "journal.parquet", Settings(), None, rows, known))
    assert read.table["Own"].fillna("").tolist() == lines["Own"].fillna("").tolist()


@pytest.mark.parametrize("heading", ["Invoice no", "Cheque", "Transaction ID"])
def test_a_list_whose_items_are_settled_at_once_is_not_filled(heading):
    rows = [
        (day, f"Firm {n % 7}", "2000", *line)
        for n, day in enumerate(pd.date_range("2025-01-01", periods=40))
        for line in ((f"N{100 + n}", "Goods", n + 10.5), (None, "Transfer", -n - 10.5))
    ]
    lines = pd.DataFrame(rows, columns=["Date", "Payee", "Account", heading, "Text", "Amount"])
    assert table(lines)[heading].count() == 40
