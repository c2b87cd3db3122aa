"""Entries with no description, or with a word in it such as "adjustment" or "plug"."""

from auditkit.checks.journal.book import Journal
from auditkit.checks.journal.signs import EntryTest, Signs, of_whole_entries
from auditkit.keys import BLANK


def find_blank(journal: Journal) -> Signs:
    description = journal.description
    has_words = description.grouped(
        description.plain.str.replace(r"[ -/:-@]|^n/a$", "", regex=True)
    )
    level = journal.sum(has_words != BLANK) == 0
    return of_whole_entries(journal, level, lambda entry: f"has no {description.column}.")


def find_telling(journal: Journal) -> Signs:
    telling = journal.description.says("telling")
    line = journal.first_line(telling)

    def describe(entry: int) -> str:
        return f"has {journal.description.name(line[entry])}, which suggests an adjustment."

    # One corrected line among hundreds does not make a batch an adjustment.
    level = journal.sum(telling * abs(journal.units)) >= journal.size / 2
    return of_whole_entries(journal, level, describe)


BLANKS = EntryTest(
    "no-description",
    "Entries with no description",
    find_blank,
    "with no description",
    needs=("description",),
)
TELLING = EntryTest(
    "telling-words",
    "Descriptions that suggest an adjustment",
    find_telling,
    "whose description has a word such as adjustment, correction or plug",
    needs=("description",),
)
