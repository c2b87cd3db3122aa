"""The page from upload to download, in Chromium, against `serve` in a process of its own."""

import json
import os
import signal
import subprocess

import openpyxl
import pandas as pd
import pytest
from journal_ledgers import EXAMPLES
from ledger_files import workbook
from openpyxl.styles import PatternFill
from page_server import served
from report_ledgers import findings_of, purchases

expect = pytest.importorskip("playwright.sync_api").expect
DROP = """(element, [name, text]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], name));
    element.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with served(tmp_path_factory.mktemp("server")) as (_, address):
        yield address


@pytest.fixture
def find(page, address):
    page.goto(address)
    return page.get_by_test_id


def csv(table, name="purchases.csv", **options):
    content = table.to_csv(index=False, **options).encode()
    return {"name": name, "mimeType": "text/csv", "buffer": content}


def rows_of(table):
    return [list(table), *table.to_numpy().tolist()]


def drop(element, name, text):
    element.evaluate(DROP, [name, text])


def type_in(find, name, text):
    """Unfolds the field's section first."""
    find(name).evaluate("field => field.closest('details')?.setAttribute('open', '')")
    find(name).fill(text)


def add_ledger(find, file):
    with find("ledger").page.expect_response("**/preview"):
        find("ledger").set_input_files(file)
    expect(find("reading").or_(find("problem")).first).to_be_visible()


def run(find):
    expect(find("busy")).to_be_hidden()
    find("run").click()
    expect(find("result")).to_be_visible()


def download(find, kind, folder, of="download"):
    with find("run").page.expect_download() as started:
        find(f"{of}-{kind}").click()
    path = folder / started.value.suggested_filename
    started.value.save_as(path)
    return path


def flagged(find, folder):
    return json.loads(download(find, "json", folder).read_text(encoding="utf-8"))["flagged"]


def test_from_upload_to_download(page, find, tmp_path, accessibility_faults):
    table = purchases()
    add_ledger(find, csv(table, "Einkäufe 2025.csv"))
    expect(find("reading")).to_contain_text(
        f"400 records, in which Amount totals {table['Amount'].sum():,.2f}"
    )
    expect(find("first-rows")).to_contain_text(f"{table['Amount'].sum():,.2f}")

    find("basis").get_by_label("Rows with a mark").check()
    find("mark_column").select_option("Status")
    find("basis").get_by_label("OK (200)").check()
    expect(find("busy")).to_be_hidden()
    for box in find("using").locator("[name=using]").all():
        box.set_checked(box.get_attribute("value") in ("Item", "Quantity"))
    find("using").get_by_label("Use exactly these").check()
    find("analyst-options").locator("summary").click()
    find("model").select_option("ols")
    assert accessibility_faults() == []
    run(find)

    expect(find("report").content_frame.get_by_test_id("headline")).to_contain_text("in 200 rows")
    same = findings_of(table, using=["Item", "Quantity"]).flagged
    assert [finding["row"] for finding in flagged(find, tmp_path)] == list(same.index + 2)
    book = download(find, "workbook", tmp_path)
    assert book.name == "Einkäufe 2025.audit.xlsx"
    assert any("Findings" in name for name in openpyxl.load_workbook(book).sheetnames)

    find("model").select_option("robust")
    expect(find("stale")).to_be_visible()
    page.reload()
    expect(find("result")).to_be_visible()


def test_a_dropped_file_is_read_and_a_bad_one_is_explained(page, find, accessibility_faults):
    drop(page.locator("body"), "dropped.csv", "")
    expect(find("problem")).to_contain_text("dropped.csv")
    expect(find("run")).to_be_hidden()
    assert accessibility_faults() == []

    drop(page.locator("body"), "dropped.csv", purchases().to_csv(index=False))
    expect(find("reading")).to_contain_text("400 records")


def test_a_question_about_the_file_is_answered_in_place(find):
    table = purchases()
    table["Date"] = [f"0{1 + n % 9}/0{1 + n * n % 7}/2025" for n in range(400)]
    add_ledger(find, csv(table))

    find("doubts").get_by_test_id("day_first").select_option("true")

    expect(find("first-rows")).to_contain_text("2025-02-02")
    expect(find("first-rows")).to_contain_text("2025-05-03")
    expect(find("doubts")).to_have_count(0)


