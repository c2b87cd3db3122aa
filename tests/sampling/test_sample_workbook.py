"""The sample workbook as an auditor meets it: drawn, filled in, mishandled and evaluated."""

import subprocess
from functools import partial
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from click.testing import CliRunner
from workbook_tools import assert_well_formed

import auditkit
from auditkit import InputError
from auditkit.cli import main

SAMPLES = Path(__file__).with_name("samples")
DRAWN = Path("reports/ledger.audit.sample.xlsx")
EVALUATED = Path("reports/ledger.audit.evaluation.xlsx")
read_sheet = partial(pd.read_excel, engine="openpyxl")


def command(*words, status=0):
    result = CliRunner().invoke(main, list(map(str, words)))
    assert result.exit_code == status, result.output
    return result.output


@pytest.fixture
def ledger(tmp_path, monkeypatch):
    """One key item, 400 of 250.00 and a credit. With 41 items the interval is 2,500."""
    monkeypatch.chdir(tmp_path)
    amounts = np.array([30_000, *[250.0] * 400, -75.5])
    table = pd.DataFrame({"Ref": [f"R{at}" for at in range(402)], "Amount": amounts})
    table.assign(**{"Audited amount": "=1+1"}).to_csv("ledger.csv", index=False)
    return table


@pytest.fixture
def filled(ledger):
    """Draws the sample, and gives a way to enter every amount as recorded, bar some, and save."""
    command("sample", "ledger.csv", "--materiality", "12,000.00", "--size", 41, "--seed", 3)

    def fill(entries=(), change=lambda sheet: None):
        book = openpyxl.load_workbook(DRAWN)
        for item, _, amount, audited, *_ in book["Sample"].iter_rows(min_row=2):
            audited.value = dict(entries).get(item.value, amount.value)
        change(book["Sample"])
        book.save(DRAWN)
        return DRAWN

    return fill


def test_a_script_writes_the_same_evaluation_as_the_command(ledger, filled):
    command("evaluate", filled({2: 0}))
    drawn = auditkit.sample("ledger.csv", materiality=12_000, size=41, seed=3)
    audited = drawn.items["Amount"].where(np.arange(41) != 1, 0)

    for found in (auditkit.evaluate(DRAWN), drawn.evaluate(audited)):
        written = read_sheet(found.to_excel("found.xlsx"), "Items")
        assert written["Audited"].tolist() == read_sheet(EVALUATED, "Items")["Audited"].tolist()
    with pytest.raises(InputError, match="input"):
        auditkit.evaluate(DRAWN).to_excel(DRAWN)


def reverse(sheet):
    rows = list(sheet.iter_rows(min_row=2, values_only=True))
    for cells, values in zip(sheet.iter_rows(min_row=2), rows[::-1], strict=True):
        for cell, value in zip(cells, values, strict=True):
            cell.value = value


def test_the_workbook_lists_the_items_and_marks_them_in_the_ledger(ledger, filled):
    assert_well_formed(DRAWN)
    items = read_sheet(DRAWN, "Sample")
    marked = read_sheet(DRAWN, "Ledger")
    drawn = auditkit.sample("ledger.csv", materiality=12_000, size=41, seed=3)

    assert items["Ref"].tolist() == drawn.items["Ref"].tolist()
    assert items["Row"].tolist() == (drawn.items.index + 2).tolist()
    assert items["Audited amount"].isna().all()
    assert set(items["Audited amount (ledger)"]) == {"=1+1"}
    assert marked["Ref"].tolist() == ledger["Ref"].tolist()
    assert (
        marked.dropna()[["Sample item", "Ref"]].to_numpy().tolist()
        == items[["Sample item", "Ref"]].to_numpy().tolist()
    )


def test_a_sorted_list_with_amounts_typed_as_text_is_evaluated_and_not_changed(filled):
    def rearrange(sheet):
        reverse(sheet)
        sheet.insert_rows(1, 2)
        sheet.insert_cols(1)
        sheet.append(["Checked by", "AB"])
        sheet.title = "Work"

    before = filled({1: "29,000.00", 2: " £200 ", 3: 300}, rearrange).read_bytes()
    said = command("evaluate", DRAWN)
    found = auditkit.evaluate(DRAWN)

    assert (found.known, found.projected) == (1_050, 1_000 + 0.2 * 2_500)
    assert found.projected_understatement == 500
    assert f"at most {found.upper:,.2f}. That is within materiality of 12,000.00" in said
    assert DRAWN.read_bytes() == before


@pytest.mark.parametrize(
    ("entries", "change", "message"),
    [
        ({1: None, 5: " "}, None, "2 items are blank.*item 1 \\(row 2\\) and item 5"),
        ({2: "ok"}, None, "unreadable.*item 2 .* with 'ok'"),
        ({2: "1,250"}, None, "unreadable.*'1,250'"),
        ({2: True}, None, "unreadable"),
        ({2: "=C3"}, None, "1 item is blank"),  # never calculated, so it has no value
        ({}, lambda sheet: sheet.delete_rows(4), "1 item is missing.*item 3"),
        ({}, lambda sheet: sheet.append([7, 9, 250, 0]), "more than one line.*item 7"),
        ({}, lambda sheet: sheet.cell(2, 3, 250), "not beside the Amount.*item 1"),
        ({}, lambda sheet: sheet.cell(1, 4, "Mine"), "Restore the headings"),
        ({}, lambda sheet: sheet.parent.remove(sheet.parent["Sample record"]), "was deleted"),
        ({}, lambda sheet: sheet.parent["Sample record"].cell(2, 1, '{"version":2}'), "newer"),
    ],
)
def test_an_incomplete_workbook_gives_no_conclusion(filled, entries, change, message):
    filled(entries, change or (lambda sheet: None))
    with pytest.raises(InputError, match=message):
        auditkit.evaluate(DRAWN)
    assert "Upper bound" not in command("evaluate", DRAWN, status=2)
    assert not EVALUATED.exists()


