"""Messages name the command's options. On the page they name, and lead to, its fields."""

import re

from markupsafe import Markup

from auditkit.render.report.templating import FLAG, prose
from auditkit.settings import flag
from auditkit.web.form import BASES, LABELS

FIELDS = {flag(name): name for name in (*LABELS, "reviewed")} | {"--month-first": "day_first"}
FIELDS |= dict.fromkeys(map(flag, BASES), "basis")
NAMES = {flag(name): label for name, label in LABELS.items()} | {
    "--day-first": "Day first",
    "--month-first": "Month first",
    "--reviewed": "Reviewed workbook",
    "--normal": "Normal rows",
    "--normal-before": "Rows before a date",
    "--normal-color": "Rows filled with a colour",
    "--reference": "Another file",
}
OPTION = rf"(?:{'|'.join(NAMES)})(?![\w-])"
REWORDINGS = {
    rf" \({OPTION}\)": "",
    rf"(such as|as in|it as|Write) {OPTION}": r"\1",
    rf"Pass(?= {OPTION} (?:a|the) )": "Give",
    rf"Pass(?= {OPTION})": "Use",
    rf"pass(?= (?:this one as )?{OPTION})": "use",
}


def named_in(message: str) -> list[str]:
    """The fields that a message offers as its fix. "basis" is the choice of normal rows."""
    return list(dict.fromkeys(FIELDS[each] for each in FLAG.findall(message) if each in FIELDS))


def in_page_words(message: str) -> Markup:
    for pattern, replacement in REWORDINGS.items():
        message = re.sub(pattern, replacement, message)
    option = rf'<code class="flag">({OPTION})</code>'
    return Markup(re.sub(option, lambda at: f"<strong>{NAMES[at[1]]}</strong>", prose(message)))
