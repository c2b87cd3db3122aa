"""Whatever the columns hold, the choice is usable or the refusal is a message."""

import numpy as np
import pandas as pd
import pytest
from typed_ledgers import cents, recompute, typed_ledger

from auditkit.columns import choose
from auditkit.columns.marks import choose_marks
from auditkit.errors import InputError
from auditkit.settings import Settings

HEADINGS = (
    "Amount,Total,Net,VAT,Qty,Price,Balance,Date,Due date,Supplier,Invoice no,ID,Status,Budget,"
    "Year,Batch no,a,b,c,d,金額,%"
)


def random_table(rng):
    rows = rng.choice([1, 2, 5, 7, 12, 40, 200])
    amounts = cents(rng, rows)
    fillings = [
        amounts,
        -amounts,
        amounts.cumsum(),
        0.2 * amounts,
        1e15 * amounts,
        cents(rng, rows),
        rng.normal(size=rows) * 1e-9,
        rng.integers(0, 3, rows),
        np.arange(rows),
        np.zeros(rows),
        rng.choice(["OK", "x", "y"], rows),
        rng.integers(0, 60, rows).astype(str),
        np.datetime64("2025-01-01", "s") + rng.integers(0, 99, rows).astype("timedelta64[D]"),
    ]
    names = rng.choice(HEADINGS.split(","), rng.integers(1, 10), replace=False).tolist()
    table = pd.DataFrame({name: fillings[rng.integers(len(fillings))] for name in names})
    return table.mask(rng.random(table.shape) < rng.choice([0, 0, 0.1, 0.9, 1], len(names)))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(4))
def test_random_ledgers(seed):
    rng = np.random.default_rng(seed)
    chosen = 0
    for _ in range(60):
        ledger = typed_ledger(random_table(rng))
        try:
            marks = choose_marks(ledger, Settings())
            columns = choose(ledger, marks.normal(ledger), Settings(), marks.columns).columns
        except InputError as refusal:
            assert "--" in str(refusal)
            continue
        chosen += 1
        assert ledger.kinds[columns.target] == "number"
        assert set(columns.using) <= ledger.kinds.keys() - {columns.target, *marks.columns}
        assert recompute(ledger, columns).ran == bool(columns.relations)
    assert chosen > 30