@pytest.mark.parametrize("name", ["ledger.csv", "nowhere.xlsx", "."])
def test_another_file_is_refused(ledger, name):
    assert "that `auditkit sample` wrote" in command("evaluate", name, status=2)


def test_drawing_again_keeps_the_audited_amounts(filled):
    before = filled({2: 100}).read_bytes()
    said = command("sample", "ledger.csv", "--materiality", 12_000)
    (kept,) = set(DRAWN.parent.glob("*.xlsx")) - {DRAWN}
    assert kept.read_bytes() == before and str(kept) in said


def test_the_ledger_is_never_written_over(ledger):
    ledger.to_excel("ledger.xlsx", index=False)
    with pytest.raises(InputError, match="inputs are never changed"):
        auditkit.sample("ledger.xlsx", materiality=12_000).to_excel("ledger.xlsx")


def test_a_settings_file_serves_a_run_and_a_sample(ledger):
    Path("s.toml").write_text('model = "ols"\nmateriality = 12000\nexpected_error = "1 000"\n')
    said = command("sample", "ledger.csv", "--settings", "s.toml")
    assert "expected error 1,000.00 and the confidence 95%" in said
    assert auditkit.audit("ledger.csv", settings="s.toml").findings.materiality == 12_000


def test_libreoffice_calculates_the_same_bound(filled, soffice, tmp_path):
    def resaved(path):
        profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
        words = [soffice, profile, "--headless", "--convert-to", "xlsx", "--outdir", "saved", path]
        subprocess.run(words, check=True, capture_output=True)
        return Path("saved", path.name)

    returned = resaved(filled({1: 29_000, 2: "=C3-50", 3: 0, 4: 300}))
    command("evaluate", returned)
    assert_well_formed(EVALUATED)
    stored = read_sheet(EVALUATED, "Arithmetic")
    openpyxl.load_workbook(EVALUATED).save(EVALUATED)  # which drops the formulas' results

    pd.testing.assert_frame_equal(read_sheet(resaved(EVALUATED), "Arithmetic"), stored)
    totals = stored.iloc[-2][["Error", "Projected error", "Adds to the bound"]].tolist()
    assert totals == pytest.approx([1_300, 4_000, auditkit.evaluate(returned).upper])


@pytest.mark.parametrize("materiality", [1, 12_000, 900_000])
def test_a_sample_of_any_size_is_evaluated_with_no_error_or_all_wrong(ledger, materiality):
    for share in (1, 0):
        command("sample", "ledger.csv", "--materiality", materiality, "--method", "stratified")
        book = openpyxl.load_workbook(DRAWN)
        for _, _, amount, audited, *_ in book["Sample"].iter_rows(min_row=2):
            audited.value = share * amount.value
        book.save(DRAWN)
        command("evaluate", DRAWN)
        *lines, total = read_sheet(EVALUATED, "Arithmetic")["Adds to the bound"]
        assert sum(lines) == pytest.approx(total) == auditkit.evaluate(DRAWN).upper


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        # 1,000 in the key item, and a fifth of one of 20 items from 25,000.
        ("units", (1_050, 1_250, 4_862.6976)),
        ("stratified", (1_050, 1_250, 4_862.6976)),
        ("control", (1, 1 / 20, 20 / 102)),
    ],
)
def test_workbooks_of_version_1_are_still_evaluated(name, expected, tmp_path):
    found = auditkit.evaluate(path := SAMPLES / f"{name}-v1.xlsx")
    assert (found.known, found.projected, found.upper) == pytest.approx(expected)
    assert "Conclusion" in command("evaluate", path, "--out", tmp_path)


def test_a_control_is_passed_or_failed_on_every_kind_of_record(ledger):
    assert "Were 5% of the 402 records" in command("sample", "ledger.csv", "--tolerable-rate", "5%")
    book = openpyxl.load_workbook(path := Path("reports/ledger-control.audit.sample.xlsx"))
    for item, _, result, *_ in book["Sample"].iter_rows(min_row=2):
        result.value = "fail" if item.value == 4 else "Pass"
    book.save(path)
    said = command("evaluate", path)
    assert "1 of 53 items failed" in said and "exceeds the tolerable rate of 5%" in said


def test_the_evaluation_is_dated_and_can_be_signed_off(filled):
    command("evaluate", filled())
    firsts = [str(row[0]) for row in openpyxl.load_workbook(EVALUATED)["Summary"].values]

    assert firsts[1].startswith("Run 2") and {"Prepared by", "Reviewed by"} <= set(firsts)
