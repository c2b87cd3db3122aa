"""The page from upload to download, in Chromium, against `serve` in a process of its own."""

import json
import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager

import openpyxl
import pytest
from openpyxl.styles import PatternFill
from report_ledgers import PADDED, findings_of, purchases

expect = pytest.importorskip("playwright.sync_api").expect
SERVE = "from auditkit.web import serve; serve(open_browser=False)"


@contextmanager
def served(folder):
    env = os.environ | {"TMPDIR": str(folder)}
    with subprocess.Popen([sys.executable, "-c", SERVE], stdout=subprocess.PIPE, env=env) as server:
        try:
            yield (
                server,
                re.search(r"http://127\.0\.0\.1:\S+", server.stdout.readline().decode())[0],
            )
        finally:
            server.terminate()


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


def add_ledger(find, file):
    find("ledger").set_input_files(file)
    expect(find("reading").or_(find("problem")).first).to_be_visible()


def run(find):
    expect(find("busy")).to_be_hidden()
    find("run").click()
    expect(find("result")).to_be_visible()


def download(find, kind, folder):
    with find("run").page.expect_download() as started:
        find(f"download-{kind}").click()
    path = folder / started.value.suggested_filename
    started.value.save_as(path)
    return path


def flagged(find, folder):
    return json.loads(download(find, "json", folder).read_text(encoding="utf-8"))["flagged"]


def test_from_upload_to_download(page, find, tmp_path, accessibility_faults):
    table = purchases()
    add_ledger(find, csv(table, "Einkäufe 2025.csv"))
    expect(find("reading")).to_contain_text("400 records")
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

    expect(find("report").content_frame.get_by_test_id("tested")).to_contain_text("200")
    same = findings_of(table, using=["Item", "Quantity"]).flagged
    assert [finding["row"] for finding in flagged(find, tmp_path)] == list(same.index + 2)
    workbook = download(find, "workbook", tmp_path)
    assert workbook.name == "Einkäufe 2025.audit.xlsx"
    assert any("Findings" in name for name in openpyxl.load_workbook(workbook).sheetnames)

    find("model").select_option("robust")
    expect(find("stale")).to_be_visible()
    page.reload()
    expect(find("result")).to_be_visible()


def test_a_dropped_file_is_read_and_a_bad_one_is_explained(page, find, accessibility_faults):
    drop = """text => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([text], "dropped.csv"));
        document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    }"""

    page.evaluate(drop, "")
    expect(find("problem")).to_contain_text("dropped.csv")
    expect(find("run")).to_be_hidden()
    assert accessibility_faults() == []

    page.evaluate(drop, purchases().to_csv(index=False))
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
    find("workpaper-options").locator("summary").click()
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
    for row in [list(table), *table.to_numpy().tolist()]:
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

    expect(find("report").content_frame.get_by_test_id("tested")).to_contain_text(str(tested))


def test_notes_in_a_reviewed_workbook_carry_over(page, find, tmp_path):
    add_ledger(find, csv(purchases()))
    run(find)
    book = openpyxl.load_workbook(download(find, "workbook", tmp_path))
    sheet = next(sheet for sheet in book if "Findings" in sheet.title)
    status = next(cell for row in sheet for cell in row if cell.value == "Status")
    status.offset(row=1).value = "Explained"
    book.save(tmp_path / "reviewed.xlsx")

    find("workpaper-options").locator("summary").click()
    find("reviewed").set_input_files(tmp_path / "reviewed.xlsx")
    expect(find("remove-reviewed")).to_be_visible()
    run(find)

    worst = find("report").content_frame.locator(f"tbody[data-record='{PADDED}']")
    expect(worst).to_contain_text("Status: Explained")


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