def test_a_refused_run_shows_the_field_to_correct_and_keeps_the_rest(find):
    add_ledger(find, csv(purchases()))
    find("objective").fill("Accuracy of <purchases>")
    find("materiality").fill("a lot")
    find("run").click()

    find("problem").get_by_test_id("materiality").fill("100")
    run(find)

    headline = find("report").content_frame.get_by_test_id("headline")
    expect(headline).to_contain_text("Accuracy of <purchases>")


@pytest.mark.parametrize(
    ("basis", "tested"),
    [("before a date", 310), ("with a colour", 250), ("Another file", 400)],
)
def test_each_way_of_saying_which_rows_are_normal(find, tmp_path, basis, tested):
    table, book = purchases().drop(columns="Status"), openpyxl.Workbook()
    for row in rows_of(table):
        book.active.append(row)
    for row in book.active[2:151]:
        for cell in row:
            cell.fill = PatternFill("solid", fgColor="92D050")
    book.save(tmp_path / "ledger.xlsx")
    add_ledger(find, tmp_path / "ledger.xlsx")

    find("basis").get_by_label(basis).check()
    if "date" in basis:
        find("normal_before").fill("2025-02-20")  # 50 days, of which 40 have two rows
    elif "colour" in basis:
        find("normal_color").select_option("green")
    else:
        find("reference").set_input_files(csv(purchases(seed=1), "last year.csv"))
        expect(find("remove-reference")).to_be_visible()
    run(find)

    expect(find("report").content_frame.get_by_test_id("headline")).to_contain_text(
        f"in {tested} rows"
    )


def test_a_copied_address_gives_a_tab_of_its_own(page, browser, find, tmp_path):
    add_ledger(find, csv(purchases(), "north.csv"))
    run(find)
    with browser.new_page() as second:
        second.goto(page.url)
        other = second.get_by_test_id
        expect(other("ran")).to_contain_text("north.csv")
        add_ledger(other, csv(purchases(300, seed=1), "south.csv"))
        run(other)
        assert download(other, "json", tmp_path).name == "south.audit.json"

    for visit in (page.bring_to_front, page.reload):
        visit()
        expect(find("ledger-names")).to_have_text("north.csv")
        expect(find("ran")).to_contain_text("north.csv: 400 records")
        assert download(find, "json", tmp_path).name == "north.audit.json"
        expect(find("earlier-run")).to_have_count(0)
    run(find)
    expect(find("ran")).to_contain_text("north.csv: 400 records")


def test_choices_and_result_are_kept_together(page, browser, find, tmp_path):
    sheets = {"North": rows_of(purchases()), "South": rows_of(purchases(300, seed=1))}
    add_ledger(find, workbook(tmp_path, sheets))
    expect(find("reading")).to_contain_text("joined from 2 sheets: North, South")
    find("reading-options").locator("summary").click()
    find("sheet").select_option("South")
    expect(find("reading")).to_contain_text("300 records")
    type_in(find, "materiality", "75")
    run(find)

    def expect_the_runs_own_choices(find):
        expect(find("sheet")).to_have_value("South")
        expect(find("materiality")).to_have_value("75")
        expect(find("reading")).to_contain_text("300 records")
        expect(find("ran")).to_contain_text("300 records")
        expect(find("stale")).to_be_hidden()

    page.reload()
    expect_the_runs_own_choices(find)
    page.goto("about:blank")
    page.go_back()
    expect_the_runs_own_choices(find)
    with browser.new_page() as second:
        second.goto(page.url)
        expect_the_runs_own_choices(second.get_by_test_id)

    type_in(find, "materiality", "80")
    page.reload()
    expect(find("materiality")).to_have_value("80")
    expect(find("stale")).to_be_visible()
    type_in(find, "materiality", "75")
    expect(find("stale")).to_be_hidden()


@pytest.mark.parametrize("suffix", ["xls", "ods"])
def test_the_sheets_of_any_workbook_are_offered(find, tmp_path, soffice, suffix):
    path = workbook(tmp_path, {"Jan": rows_of(purchases(60)), "Feb": rows_of(purchases(50, 1))})
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = [soffice, profile, "--headless", "--convert-to", suffix, path.name]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    add_ledger(find, path.with_suffix(f".{suffix}"))

    find("reading-options").locator("summary").click()
    expect(find("sheet").locator("option")).to_have_text(["Automatic", "Jan", "Feb", "All, joined"])
    find("sheet").select_option("Feb")

    expect(find("reading")).to_contain_text("50 records")


