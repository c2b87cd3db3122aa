"""Recalculated in LibreOffice, each live formula gives the figure that Python reported."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from workbook_tools import lines, purchases, resaved, run, saved

CODES = [
    "A*",
    "AB",
    "A?",
    "A~B",
    "0012",
    "12",
    "two  spaces",
    "two spaces",
    "Straße",
    "strasse",
    "<5",
]


def awkward_codes():
    table = purchases({code: 5.0 * (at + 1) for at, code in enumerate([*CODES, ""])}, rows=300)
    table.loc[200:, "Amount"] *= 3
    table.loc[200:250, "Item"] = table["Item"].str.upper().str.replace("STRASSE", "Strasse")
    table.loc[290:, "Item"] = ["A**", "new"] * 5
    return table, {}


def credits_gaps_and_currencies():
    table = purchases(rows=400).assign(
        Currency=["EUR", "USD"] * 200, Status=["OK"] * 300 + [""] * 100
    )
    table.loc[table["Currency"] == "USD", "Amount"] *= 1.3
    table.loc[::7, ["Quantity", "Amount"]] *= -1
    table.loc[300:, "Amount"] *= 3
    table["Quantity"] = table["Quantity"].mask(table.index % 31 == 0)
    return table, {"model": "robust"}


def dates():
    days = pd.Series(pd.date_range("2022-01-01", "2025-12-31"))
    level = 900 + 0.2 * days.index + 200 * (days.dt.day_of_week == 5) + 150 * (days.dt.month == 7)
    level -= 700 * ((days.dt.month == 12) & (days.dt.day == 25))
    amount = level + np.random.default_rng(0).normal(0, 10, len(days)) + 300 * (days >= "2025-06")
    table = pd.DataFrame({"Date": days, "Amount": amount.round(2)})
    return table, {"using": "Date", "normal": None, "normal_before": "2025-01-01", "country": "GB"}


def nothing_marked():
    return purchases(), {"normal": "none"}


CASES = {
    case.__name__: case
    for case in (awkward_codes, credits_gaps_and_currencies, dates, nothing_marked)
}


@pytest.fixture(scope="module")
def workbooks(tmp_path_factory, soffice):
    """Each case as written, and as LibreOffice works it out with no stored values to go by."""
    folder, outputs = tmp_path_factory.mktemp("formulas"), {}
    for name, case in CASES.items():
        table, options = case()
        outputs[name] = run(saved(table, folder / f"{name}.csv"), folder, **options).workbook
    table, options = dates()
    book = openpyxl.load_workbook(saved(table, folder / "mac.xlsx"))
    book.epoch = openpyxl.utils.datetime.MAC_EPOCH
    book.save(folder / "mac.xlsx")
    outputs["1904"] = run(folder / "mac.xlsx", folder, **options).workbook
    stripped = [folder / f"{name}.bare.xlsx" for name in outputs]
    for output, path in zip(outputs.values(), stripped, strict=True):
        openpyxl.load_workbook(output).save(path)
    recalculated = resaved(soffice, stripped, folder / "recalculated")
    return dict(zip(outputs, zip(outputs.values(), recalculated, strict=True), strict=True))


@pytest.mark.parametrize("case", [*CASES, "1904"])
def test_every_tested_row_is_live_and_recalculates_to_its_stored_value(workbooks, case):
    written, recalculated = workbooks[case]

    tested = [one for one in lines(written, "Lead rows", stored=False) if one["Role"] == "Tested"]
    if case == "nothing_marked":  # the others were learnt from, so have a held-out expectation
        tested = tested[:3]
    assert len(tested) >= 3
    assert all(str(one["Expected"]).startswith("=") for one in tested)
    for column in ("Expected", "Difference"):
        stored = [one[column] for one in lines(written, "Lead rows")]
        assert [one[column] for one in lines(recalculated, "Lead rows")] == pytest.approx(
            stored, rel=1e-9
        )


def test_other_models_give_plain_values(tmp_path):
    path = run(purchases(), tmp_path, model="auto").workbook

    assert isinstance(lines(path, "Lead rows", stored=False)[0]["Expected"], float)
    assert "Coefficients" not in openpyxl.load_workbook(path).sheetnames
