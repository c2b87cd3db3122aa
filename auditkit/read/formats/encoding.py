"""Which of the usual code pages a text file is in."""

import re
from itertools import islice
from pathlib import Path

from charset_normalizer import CharsetMatch, from_bytes

from auditkit.errors import InputError
from auditkit.lexicon import senses

ENCODINGS = (
    "utf_8 utf_16 cp1252 cp1250 cp1251 cp1253 cp1254 cp1255 cp1256 cp932 gb18030 cp949 cp950"
)
CELL = re.compile(rb"[^,;\t\r\n<>]+")
CELLS_SAMPLED = 200
WESTERN_LEAD = 0.25  # on the library's scale of disorder, where a wrong script scores 1 or more
FEWEST_LETTERS = 4  # different ones beyond ASCII, to make a case for another script
WORD = re.compile(r"\w{4,}|[\u3040-\ud7af]+")  # garbled text makes shorter words by chance
PRICE = re.compile(r"[£€] ?\d|\d ?€")


def choose_encoding(content: bytes) -> str:
    """The library's best fit. Raises `UnicodeError` if there is none."""
    if b"\0" not in content:  # in all but UTF-16, only cells beyond ASCII tell encodings apart
        telling = (cell[0] for cell in CELL.finditer(content) if not cell[0].isascii())
        content = b"\n".join(islice(telling, CELLS_SAMPLED))
    fits = from_bytes(
        content,
        steps=1,
        chunk_size=4096,
        threshold=10,  # ledgers do not look like prose, so nothing that decodes is ruled out
        cp_isolation=ENCODINGS.split(),
        preemptive_behaviour=False,
    )
    if not fits:
        raise UnicodeError
    return min(max(fits, key=_merit).could_be_from_charset, key=ENCODINGS.index)


def _merit(fit: CharsetMatch) -> tuple[bool, int, bool, float, float]:
    """Unicode first, then the reading with most words of a ledger, then the most orderly."""
    text = str(fit)[:4096]
    foreign = {word for word in WORD.findall(text) if not word.isascii()}
    # Garbled words often end like a code's heading, in nr.
    known = sum(bool(senses(word) - {"code_last"}) for word in foreign) + bool(PRICE.search(text))
    western = "cp1252" in fit.could_be_from_charset
    credible = western or sum(not letter.isascii() for letter in set(text)) >= FEWEST_LETTERS
    order = WESTERN_LEAD * western - fit.chaos
    return fit.encoding.startswith("utf"), known, credible, order, fit.coherence


def misfit(path: Path) -> InputError:
    return InputError(
        f"{path.name} has bytes that do not fit its encoding. Save it as CSV UTF-8, or pass "
        "--encoding with the code page of the system that wrote it."
    )
