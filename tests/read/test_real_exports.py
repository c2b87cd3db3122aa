import json
from decimal import Decimal

from ledger_files import read, rows_accounted_for

from auditkit.records.ledger import population


def test_every_real_export_gives_its_header_count_and_total_with_no_options(data):
    answers = json.loads((data / "exports" / "expected.json").read_text(encoding="utf-8"))
    ledgers = {name: answer for name, answer in answers.items() if "total" in answer}
    assert len(ledgers) >= 20

    for name, answer in ledgers.items():
        ledger = read(data / "exports" / name)

        source, rows = ledger.sources[0], rows_accounted_for(ledger)
        totals = {column.name: column.totals for column in population(ledger).columns}
        assert (source.sheet, source.header_row) == (answer["sheet"], answer["header_row"]), name
        assert len(ledger.table) == answer["records"], name
        assert totals[answer["amount"]] == {"": Decimal(answer["total"])}, name
        assert rows == list(range(1, len(rows) + 1)), name
        assert not ledger.warnings, name


def test_a_general_ledger_keeps_its_account_headings_and_agrees_with_its_totals(data):
    ledger = read(data / "exports" / "general_ledger_subtotals.csv")

    assert (ledger.table["Group"].str[:4] == ledger.table["Account"].str[:4]).all()
    assert "agrees with the sum of 72 records" in ledger.sum_checks[0]


def test_a_pivot_beside_the_table_takes_no_record_with_it(data):
    ledger = read(data / "exports" / "features_pivots_slicer_charts.xlsx")

    assert ledger.table.shape == (50, 5)
    assert "Columns G to K" in ledger.warnings[-1]
