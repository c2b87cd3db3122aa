"""Test a year of daily takings against earlier years, allowing for England's holidays."""

from pathlib import Path

import auditkit

takings = Path(__file__).with_name("takings.csv")
result = auditkit.audit(takings, normal_before="2025-01-01", country="GB-ENG")

for finding in result.flagged.query("priority == 'high'").itertuples():
    print(f"{finding.Date:%Y-%m-%d}", finding.reason)
