"""What default settings must get right about references, small ledgers and materiality."""

import numpy as np
import pandas as pd
import pytest
from supplies import COLUMNS, FLAGS, command, saved, strict_json, supplies

import auditkit


def two_years(path):
    with pd.ExcelWriter(path) as book:
        supplies(seed=1, padded=[]).drop(columns="Status").to_excel(
            book, sheet_name="2024", index=False
        )
        supplies(300).drop(columns="Status").to_excel(book, sheet_name="2025", index=False)
    return path


def test_a_sheet_is_never_its_own_reference(tmp_path):
    book = two_years(tmp_path / "book.xlsx")

    with pytest.raises(auditkit.InputError, match=r"'2025' would be its own.*--reference-sheet"):
        auditkit.audit(book, sheet="2025", reference=book, **COLUMNS)
    result = auditkit.audit(book, sheet="2025", reference=book, reference_sheet="2024", **COLUMNS)

    assert "against 600 normal rows" in str(result)
    assert "'2024' in book.xlsx" in [choice.value for choice in result.choices]
    assert {7, 103, 211} <= set(result.flagged.index)


def priced_in(sign, table, path):
    return saved(table.assign(Amount=[f"{sign}{amount:.2f}" for amount in table["Amount"]]), path)


def test_dollars_are_not_tested_against_euros(tmp_path):
    euros = priced_in("€", supplies(seed=1), tmp_path / "euros.csv")
    dollars = saved(supplies().assign(Currency="USD"), tmp_path / "dollars.csv")
    model = auditkit.load(auditkit.fit(euros, **COLUMNS).save(tmp_path / "euros.auditkit"))

    with pytest.raises(auditkit.InputError, match=r"in USD.*in EUR"):
        auditkit.audit(dollars, reference=euros, **COLUMNS)
    with pytest.raises(auditkit.InputError, match=r"in USD.*in EUR"):
        model.score(dollars)
    assert model.score(supplies().assign(Currency="EUR")).rows["score"].notna().all()
    assert model.score(dollars, currency="none").rows["score"].notna().all()


def test_a_telling_column_that_the_reference_lacks_is_said_first():
    reference = (
        supplies(seed=1).rename(columns={"Quantity": "Qty"}).drop(columns=["Vendor", "Memo"])
    )

    result = auditkit.audit(supplies(), reference=reference)

    assert result.warnings[0].startswith("'Vendor' and 'Quantity' are missing from the reference")
    assert "It has 'Qty' instead" in result.warnings[0] and "Memo" not in result.warnings[0]
    assert result.columns.party == "Vendor"


def test_a_few_rows_still_get_the_tie_out_and_the_other_tests(tmp_path):
    few = supplies(4, padded=[]).drop(columns="Status")
    ledger = saved(pd.concat([few, few[2:3]]), tmp_path / "few.csv")

    command("run", ledger, "--out", tmp_path)

    report = strict_json(tmp_path / "few.audit.json")
    assert "Too few rows" in report["warnings"][0]
    total = few["Amount"].sum() + few.at[2, "Amount"]
    assert report["tie_out"][0]["records"] == {"rows": 5, "amount": f"{total:.2f}"}
    assert "duplicates" in report["leads"][0]["tests"] and report["leads"][0]["rows"] == [4, 6]
    with pytest.raises(auditkit.InputError, match="Too few"):
        auditkit.fit(ledger)


def test_materiality_says_what_it_removed_and_lowers_the_count_by_chance():
    table = supplies(2000)
    plain, material = (auditkit.audit(table, **COLUMNS, materiality=m) for m in (0, 100))

    outside = [
        one.rows["verdict"].isin(["both", "residual"]) & (one.rows["role"] == "tested")
        for one in (plain, material)
    ]
    removed = plain.rows["difference"][outside[0] & ~outside[1]]
    small = ((plain.rows["expected"].abs() < 100) & (plain.rows["role"] == "tested")).sum()
    weak = [one.findings.accounts[0].weakly_tested for one in (plain, material)]
    assert weak[0] == weak[1]
    assert len(removed) > 3 and material.warnings == plain.warnings
    assert (
        "Materiality is 100.00, so each range is at least that wide either way. "
        f"It removed the flags of {len(removed)} tested rows that differ by "
        f"less, with a net difference of {removed.round(2).sum():,.2f}. "
        f"{small} tested rows could be doubled and stay below it."
    ) in material.findings.headline
    by_chance = [one.findings.counts[0].outside_by_chance for one in (plain, material)]
    assert by_chance[1] < by_chance[0] / 2


