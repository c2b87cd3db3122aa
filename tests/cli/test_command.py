import json
import os
import runpy
import subprocess
import sys
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace

import click
import openpyxl
import pandas as pd
import pytest
from supplies import COLUMNS, FLAGS, PADDED, command, saved, strict_json, supplies

import auditkit
from auditkit import InputError
from auditkit.cli import main

DOCS = Path(__file__).parents[2] / "docs"
OUTPUTS = ["ledger.audit.html", "ledger.audit.json", "ledger.audit.xlsx"]


@pytest.fixture
def ledger(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return saved(supplies(), tmp_path / "ledger.csv")


def findings(folder="reports"):
    return strict_json(Path(folder, "ledger.audit.json"))


def review(path, statuses):
    """Fill in the status of the findings with these invoices, as a reviewer would."""
    book = openpyxl.load_workbook(path)
    rows = list(book["Findings"].iter_rows())
    headings = next(
        [cell.value for cell in row] for row in rows if "Status" in [c.value for c in row]
    )
    for row in rows:
        if status := statuses.get(row[headings.index("Invoice")].value):
            row[headings.index("Status")].value = status
    book.save(path)


def test_run_with_no_options_prints_its_choices_and_writes_three_files(ledger):
    before = ledger.read_bytes()

    printed = command("run", ledger).stdout

    assert sorted(path.name for path in Path("reports").iterdir()) == OUTPUTS
    assert ledger.read_bytes() == before
    order = ["Leads", "row 105", "--normal", "--target", "--using", "ledger.audit.xlsx"]
    assert [printed.index(words) for words in order] == sorted(map(printed.index, order))


def test_the_json_has_the_published_shape_and_only_the_shared_columns(ledger):
    command("run", ledger, *FLAGS)

    report, inspected = findings(), json.loads(command("inspect", ledger, "--json").stdout)

    assert report["population"] == inspected == auditkit.inspect(ledger)
    assert (inspected["sheet"], inspected["header_row"], inspected["records"]) == (None, 1, 600)
    total = sum(Decimal(f"{amount:.2f}") for amount in supplies()["Amount"])
    assert {"name": "Amount", "kind": "number", "total": str(total)} in inspected["columns"]
    worst = report["flagged"][0]
    assert {row["row"] for row in report["flagged"][:3]} == {at + 2 for at in PADDED}
    assert worst["recorded"] == supplies()["Amount"][worst["row"] - 2] == worst["cells"]["Amount"]
    assert worst["expected"] == pytest.approx(worst["recorded"] / 2, rel=0.1)
    for name in OUTPUTS[:2]:
        text = Path("reports", name).read_text(encoding="utf-8")
        assert "private remark" not in text and str(ledger.parent) not in text


def test_the_recorded_settings_repeat_the_run(ledger):
    command("run", ledger, "--seed", 4, "--materiality", 20)

    command("run", ledger, "--settings", "reports/ledger.audit.json", "--out", "again")

    assert findings("again")["flagged"] == findings()["flagged"]
    assert findings("again")["settings"] == findings()["settings"]
    assert 'target = "Amount"' in findings()["settings"]


def test_fail_on_counts_leads(ledger):
    command("run", ledger, *FLAGS, "--fail-on", "high", status=1)
    saved(supplies(padded=[]), ledger)

    command("run", ledger, *FLAGS, "--fail-on", "high")

    assert "high" not in [lead["priority"] for lead in findings()["leads"]]


def test_fail_on_does_not_pass_a_file_that_could_not_be_tested(ledger):
    table = supplies()
    saved(table.assign(Amount=table["Amount"].where(table["Status"] == "OK")), ledger)

    assert "could be scored" in command("run", ledger, *FLAGS, "--fail-on", "high", status=2).stderr


def test_fit_then_score(ledger):
    assert (
        "Learnt Amount from Quantity and Item"
        in command("fit", ledger, *FLAGS, "--save", "m").stdout
    )
    saved(supplies(seed=2).assign(Item="Unheard of"), ledger)

    assert command("score", "m", ledger).stdout.startswith("Warning: ")

    assert findings()["counts"][0]["scored"] == 600


def test_the_demo_and_compare_run(ledger):
    assert "high" in command("demo").stdout
    assert "boosting" in command("compare", ledger, *FLAGS).stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["run", "ledgre.csv"], "ledger.csv"),
        (["run", "ledger.csv", "--target", "Amont"], "Did you mean 'Amount'"),
        (["run", "ledger.csv", "--normal", "Status=Fine"], "'OK'"),
        (["run", "ledger.csv", "--normal", "Status=OK", "--normal", "Item=1"], "more than once"),
        (["run", "ledger.csv", "--control-total", "lots"], "--control-total"),
        (["run", "ledger.csv", "--out", "ledger.csv"], "not a folder"),
        (["run", "ledger.csv", "--settings", "none.toml"], "none.toml"),
        (["run", "ledger.csv", "--reference", "none.csv"], "none.csv"),
        (["run", "ledger.csv", "--reviewed", "ledger.csv"], "--reviewed"),
        (["fit", "ledger.csv", "--save", "ledger.csv"], "is an input"),
        (["score", "ledger.csv", "ledger.csv"], "ledger.csv"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(ledger, words, message):
    refused = command(*words, status=2)

    assert message in refused.stderr and not refused.stdout
    assert list(Path().iterdir()) == [Path("ledger.csv")]


def test_ledger_text_cannot_steer_the_terminal(ledger):
    hostile = "\x1b]0;title\x07\x1b[2J[red]Toner\r\nWritten\u202e"
    saved(supplies().replace({"Item": {f"Item {n}": f"{hostile}{n}" for n in range(8)}}), ledger)

    printed = command("run", ledger, *FLAGS, "--objective", hostile).stdout

    assert "[red]Toner" in printed and printed.splitlines().count("Written") == 1
    assert not set(printed) & set("\x1b\x07\r\u202e")


def test_errors_leave_the_reference_and_explained_rows_join_it_on_request(ledger):
    saved(supplies(padded=[7, 8]), ledger)
    command("run", ledger, *FLAGS)
    review("reports/ledger.audit.xlsx", {"S0-000008": "Error", "S0-000007": "Explained"})
    saved(supplies(padded=[7, 8])[::-1], ledger)

    def noted():
        flagged = findings()["flagged"]
        return {
            row["cells"]["Invoice"]: (row["role"], row["status"])
            for row in flagged
            if row["status"]
        }

    assert "kept as" in command("run", ledger, *FLAGS).stdout
    assert noted() == {"S0-000008": ("tested", "Error"), "S0-000007": ("tested", "Explained")}
    assert findings()["fits"][0]["before"]["rows"] == 299

    command("run", ledger, *FLAGS, "--trust-explained", "--chunk-rows", 250)
    assert noted() == {"S0-000008": ("tested", "Error"), "S0-000007": ("reference", "Explained")}


def test_to_excel_keeps_notes_and_never_replaces_the_input(tmp_path):
    ledger = saved(supplies(), tmp_path / "ledger.xlsx")
    result = auditkit.audit(ledger, **COLUMNS)
    path = result.to_excel(tmp_path / "out" / "paper.xlsx")
    review(path, {"S0-000007": "Explained"})

    result.to_excel(path)

    again = auditkit.audit(ledger, reviewed=path, **COLUMNS)
    assert again.findings.review.records("Explained") == [7]
    for write in (result.to_excel, result.to_html, result.to_json):
        with pytest.raises(InputError, match="is an input"):
            write(ledger)


def test_help_loads_no_heavy_library():
    script = "import sys, auditkit.cli; print({'numpy', 'pandas'} & set(sys.modules))"

    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_the_command_reference_is_current():
    made = runpy.run_path(str(DOCS / "make_commands.py"))["page"]()

    assert (DOCS / "commands.md").read_text(encoding="utf-8") == made, "Run docs/make_commands.py"


def test_rows_that_state_no_currency_are_named_so(tmp_path):
    table = supplies().assign(Currency=[None] * 200 + ["EUR"] * 200 + ["USD"] * 200)

    said = command("run", saved(table, tmp_path / "a.csv"), *FLAGS, "--out", tmp_path).output

    assert "with no currency stated" in said


def test_a_long_run_of_blank_rows_is_counted_in_full_in_every_output(ledger):
    lines = supplies().to_csv(index=False, lineterminator="\n").splitlines(keepends=True)
    Path("gap.csv").write_text("".join([*lines[:50], "\n" * 12_000, *lines[50:]]))

    assert "12,000 rows" in command("run", "gap.csv", *FLAGS).stdout

    whole = 12_000 + len(lines) - 1
    assert f"{whole:,}" in Path("reports/gap.audit.html").read_text(encoding="utf-8")
    summary = pd.read_excel("reports/gap.audit.xlsx", "Summary", header=None, engine="openpyxl")
    assert summary.eq(whole).any(axis=None)


def test_on_windows_a_name_with_brackets_is_not_taken_for_a_pattern(ledger, monkeypatch, capsys):
    saved(supplies(40, padded=[]), Path("GL[1].csv"))
    saved(supplies(50, padded=[]), Path("GL1.csv"))
    monkeypatch.setattr(click.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr(sys, "argv", ["auditkit", "inspect", "GL[1].csv", "--json"])

    main(standalone_mode=False)

    assert json.loads(capsys.readouterr().out)["records"] == 40
