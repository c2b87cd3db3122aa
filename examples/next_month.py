"""Learn from six months' payroll, save the model, and test July's pay with it."""

from pathlib import Path

import pandas as pd

import auditkit

payroll = pd.read_csv(Path(__file__).with_name("payroll.csv"), parse_dates=["Pay date"])
july = payroll["Pay date"] >= "2025-07-01"

auditkit.fit(payroll[~july], target="Gross pay").save("reports/payroll.model")
result = auditkit.load("reports/payroll.model").score(payroll[july])

for finding in result.flagged.query("priority == 'high'").itertuples():
    print(finding.Employee, finding.reason)
