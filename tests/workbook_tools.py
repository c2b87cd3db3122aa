"""Ledgers, readers and format checks for the workbook's tests."""

import subprocess
from itertools import combinations, pairwise
from xml.etree import ElementTree

import numpy as np
import openpyxl
import pandas as pd
from openpyxl.utils.cell import coordinate_to_tuple
from openpyxl.utils.escape import unescape
from openpyxl.worksheet.cell_range import CellRange
from python_calamine import CalamineWorkbook

from auditkit import pipeline
from auditkit.ooxml.book import WorkbookWriter
from auditkit.ooxml.package import Package
from auditkit.render.workbook.styles import natural_style
from auditkit.render.workbook.table import SheetColumn, table_sheet
from auditkit.settings import parse_settings

PRICES = {"Paper": 5.0, "Toner": 35.0, "Desk": 120.0}
PADDED = {130: 9.0, 140: 5.0, 150: 3.0}  # record -> factor
OPTIONS = {"target": "Amount", "using": "Item,Quantity", "normal": "Status=OK", "model": "ols"}

# From the sequences CT_Worksheet, CT_Workbook and CT_Stylesheet in ECMA-376; a font's
# parts as Excel writes them.
ORDERS = {
    "worksheet": """sheetPr dimension sheetViews sheetFormatPr cols sheetData sheetCalcPr
        sheetProtection protectedRanges scenarios autoFilter sortState dataConsolidate
        customSheetViews mergeCells phoneticPr conditionalFormatting dataValidations hyperlinks
        printOptions pageMargins pageSetup headerFooter rowBreaks colBreaks customProperties
        cellWatches ignoredErrors smartTags drawing legacyDrawing legacyDrawingHF picture
        oleObjects controls webPublishItems tableParts extLst""",
    "workbook": """fileVersion fileSharing workbookPr workbookProtection bookViews sheets
        functionGroups externalReferences definedNames calcPr oleSize customWorkbookViews
        pivotCaches smartTagPr smartTagTypes webPublishing fileRecoveryPr webPublishObjects
        extLst""",
    "styleSheet": """numFmts fonts fills borders cellStyleXfs cellXfs cellStyles dxfs tableStyles
        colors extLst""",
    "font": """b i strike condense extend outline shadow u vertAlign sz color name family charset
        scheme""",
}


def purchases(prices=PRICES, rows=160):
    """The first 120 rows are marked normal, and those in PADDED are inflated."""
    rng = np.random.default_rng(0)
    item = rng.choice(list(prices), rows)
    quantity = rng.integers(1, 20, rows)
    amount = quantity * pd.Series(item).map(prices) * rng.uniform(0.98, 1.02, rows)
    amount[list(PADDED)] *= list(PADDED.values())
    return pd.DataFrame(
        {
            "Date": pd.Timestamp("2025-01-06") + pd.to_timedelta(np.arange(rows) * 2, "D"),
            "Invoice": [f"INV-{n}" for n in rng.permutation(np.arange(1000, 1000 + rows))],
            "Item": item,
            "Quantity": quantity,
            "Amount": amount.round(2),
            "Status": np.where(np.arange(rows) < 120, "OK", ""),
        }
    )


def saved(table, path):
    if path.suffix == ".csv":
        table.to_csv(path, index=False)
    else:
        table.to_excel(path, index=False, sheet_name="Purchases", engine="xlsxwriter")
    return path


def run(source, out, **options):
    """The whole job. Whatever else a test looks at, the workbook must be well formed."""
    written = pipeline.run(source, parse_settings(OPTIONS | options), out)
    assert_well_formed(written.workbook)
    return written


def with_ledger_sheet(source, path):
    """A copy of a workbook with the purchases as one more sheet."""
    table = purchases()
    with Package(source) as package, WorkbookWriter(path, package) as book:
        columns = [SheetColumn(name, table[name], natural_style(table[name])) for name in table]
        book.add_sheet(table_sheet(book, "Purchases", columns))
    return path


def lines(path, sheet, stored=True):
    """A sheet whose headings are in its first row, as dictionaries."""
    headings, *rows = openpyxl.load_workbook(path, data_only=stored)[sheet].values
    return [dict(zip(headings, row, strict=True)) for row in rows]


def page(path, sheet):
    """A sheet's rows, without their empty cells."""
    rows = openpyxl.load_workbook(path)[sheet].values
    return [[cell for cell in row if cell is not None] for row in rows]


def resaved(soffice, paths, folder):
    """Open and save in LibreOffice."""
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = [soffice, profile, "--headless", "--convert-to", "xlsx", "--outdir", folder, *paths]
    subprocess.run(command, check=True, capture_output=True)
    return [folder / f"{path.stem}.xlsx" for path in paths]


