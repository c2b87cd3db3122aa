"""Learn from the purchases marked OK, test the rest, and write the workbook and the report."""

from pathlib import Path

import auditkit

result = auditkit.audit(Path(__file__).with_name("purchases.csv"), normal="Status=OK")

for finding in result.flagged.query("priority == 'high'").itertuples():
    print(finding.Invoice, finding.reason)

result.to_excel("reports/purchases.audit.xlsx")
result.to_html("reports/purchases.audit.html")
