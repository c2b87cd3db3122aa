"""Remakes the pictures of the report and the page in docs/images/, from the demo's ledger.

Run it with `python docs/make_pictures.py`. It needs the `dev` extra and Chromium.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Page, sync_playwright

from auditkit.demo import write_ledger

IMAGES = Path(__file__).parent / "images"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
ALONE = "nav { visibility: hidden } #thresholds { padding: 1.5rem; border: 0 }"
SERVE = "from auditkit.web import serve; serve(open_browser=False)"


def photograph(page: Page, ledger: Path) -> None:
    find = page.get_by_test_id
    find("ledger").set_input_files(ledger)
    find("reading").wait_for()
    page.screenshot(path=IMAGES / "page.png", full_page=True)

    find("run").click()
    find("result").wait_for()
    page.goto(find("open-report").evaluate("link => link.href"))
    last = find("lead").nth(3).bounding_box()
    assert last is not None
    first_screen = {"x": 0, "y": 0, "width": 1180, "height": last["y"] + last["height"] + 1}
    page.screenshot(path=IMAGES / "report.png", full_page=True, clip=first_screen)
    page.set_viewport_size({"width": 1180, "height": 1200})  # so that the dialog need not scroll
    find("lead").first.click()
    find("detail").screenshot(path=IMAGES / "finding.png")
    find("close").click()
    for _ in range(5):
        find("score-slider").press("ArrowLeft")
    find("score-slider").blur()
    page.locator("#thresholds").screenshot(path=IMAGES / "thresholds.png", style=ALONE)


def main() -> None:
    server = subprocess.Popen([sys.executable, "-c", SERVE], stdout=subprocess.PIPE, text=True)
    with server, TemporaryDirectory() as folder, sync_playwright() as playwright:
        try:
            playwright.selectors.set_test_id_attribute("data-test")
            browser = playwright.chromium.launch(
                executable_path=shutil.which("chromium"), args=QUIET
            )
            page = browser.new_page(viewport={"width": 1180, "height": 800})
            page.goto(re.search(r"http\S+", server.stdout.readline())[0])
            photograph(page, write_ledger(folder))
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