def test_a_reload_in_the_middle_of_a_run_waits_for_its_result(page, find):
    add_ledger(find, csv(purchases()))
    type_in(find, "materiality", "75")
    with page.expect_response("**/run"):
        find("run").click()

    page.reload()

    expect(find("ran-materiality")).to_have_text("75.00")
    expect(find("stale")).to_be_hidden()


def test_a_drop_goes_to_its_field_and_loses_no_result(page, find, tmp_path, accessibility_faults):
    other = purchases(300, seed=1).to_csv(index=False)
    add_ledger(find, csv(purchases()))
    run(find)

    drop(page.locator("h1"), "stray.csv", other)
    expect(find("trouble")).to_contain_text("Nothing was changed")
    expect(find("stale")).to_be_hidden()

    drop(page.get_by_text("Another file, such as"), "last year.csv", other)
    expect(find("basis")).to_contain_text("last year.csv")
    expect(find("stale")).to_be_visible()
    expect(find("ledger-names")).to_have_text("purchases.csv")
    assert download(find, "json", tmp_path).name == "purchases.audit.json"

    drop(find("ledger-names"), "next.csv", purchases(200, seed=2).to_csv(index=False))
    expect(find("reading")).to_contain_text("200 records")
    expect(find("basis")).to_contain_text("last year.csv")
    expect(find("result")).to_have_count(0)
    assert download(find, "workbook", tmp_path, "earlier").name == "purchases.audit.xlsx"
    assert accessibility_faults() == []


def test_a_refused_rerun_leaves_the_result_and_a_good_one_keeps_it_too(page, find, tmp_path):
    add_ledger(find, csv(purchases()))
    run(find)
    first = download(find, "json", tmp_path).read_bytes()

    type_in(find, "materiality", "a lot")
    find("run").click()
    expect(find("problem")).to_contain_text("a lot")
    expect(find("stale")).to_be_visible()
    assert download(find, "json", tmp_path).read_bytes() == first

    find("materiality").fill("100")
    run(find)
    assert download(find, "json", tmp_path).read_bytes() != first
    assert download(find, "json", tmp_path, "earlier").read_bytes() == first


@pytest.mark.parametrize(
    ("typed", "read"), [("2.500", "2,500.00"), ("£500", "500.00"), ("1 000", "1,000.00")]
)
def test_money_is_read_as_the_ledgers_amounts_are(find, typed, read):
    add_ledger(find, csv(purchases(), sep=";", decimal=","))
    type_in(find, "materiality", typed)

    run(find)

    expect(find("ran-materiality")).to_have_text(read)


def test_a_ticked_column_that_gives_the_amount_away_has_a_caution(find, accessibility_faults):
    table = purchases().rename(columns={"Amount": "Net"})
    table["VAT"] = (table["Net"] * 0.2).round(2)
    table["Gross"] = (table["Net"] + table["VAT"]).round(2)
    add_ledger(find, csv(table))
    cautions = find("caution").filter(visible=True)
    expect(cautions).to_have_count(0)

    for name in ("VAT", "Gross", "Vendor"):
        find("using").get_by_label(name).check()
    expect(cautions).to_contain_text(["VAT", "Gross"])
    expect(cautions).to_have_count(2)
    assert accessibility_faults() == []
    run(find)

    expect(find("ran-columns")).to_contain_text("Net, explained by")
    expect(find("report").content_frame.locator(".warning").first).to_contain_text("Gross")


def add_reference(find, file):
    find("basis").get_by_label("Another file").check()
    find("reference").set_input_files(file)
    expect(find("remove-reference")).to_be_visible()


