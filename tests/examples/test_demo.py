import pandas as pd
import pytest

import auditkit
from auditkit.demo import write_ledger
from auditkit.errors import InputError


def test_the_demo_finds_what_was_planted(tmp_path):
    path = write_ledger(tmp_path)
    ledger = pd.read_excel(path, header=3, skipfooter=1, engine="openpyxl")
    usual = ledger.groupby("Item")["Unit price"].transform("median") * ledger["Quantity"]
    padded = ledger.index[ledger["Net"] > 1.25 * usual]
    wrong_sum = (ledger["Net"] + ledger["VAT"] - ledger["Gross"]).abs() > 0.01
    wrong_product = (ledger["Quantity"] * ledger["Unit price"] - ledger["Net"]).abs() > 0.01

    result = auditkit.audit(path)

    assert len(padded) == 4
    assert set(result.rows["score"].nlargest(4).index) == set(padded)
    hit = {check.name: check.hit.tolist() for check in result.findings.checks}
    assert hit["recomputation"] == ledger.index[wrong_sum | wrong_product].tolist()
    assert hit["duplicates"] == ledger.index[ledger.duplicated("Invoice", keep=False)].tolist()
    first = result.leads.query("priority != 'low'")["rows"].explode()
    assert {*padded, *hit["recomputation"], *hit["duplicates"]} <= set(first)


def test_a_folder_that_cannot_be_made_is_refused(tmp_path):
    (tmp_path / "taken").touch()
    with pytest.raises(InputError, match="--out"):
        write_ledger(tmp_path / "taken")
