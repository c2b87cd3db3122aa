"""A mark at the end of an output that tells a later run whether it may be replaced.

The seal holds a digest of the input and a digest of the output's own bytes. Saving the file in
another program drops the seal or breaks the second digest. It guards against accidents, and is
no signature: anyone can compute one.
"""

import hashlib
import struct
from pathlib import Path

DIGITS = 32
PREFIX = "auditkit:"
LENGTH = len(PREFIX) + DIGITS + 1 + DIGITS
CLOSINGS = {".xlsx": b"", ".xlsm": b"", ".html": b" -->\n", ".json": b'"\n}\n'}


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:DIGITS]


def add_seal(path: Path, origin: str) -> None:
    """Seal a workbook, a page or a JSON object. Other files stay unsealed, so are always kept."""
    suffix = path.suffix.lower()
    if suffix not in CLOSINGS:
        return
    content = path.read_bytes()
    if suffix == ".html":
        content += b"\n<!-- "
    elif suffix == ".json" and content.rstrip().endswith(b"}"):
        content = content.rstrip()[:-1].rstrip() + b',\n  "seal": "'
    elif content[-22:-18] == b"PK\x05\x06":  # a zip ends with the length of its comment
        content = content[:-2] + struct.pack("<H", LENGTH)
    else:
        return
    path.write_bytes(content + _seal(content, origin) + CLOSINGS[suffix])


def is_sealed(path: Path, origin: str) -> bool:
    """Whether the file is, byte for byte, what a run on this input wrote."""
    closing = CLOSINGS.get(path.suffix.lower(), b"")
    content = path.read_bytes()
    return content.endswith(_seal(content[: -LENGTH - len(closing)], origin) + closing)


def _seal(content: bytes, origin: str) -> bytes:
    return f"{PREFIX}{origin}:{digest(content)}".encode()
