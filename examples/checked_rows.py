"""Learn from the purchases marked OK, test the rest, and write the workbook and the report."""

from pathlib import Path

import auditkit

result = auditkit.audit(Path(__file__).with_name("purchases.csv"), normal="Status=OK")

for lead in result.leads.query("priority != 'low'").itertuples():
    print(lead.priority, f"{lead.at_stake:,.2f}", lead.reason)

result.to_excel("reports/purchases.audit.xlsx")
result.to_html("reports/purchases.audit.html")
