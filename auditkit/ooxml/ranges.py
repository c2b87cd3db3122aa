"""Keeps a sheet's widths, filter and tables in step with columns added beside its data."""

from bisect import bisect_left
from collections.abc import Sequence

from auditkit.ooxml import markup
from auditkit.ooxml.references import column_letters, edges
from auditkit.ooxml.sheet import column


def last_column(head: str) -> int:
    """The last column that the sheet claims to use."""
    return edges(_range(head, "dimension") or "")[2]


def last_merged_column(xml: str, rows: Sequence[int]) -> int:
    """The last column of the merged cells that touch these rows, which are in order."""
    last = 0
    for tag in markup.start_tags("mergeCell").findall(xml):
        _, top, right, bottom = edges(markup.attribute(tag, "ref") or "")
        if bisect_left(rows, top) < bisect_left(rows, bottom + 1):
            last = max(last, right)
    return last


def with_widths(head: str, new: range, widths: Sequence[float]) -> str:
    """A sheet's XML up to its cells, with the new columns in its extent and given their widths."""
    if (cells := _range(head, "dimension")) and last_column(head) < new[-1]:
        head = markup.set_attribute(head, "dimension", "ref", _ending(cells, new[-1]))
    prefix = markup.prefix_of(head)
    before, after = [], []
    for entry in markup.children(head, "cols", "col"):
        first, last = (int(markup.attribute(entry, end) or 0) for end in ("min", "max"))
        if first < new[0]:
            before.append(markup.set_attribute(entry, "col", "max", min(last, new[0] - 1)))
        if last > new[-1]:
            after.append(markup.set_attribute(entry, "col", "min", max(first, new[-1] + 1)))
    start, _, _, end = markup.locate(head, "cols") or (len(head),) * 4
    entries = "".join((*before, *map(column, new, widths), *after))
    return head[:start] + markup.qualify(f"<cols>{entries}</cols>", prefix) + head[end:]


def widen_filter(xml: str, header: int, new: range) -> str:
    """Take the new columns into the filter, so that sorting moves them with their rows."""
    cells = _adjoining(xml, "autoFilter", header, new)
    return markup.set_attribute(xml, "autoFilter", "ref", _ending(cells, new[-1])) if cells else xml


def widen_table(xml: str, header: int, new: range, headings: Sequence[str]) -> str:
    """Likewise for a table. One that a query fills must keep the query's columns."""
    cells = _adjoining(xml, "table", header, new)
    plain = markup.attribute(xml, "tableType") in (None, "worksheet")
    if not cells or not plain or markup.attribute(xml, "headerRowCount") == "0":
        return xml
    own = markup.children(xml, "tableColumns", "tableColumn")
    last_id = max(int(markup.attribute(entry, "id") or 0) for entry in own)
    for number, heading in enumerate(headings, last_id + 1):
        entry = markup.element("tableColumn", id=number, name=heading)
        xml = markup.append(xml, "tableColumns", entry)
    xml = markup.set_attribute(xml, "tableColumns", "count", len(own) + len(headings))
    xml = markup.set_attribute(xml, "table", "ref", _ending(cells, new[-1]))
    return widen_filter(xml, header, new)


def _adjoining(xml: str, name: str, header: int, new: range) -> str | None:
    """The first such element's range, if it starts on the header and ends at the new columns."""
    cells = _range(xml, name)
    return cells if cells and edges(cells)[1:3] == (header, new[0] - 1) else None


def _range(xml: str, name: str) -> str | None:
    tag = markup.start_tags(name).search(xml)
    return markup.attribute(tag[0], "ref") if tag else None


def _ending(cells: str, last_column: int) -> str:
    left, top, _, bottom = edges(cells)
    return f"{column_letters(left)}{top}:{column_letters(last_column)}{bottom}"