def test_the_page_shows_how_the_reference_was_read_and_which_columns_ran(find, tmp_path):
    older = purchases(300, seed=1).drop(columns="Status").rename(columns={"Item": "Article"})
    sheets = {"2023": rows_of(older[:100]), "2024": rows_of(older[100:])}
    add_ledger(find, csv(purchases()))
    expect(find("using").get_by_label("Item")).to_be_checked()

    add_reference(find, workbook(tmp_path, sheets, name="older.xlsx"))
    find("reference_sheet").select_option("2024")

    read = f"200 records, in which Amount totals {older['Amount'][100:].sum():,.2f}"
    expect(find("reference-reading")).to_contain_text(read)
    expect(find("column-warnings")).to_contain_text("'Item' is missing from older.xlsx")
    expect(find("using").get_by_label("Item")).not_to_be_checked()
    run(find)
    expect(find("ran-reference")).to_contain_text(read)
    expect(find("ran-reference")).to_contain_text("from sheet 2024")
    expect(find("ran-columns")).to_contain_text("Quantity")
    expect(find("ran-columns")).not_to_contain_text("Item")
    expect(find("other-columns")).to_have_count(0)

    find("using").get_by_label("Item").check()
    expect(find("problem")).to_contain_text("older.xlsx")


def test_a_reference_that_cannot_be_read_can_be_removed(find):
    add_ledger(find, csv(purchases()))

    add_reference(find, {"name": "empty.csv", "mimeType": "text/csv", "buffer": b""})

    expect(find("problem")).to_contain_text("empty.csv")
    expect(find("reading")).to_contain_text("400 records")
    find("remove-reference").click()
    expect(find("problem")).to_have_count(0)


def add_reviewed_workbook(find, folder):
    """Runs `purchases()`, and hands the workbook back with the padded row explained."""
    add_ledger(find, csv(purchases()))
    run(find)
    book = openpyxl.load_workbook(download(find, "workbook", folder))
    sheet = next(sheet for sheet in book if "Findings" in sheet.title)
    status = next(cell for row in sheet for cell in row if cell.value == "Status")
    status.offset(row=1).value = "Explained"
    book.save(folder / "reviewed.xlsx")
    find("reviewed").set_input_files(folder / "reviewed.xlsx")
    expect(find("remove-reviewed")).to_be_visible()


def test_notes_carry_over_to_a_ledger_that_is_added_after_them(find, tmp_path):
    add_reviewed_workbook(find, tmp_path)
    later = purchases(450, seed=1)[400:440]

    add_ledger(find, csv(pd.concat([purchases(), later]), "extended.csv"))
    expect(find("reading")).to_contain_text("440 records")
    run(find)

    expect(find("notes")).to_contain_text("1 note carried over from reviewed.xlsx")
    first = find("report").content_frame.get_by_test_id("lead").first
    expect(first).to_contain_text("Status: Explained")


def test_notes_left_from_the_last_ledger_do_not_enter_anothers_workbook(find, tmp_path):
    add_reviewed_workbook(find, tmp_path)
    add_ledger(find, csv(purchases(300, seed=1), "other client.csv"))
    expect(find("reading")).to_contain_text("300 records")

    find("run").click()
    expect(find("problem")).to_contain_text("reviewed.xlsx")
    expect(find("result")).to_have_count(0)

    find("problem").get_by_test_id("remove-reviewed").click()
    expect(find("problem")).to_have_count(0)
    run(find)
    expect(find("notes")).to_have_count(0)


@pytest.mark.skipif(os.name == "nt", reason="the temporary folder is set by TMPDIR")
def test_a_start_sweeps_the_folder_of_a_killed_server_and_no_other(page, tmp_path):
    find = page.get_by_test_id
    (tmp_path / "auditkit-ui-notes").mkdir()  # the user's own
    with served(tmp_path) as (killed, first), served(tmp_path) as (_, second):
        for address, name in ((first, "left behind.csv"), (second, "in use.csv")):
            page.goto(address)
            add_ledger(find, csv(purchases(), name))
        killed.kill()
        killed.wait()
        assert len(list(tmp_path.rglob("*.csv"))) == 2

        with served(tmp_path):
            assert [path.name for path in tmp_path.rglob("*.csv")] == ["in use.csv"]
    assert [path.name for path in tmp_path.iterdir()] == ["auditkit-ui-notes"]


@pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_uploads_are_private_and_gone_when_the_server_stops(page, tmp_path, stop):
    with served(tmp_path) as (server, address):
        page.goto(address)
        add_ledger(page.get_by_test_id, csv(purchases()))
        (folder,) = tmp_path.iterdir()
        assert folder.stat().st_mode & 0o077 == 0
        assert list(folder.rglob("purchases.csv"))

        if stop == signal.SIGTERM:  # in the middle of a run
            assert page.request.post(page.url + "run").json()["running"]
        server.send_signal(stop)

        assert server.wait(30) == 0
    assert list(tmp_path.iterdir()) == []
    page.get_by_test_id("run").click()
    expect(page.get_by_test_id("trouble")).to_contain_text("auditkit has stopped")


