"""Operations on whole arrays of text."""

import unicodedata
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import DTypeLike

# Spaces of other widths, and the full-width forms of ASCII that East Asian keyboards type.
PLAIN_FORMS = dict.fromkeys((0xA0, 0x2007, 0x2009, 0x202F, 0x3000), " ")
PLAIN_FORMS |= dict.fromkeys((0x200B, 0x200E, 0x200F, 0xFEFF), "")
PLAIN_FORMS |= {point: chr(point - 0xFEE0) for point in range(0xFF01, 0xFF5F)}
# ="0012" keeps Excel from dropping zeros; a quote after ", " is not taken off by a CSV parser.
WRAPPED = r'^[= ]"([^"]*)"$'


def matches(text: pa.Array, pattern: str) -> np.ndarray:
    """Where the pattern is found, in any letter case. It must not match empty text."""
    if not text.buffers()[2] or not len(text):  # compiling a pattern costs more than most searches
        return np.zeros(len(text), dtype=bool)
    found = pc.match_substring_regex(text, pattern, ignore_case=True)
    return found.to_numpy(zero_copy_only=False)


def rewrite(text: pa.Array, where: np.ndarray, change: Callable[[str], str]) -> pa.Array:
    """The array with `change` applied to some of its entries."""
    if not where.any():
        return text
    changed = pa.array(map(change, text.filter(where).to_pylist()), text.type)
    return pc.replace_with_mask(text, pa.array(where), changed)


def clean(text: pa.Array) -> pa.Array:
    """Text as the eye reads it: trimmed, and with one spelling for each accent and space."""
    text = text.cast(pa.large_string()).fill_null("")
    foreign = ~pc.string_is_ascii(text).to_numpy(zero_copy_only=False)
    text = rewrite(text, foreign, lambda s: unicodedata.normalize("NFC", s.translate(PLAIN_FORMS)))
    if pc.any(pc.ends_with(text, '"')).as_py():
        text = rewrite(text, matches(text, WRAPPED), lambda s: s[2:-1])
    return pc.utf8_trim(text, " \t\r\n\0\x1a")


def each_distinct(text: pa.Array, read: Callable[[str], object], dtype: DTypeLike) -> np.ndarray:
    """`read` applied to every entry, at the cost of the distinct ones."""
    encoded = text.dictionary_encode()
    results = np.array([read(one) for one in encoded.dictionary.to_pylist()], dtype=dtype)
    return results[encoded.indices.to_numpy()]
