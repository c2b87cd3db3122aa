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
RERUNS = {"confidence": "0.995", "materiality": "500", "rule": "Large: Amount > 30000"}
RULES = [f"Rule {n}: Memo contains '{n}77' and Amount / Quantity > {n}" for n in range(20)]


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


def many_parties(table: pd.DataFrame) -> pd.DataFrame:
    vendor = np.random.default_rng(1).integers(len(table) // 2, size=len(table))
    return table.assign(Vendor="Vendor " + pd.Series(vendor).astype(str))


def one_party(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(Vendor=table["Vendor"].mask(table.index % 100 > 0, "Vendor 1"))


def journal(table: pd.DataFrame) -> pd.DataFrame:
    """Entries of two lines, with an account for every twenty lines."""
    half = table.iloc[: len(table) // 2]
    debited = np.random.default_rng(1).integers(len(table) // 20, size=len(half))
    sides = [
        half.assign(Account=60_000 + debited),
        half.assign(Account=20_000 + debited % 7, Amount=-half["Amount"]),
    ]
    lines = pd.concat(sides).sort_index(kind="stable", ignore_index=True)
    lines = lines.rename(columns={"Invoice": "Entry", "Buyer": "User", "Memo": "Description"})
    return lines[["Entry", "Date", "Account", "User", "Description", "Amount"]]


def long_entry(table: pd.DataFrame) -> pd.DataFrame:
    lines = journal(table)
    lines.loc[: len(lines) // 10 * 2 - 1, ["Entry", "Date"]] = lines.loc[0, ["Entry", "Date"]].array
    return lines


def party_list(rows: int) -> pd.DataFrame:
    numbers = pd.Series(range(rows)).astype(str)
    accounts = np.random.default_rng(1).integers(10**7, 10**8, size=rows)
    return pd.DataFrame(
        {"Name": "Vendor " + numbers, "Address": numbers + " Example Way", "Bank account": accounts}
    )


@dataclass(frozen=True)
class Case:
    suffix: str = "csv"
    change: Callable[[pd.DataFrame], pd.DataFrame] | None = None
    options: dict[str, Any] = field(default_factory=dict)
    chosen: bool = False  # whether auditkit picks the columns
    reviewed: bool = False
    listed: bool = False  # with a party list as long as the ledger
    verb: str = "run"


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
    "a party for every two rows": Case(change=many_parties),
    "one party has all but 1%": Case(change=one_party, options={"party": "Vendor"}),
    "journal": Case(change=journal, chosen=True),
    "journal, a fifth in one entry": Case(change=long_entry, chosen=True),
    "party list": Case(listed=True),
    "twenty rules": Case(options={"rule": RULES}),
    "sample": Case(options={"materiality": "1000000"}, chosen=True, verb="sample"),
}


def prepare(case: Case, rows: int, folder: Path) -> tuple[Path, dict[str, Any]]:
    table = purchases(min(rows, XLS_ROWS) if case.suffix == "xls" else rows)
    table = case.change(table) if case.change else table
    path, options = (
        folder / f"ledger.{case.suffix}",
        ({} if case.chosen else OPTIONS) | case.options,
    )
    if case.listed:
        options["party_list"] = str(folder / "parties.csv")
        party_list(rows).to_csv(options["party_list"], index=False)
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
    """A workbook in which every lead has been explained."""
    import openpyxl

    import auditkit

    reviewed = auditkit.audit(path, **options).to_excel(path.with_name("reviewed.xlsx"))
    book = openpyxl.load_workbook(reviewed)
    status = next(cell for row in book["Findings"] for cell in row if cell.value == "Status")
    for (cell,) in book["Findings"].iter_rows(status.row + 1, None, status.column, status.column):
        cell.value = "Explained"
    book.save(reviewed)
    return reviewed


def by_api(verb: str, path: Path, options: dict[str, Any]) -> float:
    import auditkit

    auditkit.audit(purchases(300), **OPTIONS).to_html(path.with_name("warm.html"))
    start = time.perf_counter()
    result = (auditkit.audit if verb == "run" else auditkit.sample)(path, **options)
    result.to_excel(path.with_name("api.xlsx"))
    if verb == "run":
        result.to_html(path.with_name("api.html"))
        result.to_json(path.with_name("api.json"))
    return time.perf_counter() - start


def by_page(verb: str, path: Path, options: dict[str, Any]) -> dict[str, float]:
    """From the upload to the workbook's download; and each run, to its leads and its report."""
    from auditkit.web.app import create_app

    files = {name: options[name] for name in ("reviewed", "party_list") if name in options}
    form = {name: value for name, value in options.items() if name not in ("normal", *files)}
    form |= {"using": form.get("using", "").split(","), "own_using": "using" in form or ""}
    form["rule"] = "\n".join(form.get("rule", ()))
    if "normal" in options:
        basis = "none" if options["normal"] == "none" else "normal"
        form |= {"basis": basis, "mark_column": "Status", "mark": "OK"}
    client = create_app(path.with_name("page"), "token").test_client()
    tab, start = client.get("/token/", follow_redirects=True).request.path, time.perf_counter()
    for part, file in {"ledger": path, **files}.items():
        with Path(file).open("rb") as opened:
            client.post(f"{tab}files/{part}", data={"file": opened})
    client.post(f"{tab}preview", data=form)

    def download(address: str) -> float:
        if client.get(tab + address).status_code != 200:
            raise RuntimeError("The page gave no workbook.")
        return time.perf_counter() - start

    def run(step: str) -> dict[str, float]:
        pressed = time.perf_counter()
        client.post(f"{tab}run", data=form)
        while client.get(f"{tab}progress").json["running"]:
            pass  # each request waits a little
        client.post(f"{tab}outcome", data=form)
        leads = time.perf_counter()
        client.get(f"{tab}output/report")
        return {step: leads - pressed, f"{step}, report": time.perf_counter() - pressed}

    if verb == "sample":
        client.post(f"{tab}sample", data={f"sample_{name}": options[name] for name in options})
        return {"page": download("samples/0")}
    figures = {"upload": time.perf_counter() - start} | run("run")
    figures["page"] = download("output/workbook")
    for name, value in RERUNS.items():
        form[name] = value
        figures |= run(name)
    return figures


def by_api_and_page(verb: str, path: Path, options: dict[str, Any]) -> dict[str, float]:
    """The API goes first, and so loads the libraries for the page."""
    return {"API": by_api(verb, path, options)} | by_page(verb, path, options)


def measure(case: Case, rows: int, everywhere: bool) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as out:
        path, options = prepare(case, rows, Path(out))
        seconds, megabytes = whole_audit(path, Path(out), options, case.verb)
        others = in_another_process(by_api_and_page, case.verb, path, options) if everywhere else {}
        return {"command": seconds, "MB": megabytes} | others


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
