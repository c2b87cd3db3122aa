"""What the reader and the choice of columns both need to look for words in headings."""

import re

CASE_CHANGE = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


def spaced(heading: str) -> str:
    """UnitPrice as Unit Price, and VATAmount as VAT Amount."""
    return CASE_CHANGE.sub(" ", heading)
