"""What a column's heading says about its contents."""

import re
import unicodedata
from functools import cache
from typing import Literal

from auditkit.words import spaced, word_set

Meaning = Literal["identifier", "entity", "date", "money", "balance", "rate", "quantity", ""]


IDENTIFIER = word_set(
    "# id ids no nos nr num nbr number numero nummer code codes codigo cd ref reference key sku "
    "zip zipcode postcode phone iban ssn ein account acct acc konto compte cuenta gl centre center "
    "bukrs hkont kostl prctr werks bschl ebeln"
)
ACCOUNT = word_set("id no nr code codigo numero cuenta compte conto conta konto")  # as a first word
# Things that are known by a number. These count only as the last word, over whole numbers.
ENTITY = word_set(
    "vendor supplier customer client employee payee merchant invoice inv order po voucher cheque "
    "check chk document doc journal entry batch transaction txn trans receipt item product part "
    "store branch shop site location region department dept division fund project job program "
    "contract policy card user clerk cashier category type class company entity nominal ledger "
    "line route terminal register till warehouse plant status beleg lieferant kunde kostenstelle "
    "by segment dimension"
)
DATE = word_set("date dates dt dated datum fecha data posted timestamp datetime buchungstag valuta")
NOT_DATES = word_set("update mandate candidate")
DEBIT = word_set("debit debits dr withdrawal withdrawals soll debe debet debito dare")
CREDIT = word_set("credit credits cr deposit deposits haben haber credito avere")
MONEY = (
    DEBIT
    | CREDIT
    | word_set(
        "amount amounts amt value val total subtotal sum net gross cost costs spend paid payment "
        "payments salary wage wages pay fee fees fare charge charges tax vat gst sales revenue "
        "takings expense expenses betrag summe umsatz montant importe importo bedrag valor "
        "dmbtr wrbtr"
    )
)
BALANCE = word_set("balance bal solde saldo cumulative running ytd")
RATE = word_set("price rate percent pct % ratio average avg mean per preis prix precio")
QUANTITY = word_set(
    "quantity qty quant units count hours hrs days day months month year years week weeks age "
    "weight volume miles km distance minutes menge anzahl quantite cantidad"
)
SIDE = re.compile(
    r"(?:debit(?:or)?credit|credit(?:or)?debit|dr(?:or)?cr|cr(?:or)?dr|dc|cd|sollhaben|sh|afbij|"
    r"debetcredit|debehaber|dh|shkzg|sens)(?:ind|indicator|flag|code|kz|kennzeichen)?"
)
COUNTING = re.compile(r"\b(?:number|no|num|nr|#) of\b|^(?:num|n) \w+s$")


@cache
def words_of(heading: str) -> tuple[str, ...]:
    """Lower-case words with no accents. "VendorID2" is vendor, id."""
    plain = unicodedata.normalize(
        "NFKD", spaced(heading).replace("°", "o").replace("A/C", "account")
    )
    bare = "".join(letter for letter in plain if not unicodedata.combining(letter))
    return tuple(re.findall(r"[^\W\d_]+|[#%]", bare.lower()))


@cache
def meaning(heading: str) -> Meaning:
    """The last word decides where it can: "Account balance" is a balance, "Tax code" is not tax."""
    words = words_of(re.sub(r"\(.*\)", "", heading)) or words_of(heading)
    if not words:
        return ""
    if COUNTING.search(" ".join(words)):
        return "quantity"
    if "per" in words:
        return "rate"
    if words[0] in DATE and words[-1] not in IDENTIFIER | MONEY | QUANTITY:
        return "date"
    if words[-1].endswith(("datum", "date")) and words[-1] not in NOT_DATES:
        return "money" if words[-2:] == ("to", "date") else "date"
    if words[-1] in IDENTIFIER or words[-1].endswith(("nummer", "nr", "konto", "code", "number")):
        return "identifier"
    kinds: tuple[tuple[Meaning, frozenset[str]], ...] = (
        ("balance", BALANCE),
        ("rate", RATE),
        ("quantity", QUANTITY),
        ("money", MONEY),
    )
    found = [name for name, known in kinds if not known.isdisjoint(words)]
    if words[-1] in ENTITY and not (found and words[0] in ("total", "net", "gross", "amount")):
        return "entity"
    if found:
        return found[0]
    if not DATE.isdisjoint(words):
        return "date"
    return "identifier" if words[0] in ACCOUNT else ""


def names_side(heading: str) -> bool:
    """Whether a column says of each row that it is a debit or a credit, as Dr/Cr does."""
    return bool(SIDE.fullmatch("".join(words_of(heading))))
