"""The check in docs/developing.md works as the page says, and the files that it names exist."""

import ast
import re
import runpy
from collections import Counter
from pathlib import Path

import pytest
from supplies import COLUMNS, saved, supplies

import auditkit
from auditkit import checks

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "developing.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("chunk_rows", [None, 150])
def test_listing_one_module_adds_a_check_to_the_leads(tmp_path, monkeypatch, chunk_rows):
    module = tmp_path / "ninety_nine.py"
    module.write_text(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], encoding="utf-8")
    monkeypatch.setattr(checks, "CHECKS", (*checks.CHECKS, runpy.run_path(module)["CHECK"]))
    table = supplies(padded=[]).drop(columns="Status").round({"Amount": 0})
    rows = table.index[table["Vendor"] == "Vendor 4"][[0, 20, -1]]
    table.loc[rows, "Amount"] += 0.99

    result = auditkit.audit(saved(table, tmp_path / "ledger.csv"), **COLUMNS, chunk_rows=chunk_rows)

    (lead,) = result.leads[
        result.leads["tests"].map(lambda tests: "ninety-nine" in tests)
    ].itertuples()
    assert sorted(lead.rows) == list(rows)
    assert "Vendor 'Vendor 4': 3 of its amounts end in .99." in lead.reason


def test_every_file_that_the_page_names_exists():
    named = re.findall(r"`([\w.]*\w/[\w/.]*|\w+\.(?:py|toml))`", PAGE)
    tops = (ROOT, ROOT / "auditkit", ROOT / "auditkit" / "model", ROOT / "auditkit" / "checks")
    missing = [name for name in named if not any((top / name).exists() for top in tops)]
    assert len(named) > 20 and missing == []


def test_no_class_name_is_used_twice_and_every_module_says_what_it_is():
    modules = [ast.parse(p.read_text(encoding="utf-8")) for p in (ROOT / "auditkit").rglob("*.py")]
    names = Counter(n.name for tree in modules for n in tree.body if isinstance(n, ast.ClassDef))
    assert [name for name, uses in names.items() if uses > 1] == []
    assert all(map(ast.get_docstring, modules))
