"""The ranking of parties: on seeded ledgers, on real ones, and against inspected frauds.

python benchmarks/parties.py --data ../shared/data
"""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd

import auditkit

VENDORS, ROWS, ITEMS, NOISE = 200, 10_000, 30, 0.1
# What the first vendor adds to every invoice, and how much honest vendors' prices differ.
CASES = ((0.06, 0.0), (0.15, 0.0), (0.15, 0.02), (0.0, 0.0), (0.0, 0.02))


def purchases(seed: int, markup: float, honest: float) -> pd.DataFrame:
    """Half the rows are marked as normal, the first vendor's among them."""
    rng = np.random.default_rng(seed)
    vendor, item = rng.integers(VENDORS, size=ROWS), rng.integers(ITEMS, size=ROWS)
    quantity = rng.integers(1, 50, ROWS)
    level = rng.lognormal(0, honest, VENDORS)
    level[0] *= 1 + markup
    price = rng.lognormal(3, 1, ITEMS)[item] * level[vendor] * rng.lognormal(0, NOISE, ROWS)
    return pd.DataFrame(
        {
            "Vendor": np.char.add("V", vendor.astype(str)),
            "Item": np.char.add("Item ", item.astype(str)),
            "Quantity": quantity,
            "Amount": (quantity * price).round(2),
            "Status": np.where(rng.random(ROWS) < 0.5, "OK", None),
        }
    )


def seeded(seeds: int) -> pd.DataFrame:
    """For each case, the share of runs with each outcome."""
    runs = []
    for markup, honest in CASES:
        for seed in range(seeds):
            table, using = purchases(seed, markup, honest), ["Quantity", "Item", "Vendor"]
            flagged = auditkit.audit(
                table, "Amount", using, normal="Status=OK", party="Vendor"
            ).parties["flagged"]
            outcome = "V0" in flagged.index[:3], flagged["V0"], flagged.drop("V0").any()
            runs.append((markup, honest, *outcome))
    names = ["markup", "honest", "in top three", "flagged", "another flagged"]
    return pd.DataFrame(runs, columns=names).groupby(names[:2], sort=False).mean()


def real(folder: Path) -> pd.DataFrame:
    """How long the lists are on real ledgers, with nothing marked."""
    lines = {}
    for name, entry in json.loads((folder / "manifest.json").read_text()).items():
        if entry["party"]:
            options = {option: entry[option] for option in ("target", "using", "party", "codes")}
            result = auditkit.audit(
                folder / f"{name}.csv.gz", normal="none", tests="none", **options
            )
            shifts = result.checks["shift"]
            lines[name] = {
                "parties": len(result.parties),
                "flagged": result.parties["flagged"].sum(),
                "shifts": len(shifts.patterns),
                "rows in shifts": len(shifts.hit),
            }
    return pd.DataFrame(lines).T


def salespeople(path: Path) -> pd.DataFrame:
    """The inspected frauds of the top-ranked salespeople. The fit sees only the `ok` marks."""
    reports = pd.read_csv(path)
    parties = auditkit.audit(
        reports, "Val", ["Quant", "Prod"], normal="Insp=ok", party="ID"
    ).parties
    marks = pd.crosstab(reports["ID"], reports["Insp"]).loc[parties.index]
    tops = {"flagged": parties["flagged"].sum()}
    tops |= {f"top {share:.0%}": round(share * len(parties)) for share in (0.01, 0.05, 0.1, 1)}
    lines = {}
    for name, size in tops.items():
        top = marks.head(size).sum()
        lines[name] = {
            "salespeople": size,
            "share of reports": top.sum() / len(reports),
            "share of frauds": top["fraud"] / marks["fraud"].sum(),
            "fraud among inspected": top["fraud"] / max(top["fraud"] + top["ok"], 1),
        }
    return pd.DataFrame(lines).T


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--data", type=Path, help="the folder of real data; omit for seeded runs only"
    )
    parser.add_argument("--seeds", type=int, default=50)
    options = parser.parse_args()
    if options.seeds:
        print(seeded(options.seeds).round(2).to_string(), end="\n\n")
    if options.data:
        print(real(options.data / "ledgers").to_string(), end="\n\n")
        print(salespeople(options.data / "sales_reports.csv.gz").round(3).to_string())


if __name__ == "__main__":
    main()
