"""A random ledger, written in a random mix of the forms that exports take, reads back equal."""

import random
from datetime import date, timedelta
from decimal import Decimal

import pandas as pd
import pytest
from ledger_files import csv_file, read, rows_accounted_for, values, workbook

from auditkit.records.ledger import exact_total

VENDORS = ["Acme", "Total Security", "NA", "Café Müller", 'Smith, "Jo"', "TOTAL", "Sum Yung Ltd"]
GROUPS = ["Travel", "Rent", "Office supplies", "Fuel"]
DATE_FORMS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d-%b-%y", "%B %d, %Y", "%Y%m%d"]
NEGATIVES = ["-{}", "({})", "{}-", "{} CR", "−{}"]
MARKS = [(".", ""), (".", ","), (".", "'"), (",", ""), (",", "."), (",", "\u00a0")]


class Export:
    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.is_workbook = rng.random() < 0.3
        self.native = self.is_workbook and rng.random() < 0.6
        self.date_form, self.negative = rng.choice(DATE_FORMS), rng.choice(NEGATIVES)
        self.marks, self.sign = rng.choice(MARKS), rng.choice(["{}", "{}", "£{}", "{} €", "USD {}"])
        self.columns = [
            "Date",
            "Vendor",
            "Amount",
            *rng.sample(["Account", "Quantity"], rng.randint(0, 2)),
        ]
        if rng.random() < 0.3:
            rng.shuffle(self.columns)
        self.grouped, self.subtotals = rng.random() < 0.3, rng.random() < 0.4
        self.total_label = rng.choice(["Total", "Total {}", "{} Total", "Subtotal:", ""])
        self.rows, self.records = [], []
        self.write()

    def chance(self, share):
        return self.rng.random() < share

    def amount(self, value):
        if self.native:
            return float(value)
        digits = f"{abs(value):,.2f}".translate(
            str.maketrans({".": self.marks[0], ",": self.marks[1]})
        )
        return (self.negative if value < 0 else "{}").format(self.sign.format(digits))

    def add_record(self, group):
        rng = self.rng
        # The first date shows which of day and month comes first.
        day = date(2024, 1, 25) + timedelta(rng.randrange(300) if self.records else 0)
        record = {
            "Date": day,
            "Vendor": rng.choice(VENDORS),
            "Account": rng.choice(["0610", "6100", "0020"]),
            "Quantity": rng.randint(1, 90),
            "Amount": Decimal(rng.randint(-200_000, 2_000_000)) / 100,
        }
        cells = record | {"Amount": self.amount(record["Amount"])}
        if not self.native:
            cells["Date"] = day.strftime(self.date_form)
        self.rows.append([cells[name] for name in self.columns])
        self.records.append(record | {"row": len(self.rows), "Group": group})

    def add_total(self, label, records):
        label_column = next(name for name in self.columns if name != "Amount")
        cells = {label_column: label, "Amount": self.amount(sum(one["Amount"] for one in records))}
        self.rows.append([cells.get(name, "") for name in self.columns])

    def write(self):
        titles = [
            ["Purchase ledger"],
            [],
            ["Run on:", "2024-12-31"],
            ["Entity", "Northern Ltd"],
            [],
        ]
        self.rows += titles[: self.rng.randint(0, 5)]
        self.rows.append(self.columns)
        self.header_row = len(self.rows)
        for group in GROUPS[: self.rng.randint(2, 4)]:
            start = len(self.records)
            if self.grouped:
                self.rows.append([group])
            for _ in range(self.rng.randint(2, 9)):
                self.add_record(group)
                if self.chance(0.05):
                    self.rows.append([])
                if self.chance(0.04):
                    self.rows += [["Page 2 of 9"], self.columns]
            if self.subtotals:
                self.add_total(self.total_label.format(group), self.records[start:])
        self.has_total = self.chance(0.5)
        if self.has_total:
            self.add_total(self.rng.choice(["Grand Total", "TOTAL", ""]), self.records)
        if self.chance(0.3):
            self.rows += [[], ["Amounts include tax where it cannot be recovered."]]
        while not self.rows[-1]:
            self.rows.pop()

    def save(self, folder):
        rng = self.rng
        if self.is_workbook:
            cover = (
                {"Cover": [["Prepared for the audit"], ["Year", 2024]]} if self.chance(0.4) else {}
            )
            return workbook(folder, cover | {"Data": self.rows})
        if self.chance(0.5):  # as Excel saves it
            self.rows = [row + [""] * (len(self.columns) - len(row)) for row in self.rows]
        encodings = ["utf-8", "utf-8-sig", "utf-16", *(["cp1252"] * ("−" not in self.negative))]
        name = rng.choice(["ledger.csv", "ledger.csv.gz"])
        return csv_file(folder, self.rows, name, rng.choice(",;\t|"), rng.choice(encodings))


@pytest.mark.parametrize("seed", range(150))
def test_a_ledger_in_any_mix_of_forms_reads_back_equal(seed, tmp_path):
    export = Export(seed)

    ledger = read(export.save(tmp_path))

    def written(name):
        return [record[name] for record in export.records]

    assert ledger.sources[0].header_row == export.header_row
    assert ledger.places["row"].tolist() == written("row")
    assert rows_accounted_for(ledger) == list(range(1, len(export.rows) + 1))
    assert list(ledger.table) == export.columns + ["Group"] * export.grouped
    as_read = {"Date": pd.Timestamp, "Amount": float}
    for name in ledger.table:
        assert values(ledger, name) == [
            as_read.get(name, lambda x: x)(one) for one in written(name)
        ]
    assert exact_total(ledger.table["Amount"]) == sum(written("Amount"))
    assert bool(ledger.sum_checks) == (export.has_total or export.subtotals)
    assert not ledger.warnings
    assert not ledger.unreadable
