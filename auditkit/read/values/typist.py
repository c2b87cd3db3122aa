"""Typing the columns of one ledger the same way in every sheet, file and chunk."""

from collections.abc import Callable, Iterator

from auditkit.read.layout.table import Body, Table
from auditkit.read.options import ReadOptions
from auditkit.read.values.cells import no_cells
from auditkit.read.values.conventions import EITHER, FIRST, Conventions, OpenQuestion, two_ways
from auditkit.read.values.convert import Converted, to_figures, to_text
from auditkit.read.values.kinds import choose_kind
from auditkit.records.ledger import Choice, Kind


class Typist:
    """Settles the kinds from `sample`, and looks through all the `tables` only when in doubt."""

    def __init__(
        self, sample: list[Table], tables: Callable[[], Iterator[Table]], options: ReadOptions
    ) -> None:
        self.options = options
        self.warnings: list[str] = []
        names = list(dict.fromkeys(name for table in sample for name in table.positions))
        told = options.kinds(names)
        likely = [table.likely_cells(table.first) for table in sample]
        typed = sample[0].sheet.path is None
        self.kinds: dict[str, Kind] = {
            name: told.get(name)
            or choose_kind(name, [one[name] for one in likely if name in one], typed)
            for name in names
        }
        self.conventions = Conventions(tables, self.kinds, options)
        for table in sample:
            self._settle(table)

    def _settle(self, table: Table) -> None:
        """Ask now about the columns that matter, and leave as text those that do not."""
        for name in table.positions:
            kind = self.kinds[name]
            if kind not in ("number", "date"):
                continue
            try:
                self._answer(table, table.first, name)
            except OpenQuestion as question:
                if self.options.preview:
                    self.warnings.append(str(question))
                    self.conventions.settled[table.sheet.place, name] = FIRST
                elif self.options.needs(name, kind, self.kinds):
                    raise
                else:
                    self.kinds[name] = "text"
                    self.warnings.append(f"{question.warning} Until then it is left as text.")

    def _answer(self, table: Table, body: Body, name: str) -> int:
        cells, rows = body.columns[name], body.grid.rows
        if not table.is_clean and not body.likely.all():
            kind = self.kinds[name]
            telling = body.likely | two_ways(cells, kind)[cells.codes] & (body.label_column >= 0)
            cells, rows = cells.take(telling), rows[telling]
        return self.conventions.answer(table, name, cells, rows)

    def convert(self, table: Table, body: Body, name: str) -> Converted:
        kind, cells = self.kinds[name], body.columns.get(name)
        if kind in ("code", "text"):
            return to_text(cells or no_cells(len(body.grid)))
        if cells is None:
            return to_figures(no_cells(len(body.grid)), kind, EITHER, table.sheet.epoch)
        return to_figures(cells, kind, self._answer(table, body, name), table.sheet.epoch)

    @property
    def choices(self) -> list[Choice]:
        return list(self.conventions.choices.values())
