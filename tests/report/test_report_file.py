"""What the report's file holds, and what it must not."""

import hashlib
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from report_ledgers import PADDED, findings_of, purchases, with_leads

from auditkit.records.evidence import CheckResult, TableColumn
from auditkit.render.report import render_brief, render_report
from auditkit.render.report.listing import worth_listing


def test_only_shared_columns_reach_the_file(findings):
    assert "PRIVATE" not in render_report(findings) + render_brief(findings)
    assert f"PRIVATE{PADDED:05}" in render_report(findings_of(purchases(), show="Bank account"))


def test_a_warning_quotes_no_other_column(tmp_path):
    births = [f"0{1 + n % 9}/0{1 + n * n % 7}/1971" for n in range(400)]  # day first, or month?
    salaries = ["1000.50"] * 399 + ["WITHHELD"]
    purchases().assign(Born=births, Salary=salaries).to_csv(tmp_path / "a.csv", index=False)

    html = render_report(findings_of(tmp_path / "a.csv"))

    assert [text for text in ("/1971", "WITHHELD") if text in html] == []


def test_files_are_named_and_hashed_without_their_folder(tmp_path):
    this, last = tmp_path / "this year.csv", tmp_path / "last year.csv"
    this.write_text("Purchases\n" + purchases().to_csv(index=False))
    purchases(seed=1).to_csv(last, index=False)

    html = render_report(findings_of(this, normal=None, reference=last))

    assert tmp_path.name not in html
    assert "this year.csv" in html
    assert "last year.csv row " in html
    assert hashlib.sha256(this.read_bytes()).hexdigest() in html
    assert hashlib.sha256(last.read_bytes()).hexdigest() in html
    assert 'such as blanks, titles and totals</th><td class="figure">1<' in html


def test_warnings_come_before_any_figure(findings):
    html = render_report(replace(findings, warnings=("The columns explain little.",)))

    assert html.index("The columns explain little.") < html.index("at stake")


def test_many_long_findings_fit_in_five_megabytes_and_the_rest_are_counted():
    table = purchases(6000)
    table.loc[3000:, "Amount"] *= np.random.default_rng(0).choice([0.2, 6], 3000)
    notes = {f"Note {n}": "<é&>" * 300 + table["Invoice"] for n in range(10)}
    findings = findings_of(table.assign(**notes), show=list(notes), tests="none")

    html = render_report(findings)

    assert len(findings.flagged) > 2900
    assert len(html.encode()) < 5_000_000
    assert f" of {len(findings.flagged):,} flagged rows" in html


def test_a_shortened_list_keeps_the_largest_difference_and_each_priority():
    flagged = pd.DataFrame({"priority": ["high"] * 90 + ["low"] * 10, "role": "tested"})
    flagged = flagged.assign(currency="", difference=np.where(flagged.index == 80, -1e6, 1))

    assert list(worth_listing(flagged, 40).index) == [*range(37), 80, 90, 91]


def test_the_brief_is_a_short_fragment_that_leaves_the_notebook_alone(findings):
    brief = render_brief(findings)

    assert brief.index(f"{findings.leads[0].at_stake:,.2f}") < brief.index("Tested Amount")
    assert len(brief) < 8000
    assert "<script" not in brief
    assert "<style" not in brief


@pytest.mark.parametrize(
    "options",
    [
        {"min_score": 1e6, "forest_threshold": 1e-9},  # nothing is flagged
        {"normal": "none", "party": "none", "document": "none", "date": "none", "using": []},
        {"normal": np.ones(400, dtype=bool)},  # nothing is tested
        {"known": f"Invoice=INV-{1000 + PADDED}", "control_total": "100", "materiality": 50},
    ],
)
def test_no_missing_figure_shows_as_nan(options):
    html = render_report(findings_of(purchases(), **options))
    words = set(html.replace('"', " ").replace(">", " ").replace("<", " ").lower().split())

    assert not words & {"nan", "nan%", "inf", "nat"}
    assert ":NaN" not in html


def test_a_finding_on_a_hidden_row_says_so(findings):
    places = findings.places.assign(hidden=findings.places.index == PADDED)

    html = render_report(with_leads(replace(findings, places=places), ("high", (PADDED,), 1, "")))

    assert f">row {PADDED + 2} (hidden)<" in html


def test_the_population_is_profiled_with_its_key_items(findings):
    table = purchases()
    january = table.loc[table["Date"] < "2025-02-01", "Amount"]

    html = render_report(findings)
    section = html[html.index('id="population"') : html.index('id="thresholds"')]

    assert f'>{len(january)}</td><td class="figure">{january.sum():,.2f}<' in section
    assert f"{table['Amount'].max():,.2f}" in section[section.index("Largest amounts") :]
    assert 'Status is blank</th><td class="figure">200<' in section


def test_a_missing_standard_error_is_a_dash_and_an_empty_column_is_left_out(findings):
    (fit,) = findings.fits
    unknown = dict.fromkeys(["standard_error", "t", "p_value"], np.nan)
    known, missing = fit.coefficients[0], replace(fit.coefficients[0], **unknown)

    def report(*coefficients):
        return render_report(replace(findings, fits=(replace(fit, coefficients=coefficients),)))

    assert '<td class="figure">–</td>' * 3 in report(known, missing)
    assert "Standard error" not in report(missing)


def test_with_no_model_the_tie_out_and_the_other_tests_remain(findings):
    html = render_report(replace(findings, fits=(), flagged=findings.flagged.iloc[:0]))

    sections = re.findall(r'<section id="(.+?)"', html)
    assert sections == ["leads", "summary", "checks", "population", "tie-out", "method"]
    assert {*re.findall(r'href="#(.+?)"', html)} <= {*re.findall(r' id="(.+?)"', html)}


def test_a_check_that_the_report_has_never_heard_of_is_shown_whole(findings):
    check = CheckResult(
        "late-hours",
        "Entered at night",
        ran=True,
        summary="One row was entered at night.",
        table=pd.DataFrame({"hour": ["3 am"], "share": [0.0125]}),
        table_columns=(TableColumn("hour", "Hour", "label"), TableColumn("share", "Rows", "share")),
    )

    html = render_report(replace(findings, checks=(check,)))

    for text in (check.title, check.summary, ">Hour<", ">1.2%<"):
        assert text in html


def test_tests_that_lack_the_same_thing_share_a_line(findings):
    checks = [CheckResult(name, name, False, "No column holds a buyer.") for name in ("One", "Two")]

    html = render_report(replace(findings, checks=tuple(checks)))

    assert ">One; Two</th><td>No column holds a buyer.</td>" in html


def test_the_two_sides_of_a_journal_are_totalled_apart():
    table = purchases(100)
    total = table["Amount"].sum()
    both_sides = pd.concat([table, table.assign(Amount=-table["Amount"])], ignore_index=True)

    html = render_report(findings_of(both_sides))

    for side, amount in (("Debits", total), ("Credits", -total)):
        assert f'{side}</th><td class="figure">100</td><td class="figure">{amount:,.2f}<' in html
    assert ">Tested rows</th>" not in html


def test_a_dot_has_the_priority_of_its_lead_and_not_of_its_row(findings):
    (record, *_) = findings.flagged.index[findings.flagged["priority"] == "high"]
    lowered = tuple(replace(lead, priority="low") for lead in findings.leads)
    dot = re.compile(rf'<circle class="(\w+)"[^>]* data-record="{record}"')

    assert set(dot.findall(render_report(findings))) == {"high"}
    assert set(dot.findall(render_report(replace(findings, leads=lowered)))) == {"low"}
