"""Every feature through the command, the API and the page, at one size and at ten times it.

python benchmarks/features.py [ROWS [WORD]]     WORD picks the cases whose name holds it

The .xls and .ods inputs need LibreOffice. The API and the page are timed with their libraries
loaded; the page's requests skip the socket.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from purchases import OPTIONS, purchases
from timing import in_another_process, whole_audit

from auditkit.settings import CROSS_CHECKS, MODELS

XLS_ROWS = 60_000


def wide(table: pd.DataFrame) -> pd.DataFrame:
    rng = np.random.default_rng(1)
    numbers = {f"Measure {n}": rng.lognormal(2, 1, len(table)).round(2) for n in range(44)}
    codes = {f"Tag {n}": rng.choice([*"ABCDEFGH"], len(table)) for n in range(44)}
    return pd.concat([table, pd.DataFrame(numbers | codes)], axis=1)


def many_codes(table: pd.DataFrame) -> pd.DataFrame:
    variant = np.random.default_rng(1).integers(max(len(table) // 100, 1), size=len(table))
    amount = (table["Amount"] * (1 + variant % 7)).round(2)
    return table.assign(Item=table["Item"] + "-" + variant.astype(str), Amount=amount)


def long_text(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(Memo=(table["Memo"] + " ") * 50)


def often_wrong(table: pd.DataFrame) -> pd.DataFrame:
    wrong = table["Status"].isna() & (table.index % 6 > 0)
    return table.assign(Amount=table["Amount"].mask(wrong, (table["Amount"] * 1.5).round(2)))


@dataclass(frozen=True)
class Case:
    suffix: str = "csv"
    change: Callable[[pd.DataFrame], pd.DataFrame] | None = None
    options: dict[str, Any] = field(default_factory=dict)
    chosen: bool = False  # whether auditkit picks the columns
    reviewed: bool = False


CASES = {
    **{suffix: Case(suffix) for suffix in ("xlsx", "xls", "ods", "csv", "parquet")},
    "no options": Case("xlsx", chosen=True),
    "nothing marked": Case(options={"normal": "none"}),
    "review round trip": Case("xlsx", reviewed=True),
    "100 columns, no options": Case(change=wide, chosen=True),
    "a code for every two rows": Case(change=many_codes),
    "1,000-letter text": Case(change=long_text, options={"show": "Memo"}),
    "a third flagged": Case("xlsx", often_wrong),
    **{f"--model {name}": Case(options={"model": name}) for name in MODELS[1:]},
    **{f"--cross-check {name}": Case(options={"cross_check": name}) for name in CROSS_CHECKS[1:]},
    "--tests none": Case(options={"tests": "none"}),
    "--approval-limit": Case(options={"approval_limit": "5000"}),
}


def prepare(case: Case, rows: int, folder: Path) -> tuple[Path, dict[str, Any]]:
    table = purchases(min(rows, XLS_ROWS) if case.suffix == "xls" else rows)
    table = case.change(table) if case.change else table
    path, options = (
        folder / f"ledger.{case.suffix}",
        ({} if case.chosen else OPTIONS) | case.options,
    )
    if case.suffix in ("csv", "parquet"):
        getattr(table, f"to_{case.suffix}")(path, index=False)
        return path, options
    table.to_excel(book := path.with_suffix(".xlsx"), index=False, engine="xlsxwriter")
    if case.suffix != "xlsx":
        convert = ["soffice", f"-env:UserInstallation={folder.as_uri()}/office", "--convert-to"]
        subprocess.run([*convert, case.suffix, book], cwd=folder, check=True, capture_output=True)
    if case.reviewed:
        options["reviewed"] = str(explained(path, options))
    return path, options


def explained(path: Path, options: dict[str, Any]) -> Path:
    """A workbook in which every finding has been explained."""
    import openpyxl

    import auditkit

    reviewed = auditkit.audit(path, **options).to_excel(path.with_name("reviewed.xlsx"))
    book = openpyxl.load_workbook(reviewed)
    status = next(cell for row in book["Findings"] for cell in row if cell.value == "Status")
    for (cell,) in book["Findings"].iter_rows(status.row + 1, None, status.column, status.column):
        cell.value = "Explained"
    book.save(reviewed)
    return reviewed


def by_api(path: Path, options: dict[str, Any]) -> dict[str, float]:
    import auditkit

    auditkit.audit(purchases(300), **OPTIONS).to_html(path.with_name("warm.html"))
    marks = [time.perf_counter()]
    result = auditkit.audit(path, **options)
    for step in (
        lambda: result.findings,
        lambda: result.to_excel(path.with_name("api.xlsx")),
        lambda: result.to_html(path.with_name("api.html")),
        lambda: result.to_json(path.with_name("api.json")),
    ):
        step()
        marks.append(time.perf_counter())
    parts = dict(zip(("xlsx", "html", "json"), np.diff(marks)[1:], strict=True))
    return {"API": marks[-1] - marks[0], **parts}


def by_page(path: Path, options: dict[str, Any]) -> float:
    """From the upload, through the preview and the run, to the workbook's download."""
    from auditkit.web.app import create_app
    from auditkit.web.form import LABELS

    form = {name: value for name, value in options.items() if name not in ("normal", "reviewed")}
    if not form.keys() <= LABELS.keys():
        return np.nan
    form |= {"using": form.get("using", "").split(","), "own_using": "using" in form or ""}
    if "normal" in options:
        basis = "none" if options["normal"] == "none" else "normal"
        form |= {"basis": basis, "mark_column": "Status", "mark": "OK"}
    client = create_app(path.with_name("page"), "token").test_client()
    tab, start = client.get("/token/", follow_redirects=True).request.path, time.perf_counter()
    for part, file in {"ledger": path, "reviewed": options.get("reviewed")}.items():
        if file:
            client.post(f"{tab}files/{part}", data={"file": Path(file).open("rb")})  # noqa: SIM115
    client.post(f"{tab}preview")
    client.post(f"{tab}run", data=form)
    while client.get(f"{tab}progress").json["running"]:
        time.sleep(0.05)
    if client.get(f"{tab}output/workbook").status_code != 200:
        raise RuntimeError("The page gave no workbook.")
    return time.perf_counter() - start


def by_api_and_page(path: Path, options: dict[str, Any]) -> dict[str, float]:
    """The API goes first, and so loads the libraries for the page."""
    return by_api(path, options) | {"page": by_page(path, options)}


def measure(case: Case, rows: int, everywhere: bool) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as out:
        path, options = in_another_process(prepare, case, rows, Path(out))
        figures = dict(zip(("command", "MB"), whole_audit(path, Path(out), options), strict=True))
        if everywhere:
            figures |= in_another_process(by_api_and_page, path, options)
        return figures


def main(rows: str = "10000", word: str = "") -> None:
    table = {}
    for name in (name for name in CASES if word in name):
        small = measure(CASES[name], int(rows), False)
        large = measure(CASES[name], 10 * int(rows), True)
        table[name] = {"small": small["command"], "small MB": small["MB"], **large}
        print(name, file=sys.stderr)
    print(pd.DataFrame(table).T.round(2).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
