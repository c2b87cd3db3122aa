"""The words that mark a row as something other than a record."""

_TOTAL = (
    r"(?:(?:grand|sub|sous|running|page|report)[- ]?)?"
    r"(?:totals?|totaal|totale[ns]?|totaux|totalt|sum|summa|suma|somme|"
    r"(?:zwischen|gesamt|end)?summe|gesamt(?:ergebnis|betrag)?)"
)
TOTAL = rf"\b{_TOTAL}\b"
STARTS_OR_ENDS_TOTAL = rf"^\W*{_TOTAL}\b|\b{_TOTAL}\W*$"
ONLY_TOTAL = rf"^\W*{_TOTAL}\W*$"
SURELY_TOTAL = r"^\W*(?:(?:grand|sub)[- ]?totals?\b|totals? (?:for|of) )|\bsub-?total\W*$"
BALANCE_LINE = (
    r"\b(?:(?:opening|closing|beginning|starting|ending|previous) balance|balance [bc]/?[fd]|"
    r"balance forward|(?:brought|carried) (?:forward|fwd|down)|net (?:movement|change)|"
    r"(?:anfangs|end|begin|eind)saldo|saldovortrag|übertrag|(?:alter|neuer) kontostand|"
    r"(?:solde|saldo) (?:ini[tc]ial|iniziale|finale?|anterior)|(?:ancien|nouveau) solde)\b|"
    r"^(?:balance|saldo|solde|kontostand)$|\b(?:balance|saldo|solde|kontostand) ?:$"
)
OPENING = r"opening|beginning|starting|account|balance forward|anfang|begin|vortrag|ini[tcz]ial"
PAGE_LINE = (
    r"\bpage:? \d|^\W*(?:printed|generated|exported|run (?:at|on|date)|end of (?:report|file|data)|"
    r"continued)\b|^```"
)
NOTE = r"^(?:\*|# |n\.?b\b|notes?\b|source:)"
TALLY = (
    r"^\W*(?:(?:record|row|line|item|transaction)s? )?count\b|^\W*(?:average|mean|max|min)\W*$|"
    r"\b(?:number|no\.?) of (?:records|rows|lines|items|transactions|entries)\b"
)
