"""A new worksheet, with its elements in the order that Excel enforces."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from html import escape

from auditkit.ooxml.cells import MOST_COLUMNS
from auditkit.ooxml.markup import DECLARATION, ILLEGAL, element
from auditkit.ooxml.parts import Chunk
from auditkit.ooxml.references import column_letters

MOST_LINKS = 65_530
A4 = 9


@dataclass(frozen=True)
class Sheet:
    """Ranges are written as in a formula. Every sheet prints one page wide."""

    name: str
    widths: Sequence[float]  # a column of width 0 is hidden
    rows: Iterable[Chunk]  # `row` elements, made as they are written
    extent: str
    frozen: tuple[int, int] = (0, 0)  # rows, columns
    filtered: bool = False
    merged: Sequence[str] = ()
    links: Sequence[tuple[str, str]] = ()  # a cell, and the place that it leads to
    choices: dict[str, Sequence[str]] = field(default_factory=dict)  # drop-downs, by range
    print_area: str | None = None
    breaks: Sequence[int] = ()  # the last row of each printed page but the last
    landscape: bool = False
    grid: bool = False
    footer: str = ""
    tab: str | None = None  # RRGGBB
    hidden: bool = False


def location(sheet: str, cells: str = "") -> str:
    """'Bob''s sheet'!A1."""
    return "'{}'!{}".format(sheet.replace("'", "''"), cells)


def worksheet(sheet: Sheet, namespace: str, selected: bool) -> Iterator[Chunk]:
    colour = element("tabColor", rgb=f"FF{sheet.tab}") if sheet.tab else ""
    yield "".join(
        (
            f'{DECLARATION}<worksheet xmlns="{namespace}">',
            element("sheetPr", colour + element("pageSetUpPr", fitToPage=1)),
            element("dimension", ref=sheet.extent),
            element("sheetViews", _view(sheet, selected)),
            element("sheetFormatPr", defaultRowHeight=15),
            element("cols", "".join(map(column, range(1, len(sheet.widths) + 1), sheet.widths))),
            "<sheetData>",
        )
    ).encode()
    yield from sheet.rows
    yield "".join(
        (
            "</sheetData>",
            element("autoFilter", ref=sheet.extent) if sheet.filtered else "",
            _group("mergeCells", (element("mergeCell", ref=cells) for cells in sheet.merged)),
            _group("dataValidations", map(_drop_down, sheet.choices, sheet.choices.values())),
            _group("hyperlinks", (_link(cell, place) for cell, place in sheet.links)),
            _printing(sheet),
            _page_breaks(sheet.breaks),
            _group("ignoredErrors", [_no_warnings(sheet.extent)]),
            "</worksheet>",
        )
    ).encode()


def column(number: int, width: float) -> str:
    """The `col` element of one column, counting from 1."""
    hidden = None if width else 1
    return element("col", min=number, max=number, width=width or 9, hidden=hidden, customWidth=1)


def _group(tag: str, members: Iterable[str]) -> str:
    content = "".join(members)
    return element(tag, content) if content else ""


def _link(cell: str, place: str) -> str:
    return f'<hyperlink ref="{cell}" location="{escape(place)}"/>'


def _no_warnings(cells: str) -> str:
    """Codes such as 0012 are text on purpose, and a live formula may differ from the one above."""
    return element("ignoredError", sqref=cells, numberStoredAsText=1, formula=1)


def _view(sheet: Sheet, selected: bool) -> str:
    rows, columns = sheet.frozen
    pane = element(
        "pane",
        xSplit=columns or None,
        ySplit=rows,
        topLeftCell=f"{column_letters(columns + 1)}{rows + 1}",
        activePane="bottomRight" if columns else "bottomLeft",
        state="frozen",
    )
    return element(
        "sheetView",
        pane if rows else "",
        showGridLines=int(sheet.grid),
        tabSelected=1 if selected else None,
        workbookViewId=0,
    )


def _drop_down(cells: str, choices: Sequence[str]) -> str:
    """A list that warns of other words but accepts them."""
    return element(
        "dataValidation",
        element("formula1", escape(f'"{",".join(choices)}"', quote=False)),
        type="list",
        errorStyle="warning",
        allowBlank=1,
        showErrorMessage=1,
        error=f"The usual choices are {', '.join(choices)}.",
        sqref=cells,
    )


def _printing(sheet: Sheet) -> str:
    # In a footer & starts a code, and digits after a size would lengthen the size.
    text = ILLEGAL.sub(" ", sheet.footer)[:100].replace("&", "&&")
    footer = escape(f"&L&8 {text}&C&8&A&R&8Page &P of &N")
    # A table starts with its headings, so in print the sheet's name stands above them.
    title = element("oddHeader", escape("&L&B&12&A")) if sheet.frozen[0] else ""
    orientation = "landscape" if sheet.landscape else "portrait"
    return (
        element("pageMargins", left=0.4, right=0.4, top=0.7, bottom=0.7, header=0.3, footer=0.3)
        + element("pageSetup", paperSize=A4, fitToHeight=0, orientation=orientation)
        + element("headerFooter", title + element("oddFooter", footer), scaleWithDoc=0)
    )


def _page_breaks(rows: Sequence[int]) -> str:
    breaks = "".join(element("brk", id=row, max=MOST_COLUMNS - 1, man=1) for row in rows)
    return breaks and element("rowBreaks", breaks, count=len(rows), manualBreakCount=len(rows))
