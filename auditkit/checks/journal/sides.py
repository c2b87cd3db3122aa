"""An account on the side that it seldom takes, such as a credit to a cost."""

from auditkit.checks.journal.book import Journal
from auditkit.checks.journal.habits import habit, of_lines
from auditkit.checks.journal.signs import EntryTest, Signs


def find(journal: Journal) -> Signs:
    sides = habit(journal, journal.entry, journal.account.ids, journal.posting)

    def describe(line: int) -> str:
        return (
            f"{journal.posted(line)}, which is {'debited' if journal.debit[line] else 'credited'} "
            f"in {sides.alike[line] or 'none'} of its {journal.others(sides.others[line])}."
        )

    return of_lines(journal, sides.strength, journal.money_of(journal.posting), describe)


TEST = EntryTest(
    "sides",
    "Accounts on their unusual side",
    find,
    "with an account on its unusual side",
    needs=("account",),
    family="coding",
)