def assert_well_formed(path):
    """What Excel checks before it offers to repair a file."""
    with Package(path) as package:
        names = [name.lower() for name in package.zip.namelist()]
        assert len(set(names)) == len(names)
        declared = [one.get("PartName") for one in package.xml("[Content_Types].xml")]
        assert all(declared.count(f"/{part}") == 1 for part in package.sheets.values())
        book = package.xml(package.workbook)
        styles = package.xml(package.related(package.workbook, "styles"))
        tabs = book.findall("{*}sheets/{*}sheet")
        for key in ("name", "sheetId"):
            assert len({tab.get(key).lower() for tab in tabs}) == len(package.sheets)
        _assert_order(book)
        _assert_styles(styles)
        selected = []
        for at, part in enumerate(package.sheets.values()):
            sheet = package.xml(part)
            if sheet.tag.endswith("worksheet"):
                _assert_sheet(sheet, len(styles.find("{*}cellXfs")))
                _assert_tables(package, at, sheet)
                _assert_filter_name(book, at, sheet)
            selected += [at] * (sheet.find(".//{*}sheetView[@tabSelected='1']") is not None)
        assert selected == [int(book.find(".//{*}workbookView").get("activeTab"))]
        assert "Summary" in tabs[selected[0]].get("name")


def _assert_tables(package, at, sheet):
    """Excel's rules for tables, which the schema does not express."""
    links = package.relationships(list(package.sheets.values())[at]).values()
    tables = [package.xml(link.target) for link in links if link.kind == "table"]
    areas = [CellRange(table.get("ref")) for table in tables]
    others = [*sheet.iterfind("{*}mergeCells/{*}mergeCell"), *sheet.iterfind("{*}autoFilter")]
    assert all(one.isdisjoint(other) for one, other in combinations(areas, 2))
    for table, area in zip(tables, areas, strict=True):
        assert all(area.isdisjoint(CellRange(other.get("ref"))) for other in others)
        columns = table.find("{*}tableColumns")
        names = [unescape(column.get("name")) for column in columns]
        assert len({name.casefold() for name in names}) == area.size["columns"] == len(columns)
        assert len({column.get("id") for column in columns}) == int(columns.get("count"))
        if table.get("headerRowCount") != "0":
            cells = CalamineWorkbook.from_path(package.path).get_sheet_by_index(
                at, load_merged_cells=False
            )
            header = cells.to_python(skip_empty_area=False)[area.min_row - 1]
            assert header[area.min_col - 1 : area.max_col] == names
        for own in table.iterfind("{*}autoFilter"):
            area.shrink(bottom=int(table.get("totalsRowCount", 0)))
            assert CellRange(own.get("ref")) == area


def _assert_filter_name(book, at, sheet):
    """Excel keeps a sheet's filter range a second time, as a hidden name."""
    names = book.findall(
        f".//{{*}}definedName[@name='_xlnm._FilterDatabase'][@localSheetId='{at}']"
    )
    assert len(names) <= 1
    for name, own in zip(names, sheet.iterfind("{*}autoFilter"), strict=False):
        assert name.text.rpartition("!")[2].replace("$", "") == own.get("ref")


def _assert_order(root: ElementTree.Element):
    namespace, _, name = root.tag.partition("}")
    own = [child.tag.partition("}")[2] for child in root if child.tag.startswith(namespace + "}")]
    assert own == sorted(own, key=ORDERS[name].split().index)


def _assert_styles(styles):
    _assert_order(styles)
    _assert_order(styles.find("{*}fonts")[-1])
    for listing in styles:
        assert int(listing.get("count", len(listing))) == len(listing)
    for style in styles.find("{*}cellXfs"):
        for part in ("font", "fill", "border"):
            assert int(style.get(f"{part}Id", 0)) < len(styles.find(f"{{*}}{part}s"))


def _assert_sheet(sheet, styles):
    _assert_order(sheet)
    edges = [(int(col.get("min")), int(col.get("max"))) for col in sheet.iterfind("{*}cols/{*}col")]
    assert all(left[1] < right[0] for left, right in pairwise(edges))
    places = []
    for row in sheet.find("{*}sheetData"):
        assert all(int(cell.get("s", 0)) < styles for cell in row)
        found = [coordinate_to_tuple(cell.get("r")) for cell in row if cell.get("r")]
        assert all(number == int(row.get("r", number)) for number, _ in found)
        places += found
    assert all(left < right for left, right in pairwise(places))
