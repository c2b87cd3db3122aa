import shutil
from pathlib import Path

import pytest

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="session")
def data():
    """The folder of real data that lies beside the checkout."""
    if not SHARED_DATA.is_dir():
        pytest.skip("the real data in ../shared/data is not here")
    return SHARED_DATA


@pytest.fixture(scope="session")
def soffice():
    return shutil.which("soffice") or pytest.skip("LibreOffice is not on PATH")


@pytest.fixture(scope="module")  # Playwright's event loop must not outlive these tests
def browser():
    api = pytest.importorskip("playwright.sync_api")
    with api.sync_playwright() as playwright:
        playwright.selectors.set_test_id_attribute("data-test")
        path = shutil.which("chromium") or shutil.which(playwright.chromium.executable_path)
        if path is None:
            pytest.skip("no Chromium: put it on PATH, or run `playwright install chromium`")
        api.expect.set_options(timeout=30_000)
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def page(browser):
    """A tab in which any script error or breach of the security policy fails the test."""
    tab, errors = browser.new_page(), []
    tab.on("pageerror", lambda error: errors.append(str(error)))
    tab.on("console", lambda line: "Security Policy" in line.text and errors.append(line.text))
    yield tab
    tab.close()
    assert errors == []


@pytest.fixture
def accessibility_faults(page):
    axe = pytest.importorskip("axe_playwright_python.sync_playwright").Axe()
    return lambda: [
        (fault["id"], fault["nodes"][0]["html"][:200])
        for fault in axe.run(page).response["violations"]
    ]
