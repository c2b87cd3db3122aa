"""The report as a reader uses it, in Chromium."""

import re
from dataclasses import replace

import numpy as np
import pytest
from report_ledgers import PADDED, SHORT, findings_of, purchases, with_leads

from auditkit.phrases import money
from auditkit.render.report import render_report

HOSTILE = '</script><img src=x onerror="document.title=1">{{7*7}}&amp;'


@pytest.fixture
def show(page, tmp_path):
    def open_report(findings):
        path = tmp_path / "report.html"
        path.write_text(render_report(findings), encoding="utf-8")
        page.goto(path.as_uri())
        return page.get_by_test_id

    return open_report


@pytest.fixture(scope="module")
def four_leads(findings):
    cells = findings.cells.copy()
    cells.loc[[10, 11, 12, 13], "Item"] = ["Tank 4", "Tank 14", "Tank 41", "Spare tank"]
    cells.loc[[13, 14, 15], "Amount"] = [997, 138_422, 1840]
    cells.loc[[11, 13], "Quantity"] = 4
    cells.loc[[10, 12, 14, 15], "Quantity"] = 1
    return with_leads(
        replace(findings, cells=cells),
        ("high", (10,), 997.0, "Paid twice."),
        ("high", (11,), 138_422.0, "Twice the usual, and paid late."),
        ("medium", (12,), 5.0, "A new vendor."),
        ("low", (13, 14, 15), 20.0, "Round amounts."),
    )


def listed(page):
    return page.get_by_test_id("lead").evaluate_all("all => all.map(it => +it.dataset.lead)")


def test_the_first_screen_has_leads_and_money_and_nothing_is_fetched(page, show, findings):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.set_viewport_size({"width": 1280, "height": 800})
    find = show(replace(findings, warnings=("A warning that takes a line.",) * 9))

    stake, second = findings.stakes[0], find("lead").nth(1).bounding_box()
    assert stake.kind in find("stake").first.inner_text()
    assert money(stake.at_stake) in find("stake").first.inner_text()
    assert findings.leads[0].reason in find("lead").first.inner_text()
    assert second["y"] + second["height"] < 800
    assert requests == [page.url]


def test_search_finds_whole_codes_row_numbers_amounts_and_phrases(page, show, four_leads):
    find = show(four_leads)
    searches = {
        "tank 4": [1],
        "inv-1012": [3],
        "row 14": [3],
        "17": [4],  # the row number of record 15
        "1840": [4],
        "138,422": [2, 4],
        '"paid twice"': [1],
        "twice paid": [1, 2],
        "spa": [4],
        '"spa"': [],
        "(": [],
    }

    for typed, leads in searches.items():
        find("search").fill(typed)
        assert listed(page) == leads, typed
    assert "No lead matches" in find("showing").inner_text()


def test_leads_and_their_rows_sort_by_number(page, show, four_leads):
    find = show(four_leads)

    find("sort-at-stake").click()
    assert listed(page) == [2, 1, 4, 3]
    find("sort-at-stake").click()
    assert listed(page) == [3, 4, 1, 2]
    find("priority").select_option("low")
    find("lead").click()
    find("rows").get_by_role("button", name="Amount").click()

    amounts = find("rows").locator("tbody td:nth-child(2)").all_inner_texts()
    assert [float(text.replace(",", "")) for text in amounts] == [138_422, 1840, 997]


def test_a_tests_count_filters_the_leads(page, show, findings):
    find, test = show(findings), findings.leads[0].tests[0]
    own = [lead.number for lead in findings.leads if test in lead.tests]

    find(f"check-{test}").get_by_role("link", name=f"{len(own)} lead").click()

    assert find("test").input_value() == test
    assert listed(page) == own[:20]


def test_a_lead_with_many_rows_says_what_only_the_workbook_has(page, show, findings):
    find = show(with_leads(findings, ("low", tuple(range(100)), 0.0, "Too many begin with 4.")))

    find("lead").click()

    assert find("rows").locator("tbody tr").count() == 25
    assert money(findings.cells.loc[range(100), "Amount"].max()) in find("rows").inner_text()
    assert "25 largest of its 100 rows" in find("row-count").inner_text()


