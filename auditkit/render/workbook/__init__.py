"""The workpaper: the user's own workbook with the leads added, or else a new one."""

import hashlib
from contextlib import ExitStack
from pathlib import Path

from auditkit.errors import InputError
from auditkit.ooxml.book import WorkbookWriter, has_macros, is_workbook
from auditkit.ooxml.package import Package
from auditkit.ooxml.sheet import Worksheet
from auditkit.phrases import series
from auditkit.records.findings import Findings
from auditkit.records.ledger import Ledger
from auditkit.render.workbook import documents, rows
from auditkit.render.workbook.findings import ReviewSheets
from auditkit.render.workbook.formulas import LiveFormulas
from auditkit.render.workbook.ledger import fits_a_sheet, ledger_sheet, mark_own_sheets
from auditkit.render.workbook.workpaper import Workpaper

__all__ = ["suffix_for", "write_workbook"]


class CannotPatchError(Exception):
    """Why the user's own workbook cannot be the base of the workpaper."""


def suffix_for(ledger: Ledger | None) -> str:
    """A workbook with macros comes back with them, so as .xlsm."""
    own = _own_workbook(ledger)
    if not own or not own.is_file():
        return ".xlsx"
    with Package(own) as package:
        return ".xlsm" if has_macros(package) else ".xlsx"


def write_workbook(findings: Findings, ledger: Ledger | None, path: Path | str) -> None:
    """Write straight to `path`. With no ledger, the workbook holds the results alone."""
    path, own, warnings = Path(path), _own_workbook(ledger), []
    if ledger and own:
        try:
            _write_patched(findings, ledger, own, path)
        except CannotPatchError as cause:
            warnings.append(
                f"This is a new workbook, not a copy of {own.name}, because {cause}. "
                "The Ledger sheet holds the records as they were read."
            )
        else:
            return
    with WorkbookWriter(path) as book:
        paper = Workpaper(book, findings, warnings=tuple(warnings))
        _add_sheets(paper, _copy_of_ledger(paper, ledger))


def _own_workbook(ledger: Ledger | None) -> Path | None:
    """The one .xlsx or .xlsm that the whole ledger came from."""
    sources = ledger.sources if ledger else ()
    paths = {source.path if source.sheet else None for source in sources}
    path = paths.pop() if len(paths) == 1 else None
    if not path or path.suffix.lower() not in (".xlsx", ".xlsm"):
        return None
    return path if not path.is_file() or is_workbook(path) else None  # its name may mislead


def _write_patched(findings: Findings, ledger: Ledger, own: Path, path: Path) -> None:
    try:
        with own.open("rb") as file:
            unchanged = hashlib.file_digest(file, "sha256").hexdigest() == ledger.sources[0].sha256
    except OSError:
        unchanged = False
    if not unchanged:
        raise CannotPatchError("that file has changed or moved since it was read")
    with Package(own) as package, ExitStack() as opened:
        if has_macros(package) and path.suffix.lower() != ".xlsm":
            raise InputError(
                f"{own.name} can hold macros, which {path.name} cannot. Name it .xlsm."
            )
        try:
            paper = Workpaper(opened.enter_context(WorkbookWriter(path, package)), findings)
            mark_own_sheets(paper, ledger)
        except (LookupError, UnicodeDecodeError) as error:
            raise CannotPatchError(f"its sheet could not be marked ({error})") from error
        sheets = series(f"'{source.sheet}'" for source in ledger.sources)
        paper.whereabouts = (
            f"This is a copy of {own.name}. In {sheets}, the leads' rows are highlighted, with "
            "the reason to their right."
        )
        _add_sheets(paper, None)


def _copy_of_ledger(paper: Workpaper, ledger: Ledger | None) -> Worksheet | None:
    if ledger and fits_a_sheet(ledger):
        paper.whereabouts = "This is a new workbook, without the source's own formatting."
        return ledger_sheet(paper, ledger)
    paper.whereabouts = "The ledger itself is not in this workbook; row numbers are the source's."
    if paper.findings.all_rows_at:
        paper.whereabouts += f" The result of every row is in {paper.findings.all_rows_at}."
    paper.warnings += (paper.whereabouts,)
    return None


def _add_sheets(paper: Workpaper, ledger: Worksheet | None) -> None:
    findings, live, review = paper.findings, LiveFormulas(paper), ReviewSheets(paper)
    similar, similar_links = rows.similar_sheet(paper)
    lead_rows, row_links = rows.lead_rows_sheet(paper, live, similar_links)
    # The sheets in the order of their tabs. One with nothing to show is None.
    sheets = [
        (review.findings(row_links), "A line for each lead, in order, for your notes."),
        (review.earlier_notes(), "Notes from earlier runs that now have no lead."),
        (lead_rows, "Every row of every lead."),
        (ledger, "Every record. The leads' rows are highlighted, with the reason to their right."),
        (similar, "Rows of the first leads, each above the rows most like it."),
        (documents.population_sheet(paper), "The largest amounts, and where the money lies."),
        (rows.checks_sheet(paper), "Each test, its result, and why any was skipped."),
        (rows.parties_sheet(paper), "Differences added up by party, strongest evidence first."),
        *documents.figure_sheets(paper),
        (rows.unscored_sheet(paper), "Records that could not be tested, and why."),
        (rows.set_aside_sheet(paper), "Rows of the file that are not records, and why."),
        (documents.sensitivity_sheet(paper), "How large an error must be before it is flagged."),
        (documents.method_sheet(paper, live.statement()), "How the tests were set up."),
        (live.sheet(), "The figures behind the Expected formulas."),
    ]
    summary = documents.summary_sheet(paper, {one.name: holds for one, holds in sheets if one})
    for sheet in filter(None, (summary, *(sheet for sheet, _ in sheets), review.keys())):
        paper.book.add_sheet(sheet._replace(footer=findings.name))
