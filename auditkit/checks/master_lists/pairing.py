"""Which cell of one file is which of another, when the two write their codes differently.

Each cell gets a key, and cells with one key are one subject. A name's key leaves out punctuation.
A code's key keeps it, as 1.1.11 and 1.1.1.1 are two accounts. Codes that are written differently
get one key only if neither file has another code that could be meant.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from auditkit.checks.master_lists.comparable import Form
from auditkit.keys import as_text

_MARKS = r"[^\pL\pN]+"


def as_number(cells: pd.Series) -> pd.Series:
    """What is left of a code once it is stored as a number: 06100.10 is 6100.1. Otherwise ""."""
    text = as_text(cells).str.strip()
    text = text.where(text.str.fullmatch(r"[0-9]+(?:\.[0-9]+)?"), "").str.lstrip("0")
    return text.str.replace(r"(\.[0-9]*[1-9])0+$|\.0+$", r"\1", regex=True)


def spellings(cells: pd.Series, bare: Form) -> pd.DataFrame:
    """Each distinct cell, by its text, in the forms in which it is compared."""
    text = pd.Series(as_text(cells).unique())
    exact, plain = text.str.strip().str.lower(), bare(text)
    core = exact.str.replace(rf"^(?:{_MARKS}|0)+|{_MARKS}$", "", regex=True)
    digits = core.str.replace(r"\PN*\pL\PN*", "", regex=True).str.replace(_MARKS, "-", regex=True)
    is_word, is_split = ~exact.str.contains(r"\s"), digits.str.contains("-")
    grouped = plain.mask(is_split, plain + " " + digits)
    is_marked = is_word & core.str.contains(_MARKS) & (digits != "")
    forms = {"exact": exact, "key": grouped.mask(is_marked, core), "number": as_number(text)}
    forms |= {"grouped": grouped, "bare": plain, "is_word": is_word, "is_split": is_split}
    return pd.DataFrame(forms).set_axis(text)[(plain != "").to_numpy()]


def listed_spellings(cells: pd.Series, bare: Form, files: pd.Series) -> pd.DataFrame:
    """A list names each subject in one way, so even 0100 and 100 are two if it has both."""
    known = spellings(cells[:0], bare)
    for _, some in cells.groupby(files.to_numpy()):
        own = spellings(some, bare)
        words = own[own["is_word"]].drop_duplicates("exact")["key"]
        clash = own["is_word"] & own["key"].isin(words[words.duplicated()])
        own["key"] = own["key"].mask(clash, "=" + own["exact"])
        known = pd.concat([known, own.assign(key=paired(own, known))])
    return known[~known.index.duplicated()]


def paired(own: pd.DataFrame, listed: pd.DataFrame) -> pd.Series:
    """The key of each of one file's `spellings`: that of its partner in a list, if it has one."""
    partners = listed.drop_duplicates("exact").set_index("exact")["key"]
    keys = own["exact"].map(partners).astype("str").fillna(own["key"])
    # A file that has 6100.20 would not have lost the zero of 6100.10.
    has_zeros = _keeps_zeros(own) and _keeps_zeros(listed)
    for form in ("grouped", "bare") if has_zeros else ("number", "grouped", "bare"):
        mine, theirs = _alone(own.assign(key=keys), form, listed["key"]), _alone(listed, form, keys)
        pairs = mine.merge(theirs, on=form, suffixes=("", "_listed"))
        if form == "bare":  # digits that both files group, but not alike, are different codes
            pairs = pairs[~(pairs["is_split"] & pairs["is_split_listed"])]
        found = pairs.drop_duplicates("key").set_index("key")["key_listed"]
        keys = keys.map(found).astype("str").fillna(keys)
    return keys


def lost_zeros(typed: pd.DataFrame, stored: pd.DataFrame, name: str) -> Iterator[str]:
    """A warning, if two codes of one file may have become one number in the other."""
    both = typed[typed["number"].str.contains(r"\.") & among(typed["number"], stored["number"])]
    both = both.drop_duplicates("key").sort_values(["number", "exact"])
    twins = both["exact"][both["number"].duplicated(keep=False)].tolist()
    if twins and not _keeps_zeros(stored):
        yield (
            f"The codes {twins[0]} and {twins[1]} cannot be told apart if {name} stores them as "
            "numbers. If it does, export that column again as text."
        )


def _keeps_zeros(cells: pd.DataFrame) -> bool:
    return bool(cells["exact"].str.fullmatch(r"\d+\.\d*0").any())


def _alone(cells: pd.DataFrame, form: str, taken: pd.Series) -> pd.DataFrame:
    """Those that have no partner yet, and that no other subject of their file equals in a form."""
    cells = cells[cells[form] != ""].drop_duplicates([form, "key"])
    return cells[~cells[form].duplicated(keep=False) & ~among(cells["key"], taken)]


def among(keys: pd.Series | pd.Index, listed: pd.Series | pd.Index) -> np.ndarray:
    """As `isin`, which would make a Python object of each listed text."""
    return np.asarray(pc.is_in(*(pa.array(each, pa.large_string()) for each in (keys, listed))))


def keys_for(cells: pd.Series, keys: pd.Series) -> pd.Series:
    """By position, from the key of each distinct text. A blank has ""."""
    ids, distinct = pd.factorize(as_text(cells))
    return pd.Series(keys.reindex(distinct, fill_value="").array.take(ids))
