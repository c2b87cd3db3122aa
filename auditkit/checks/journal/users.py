"""An entry by a user who does not usually post to its accounts."""

from auditkit.checks.journal.book import Journal
from auditkit.checks.journal.habits import habit, of_lines
from auditkit.checks.journal.signs import EntryTest, Signs


def find(journal: Journal) -> Signs:
    user, posting = journal.user, journal.posting
    by_account = habit(journal, journal.entry, posting, user.ids)

    def describe(line: int) -> str:
        return (
            f"{journal.posted(line)}, and is by {user.name(line)}, who made "
            f"{by_account.alike[line] or 'none'} of the {journal.others(by_account.others[line])} "
            "that do so."
        )

    return of_lines(journal, by_account.strength, journal.money_of(posting), describe)


TEST = EntryTest(
    "users",
    "Users outside their accounts",
    find,
    "by a user who seldom posts to their accounts",
    needs=("account", "user"),
    family="party",
)
