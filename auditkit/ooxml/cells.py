"""Cells and rows as XML, a column at a time. Text is always an inline string, never a formula."""

import re
from functools import lru_cache
from html import escape
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from auditkit.dates import serial_days
from auditkit.ooxml.markup import ILLEGAL

SHEET_ROWS = 1_048_576
MOST_COLUMNS = 16_384
MOST_CHARACTERS = 32_767  # in a cell, counted in UTF-16
FIRST_DAY = np.datetime64("1900-03-01")  # Excel counts a 29 February 1900 that never was
FORMULA_STARTS = ("=", "+", "-", "@")

TEXT = pa.large_string()
INLINE = ' t="inlineStr"><is>'
NEEDS_CARE = r"[&<>\x00-\x1f\x{fffe}\x{ffff}]|_x|^ | $|^$"
LOOKS_ESCAPED = re.compile("_(?=x[0-9A-Fa-f]{4}_)")

Piece: TypeAlias = str | pa.Array  # the same for every row, or one for each


def join(*pieces: Piece) -> pa.Array:
    """Strings joined element by element; null where any piece is."""
    parts = (_scalar(piece) if isinstance(piece, str) else piece for piece in (*pieces, ""))
    return pc.binary_join_element_wise(*parts)


@lru_cache(1000)
def _scalar(text: str) -> pa.Scalar:
    return pa.scalar(text, TEXT)


def strings(values: np.ndarray | pd.Series | list) -> pa.Array:
    array = pa.array(values, from_pandas=True)
    array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    return array if array.type == TEXT else array.cast(TEXT)


def contents(
    values: pd.Series, epoch: np.datetime64, formulas: pd.Series | None = None
) -> pa.Array:
    """For each value, the rest of a `c` element after its address and its style.

    A number with a formula is that formula's stored result.
    """
    if values.dtype.kind == "M":
        written = _dates(values, epoch)
    elif values.dtype.kind == "O":
        written = _texts(strings(values))
    else:
        written = _numbers(values.to_numpy(float, na_value=np.nan), formulas)
    return pc.coalesce(written, _scalar("/>")) if written.null_count else written


def as_bytes(texts: pa.Array) -> memoryview:
    """The texts one after another, in UTF-8."""
    _, offsets, data = texts.buffers()
    return memoryview(data)[: np.frombuffer(offsets, np.int64)[len(texts)]]


def _numbers(values: np.ndarray, formulas: pd.Series | None = None) -> pa.Array:
    written = strings(np.where(np.isfinite(values), values + 0.0, np.nan))
    if formulas is None:
        return join("><v>", written, "</v></c>")
    safe = pc.replace_substring(pc.replace_substring(strings(formulas), "&", "&amp;"), "<", "&lt;")
    return join(">", pc.fill_null(join("<f>", safe, "</f>"), ""), "<v>", written, "</v></c>")


def _dates(values: pd.Series, epoch: np.datetime64) -> pa.Array:
    """Serial numbers, but text for a day before the workbook's calendar starts."""
    moments = values.to_numpy("datetime64[us]")
    serials = _numbers(serial_days(values, epoch))
    early = moments < max(epoch, FIRST_DAY)
    if not early.any():
        return serials
    return pc.if_else(early, _texts(strings(np.datetime_as_string(moments, "D"))), serials)


def _texts(texts: pa.Array) -> pa.Array:
    """A ledger's texts repeat, so each is written once."""
    encoded = texts.dictionary_encode()
    texts = encoded.dictionary
    elements = join(f"{INLINE}<t>", texts, "</t></is></c>")
    awkward = pc.match_substring_regex(texts, NEEDS_CARE).to_numpy(zero_copy_only=False)
    awkward |= pc.binary_length(texts).to_numpy() > MOST_CHARACTERS
    if awkward.any():
        written = strings([_text(text) for text in texts.filter(awkward).to_pylist()])
        elements = pc.replace_with_mask(elements, awkward, written)
    return elements.take(encoded.indices)


def _text(text: str) -> str:
    """Cut to what a cell holds, with the characters that XML forbids in Excel's _xHHHH_ form."""
    if not text:
        return "/>"
    units = text.encode("utf-16-le")
    if len(units) > 2 * MOST_CHARACTERS:
        text = units[: 2 * (MOST_CHARACTERS - 1)].decode("utf-16-le", "ignore") + "…"
    text = LOOKS_ESCAPED.sub("_x005F_", escape(text, quote=False)).replace("\r", "&#13;")
    text = ILLEGAL.sub(lambda found: f"_x{ord(found[0]):04X}_", text)
    return f'{INLINE}<t xml:space="preserve">{text}</t></is></c>'
