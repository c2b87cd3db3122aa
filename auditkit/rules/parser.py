"""Reads "NAME: CONDITION" against a ledger's columns, or points at the mistake in it.

The parser is by recursive descent, with a method for each level of this grammar:

    either      both ("or" both)*
    both        negation ("and" negation)*
    negation    "not"* comparison
    comparison  sum [SIGN sum | "is" ["not"] "blank" | ["not"] "in" "(" sum ("," sum)* ")"
                     | ["not"] "between" sum "and" sum | ["not"] ("contains" | ...) sum]
    sum         product (("+" | "-") product)*
    product     factor (("*" | "/") factor)*
    factor      "-"* (COLUMN | NUMBER | DATE | TEXT | FUNCTION "(" sum ")" | "(" either ")")
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from difflib import get_close_matches
from typing import NoReturn

from auditkit.errors import InputError, find_name, fold
from auditkit.phrases import quoted
from auditkit.records.ledger import Ledger
from auditkit.rules.expression import (
    DIGITS,
    WEEKDAYS,
    Evaluator,
    Expression,
    ValueType,
    comparable_text,
)

LONGEST_RULE, LONGEST_NAME = 5_000, 80  # characters
MOST_OPERATIONS, DEEPEST = 100, 20  # in one rule, and brackets within brackets
SHOWN_BEFORE, SHOWN_AFTER = 40, 25  # characters around a mistake
MISSPELT = 0.8  # a bare word so like a column's name is a slip, and no text

SIGNS = {"<=": "<=", ">=": ">=", "<>": "!=", "!=": "!=", "==": "=", "=": "=", "<": "<", ">": ">"}
SIGNS |= {"≤": "<=", "≥": ">=", "≠": "!=", "before": "<", "after": ">"}
SEARCHES = {
    **dict.fromkeys(("contains", "contain"), "contains"),
    **dict.fromkeys(("starts with", "start with", "begins with"), "starts with"),
    **dict.fromkeys(("ends with", "end with"), "ends with"),
}
FUNCTIONS: dict[str, tuple[ValueType, ValueType]] = {  # what each takes, and what it gives
    "abs": ("number", "number"),
    "weekday": ("date", "text"),
    **dict.fromkeys(("year", "month", "day", "hour"), ("date", "number")),
}
CLOSING = {'"': '"', "'": "'", "\u201c": "\u201d", "\u2018": "\u2019", "[": "]", "`": "`"}
COLUMN_MARKS = "[`"
NOUNS = {"number": "a number", "date": "a date", "text": "text", "condition": "a condition"}

ISO_DATE = re.compile(r"\d{4}-\d\d?-\d\d?(?!\w)", re.ASCII)
OTHER_DATE = re.compile(r"\d\d?([-./])\d\d?\1\d{4}|\d{4}/\d\d?/\d", re.ASCII)
NUMBER = re.compile(r"(\d+(?:\.\d+)?|\.\d+)(%?)(?![\w.])", re.ASCII)
GROUPED = {
    mark: re.compile(rf"[1-9]\d{{0,2}}\{mark}\d{{3}}(?!\d)", re.ASCII) for mark in (",", ".")
}
_ENDS = r"(?:and|or|not|is|in|between|contains|does|starts|ends|before|after)\b"
BARE_NAME = re.compile(rf"(?!{_ENDS})\w+(?:\s+(?!{_ENDS})\w+)*", re.IGNORECASE)
BARE_TEXT = re.compile(r"\w[\w./&-]*(?:\s+(?!(?:and|or)\b)[\w&][\w./&-]*)*", re.IGNORECASE)


@dataclass(frozen=True)
class Rule:
    """A test that the auditor wrote: rows that meet the condition are its hits."""

    name: str
    text: str  # the condition as it was typed
    condition: Expression

    @property
    def columns(self) -> tuple[str, ...]:
        parts = self.condition.parts()
        return tuple(dict.fromkeys(part.value for part in parts if part.operation == "column"))


def split_rule(rule: str) -> tuple[str, str]:
    """The name and the condition."""
    name, colon, condition = (part.strip() for part in " ".join(rule.splitlines()).partition(":"))
    if len(rule) > LONGEST_RULE:
        raise InputError(
            f"The --rule {quoted(name)} has over {LONGEST_RULE:,} characters. Split it in two."
        )
    if not (name and colon and condition) or len(name) > LONGEST_NAME:
        raise InputError(
            f"The --rule {quoted(rule)} needs a name of up to {LONGEST_NAME} characters, a colon "
            'and a condition. Write it as in "Large: Amount > 5000".'
        )
    return " ".join(name.split()), condition


def parse_rule(rule: str, ledger: Ledger) -> Rule:
    """`ledger` may be any part of it: only its columns and their kinds matter."""
    name, text = split_rule(rule)
    return Rule(name, text, RuleParser(name, text, ledger).whole())


class RuleParser:
    """Reads one condition from left to right, checking the type of each part as it goes."""

    def __init__(self, name: str, text: str, ledger: Ledger) -> None:
        self.name, self.text, self.ledger = name, text, ledger
        self.folded = {_folded(column): column for column in reversed(ledger.kinds)}
        self.at = self.depth = self.operations = 0
        self.in_list = False

    def whole(self) -> Expression:
        condition = self.condition(self.either)
        if self.ahead():
            self.fail("This cannot follow here. Join conditions with 'and' or 'or'.")
        return condition

    def either(self) -> Expression:
        return self.joined("or", self.both)

    def both(self) -> Expression:
        return self.joined("and", self.negation)

    def joined(self, word: str, part: Callable[[], Expression]) -> Expression:
        start, left = self.position(), part()
        while self.take(word):
            self.require_condition(left, start)
            left = self.apply(word, "condition", left, self.condition(part))
        return left

    def negation(self) -> Expression:
        nots = 0
        while not self.bare_column()[0] and self.take("not"):
            nots += 1
        return (
            self.negated(self.condition(self.comparison), nots % 2) if nots else self.comparison()
        )

    def comparison(self) -> Expression:
        start, left = self.position(), self.sum()
        if left.type == "condition":
            return left
        if sign := self.take(*SIGNS):
            return self.compared(SIGNS[sign], left, start)
        said_is, negative = self.take("is", "does"), bool(self.take("not"))
        if self.take("blank", "empty", "null"):
            test = self.apply("blank", "condition", left)
        elif self.take("in", "one of"):
            test = self.listed(left, start)
        elif self.take("between"):
            low = self.compared(">=", left, start)
            self.expect("and", "Write it as in: Amount between 100 and 200.")
            test = self.apply("and", "condition", low, self.compared("<=", left, start))
        elif search := self.take(*SEARCHES):
            test = self.searched(SEARCHES[search], left, start)
        elif sign := self.take("before", "after"):
            test = self.compared(SIGNS[sign], left, start)
        elif said_is == "is":
            return self.compared("!=" if negative else "=", left, start)
        elif said_is or negative:
            self.fail("Go on with 'in', 'between', 'contain' or 'blank'.")
        else:
            return left
        return self.negated(test, negative)

    def compared(self, sign: str, left: Expression, start: int) -> Expression:
        at = self.position()
        right = self.counterpart(left, start)
        if sign in ("=", "!=") and right.value == "" and right.operation == "constant":
            return self.negated(self.apply("blank", "condition", left), sign == "!=")
        left, right = self.alike(left, right, at)
        if left.type == "text" and sign not in ("=", "!="):
            self.fail("Text has no order. Use =, !=, 'in', 'contains' or 'starts with'.", start)
        if left.type == "text" and left.operation == "constant":
            left, right = right, left
        return self.apply(sign, "condition", left, right)

    def listed(self, left: Expression, start: int) -> Expression:
        example = "Write a list as in: Item in ('Toner', 'Paper')."
        closing = {"(": ")", "[": "]"}[self.take("(", "[") or self.fail(example)]
        lists: dict[Expression, list] = {}  # by `left`, as a code may be read as a number or text
        self.in_list = left.type == "text"
        while not lists or self.take(",", ";"):
            at = self.position()
            cell, item = self.alike(left, self.list_item(left), at)
            if item.operation != "constant":
                self.fail("A list holds only numbers, dates or text. Put text in quotes.", at)
            lists.setdefault(cell, []).append(item.value)
        self.in_list = False
        self.expect(closing, example)
        first, *other = (
            self.apply("in", "condition", cell, _constant(cell.type, tuple(items)))
            for cell, items in lists.items()
        )
        return self.apply("or", "condition", first, *other) if other else first

    def list_item(self, left: Expression) -> Expression:
        if self.ahead()[:1] in CLOSING:
            return _constant("text", comparable_text(self.quotation()))
        return (left.type == "text" and self.bare_text(anything=True)) or self.factor()

    def searched(self, search: str, left: Expression, start: int) -> Expression:
        at = self.position()
        if digits := NUMBER.match(self.text, at):  # as typed, with any zeros in front
            self.at, part = digits.end(), _constant("text", digits[0])
        else:
            part = self.counterpart(Expression("as text", "text"), start)
        if left.type == "date" or left.operation == "constant":
            self.fail(f"Put a column of text before '{search}'.", start)
        if part.type in ("date", "condition") or part.value == "":
            self.fail("Put the text to look for here, in quotes.", at)
        return self.apply(search, "condition", _as_text(left), _as_text(part))

    def counterpart(self, left: Expression, start: int) -> Expression:
        """What `left` is compared with. Beside text, a word or a quotation may be text too."""
        at, mark = self.position(), self.ahead()[:1]
        if left.type != "text" or left.operation == "constant":
            return self.sum()
        if mark not in CLOSING or mark in COLUMN_MARKS:
            return self.bare_text() or self.sum()
        text = self.quotation()
        column = self.folded.get(_folded(text))
        if column and self.column(column).type == "text" and column != left.value:
            if " " in text and self.text[start] not in COLUMN_MARKS:
                return self.column(column)
            if self.text[start] == mark:
                self.fail(
                    f"This could be the column {column!r} or text. Write columns in square "
                    f"brackets, as [{column}], and only text in quotes.",
                    at,
                )
        return _constant("text", comparable_text(text))

    def bare_text(self, anything: bool = False) -> Expression | None:
        """Words without quotes, unless they are a number, a column or a function."""
        words = BARE_TEXT.match(self.text, self.position())
        if not words or NUMBER.fullmatch(words[0]) or self.text.startswith("(", words.end()):
            return None
        if not anything and self.bare_column()[1] >= words.end():
            return None
        near = get_close_matches(_folded(words[0]), self.folded, n=1, cutoff=MISSPELT)
        if near and not anything and self.column(self.folded[near[0]]).type == "text":
            self.fail(f"Did you mean the column {self.folded[near[0]]!r}? Put text in quotes.")
        if words[0].casefold() in ("blank", "empty", "null"):
            self.fail("Write 'is blank' or 'is not blank'. Put text in quotes.")
        self.at = words.end()
        return _constant("text", comparable_text(words[0]))

    def alike(self, left: Expression, right: Expression, at: int) -> tuple[Expression, Expression]:
        """The two sides in one type. Dates are compared by their day."""
        if {left.type, right.type} == {"number", "text"}:
            return self.numeric(left, at), self.numeric(right, at)
        if "weekday" in (left.operation, right.operation):
            left, right = self.weekday(left, at), self.weekday(right, at)
        if "date" in (left.type, right.type):
            return self.dated(left, at), self.dated(right, at)
        if "condition" in (left.type, right.type):
            self.fail("A condition cannot be compared. Join it with 'and' or 'or'.", at)
        return left, right

    def sum(self) -> Expression:
        start, left = self.position(), self.product()
        while sign := self.take("+", "-"):
            at, right = self.position(), self.product()
            if left.type != "date":
                left = self.apply(
                    sign, "number", self.numeric(left, start), self.numeric(right, at)
                )
            elif sign == "-" and right.type == "date":
                left = self.apply("date -", "number", *self.alike(left, right, at))
            else:
                left = self.apply(f"date {sign}", "date", left, self.numeric(right, at))
        return left

    def product(self) -> Expression:
        start, left = self.position(), self.factor()
        while sign := self.take("*", "/"):
            at, right = self.position(), self.factor()
            left = self.apply(sign, "number", self.numeric(left, start), self.numeric(right, at))
        return left

    def factor(self) -> Expression:
        sign = 1.0
        while self.take("-"):
            sign = -sign
        at, value = self.position(), self.atom()
        if sign > 0:
            return value
        if (value := self.numeric(value, at)).operation == "constant":
            return _constant("number", -value.value)
        return self.apply("*", "number", _constant("number", sign), value)

    def atom(self) -> Expression:
        at, (column, end) = self.position(), self.bare_column()
        word, bracket, _ = self.ahead().partition("(")
        function = word.strip().casefold() if bracket else None
        if function in FUNCTIONS and end <= at + len(word):
            self.at += len(word)
            takes, gives = FUNCTIONS[function]
            argument = self.bracketed()
            if argument.type != takes or argument.operation == "constant":
                self.fail(f"Give {function}() a column of {takes}s.", at)
            return self.apply(function, gives, argument)
        if column and not NUMBER.fullmatch(self.text[at:end]):
            self.at = end
            return self.column(column)
        if self.ahead().startswith("("):
            return self.bracketed()
        if (mark := self.ahead()[:1]) in CLOSING:
            text = self.quotation()
            if mark in COLUMN_MARKS or _folded(text) in self.folded or self.stands_first(at, text):
                return self.named_column(text, at)
            return _constant("text", comparable_text(text))
        return self.figure() or self.unknown()

    def stands_first(self, at: int, text: str) -> bool:
        """Whether a quotation is where a column belongs: before a comparison, and not a figure."""
        before = self.text[:at].rstrip(" (").casefold().split()[-1:]
        return before in ([], ["and"], ["or"], ["not"]) and not text[:1].isdigit()

    def bracketed(self) -> Expression:
        at, self.depth = self.position(), self.depth + 1
        if self.depth > DEEPEST:
            self.fail(f"Brackets may be {DEEPEST} deep at most. Split the rule in two.")
        self.take("(")
        inner = self.either()
        if not self.take(")"):
            self.fail("The bracket is not closed. Add ')'.", None if self.ahead() else at)
        self.depth -= 1
        return inner

    def figure(self) -> Expression | None:
        """A number or a date, written so that it can be read in one way only."""
        at, text = self.position(), self.text
        if day := ISO_DATE.match(text, at):
            self.at = day.end()
            return self.dated(_constant("text", day[0]), at)
        if OTHER_DATE.match(text, at):
            self.fail("Write a date with its year first, as in 2025-03-31.")
        marks = "," * (not self.in_list) + "." * (self.ledger.decimal == ",")
        if any(GROUPED[mark].match(text, at) for mark in marks):
            self.fail(
                "Write a number without thousands separators, as in 1500 or 1500.50, and a list "
                "with a space after each comma."
            )
        if not (number := NUMBER.match(text, at)):
            return None
        self.at = number.end()
        return _constant("number", float(number[1]) / (100 if number[2] else 1))

    def unknown(self) -> NoReturn:
        if not (words := BARE_NAME.match(self.text, self.position())):
            self.fail("Put a column, a number, a date or text in quotes here.")
        if self.text.startswith("(", words.end()):
            self.fail(f"There is no such function. Choose from: {', '.join(FUNCTIONS)}.")
        if words[0][0].isdigit():
            self.fail("Write a number in digits alone, as in 1500.50, and text in quotes.")
        self.named_column(words[0], self.at)
        self.fail("Put this column's name in square brackets.")

    def bare_column(self) -> tuple[str | None, int]:
        """The longest name of a column that the text goes on with, and where that ends."""
        at, text = self.position(), self.text
        found: tuple[str | None, int] = None, 0
        spelt, longest = "", max(map(len, self.folded))
        for end in range(at + 1, len(text) + 1):
            if len(spelt := spelt + _folded(text[end - 1])) > longest:
                break
            whole_word = not _is_word(text[end - 1 : end + 1]) or end == len(text)
            if spelt in self.folded and whole_word and not text[end - 1].isspace():
                exact = text[at:end] in self.ledger.kinds
                found = (text[at:end] if exact else self.folded[spelt]), end
        return found

    def named_column(self, name: str, at: int) -> Expression:
        known = name if name in self.ledger.kinds else self.folded.get(_folded(name))
        try:
            return self.column(known or find_name(name, self.ledger.kinds, "column"))
        except InputError as error:
            self.fail(str(error), at)

    def column(self, name: str) -> Expression:
        kind = self.ledger.kinds[name]
        return Expression("column", "text" if kind in ("code", "text") else kind, value=name)

    def quotation(self) -> str:
        at = self.position()
        end = self.text.find(CLOSING[self.text[at]], at + 1)
        if end < 0:
            self.fail(f"This is not closed. Add {CLOSING[self.text[at]]} at its end.")
        self.at = end + 1
        return self.text[at + 1 : end]

    def numeric(self, value: Expression, at: int) -> Expression:
        """Codes such as accounts may be used as numbers, and so may a number in quotes."""
        if value.type == "number":
            return value
        if (
            value.operation == "constant"
            and re.fullmatch(DIGITS, str(value.value))
            and value.type == "text"
        ):
            return _constant("number", float(value.value))
        coded = value.type == "text" and value.operation == "column"
        cells = self.ledger.table[value.value].dropna() if coded else None
        if cells is None or not (cells.empty or cells.str.strip().str.fullmatch(DIGITS).any()):
            self.fail(
                f"{_described(value)} is not a number. Use it with its own kind of value.", at
            )
        return Expression("as number", "number", (value,))

    def dated(self, value: Expression, at: int) -> Expression:
        if value.operation != "constant" and value.type == "date":
            return Expression("whole days", "date", (value,))
        if value.type == "date":
            return value
        if value.operation != "constant" or not ISO_DATE.fullmatch(str(value.value)):
            self.fail(f"{_described(value)} is not a date. Write a date as in 2025-03-31.", at)
        try:
            day = date(*map(int, value.value.split("-")))
        except ValueError:
            self.fail("There is no such day. Write the year, the month, then the day.", at)
        return _constant("date", float((day - date(1970, 1, 1)).days))

    def weekday(self, value: Expression, at: int) -> Expression:
        """A day's name in full, as `weekday` gives it."""
        if value.operation != "constant":
            return value
        days = [day for day in WEEKDAYS if day.startswith(str(value.value))]
        if len(days) != 1:
            self.fail("Write a day of the week in English, as in 'Sunday' or Sun.", at)
        return _constant("text", days[0])

    def condition(self, part: Callable[[], Expression]) -> Expression:
        start, value = self.position(), part()
        self.require_condition(value, start)
        return value

    def require_condition(self, value: Expression, start: int) -> None:
        if value.type == "condition":
            return
        self.at = start if BARE_NAME.match(self.text, self.position()) else self.at
        words = BARE_NAME.match(self.text, self.position())
        if words and get_close_matches(_folded(words[0]), self.folded, n=1, cutoff=MISSPELT):
            self.named_column(words[0], start)  # a long name, misspelt after its first word
        self.fail(
            f"{_described(value)} is compared with nothing. Go on with =, !=, <, >, <=, >=, "
            "'in', 'between', 'contains' or 'is blank'.",
            start,
        )

    def negated(self, condition: Expression, negative: int) -> Expression:
        return self.apply("not", "condition", condition) if negative else condition

    def apply(self, operation: str, type: ValueType, *operands: Expression) -> Expression:
        self.operations += 1
        if self.operations > MOST_OPERATIONS:
            self.fail(f"A rule may have {MOST_OPERATIONS} operations. Use a list, or two rules.")
        expression = Expression(operation, type, operands)
        if any(one.operation != "constant" for one in operands):
            return expression
        if type == "condition":
            self.fail("No column is compared before this. Put a column on one side.")
        return _constant(type, float(Evaluator(self.ledger.table).value(expression)))

    def position(self) -> int:
        """Of the next character that is not a space."""
        while self.text[self.at : self.at + 1].isspace():
            self.at += 1
        return self.at

    def ahead(self) -> str:
        return self.text[self.position() :]

    def take(self, *tokens: str) -> str:
        """The first of the signs or words that the text goes on with, which is passed; or ""."""
        at = self.position()
        for token in tokens:
            end = at + len(token)
            inside_a_word = end < len(self.text) and _is_word(self.text[end - 1 : end + 1])
            if self.text[at:end].lower() == token and not inside_a_word:
                self.at = end
                return token
        return ""

    def expect(self, token: str, fix: str) -> None:
        if not self.take(token):
            self.fail(f"'{token}' is missing. {fix}")

    def fail(self, problem: str, at: int | None = None) -> NoReturn:
        at = self.position() if at is None else at
        before, after = self.text[:at], self.text[at:]
        before = before if len(before) <= SHOWN_BEFORE else "..." + before[-SHOWN_BEFORE:]
        after = after if len(after) <= SHOWN_AFTER else after[:SHOWN_AFTER] + "..."
        raise InputError(
            f"The --rule {self.name!r} has a mistake at character {at + 1} of its condition, "
            f'marked here: "{before}>>>{after}". {problem}'
        )


def _constant(type: ValueType, value: object) -> Expression:
    return Expression("constant", type, value=value)


def _as_text(value: Expression) -> Expression:
    if value.type == "text":
        return value
    if value.operation == "constant":
        return _constant("text", comparable_text(value.value))
    return Expression("as text", "text", (value,))


def _described(value: Expression) -> str:
    if value.operation == "column":
        return f"The column {value.value!r}, read as {value.type}{'s' * (value.type != 'text')},"
    return f"This, being {NOUNS[value.type]},"


def _folded(name: str) -> str:
    return fold(name).replace("_", "")


def _is_word(characters: str) -> bool:
    return characters.replace("_", "a").isalnum()
