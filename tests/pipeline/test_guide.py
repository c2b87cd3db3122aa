import re
import shutil
from pathlib import Path

from supplies import strict_json

from auditkit.records.findings import RESULT_COLUMNS

ROOT = Path(__file__).parents[2]


def test_the_analysts_guide_runs_and_names_every_result(tmp_path, monkeypatch):
    guide = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)

    exec("\n".join(re.findall(r"```python\n(.*?)```", guide, re.DOTALL)), {})

    members = strict_json(tmp_path / "reports" / "purchases.json")
    assert [name for name in (*RESULT_COLUMNS, *members) if f"`{name}`" not in guide] == []
