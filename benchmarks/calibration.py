"""False alarms on simulated ledgers with no errors in them.

python benchmarks/calibration.py
"""

import numpy as np
import pandas as pd
from detection import outside

import auditkit

TESTED = 2000
SEEDS = {50: 100, 500: 40, 5_000: 20, 50_000: 10}  # by the number of normal rows
NOISES = ("normal", "log-normal", "heavy-tailed")


def clean_ledger(rows: int, noise: str, rng: np.random.Generator) -> pd.DataFrame:
    item, quantity = rng.integers(6, size=rows), rng.integers(1, 50, size=rows)
    if noise == "normal":
        amount = 200 + 40 * item + 12 * quantity + rng.normal(0, 15, rows)
    else:
        error = (
            rng.normal(0, 0.2, rows) if noise == "log-normal" else 0.05 * rng.standard_t(3, rows)
        )
        amount = quantity * (8 + 15 * item) * np.exp(error)
    items = [f"Item {number}" for number in item]
    return pd.DataFrame({"Item": items, "Quantity": quantity, "Amount": amount.round(2)})


def false_alarms(normal: int, noise: str, seed: int) -> dict[str, float]:
    rng = np.random.default_rng([seed, normal])
    reference, tested = clean_ledger(normal, noise, rng), clean_ledger(TESTED, noise, rng)
    rows = auditkit.audit(tested, "Amount", ["Quantity", "Item"], reference=reference).rows
    return {
        "outside range": outside(rows),
        "any high": rows["priority"].eq("high").any(),
        "forest": rows["verdict"].isin(["both", "forest"]).mean(),
    }


def main() -> None:
    table = {
        (noise, normal): pd.DataFrame(false_alarms(normal, noise, s) for s in range(seeds)).mean()
        for noise in NOISES
        for normal, seeds in SEEDS.items()
    }
    print(pd.DataFrame(table).T.round(4).to_string())


if __name__ == "__main__":
    main()
