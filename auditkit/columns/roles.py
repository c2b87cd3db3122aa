"""The date, the party and the document number."""

from collections.abc import Callable

from auditkit.columns.profile import Column, profile
from auditkit.errors import InputError, find_column_or_none
from auditkit.lexicon import words
from auditkit.records.ledger import Choice, Ledger

PARTY_RANKS = {"supplier": 4, "customer": 3, "person": 2}
DOCUMENT_RANKS = {"invoice": 5, "voucher": 4, "order": 2}
CODE_WORDS = {"code", "account", "centre", "center"}  # they number something other than a document
Picked = tuple[str | None, tuple[Choice, ...]]


def choose_date(ledger: Ledger, given: str | None) -> Picked:
    """It is judged on all rows, since a cut-off date needs it before any row is normal."""
    dates = [column for column in profile(ledger, None, ()) if column.kind == "date"]
    why = "the only date column" if len(dates) == 1 else "its heading best fits a transaction date"
    name, choices = _pick(ledger, given, dates, _date_rank, Choice("Date", "", why, "--date"))
    if name is not None and ledger.kinds[name] != "date":
        raise InputError(f"{name!r} does not hold dates. Give --date a date column, or 'none'.")
    return name, choices


def choose_party(
    ledger: Ledger, given: str | None, columns: list[Column], using: tuple[str, ...]
) -> Picked:
    """A predictor comes first: a party's number must not stay in the fit that leaves it out."""

    def rank(column: Column) -> float:
        return _party_rank(column) * (1.2 if column.name in using else 1)

    choice = Choice("Party", "", "it names who each row is with", "--party")
    return _pick(ledger, given, columns, rank, choice)


def choose_document(ledger: Ledger, given: str | None, columns: list[Column]) -> Picked:
    choice = Choice("Document number", "", "it identifies each row's document", "--document")
    return _pick(ledger, given, columns, _document_rank, choice)


def names_a_document(column: Column) -> bool:
    """Whether the heading is that of a document's number, as opposed to its type or amount."""
    said = column.senses
    if not said & DOCUMENT_RANKS.keys() or "attribute" in said or not _is_label(column):
        return False
    if column.distinct < max(2, min(10, column.filled / 3), column.filled / 50):
        return False  # such as a Ticket that is Adult or Child
    numbered = "id" in said and not set(words(column.name)) & CODE_WORDS
    return numbered or len(words(column.name)) == 1


def _pick(
    ledger: Ledger,
    given: str | None,
    columns: list[Column],
    rank: Callable[[Column], float],
    choice: Choice,
) -> Picked:
    """The user's column, or else the leftmost of those that rank highest, if above zero."""
    if given is not None:
        return find_column_or_none(given, ledger.kinds), ()
    best = max(columns, key=rank, default=None)
    if best is None or rank(best) <= 0:
        return None, ()
    return best.name, (Choice(choice.what, best.name, choice.why, choice.flag),)


def _date_rank(column: Column) -> float:
    said = column.senses
    if not column.filled or "life_date" in said:
        return 0
    plain = "date" in said and len(words(column.name)) == 1
    heading = 0 if "side_date" in said else 3 if plain else 2 if "booked" in said else 1
    mostly_filled = column.filled >= 0.8 * len(column.rows)
    return 1 + heading + 4 * mostly_filled + 4 * (column.distinct > 1)


def _is_label(column: Column) -> bool:
    if column.kind == "number":
        return column.meaning in ("id", "") and not column.decimals
    return column.kind != "date"


def _party_rank(column: Column) -> float:
    said = column.senses
    rank = max((rank for sense, rank in PARTY_RANKS.items() if sense in said), default=0)
    bare = words(column.name) in (["id"], ["name"], ["contact"])
    if not (rank or bare) or not _is_label(column) or column.distinct < 2:
        return 0
    if bare:  # An id or a name that keeps coming back belongs to someone, not to a row.
        return float(column.filled >= 2 * column.distinct)
    if said & {"attribute", "note", "invoice", "order"} or column.filled < len(column.rows) / 2:
        return 0
    return 0 if _never_recurs(column) else rank + 0.5 * ("id" not in said)


def _never_recurs(column: Column) -> bool:
    """With a row for each person and only some rows normal, every tested one would be "new"."""
    some_tested = len(column.rows) < len(column.whole)
    if not some_tested or column.distinct < 0.95 * column.filled:
        return False
    return column.whole.nunique() > 0.95 * column.whole.count()


def _document_rank(column: Column) -> float:
    if names_a_document(column):
        rank = max(rank for sense, rank in DOCUMENT_RANKS.items() if sense in column.senses)
    elif words(column.name) in (["id"], ["no"], ["nr"], ["num"], ["number"]) and _is_label(column):
        rank = 3 if column.distinct > 0.9 * column.filled else 0
    else:
        return float(not column.senses and column.kind == "code" and _is_serial(column))
    return rank * (0.3 if column.filled < len(column.rows) / 2 else 1)


def _is_serial(column: Column) -> bool:
    """Codes such as A-1001, A-1002: all different, and numbered down the sheet."""
    head = column.values.head(200).dropna()
    if len(head) < 10 or not head.is_unique:
        return False
    serials = head.str.extract(r"^\D{0,8}(\d{1,12})$")[0].astype(float)
    return bool((serials.diff() > 0).mean() > 0.85)