def test_a_point_opens_its_lead_with_the_history_and_similar_rows(page, show, findings):
    find, row = show(findings), findings.flagged.loc[PADDED]
    lead = next(lead for lead in findings.leads if PADDED in lead.records)

    find("plot-expected").locator(f"[data-record='{PADDED}']").click()

    assert lead.reason in find("reason").inner_text()
    assert lead.history.subject in find("detail").inner_text()
    assert find("plot-history").locator("path.lead").get_attribute("d")
    assert money(row["expected"]) in find("expectation").inner_text()
    assert len(row["similar"]) == 3
    for record in row["similar"]:
        assert money(findings.similar_cells.loc[record, "Amount"]) in find("similar").inner_text()


def test_a_flagged_row_in_no_lead_opens_on_its_own(page, show, findings):
    find = show(replace(findings, leads=()))

    find("plot-expected").locator(f"[data-record='{PADDED}']").click()

    assert findings.flagged.loc[PADDED, "reason"] in find("detail").inner_text()


def test_the_keyboard_walks_the_leads(page, show, four_leads):
    find = show(four_leads)

    find("sort-at-stake").focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    find("next").press("Enter")
    assert "Twice the usual" in find("reason").inner_text()
    page.keyboard.press("Escape")
    assert not find("detail").is_visible()


def test_the_amount_stays_in_view_while_similar_rows_scroll(page, show, findings):
    page.set_viewport_size({"width": 360, "height": 800})
    find = show(with_leads(findings, ("high", (PADDED,), 1.0, "Padded.")))
    find("lead").click()

    scrolled = find("similar").evaluate(
        "it => (it.parentNode.scrollBy(999, 0), it.parentNode.scrollLeft)"
    )

    amount = find("similar").locator("tbody td").first
    assert scrolled > 100 and amount.bounding_box()["x"] > 0
    assert amount.inner_text() == money(findings.flagged.loc[PADDED, "recorded"])


def test_a_leads_rows_are_shown_whole_where_the_window_has_room(page, show):
    page.set_viewport_size({"width": 1180, "height": 800})
    table = purchases()
    table["Vendor"] += " and Daughters, Builders' Merchants Ltd"
    find = show(findings_of(table))

    find("lead").first.click()

    assert find("plot-history").is_visible()
    assert find("rows").evaluate("it => it.parentNode.scrollWidth - it.parentNode.clientWidth") <= 1


def test_a_date_or_a_code_is_not_broken_at_its_hyphen(page, show, findings):
    reason = " ".join(f"INV-10{day} on 2025-03-{day}," for day in range(10, 30))
    find = show(with_leads(findings, ("high", (10,), 1.0, reason)))

    pieces = find("lead").locator(".whole")

    assert reason in find("lead").inner_text()
    assert pieces.evaluate_all("all => all.map(it => it.getClientRects().length)") == [1] * 40


def test_without_a_model_the_leads_still_open(page, show, four_leads):
    find = show(replace(four_leads, fits=(), flagged=four_leads.flagged.iloc[:0]))

    find("lead").first.click()

    assert "INV-1010" in find("rows").inner_text()


