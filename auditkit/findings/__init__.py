"""From scored rows and the checks' evidence to one `Findings`: ranking, reasons and tie-out."""
