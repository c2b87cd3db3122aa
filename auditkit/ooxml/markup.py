"""Small edits to XML held as text, which leave every other character as it was.

A tree parser would rename prefixes and drop the unused namespace declarations that Excel
requires, so parts are spliced instead. New markup is written without a prefix and given the
document's own by `qualify`.
"""

import re
from collections.abc import Iterable, Sequence
from html import escape, unescape
from typing import Any
from xml.etree import ElementTree

DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
PREFIX = r"(?:[\w.-]+:)?"
ATTRIBUTES = r"""(?:\s+[^\s=/>]+\s*=\s*(?:"[^"]*"|'[^']*'))*\s*"""
ILLEGAL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def element(tag: str, content: str = "", /, **attributes: object) -> str:
    """An element. Attributes that are None are left out; `content` is markup, not text."""
    listed = "".join(
        f' {name}="{escape(ILLEGAL.sub(" ", str(value)))}"'
        for name, value in attributes.items()
        if value is not None
    )
    return f"<{tag}{listed}>{content}</{tag}>" if content else f"<{tag}{listed}/>"


def serialised(part: Any, order: Sequence[str] = ()) -> str:
    """One of openpyxl's objects as markup, with its children in `order` if that is given."""
    tree = part.to_tree()
    if order:
        tree[:] = sorted(tree, key=lambda child: order.index(child.tag))
    return ElementTree.tostring(tree, encoding="unicode")


def start_tags(name: str) -> re.Pattern[str]:
    """Matches the start tags of this name, whatever their prefix."""
    return re.compile(rf"<{PREFIX}{name}{ATTRIBUTES}/?>")


def prefix_of(xml: str) -> str:
    """The prefix of the first element, with its colon."""
    found = re.search(rf"<({PREFIX})\w", xml)
    return found[1] if found else ""


def qualify(xml: str, prefix: str) -> str:
    return re.sub(r"(</?)(?=\w+[\s/>])", rf"\g<1>{prefix}", xml) if prefix else xml


def attribute(tag: str, name: str) -> str | None:
    found = _attribute(tag, name)
    return unescape(found[1][1:-1]) if found else None


def with_attribute(tag: str, name: str, value: object) -> str:
    """A start tag with this attribute set, or with None removed."""
    text = "" if value is None else f' {name}="{escape(str(value))}"'
    if found := _attribute(tag, name):
        return tag[: found.start()] + text + tag[found.end() :]
    end = -2 if tag.endswith("/>") else -1
    return tag[:end] + text + tag[end:]


def _attribute(tag: str, name: str) -> re.Match[str] | None:
    return re.search(rf"""\s{name}\s*=\s*("[^"]*"|'[^']*')""", tag)


def set_attribute(xml: str, tag: str, name: str, value: object) -> str:
    """Set or remove an attribute on the first element of this name, if there is one."""
    return start_tags(tag).sub(lambda found: with_attribute(found[0], name, value), xml, count=1)


def locate(xml: str, name: str) -> tuple[int, int, int, int] | None:
    """Where the first element of this name starts, its content starts and ends, and it ends."""
    start = start_tags(name).search(xml)
    if not start:
        return None
    if start[0].endswith("/>"):
        return start.start(), start.end(), start.end(), start.end()
    end = re.compile(rf"</{PREFIX}{name}\s*>").search(xml, start.end())
    return (start.start(), start.end(), end.start(), end.end()) if end else None


def children(xml: str, parent: str, child: str) -> list[str]:
    """The markup of each `child` in the first `parent`."""
    _, start, end, _ = locate(xml, parent) or (0, 0, 0, 0)
    whole = rf"<{PREFIX}{child}{ATTRIBUTES}(?:/>|>.*?</{PREFIX}{child}\s*>)"
    return re.findall(whole, xml[start:end], re.DOTALL)


def append(xml: str, parent: str, markup: str) -> str:
    """Add markup at the end of the first `parent`."""
    place = locate(xml, parent)
    if not place:
        raise LookupError(f"no {parent} element")
    start, _, content_end, end = place
    prefix = prefix_of(xml[start:end])
    if content_end == end:
        return f"{xml[: end - 2]}>{qualify(markup, prefix)}</{prefix}{parent}>{xml[end:]}"
    return xml[:content_end] + qualify(markup, prefix) + xml[content_end:]


def ensure(xml: str, name: str, root: str, after: Iterable[str] = ()) -> str:
    """Add an empty element if there is none: after those named `after`, or first in `root`."""
    if locate(xml, name):
        return xml
    opening = start_tags(root).search(xml)
    if not opening:
        raise LookupError(f"no {root} element")
    ends = [place[3] for earlier in after if (place := locate(xml, earlier))]
    at = max(ends, default=opening.end())
    return f"{xml[:at]}<{prefix_of(opening[0])}{name}/>{xml[at:]}"