def test_a_sample_is_drawn_filled_in_and_evaluated(page, find, tmp_path, accessibility_faults):
    table = pd.DataFrame({"Ref": [f"R{at}" for at in range(400)], "Amount": 250.25, "Qty": 2})
    expect(find("sample-options")).to_be_hidden()
    find("ledger").set_input_files(csv(table, sep=";", decimal=","))
    expect(find("total")).to_have_text("100,100.00")
    type_in(find, "sample_size", "40")
    find("draw").click()
    expect(find("sample-problem")).to_contain_text("Give Materiality an amount")

    type_in(find, "sample_materiality", "12.000")
    find("draw").click()
    expect(find("sample-result")).to_contain_text("Materiality is 12,000.00")
    with page.expect_download() as download:
        find("download-sample").click()
    download.value.save_as(path := tmp_path / download.value.suggested_filename)
    book = openpyxl.load_workbook(path)
    for item, _, amount, audited, *_ in book["Sample"].iter_rows(min_row=2):
        audited.value = 0 if item.value == 1 else amount.value
    book.save(path)

    find("sample").set_input_files(path)
    expect(find("sample-result")).to_contain_text("Projected error, the known included2,502.50")
    assert accessibility_faults() == []
    page.reload()
    expect(find("sample-result")).to_contain_text("That is within materiality")

    book["Sample"]["D5"] = None
    book.save(path)
    find("sample").set_input_files(path)
    expect(find("sample-problem")).to_contain_text("1 item is blank")
    expect(find("sample-result")).to_have_count(0)
    expect(find("earlier-sample")).to_have_count(2)


def test_a_control_is_asked_for_rates_and_not_for_money(find):
    add_ledger(find, csv(purchases()))
    type_in(find, "sample_expected_error", "not sent")
    expect(find("sample_tolerable_rate")).to_be_hidden()
    expect(find("sample_in_currency")).to_be_hidden()

    find("sample_control").check()
    expect(find("sample_materiality")).to_be_hidden()
    find("sample_tolerable_rate").fill("10%")
    find("draw").click()

    expect(find("sample-result")).to_contain_text("Pass or Fail")


def test_the_first_leads_and_a_bar_show_until_the_report_arrives(page, find):
    held = []
    page.route("**/output/report*", lambda route: held.append(route))
    add_ledger(find, csv(purchases()))
    run(find)

    expect(find("first-leads")).to_contain_text("to follow up")
    expect(find("progress")).to_be_visible()
    while len(held) < 2:  # the frame's request, and the script's
        page.wait_for_timeout(50)
    for route in held:
        route.continue_()
    expect(find("first-leads")).to_be_hidden()
    expect(find("progress")).to_be_hidden()


def test_a_master_list_and_a_rule(find, tmp_path):
    table = purchases().assign(Vendor=[f"V{number % 20}" for number in range(400)])
    add_ledger(find, csv(table))
    find("party_list").set_input_files(csv(table[["Vendor"]][1:20], "vendors.csv"))
    expect(find("remove-party_list")).to_be_visible()

    type_in(find, "rule", "Many: quantty > 5")
    find("rule").blur()
    expect(find("problem")).to_contain_text("Did you mean 'Quantity'")
    type_in(find, "rule", "Many: quantity > 5\nFew: quantity < 2")
    find("rule").blur()
    expect(find("problem")).to_be_hidden()
    run(find)

    leads = json.loads(download(find, "json", tmp_path).read_text(encoding="utf-8"))["leads"]
    assert {"unlisted-party", "Many", "Few"} <= {test for lead in leads for test in lead["tests"]}


def test_a_journal_is_rolled_forward_to_a_trial_balance(find, tmp_path):
    add_ledger(find, EXAMPLES / "journal.csv")
    type_in(find, "period_end", "2025-12-31")
    find("trial_balance").set_input_files(EXAMPLES / "trial_balance.csv")
    expect(find("remove-trial_balance")).to_be_visible()
    run(find)

    leads = json.loads(download(find, "json", tmp_path).read_text(encoding="utf-8"))["leads"]
    assert [lead["at_stake"] for lead in leads if "roll-forward" in lead["tests"]] == [7250, 7250]
