"""The least that an expert would do: the fastest reader, boosting, a forest, and the flagged rows.

It writes no highlighted ledger, gives no ranges and runs no other test.

Usage: python lean.py LEDGER.xlsx OUT_DIR   (a ledger made by purchases.py)
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor, IsolationForest

ledger = pd.read_excel(sys.argv[1], engine="calamine", dtype={"Item": "category"})
known = ledger["Status"].eq("OK")
predictors = ledger[["Quantity", "Item", "Region"]].astype({"Region": "category"})
price, sizes = np.log(ledger["Amount"] / ledger["Quantity"]), ledger[["Quantity", "Amount"]]

trees = HistGradientBoostingRegressor(random_state=0).fit(predictors[known], price[known])
errors = price - trees.predict(predictors)
forest = IsolationForest(random_state=0).fit(sizes[known])
scored = ledger.assign(Score=errors / errors[known].std(), Forest=forest.predict(sizes))

suspects = scored[scored["Score"].abs().gt(3) & ~known]
suspects.to_excel(Path(sys.argv[2], "lean.xlsx"), engine="xlsxwriter")
suspects.to_html(Path(sys.argv[2], "lean.html"))
