"""Patterns for the labels that mark a row as something other than a record.

They are run by both Python and Arrow, whose word boundaries differ outside ASCII, so the edges of
a word are spelt out.
"""

from auditkit.lexicon import ROW_LABELS, plain

_EDGE = "[^0-9a-zà-ɏͰ-ԯ]"


def _phrases(*lists: str, spaced_out: bool = False) -> str:
    """Any phrase of these lists, with or without accents. S A L D O is `spaced_out`."""
    phrases = {one for name in lists for each in ROW_LABELS[name] for one in (each, plain(each))}
    spelt = (" *".join(one) if spaced_out or one[0] >= "⺀" else one for one in sorted(phrases))
    return f"(?:{'|'.join(spelt)})"


def _word(pattern: str) -> str:
    return f"(?:^|{_EDGE}){pattern}(?:$|{_EDGE})"


_TOTAL = f"(?:{_phrases('total_prefix')}[- ]?)?{_phrases('total')}"
TOTAL = _word(_TOTAL)
STARTS_OR_ENDS_TOTAL = rf"^\W*{_TOTAL}\b|\b{_TOTAL}\W*$"
ONLY_TOTAL = rf"^\W*{_TOTAL}\W*$"
SURELY_TOTAL = r"^\W*(?:(?:grand|sub)[- ]?totals?\b|totals? (?:for|of) )|\bsub-?total\W*$"
STARRED = r"^\*{1,4}(?:$| )"  # SAP gives a total one star for each level
TURNOVER = _word(_phrases("turnover", "total"))
BALANCE_LINE = (
    f"{_word(_phrases('opening', 'closing'))}|^{_phrases('balance', spaced_out=True)}$|"
    f"(?:^|{_EDGE}){_phrases('balance')} ?:$"
)
OPENS, CLOSES = (f"^{_phrases(name)}" for name in ("opening", "closing"))
OPENING = f"opening|beginning|starting|account|{_phrases('opening')}"
PAGE_LINE = (
    r"\bpage:? \d|^\W*(?:printed|generated|exported|run (?:at|on|date)|end of (?:report|file|data)|"
    r"continued)\b|^```"
)
NOTE = r"^(?:\*|# |n\.?b\b|notes?\b|source:)"
TALLY = (
    r"^\W*(?:(?:record|row|line|item|transaction)s? )?count\b|^\W*(?:average|mean|max|min)\W*$|"
    r"\b(?:number|no\.?) of (?:records|rows|lines|items|transactions|entries)\b"
)