def test_the_api_and_the_outputs_order_flagged_rows_alike():
    table = supplies(2000)
    table.loc[(table["Item"] == "Item 3") & table["Status"].isna(), "Amount"] *= 3

    result = auditkit.audit(table, **COLUMNS)

    assert (result.findings.flagged["shift"] != "").any()
    assert result.flagged.index.equals(result.findings.flagged.index)


def test_the_same_records_in_any_order_give_the_same_leads():
    table = supplies(1500).drop(columns="Status")
    table = pd.concat([table, table[40:44]], ignore_index=True).assign(
        Memo=np.arange(1504).astype(str)
    )
    one, other = (auditkit.audit(rows) for rows in (table, table.sample(frac=1, random_state=3)))

    pd.testing.assert_frame_equal(one.rows, other.rows.sort_index())
    leads = [each.leads.assign(rows=each.leads["rows"].map(sorted)) for each in (one, other)]
    pd.testing.assert_frame_equal(*leads)


def test_a_file_managers_own_files_do_not_block_the_rows_folder(tmp_path):
    words = ("run", saved(supplies(), tmp_path / "ledger.csv"), *FLAGS, "--chunk-rows", 250)
    command(*words, "--out", tmp_path / "out")
    (tmp_path / "out" / "ledger.audit.rows" / ".DS_Store").write_bytes(b"\0")

    command(*words, "--out", tmp_path / "out")

    assert len(pd.read_parquet(tmp_path / "out" / "ledger.audit.rows")) == 600


def test_the_profile_adds_up_to_the_ledger():
    table = supplies().assign(Account=["Stationery", "stationery ", "Freight"] * 200)
    table.loc[[1, 3, 5], "Amount"] = [0, np.nan, -12.5]
    table.loc[9, "Date"] = None

    profile = auditkit.audit(table, **COLUMNS).findings.profile

    tables = {each.title: each.table.set_index("label") for each in profile.breakdowns}
    assert list(tables) == ["By month", "By size", "By Account", "By Vendor"]
    for lines in tables.values():
        assert (lines["rows"].sum(), lines["total"].sum()) == (
            600,
            pytest.approx(table["Amount"].sum()),
        )
    march = table["Amount"][table["Date"].dt.month == 3]
    assert tables["By month"].at["2025-03", "total"] == pytest.approx(march.sum())
    assert tables["By size"].at["Negative, 10 to under 100", "rows"] == 1
    assert tables["By Account"]["rows"].tolist() == [400, 200]
    assert (profile.zeros, profile.blanks) == (1, {"Date": 1, "Amount": 1, "Status": 300})
    assert list(profile.key_items) == table["Amount"].abs().nlargest(20).index.tolist()


@pytest.mark.parametrize("chunk_rows", [None, 200])
def test_a_repeat_of_an_earlier_files_payment_is_a_lead(tmp_path, chunk_rows):
    january, february = supplies(seed=1, padded=[]), supplies(seed=2, padded=[])
    march = pd.concat([supplies(padded=[]), january[10:11], february[20:21]], ignore_index=True)
    paths = [
        saved(t, tmp_path / f"{n}.csv")
        for n, t in (("jan", january), ("feb", february), ("mar", march))
    ]
    options = {"chunk_rows": chunk_rows}

    scored = auditkit.fit(january, **COLUMNS).score(paths[2], earlier=paths[:2], **options)
    audited = auditkit.audit(paths[2], reference=paths[0], earlier=paths[1], **COLUMNS, **options)

    for result in (scored, audited):
        found = {each.records: each.reason for each in result.checks["duplicates"].patterns}
        assert found[600,].endswith("See jan.csv row 12.") and found[601,].endswith(
            "See feb.csv row 22."
        )
        assert {600, 601} <= {row for rows in result.leads["rows"] for row in rows}
    with pytest.raises(auditkit.InputError, match="--earlier lacks 'Invoice'"):
        auditkit.audit(march, earlier=january.drop(columns="Invoice"), **COLUMNS).leads  # noqa: B018
