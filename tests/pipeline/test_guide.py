"""The README and the manual: their examples run, and their links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from supplies import command, strict_json

import auditkit

ROOT = Path(__file__).parents[2]
README, API = ROOT / "README.md", ROOT / "docs" / "api.md"
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


@pytest.fixture
def beside_examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


def code(page, language):
    blocks = re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    assert blocks
    return "".join(blocks)


def links(page):
    """Each link within the repository, as a path and a heading's anchor."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_analysts_guide_runs_and_names_every_result(beside_examples):
    made = {}
    exec(code(API, "python"), made)

    members = strict_json(Path("reports/purchases.json"))
    names = (*auditkit.__all__, *made["result"].rows, *made["result"].leads, *members)
    guide = API.read_text(encoding="utf-8")
    assert [name for name in names if not re.search(rf"(`|auditkit\.){name}\b", guide)] == []


def test_the_readmes_python_runs(beside_examples):
    exec(code(README, "python"), {})

    assert Path("reports/purchases.xlsx").exists()


def test_the_readmes_commands_run(beside_examples):
    lines = [shlex.split(line, comments=True) for line in code(README, "sh").splitlines()]
    statuses = [command(*words).exit_code for _, *words in lines if words != ["ui"]]

    assert set(statuses) == {0}


def test_the_readme_quotes_the_demo_as_it_prints(beside_examples):
    quoted, printed = code(README, "text"), command("demo").output

    assert " ".join(quoted.split()) in " ".join(printed.split())


def test_the_readme_lists_every_page():
    assert set(ROOT.glob("docs/*.md")) <= {path for path, _ in links(README)}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    broken = [
        (path, anchor)
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []
