"""Which of the usual code pages a text file is in."""

import re
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from auditkit.errors import InputError
from auditkit.lexicon import ALPHABETS, senses

if TYPE_CHECKING:
    from charset_normalizer import CharsetMatch

ENCODINGS = (
    "utf_8 utf_16 cp1252 cp1250 cp1251 cp1253 cp1254 cp1255 cp1256 cp932 gb18030 cp949 cp950"
)
CELL = re.compile(rb"[^,;\t\r\n<>]+")
CELLS_SAMPLED = 200
LEAD = 0.25  # on the library's scale of disorder, where a wrong script scores 1 or more
WORD = r"\b[^\W\d²³¹]{4,}\b|[\u3040-\ud7af]+"  # shorter ones arise by chance
LETTER = r"[À-\u1fff\u3040-\uffef]|(?<=[a-z])[¡-¿](?=[a-z])"  # or a sign in a word
FEWEST_LETTERS = 4  # different ones, to make a case for another script
PRICE = r"[£€] ?\d|\d ?(?:€|zł|Kč)"


def choose_encoding(content: bytes) -> str:
    """The library's best fit. Raises `UnicodeError` if there is none."""
    if b"\0" not in content:  # in all but UTF-16, only cells beyond ASCII tell encodings apart
        telling = (cell[0] for cell in CELL.finditer(content) if not cell[0].isascii())
        content = b"\n".join(islice(telling, CELLS_SAMPLED))
    if not content:
        return "utf_8"
    from charset_normalizer import from_bytes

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


def _merit(fit: "CharsetMatch") -> tuple[bool, bool, float, float]:
    """Unicode first, then the library's score, helped by what is likely in a ledger.

    Alone, that score takes a British £ for a Polish Ł, and São for Săo.
    """
    text = str(fit)[:4096]
    letters = set(re.findall(LETTER, text))
    western = "cp1252" in fit.could_be_from_charset
    one_language = len(letters) > 2 and any(letters <= alphabet for alphabet in ALPHABETS)
    headed = any(
        senses(word) - {"code_last"} for word in re.findall(WORD, text) if not word.isascii()
    )
    headed |= bool(re.search(PRICE, text))
    credible = western or headed or one_language or len(letters) >= FEWEST_LETTERS
    leads = LEAD * (western + 2 * one_language + 4 * headed)
    return fit.encoding.startswith("utf"), credible, leads - fit.chaos, fit.coherence


def misfit(path: Path) -> InputError:
    return InputError(
        f"{path.name} has bytes that do not fit its encoding. Save it as CSV UTF-8, or pass "
        "--encoding with the code page of the system that wrote it."
    )
