"""What the words of a heading, a mark or a label mean. The words are listed in lexicon.toml."""

import re
import tomllib
import unicodedata
from functools import cache, lru_cache
from importlib.resources import files
from itertools import pairwise
from typing import Literal

HeadingType = Literal["identifier", "entity", "date", "money", "balance", "rate", "quantity", ""]

_CASE_CHANGE = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_ACCENTS = re.compile("[\u0300-\u036f]")
_TWO_LETTERS = re.compile(r"(?<![^\W\d_])([^\W\d_]{2})(?![^\W\d_])")
_OTHER_LETTERS = str.maketrans("øłæı", "olai")
_COUNTING = re.compile(r"\b(?:number|no|num|nr) of\b|^(?:num|n) \w+s$")
_MONEY = frozenset({"amount", "total", "net", "money", "pay"})

_TABLES: dict[str, dict[str, str]] = tomllib.loads(
    files("auditkit").joinpath("lexicon.toml").read_text(encoding="utf-8")
)


def plain(text: str) -> str:
    """The text in lower case, with no accents."""
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold()))
    return unicodedata.normalize("NFC", bare).translate(_OTHER_LETTERS)


def _heading_form(text: str) -> str:
    """As `plain`, but a word of two letters keeps its accents, which are much of it: nợ, no."""
    parts = _TWO_LETTERS.split(unicodedata.normalize("NFKC", text))
    return "".join(part.lower() if at % 2 else plain(part) for at, part in enumerate(parts))


@cache
def _listed(table: str, name: str) -> frozenset[str]:
    entries = (_heading_form if table == "headings" else plain)(_TABLES[table][name]).split()
    return frozenset().union(
        *(_listed(table, one[1:]) if one[0] == "@" else {one} for one in entries)
    )


def _word_lists(table: str) -> dict[str, frozenset[str]]:
    return {name: _listed(table, name) for name in _TABLES[table]}


MARKS = _word_lists("marks")
SIDES = _word_lists("sides")
LISTED = _word_lists("listed")
SHORT_FORMS = _TABLES["short_forms"]
ROW_LABELS = {
    name: tuple(" ".join(phrase.split()) for phrase in text.split(","))
    for name, text in _TABLES["rows"].items()
}
ALPHABETS = [frozenset(one + one.upper()) for one in _TABLES["alphabets"]["latin"].split()]
CURRENCIES = dict(pair.split("=") for pair in _TABLES["currencies"]["signs"].split())
CURRENCY_CODES = "|".join(_TABLES["currencies"]["codes"].split())
CURRENCY_SIGN = r"(?:US|CA?|AU?|NZ|HK|MX|NT|R|S)?\$|[£€¥₹₩₪₫₱₺₽₴₦฿円元원]"
MONTHS = {start: int(month) for month, text in _TABLES["months"].items() for start in text.split()}

# The senses of headings over what no forwarded output may print.
PRIVATE_SENSES = {"bank_account", "address", "phone", "tax_number"}
HEADINGS = _word_lists("headings")
# Each starred word: its stem, whether more letters may stand before and after that, and its sense.
_COMPOUNDS = [
    (word.strip("*"), word[0] == "*", word[-1] == "*", sense)
    for sense, listed in HEADINGS.items()
    for word in listed
    if "*" in word
]
# Regular expressions that find a listed word or phrase in `plain` text.
NARRATIVES = {
    name: r"\b(?:{})s?\b".format("|".join(sorted(listed)).replace("*", r"\w*").replace("_", r"\W"))
    for name, listed in _word_lists("narratives").items()
}
# From here on, Unicode has kana, Chinese characters and hangul, which set no spaces between words.
_UNSPACED = {word for listed in HEADINGS.values() for word in listed if word >= "\u3040"}
_UNSPACED_WORD = re.compile("|".join(sorted(_UNSPACED, key=len, reverse=True)))


def words(heading: str) -> list[str]:
    """'UnitPrice (€)' and 'unit_price' both give ['unit', 'price']."""
    spelt = _CASE_CHANGE.sub(" ", heading).replace("A/C", "account").replace("°", "o ")
    spelt = _heading_form(spelt.replace("%", " pct ").replace("#", " no "))
    return re.findall(r"m[23]\b|[^\W\d_]+", _UNSPACED_WORD.sub(r" \g<0> ", spelt))


