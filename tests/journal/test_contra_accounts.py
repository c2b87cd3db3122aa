"""Journals with a row for each entry, which names its account and its contra account."""

import pandas as pd
import pytest
from journal_ledgers import books, with_entry

import auditkit

DATEV = """\
"EXTF";700;21;"Buchungsstapel";9;20250402101500000;;"RE";"";"";1001;7;20250101;4;20250301;20250331
Umsatz (ohne Soll/Haben-Kz);Soll/Haben-Kennzeichen;WKZ Umsatz;Kurs;Basisumsatz;WKZ Basisumsatz;\
Konto;Gegenkonto (ohne BU-Schlüssel);BU-Schlüssel;Belegdatum;Belegfeld 1;Belegfeld 2;Skonto;\
Buchungstext
80,50;"H";"";;;"";1200;4930;"";0303;"";"";;"Bürobedarf"
1190,00;"S";"";;;"";1200;8400;"";1403;"RE-17";"";;"Beratung"
"""


def test_a_datev_batch_of_two_rows(tmp_path):
    (tmp_path / "EXTF.csv").write_text(DATEV, encoding="cp1252", newline="\r\n")
    names = ["1200 Bank", "4930 Bürobedarf", "8400 Erlöse"]
    balances = pd.DataFrame({"Konto": names, "Saldo": [1109.5, 80.5, -1100]})

    result = auditkit.audit(tmp_path / "EXTF.csv", trial_balance=balances)

    assert (result.columns.account, result.columns.contra[:10]) == ("Konto", "Gegenkonto")
    totals = "2 entries, with debits of 1,270.50 and credits of 1,270.50. Every entry balances."
    assert totals in result.checks["balance"].summary
    (lead,) = result.leads.itertuples()
    assert lead.at_stake == 90 and lead.reason.startswith("Konto '8400'")


def one_row_each(lines):
    lines = lines[lines.groupby("Entry").Amount.transform("size") == 2]
    debits, credits = (lines[side * lines.Amount > 0].set_index("Entry") for side in (1, -1))
    rows = debits[["Date", "Account", "Amount"]].assign(**{"Contra account": credits.Account})
    return rows.rename_axis("Voucher no").reset_index()


@pytest.mark.parametrize("chunk_rows", [None, 100])
def test_a_reference_teaches_the_habits_of_both_accounts(chunk_rows, tmp_path):
    lines = books()
    lines = with_entry(lines[lines.Date.dt.month == 5], {"5000": 2812.44, "1100": -2812.44})
    rows, last_year = one_row_each(lines), one_row_each(books(1))
    last_year["Date"] -= pd.DateOffset(years=1)
    rows.to_csv(tmp_path / "may.csv", index=False)
    last_year.to_csv(tmp_path / "last_year.csv", index=False)

    result = auditkit.audit(
        tmp_path / "may.csv", reference=tmp_path / "last_year.csv", chunk_rows=chunk_rows
    )

    assert result.columns.contra == "Contra account"
    totals = f"{len(rows)} entries, with debits of {rows.Amount.sum():,.2f}"
    assert totals in result.checks["balance"].summary
    (lead,) = (each for each in result.leads.itertuples() if each.rows == [len(rows) - 1])
    receipts = (last_year["Contra account"] == "1100").sum()
    assert "credits Account '1100'" in lead.reason and f"{receipts} normal entries" in lead.reason
