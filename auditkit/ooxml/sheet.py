"""A new worksheet as XML: openpyxl's view and print settings around rows that are streamed."""

from collections.abc import Iterable, Iterator, Sequence
from html import escape
from typing import NamedTuple

from openpyxl.utils import quote_sheetname
from openpyxl.worksheet.datavalidation import DataValidation, DataValidationList
from openpyxl.worksheet.header_footer import HeaderFooter
from openpyxl.worksheet.page import PageMargins, PrintPageSetup
from openpyxl.worksheet.pagebreak import Break, RowBreak
from openpyxl.worksheet.properties import PageSetupProperties, WorksheetProperties
from openpyxl.worksheet.views import Pane, SheetView, SheetViewList

from auditkit.ooxml.markup import DECLARATION, ILLEGAL, element, serialised
from auditkit.ooxml.references import column_letters

MOST_LINKS = 65_530
A4 = 9
MARGINS = serialised(PageMargins(left=0.4, right=0.4, top=0.7, bottom=0.7, header=0.3, footer=0.3))
FIT_TO_PAGE = PageSetupProperties(fitToPage=True)
PROPERTIES = serialised(WorksheetProperties(tabColor="FF1F3552", pageSetUpPr=FIT_TO_PAGE))

Chunk = bytes | memoryview


class Worksheet(NamedTuple):
    """A sheet to add to a workbook. Ranges are written as in a formula. It prints one page wide."""

    name: str
    widths: Sequence[float]  # a column of width 0 is hidden
    rows: Iterable[Chunk]  # `row` elements, made as they are written
    extent: str
    frozen: tuple[int, int] = (0, 0)  # rows, columns
    filtered: bool = False
    merged: Sequence[str] = ()
    links: Sequence[tuple[str, str]] = ()  # a cell, and the place that it leads to
    choices: tuple[str, Sequence[str]] | None = None  # a range, and its drop-down list
    print_area: str | None = None
    page_ends: Sequence[int] = ()  # the rows after which a new page starts
    landscape: bool = False
    grid: bool = False
    footer: str = ""
    hidden: bool = False


def location(sheet: str, cells: str = "") -> str:
    """Cells of a named sheet, as in 'Bob''s sheet'!A1."""
    return f"{quote_sheetname(sheet)}!{cells}"


def column_xml(number: int, width: float) -> str:
    """The `col` element of one column, counting from 1."""
    hidden = None if width else 1
    return element("col", min=number, max=number, width=width or 9, hidden=hidden, customWidth=1)


def worksheet_xml(sheet: Worksheet, namespace: str, selected: bool) -> Iterator[Chunk]:
    """The sheet's part, with its elements in the order that Excel enforces."""
    before = (
        f'{DECLARATION}<worksheet xmlns="{namespace}">',
        PROPERTIES,
        element("dimension", ref=sheet.extent),
        serialised(SheetViewList([_view(sheet, selected)])),
        element("sheetFormatPr", defaultRowHeight=15),
        element("cols", "".join(map(column_xml, range(1, len(sheet.widths) + 1), sheet.widths))),
        "<sheetData>",
    )
    yield "".join(before).encode()
    yield from sheet.rows
    # A sheet may have 65,530 links, and many merges: too many to make an object of each.
    merged = "".join(f'<mergeCell ref="{cells}"/>' for cells in sheet.merged)
    links = "".join(f'<hyperlink ref="{at}" location="{escape(to)}"/>' for at, to in sheet.links)
    orientation = "landscape" if sheet.landscape else "portrait"
    # Codes such as 0012 are text on purpose, and a live formula may differ from the one above.
    no_warnings = element("ignoredError", sqref=sheet.extent, numberStoredAsText=1, formula=1)
    after = (
        "</sheetData>",
        element("autoFilter", ref=sheet.extent) if sheet.filtered else "",
        element("mergeCells", merged) if merged else "",
        serialised(_drop_down(*sheet.choices)) if sheet.choices else "",
        element("hyperlinks", links) if links else "",
        MARGINS,
        serialised(PrintPageSetup(paperSize=A4, fitToHeight=0, orientation=orientation)),
        serialised(_header_and_footer(sheet)),
        serialised(RowBreak(brk=list(map(Break, sheet.page_ends)))) if sheet.page_ends else "",
        element("ignoredErrors", no_warnings),
        "</worksheet>",
    )
    yield "".join(after).encode()


def _view(sheet: Worksheet, selected: bool) -> SheetView:
    rows, columns = sheet.frozen
    pane = Pane(
        xSplit=columns or None,
        ySplit=rows,
        topLeftCell=f"{column_letters(columns + 1)}{rows + 1}",
        activePane="bottomRight" if columns else "bottomLeft",
        state="frozen",
    )
    return SheetView(
        pane=pane if rows else None,
        selection=[],
        showGridLines=sheet.grid,
        tabSelected=selected or None,
    )


def _drop_down(cells: str, choices: Sequence[str]) -> DataValidationList:
    """A list that warns of other words but accepts them."""
    rule = DataValidation(
        type="list",
        formula1=f'"{",".join(choices)}"',
        errorStyle="warning",
        allowBlank=True,
        showErrorMessage=True,
        error=f"The usual choices are {', '.join(choices)}.",
        sqref=cells,
    )
    return DataValidationList(dataValidation=[rule])


def _header_and_footer(sheet: Worksheet) -> HeaderFooter:
    margins = HeaderFooter(scaleWithDoc=False)
    footer, title = margins.oddFooter, margins.oddHeader.left
    footer.left.text = ILLEGAL.sub(" ", sheet.footer)[:100].replace("&", "&&")  # & starts a code
    footer.center.text, footer.right.text = "&[Tab]", "Page &[Page] of &[Pages]"
    footer.left.size = footer.center.size = footer.right.size = 8
    if sheet.frozen[0]:  # a table starts with its headings, so its name is printed above them
        title.text, title.font, title.size = "&[Tab]", "Calibri,Bold", 12
    return margins
