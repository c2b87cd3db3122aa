"""Columns in which someone has plainly marked rows as checked, or as suspect.

A business status (paid, approved, posted) says nothing of whether a row was checked, so none of
those words is here.
"""

from dataclasses import dataclass

from auditkit.columns.marks.rules import HasValue, values_in
from auditkit.lexicon import words
from auditkit.records.ledger import Ledger
from auditkit.words import word_set

MOST_MARKS = 12


CHECKED = word_set(
    """ok okay checked verified reviewed audited vouched inspected tested gepruft io inordnung
    verifie controle verificado revisado verificato controllato gecontroleerd ✓ ✔ ☑ ✅"""
)
# These also describe goods and priorities, so they count only beside a word of review.
SOUND = word_set("normal clean good fine valid correct agreed pass passed legit legitimate genuine")
SUSPECT = word_set(
    """query queried suspect suspicious fraud fraudulent anomaly anomalous abnormal outlier
    exception investigate verdachtig suspecte sospechoso sospetto verdacht"""
)
OPEN = word_set(
    """unchecked notchecked tocheck check unverified unreviewed notreviewed toreview review
    unaudited untested totest test unknown unkn todo tbc ungepruft averifier ?"""
)
YES = word_set("yes y true 1 x ja j oui si sim tak wahr vrai")
NO = word_set("no n false 0 nein non nee nao nie falsch faux")
REVIEW_HEADINGS = (CHECKED - {"io"}) | word_set(
    """normal check review audit insp inspection verification mark marked label prufung prufstatus
    revision verifica"""
)
STATUS_HEADINGS = word_set("status statut estado stato result flag")
FILLER = word_set("is was row has been by auditor as")


@dataclass(frozen=True)
class Found:
    rule: HasValue
    suspect: bool  # the rule names the rows to test, not the normal ones


def find_marks(ledger: Ledger) -> list[Found]:
    found = []
    for name, kind in ledger.kinds.items():
        heading = set(words(name)) - FILLER
        if kind == "date" or (kind == "number" and not heading & (REVIEW_HEADINGS | SUSPECT)):
            continue
        column = ledger.table[name]
        if column.iloc[:: len(column) // 300 + 1].nunique() > 3 * MOST_MARKS:
            continue
        values = values_in(column)
        if len(values) <= MOST_MARKS and (marks := _read_marks(name, heading, values)):
            found.append(marks)
    return found


def _read_marks(name: str, heading: set[str], values: dict[str, str]) -> Found | None:
    # 'OK' and 'OK.' are one mark.
    spellings = {value: "".join(words(key)) or key for key, value in values.items() if key}
    plain = set(spellings.values())

    def having(marks: frozenset[str], suspect: bool = False) -> Found | None:
        hits = tuple(value for value, key in spellings.items() if key in marks)
        return Found(HasValue(name, hits), suspect) if hits else None

    if plain <= YES | NO:
        asked = heading - STATUS_HEADINGS
        if asked and asked <= CHECKED | {"normal"}:
            return having(YES)
        if asked and asked <= SUSPECT:
            return having(YES, suspect=True)
        # Yes under Label may mean either, so it picks no row. But it must not predict the amount.
        return Found(HasValue(name, ()), False) if asked and asked <= REVIEW_HEADINGS else None
    rest = plain - CHECKED - SOUND
    of_review = bool(heading & REVIEW_HEADINGS) and heading <= REVIEW_HEADINGS | STATUS_HEADINGS
    of_status = bool(heading) and heading <= STATUS_HEADINGS
    if of_review or (rest and rest <= SUSPECT | OPEN) or (of_status and not rest):
        normal = having(CHECKED | SOUND)
    else:
        normal = having(CHECKED) if of_status or not rest else None
    if normal is None and (of_review or of_status) and rest <= SUSPECT:
        return having(SUSPECT, suspect=True)
    return normal
