"""The report as a reader uses it, in Chromium."""

import re
from dataclasses import replace

import numpy as np
import pytest
from report_ledgers import PADDED, SHORT, findings_of, purchases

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


def listed(page):
    return page.get_by_test_id("finding").evaluate_all("all => all.map(it => +it.dataset.record)")


def all_listed(page):
    while page.get_by_test_id("more").is_visible():
        page.get_by_test_id("more").click()
    return listed(page)


def test_the_first_screen_has_the_count_and_the_money_and_nothing_is_fetched(page, show, findings):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    find = show(findings)

    assert "200" in find("tested").inner_text()
    assert money(findings.accounts[0].above.amount) in find("above").inner_text()
    assert find("headline").bounding_box()["y"] < 400
    assert requests == [page.url]


def test_search_filter_and_sort(page, show, findings):
    find, flagged = show(findings), findings.flagged
    assert all_listed(page) == list(flagged.index)

    find("search").fill(f"inv-{1000 + SHORT}")
    assert listed(page) == [SHORT]
    find("search").fill("no such thing")
    assert "No findings match" in find("showing").inner_text()
    find("search").fill("")

    find("priority").select_option("high")
    find("side").select_option("below")
    assert listed(page) == list(flagged.query("priority == 'high' and difference < 0").index)
    find("priority").select_option("")
    find("side").select_option("")

    find("sort-difference").click()
    assert all_listed(page) == list(flagged.sort_values("difference", ascending=False).index)
    find("sort-difference").click()
    assert listed(page)[0] == flagged["difference"].idxmin()


def test_a_point_or_the_keyboard_opens_the_reason_and_similar_rows(page, show, findings):
    find, row = show(findings), findings.flagged.loc[PADDED]

    find("plot-expected").locator(f"[data-record='{PADDED}']").click()
    assert row["reason"] in find("reason").inner_text()
    assert len(row["similar"]) == 3
    for record in row["similar"]:
        similar = findings.similar_cells.loc[record]
        assert money(similar["Amount"]) in find("similar").inner_text()
        assert similar["Invoice"] not in find("similar").inner_text()
    page.keyboard.press("Escape")
    assert not find("detail").is_visible()

    find("sort-score").focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    find("next").press("Enter")
    assert findings.flagged["reason"].iloc[1] in find("reason").inner_text()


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
    before = listed(page)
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
    shown = all_listed(page)
    unlisted = re.search(r"would flag ([\d,]+) more", find("showing").inner_text())
    assert set(shown) <= set(flagged.index)
    assert len(shown) + (int(unlisted[1].replace(",", "")) if unlisted else 0) == len(flagged)

    find("reset").click()
    assert listed(page)[: len(before)] == before


def test_a_row_that_a_slider_adds_shows_its_place_and_score_only(page, show, findings):
    find = show(findings)
    for _ in range(8):
        find("score-slider").press("ArrowLeft")
    record = findings.near["score"].idxmax()

    page.locator(f"tbody[data-record='{record}']").click()

    assert f"Row {record + 2}" in find("detail").inner_text()
    assert money(findings.near.loc[record, "recorded"]) not in page.content()
    assert not find("similar").is_visible()


def test_the_line_can_be_dragged_and_stays_under_the_pointer(page, show, findings):
    find = show(findings)
    find("plot-score").scroll_into_view_if_needed()
    box = find("plot-score").bounding_box()
    place = box["width"] / findings.scores.edges[-1]  # pixels for each unit of score

    page.mouse.move(box["x"] + 3 * place, box["y"] + 50)
    page.mouse.down()
    page.mouse.move(box["x"] + 1 * place, box["y"] + 50, steps=4)

    assert find("flags").inner_text() == "--min-score 1"
    assert find("plot-score").bounding_box()["y"] == pytest.approx(box["y"], abs=2)


def test_no_slider_is_offered_when_some_flagged_rows_are_not_at_hand(show, findings):
    find = show(replace(findings, flagged=findings.flagged.drop(SHORT)))

    assert not find("score-slider").is_visible()
    assert not find("now-flagged").is_visible()


def test_rows_of_a_shift_are_folded_away_until_asked_for(page, show, findings):
    flagged = findings.flagged.assign(shift=np.where(findings.flagged.index == SHORT, "Desk", ""))
    find = show(replace(findings, flagged=flagged))

    assert SHORT not in listed(page)
    find("fold").uncheck()
    assert SHORT in listed(page)


def test_ledger_text_stays_text(page, show):
    table = purchases().rename(columns={"Vendor": HOSTILE})
    table.loc[PADDED, [HOSTILE, "Invoice"]] = HOSTILE
    findings = findings_of(table, party=HOSTILE, objective=HOSTILE)
    find = show(replace(findings, name=HOSTILE, warnings=(HOSTILE,)))

    page.locator(f"tbody[data-record='{PADDED}']").click()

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
    find("finding").first.click()
    assert accessibility_faults() == []


def test_without_scripts_every_finding_can_still_be_read(browser, tmp_path):
    findings = findings_of(purchases(), min_score=1.5)
    (tmp_path / "report.html").write_text(render_report(findings), encoding="utf-8")

    with browser.new_page(java_script_enabled=False) as page:
        page.goto((tmp_path / "report.html").as_uri())

        assert page.locator("[data-test=finding]:visible").count() == len(findings.flagged) > 20
        assert not page.get_by_test_id("search").is_visible()


def test_printing_unfolds_everything_and_drops_the_controls(page, show):
    findings = findings_of(purchases(), min_score=1.7)
    find = show(findings)
    assert len(listed(page)) < len(findings.flagged) <= 100

    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")

    assert len(listed(page)) == len(findings.flagged)
    assert find("coefficients").is_visible()
    assert not find("search").is_visible()