@lru_cache(maxsize=4096)
def word_senses(word: str) -> frozenset[str]:
    """The lists under [headings] that hold one of the `words` of a heading."""
    forms = {word, word.removesuffix("s")}
    whole = (sense for sense, listed in HEADINGS.items() if forms & listed)
    compound = (
        sense
        for stem, before, after, sense in _COMPOUNDS
        if stem in word
        and (before or word.startswith(stem))
        and (after or word.endswith((stem, f"{stem}s")))
    )
    return frozenset((*whole, *compound))


@lru_cache(maxsize=4096)
def senses(heading: str) -> frozenset[str]:
    """The kinds of word that the heading holds."""
    spelt = words(heading)
    pairs = set(map("_".join, pairwise(spelt)))
    together = frozenset(sense for sense, listed in HEADINGS.items() if pairs & listed)
    # The unbroken spelling finds abbreviations in mixed case, such as MwSt.
    return together.union(*map(word_senses, {*spelt, *words(heading.casefold())}))


def meaning(heading: str) -> str:
    """What a column of numbers holds, going by its heading alone.

    One of: balance, baseline, price, extra, quantity, id, money, calendar, outcome, input, or ""
    when the heading does not say.
    """
    said = senses(heading)
    money = bool(said & _MONEY)
    if "balance" in said:
        return "balance"
    if "id" in said and "quantity" not in said and not said & {"amount", "total"}:
        return "quantity" if "of" in words(heading) else "id"
    if "baseline" in said and "quantity" not in said:
        return "baseline"
    if "price" in said and "total" not in said:
        return "price"
    if "unit" in said and money and "total" not in said:
        return "price"
    if "quantity" in said and not said & {"amount", "money", "pay", "extra"}:
        return "quantity"
    if said & {"extra", "deduction"} and "tax_basis" not in said:
        return "extra"
    if money:
        return "money"
    return next((sense for sense in ("calendar", "outcome", "input") if sense in said), "")


@lru_cache(maxsize=4096)
def heading_type(heading: str) -> HeadingType:
    """What sort of value a heading promises, before it is known to stand over numbers.

    The last word decides where it can: "Account balance" is a balance, and "Tax code" is not tax.
    """
    spelt = words(re.sub(r"\(.*\)", "", heading)) or words(heading)
    if not spelt:
        return ""
    each = [word_senses(word) for word in spelt]
    first, last, said = each[0], each[-1], frozenset().union(*each)
    dated = ["dated" in one and "not_dated" not in one for one in each]
    if _COUNTING.search(" ".join(spelt)):
        return "quantity"
    if "per" in spelt:
        return "rate"
    if dated[0] and not last & {"code_last", "quantity", "span", "extra", *_MONEY}:
        return "date"
    if dated[-1] and "date_last" in last:
        return "money" if spelt[-2:] == ["to", "date"] else "date"
    names_account = "code_first" in first and last & {"debit", "credit"} and "amount" not in said
    if "code_last" in last or names_account:  # as Konto Soll does
        return "identifier"
    measures: dict[HeadingType, set[str]] = {
        "balance": {"balance"},
        "rate": {"price", "average"},
        "quantity": {"quantity", "span"},
        "money": {"extra", *_MONEY},
    }
    found = [name for name, known in measures.items() if said & known]
    if spelt[-1] in HEADINGS["entity"] and not first & {"total", "net", "amount"}:
        return "entity"
    if found:
        return found[0]
    if any(dated):
        return "date"
    return "identifier" if "code_first" in first else ""


def currency_name(written: str) -> str:
    """The ISO code for a sign that has only one, otherwise the sign itself."""
    name = written.strip(" .").upper()
    return CURRENCIES.get(name, name)


def currency_in_format(code: str) -> str:
    """The currency that a cell's number format shows, or ""."""
    shown = re.sub(r"\[\$([^\]-]*)[^\]]*\]|_.", r"\1", code).replace("\\", "")
    sign = re.search(f"{CURRENCY_SIGN}|{CURRENCY_CODES}|zł|Kč|kr", shown)
    return currency_name(sign[0]) if sign else ""


def currency_in_heading(name: str) -> str:
    """The currency that a heading such as Amount (£) names, or ""."""
    found = re.search(rf"{CURRENCY_SIGN}|(?<![A-Z])(?:{CURRENCY_CODES})(?![A-Za-z])", name)
    found = found or re.search(r"(?i)(?<![a-z])(?:eur(?:os?)?|usd|gbp|chf)(?![a-z])", name)
    return currency_name(found[0]) if found else ""