@pytest.mark.parametrize(
    ("rows", "options", "score_keys", "forest_keys"),
    [
        (400, {}, ["ArrowLeft"] * 8, []),
        (400, {"materiality": 40}, ["ArrowRight"] * 3, ["ArrowLeft"] * 9),
        (400, {"currency": "Currency"}, ["ArrowLeft"] * 5, ["End"]),
        (5000, {}, ["Home"], ["Home"]),  # the sliders end before the rows at hand do
    ],
)
def test_the_sliders_show_what_a_rerun_finds(page, show, rows, options, score_keys, forest_keys):
    table = purchases(rows)
    if "currency" in options:
        table["Currency"] = np.resize(["EUR", "USD"], rows)
    find = show(findings_of(table, **options))
    before = find("now-flagged").inner_text()
    for slider, keys in (("score-slider", score_keys), ("forest-slider", forest_keys)):
        for key in keys:
            find(slider).press(key)

    flags = dict(re.findall(r"--(\S+) (\S+)", find("flags").inner_text()))
    rerun = findings_of(table, **options, **flags)
    flagged = rerun.flagged.query("role == 'tested'")

    assert len(flags) == bool(score_keys) + bool(forest_keys)
    assert find("now-flagged").inner_text() == f"{len(flagged):,}"
    for account in rerun.accounts:
        currency = account.currency
        recorded = flagged.loc[flagged["currency"] == currency, "recorded"].sum()
        assert money(recorded, currency) in find("now-recorded").inner_text().split("\n")
        assert money(account.above.amount, currency) in find("now-above").inner_text().split("\n")
        assert money(-account.below.amount, currency) in find("now-below").inner_text().split("\n")

    find("reset").click()
    assert find("now-flagged").inner_text() == before


def test_the_line_can_be_dragged_and_stays_under_the_pointer(page, show, findings):
    find = show(findings)
    find("plot-score").scroll_into_view_if_needed()
    box = find("plot-score").bounding_box()
    place = box["width"] / findings.scores.edges[-1]  # pixels for each unit of score

    page.mouse.move(box["x"] + 3 * place, box["y"] + 50)
    page.mouse.down()
    page.mouse.move(box["x"] + 1 * place, box["y"] + 50, steps=4)

    assert find("flags").inner_text().strip() == "--min-score 1"
    assert find("plot-score").bounding_box()["y"] == pytest.approx(box["y"], abs=2)


def test_no_slider_is_offered_when_some_flagged_rows_are_not_at_hand(show, findings):
    find = show(replace(findings, flagged=findings.flagged.drop(SHORT)))

    assert not find("score-slider").is_visible()
    assert not find("now-flagged").is_visible()


def test_ledger_text_stays_text(page, show):
    table = purchases().rename(columns={"Vendor": HOSTILE})
    table.loc[PADDED, [HOSTILE, "Invoice"]] = HOSTILE
    findings = findings_of(table, party=HOSTILE, objective=HOSTILE)
    find = show(replace(findings, name=HOSTILE, warnings=(HOSTILE,)))

    find("plot-expected").locator(f"[data-record='{PADDED}']").click()

    assert find("similar").inner_text().count(HOSTILE) == 3
    assert page.locator("h1").inner_text() == HOSTILE
    assert page.locator("img").count() == 0


@pytest.mark.parametrize("width", [1280, 360])
def test_it_fits_the_screen_and_passes_axe(page, show, findings, accessibility_faults, width):
    page.set_viewport_size({"width": width, "height": 800})
    find = show(replace(findings, warnings=("A warning.",)))
    page.evaluate("document.querySelectorAll('details').forEach(it => it.open = true)")

    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert accessibility_faults() == []
    find("lead").first.click()
    assert accessibility_faults() == []


def test_without_scripts_every_lead_can_still_be_read(browser, tmp_path, findings):
    many = with_leads(findings, *[("low", (at,), 1.0, "Odd.") for at in range(30)])
    (tmp_path / "report.html").write_text(render_report(many), encoding="utf-8")

    with browser.new_page(java_script_enabled=False) as page:
        page.goto((tmp_path / "report.html").as_uri())

        assert page.locator("[data-test=lead]:visible").count() == 30
        assert not page.get_by_test_id("search").is_visible()


def test_a_print_unfolds_everything_and_states_its_filter_and_threshold(page, show, findings):
    leads = [("high" if at < 30 else "low", (at,), 1.0, "Odd.") for at in range(35)]
    find = show(with_leads(findings, *leads))
    find("priority").select_option("high")
    assert len(listed(page)) == 20

    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")

    assert len(listed(page)) == 30
    assert "5 more are filtered out by: priority High" in find("showing").inner_text()
    assert f"score above {findings.fits[0].cutoff:.2f}" in find("in-force").inner_text()
    assert page.get_by_role("group", name="Regression table").locator("table").is_visible()
    assert not find("search").is_visible()
