"""Make the example ledgers and the demo's workbook. Every firm and figure in them is invented.

python examples/make_ledgers.py
"""

from datetime import datetime
from pathlib import Path

import holidays
import numpy as np
import pandas as pd
import xlsxwriter
from xlsxwriter.utility import xl_col_to_name

from auditkit.demo import LEDGER

ITEMS = pd.DataFrame(
    [
        ("Toner cartridge", "Office", 35.60, 0.025, 14, 0.2),
        ("Copy paper, box", "Office", 21.40, 0.020, 18, 0.2),
        ("Trade handbook", "Office", 48.00, 0.015, 4, 0.0),
        ("Oak board", "Timber", 64.00, 0.035, 24, 0.2),
        ("Pine batten", "Timber", 4.85, 0.030, 160, 0.2),
        ("Plywood sheet", "Timber", 38.50, 0.030, 30, 0.2),
        ("Brass hinge", "Hardware", 6.20, 0.020, 90, 0.2),
        ("Wood screws, tub", "Hardware", 12.75, 0.020, 25, 0.2),
        ("Saw blade", "Hardware", 57.00, 0.025, 6, 0.2),
        ("Varnish, 5 litres", "Finishes", 44.90, 0.025, 10, 0.2),
        ("Wood glue, 5 litres", "Finishes", 27.30, 0.020, 8, 0.2),
        ("Pallet delivery", "Haulage", 72.00, 0.040, 5, 0.2),
    ],
    columns=["item", "trade", "price", "haggling", "usual_quantity", "vat"],
)
BRANDS = ["Example", "Sample", "Specimen"]


def purchases(rows: int, seed: int) -> pd.DataFrame:
    """A year's invoices. Most of the earlier ones are checked; errors are planted in the rest."""
    rng = np.random.default_rng(seed)
    items = ITEMS.sample(rows, replace=True, random_state=rng, ignore_index=True)
    workdays = pd.bdate_range("2025-01-02", "2025-12-23")
    workdays = workdays.difference(pd.to_datetime(list(holidays.UK(subdiv="ENG", years=2025))))
    table = pd.DataFrame(
        {
            "Date": np.sort(rng.choice(workdays, rows)),
            "Invoice": [f"PI-{10001 + row}" for row in range(rows)],
            "Supplier": rng.choice(BRANDS, rows) + (" " + items["trade"] + " Ltd"),
            "Item": items["item"],
            "Quantity": np.ceil(items["usual_quantity"] * rng.lognormal(0, 0.5, rows)).astype(int),
            "Unit price": (items["price"] * rng.lognormal(0, items["haggling"])).round(2),
        }
    )
    checked = rng.random(rows) < np.where(table["Date"] < "2025-10-01", 0.8, 0.15)
    spare = table[~checked].sample(frac=1, random_state=rng)

    def one(item: str) -> int:
        return spare.index[spare["Item"] == item][0]

    # Three errors that still add up: a padded price, a slipped decimal point and an invented firm.
    table.loc[one("Toner cartridge"), "Unit price"] = 46.00
    table.loc[one("Wood screws, tub"), "Unit price"] = 127.50
    table.loc[one("Pallet delivery"), ["Supplier", "Unit price"]] = ["Phantom Freight Ltd", 125.00]
    table["Net"] = (table["Quantity"] * table["Unit price"]).round(2)
    # The invoice charges for half as much again as was delivered.
    table.loc[one("Oak board"), "Net"] *= 1.5
    table["VAT"] = (table["Net"] * items["vat"]).round(2)
    table["Gross"] = table["Net"] + table["VAT"]
    # The total was keyed wrongly.
    table.loc[one("Plywood sheet"), "Gross"] += 90
    table["Status"] = np.where(checked, "OK", "")
    # One invoice was entered twice.
    table = pd.concat([table, table.loc[[one("Varnish, 5 litres")]]])
    money = dict.fromkeys(["Net", "VAT", "Gross"], 2)
    return table.sort_values("Date", kind="stable", ignore_index=True).round(money)


def payroll(staff: int = 40, seed: int = 2) -> pd.DataFrame:
    """Seven months' pay. In July one person's pay is raised and the deductions follow it."""
    rng = np.random.default_rng(seed)
    hourly = pd.Series({"Apprentice": 12.5, "Joiner": 19.0, "Senior joiner": 24.0, "Manager": 31.0})
    people = pd.DataFrame(
        {
            "Employee": [f"E{101 + person}" for person in range(staff)],
            "Grade": rng.choice(hourly.index, staff, p=[0.2, 0.45, 0.25, 0.1]),
        }
    )
    months = pd.DataFrame({"Pay date": pd.date_range("2025-01-01", periods=7, freq="BME")})
    table = months.merge(people, how="cross")
    table["Hours"] = rng.integers(130, 181, len(table))
    gross = table["Hours"] * table["Grade"].map(hourly) * rng.lognormal(0, 0.015, len(table))
    gross[(table["Employee"] == "E117") & (table["Pay date"].dt.month == 7)] *= 1.2
    table["Gross pay"] = gross.round(2)
    table["Income tax"] = (0.2 * (gross - 1048).clip(0) + 0.2 * (gross - 4189).clip(0)).round(2)
    table["Pension"] = (0.05 * table["Gross pay"]).round(2)
    table["Net pay"] = (table["Gross pay"] - table["Income tax"] - table["Pension"]).round(2)
    return table


def takings(seed: int = 3) -> pd.DataFrame:
    """A shop that is quiet on holidays, yet shows a weekday's takings on Christmas Day 2025."""
    rng = np.random.default_rng(seed)
    days = pd.date_range("2022-01-01", "2025-12-31")
    by_weekday = np.array([900, 950, 1000, 1050, 1300, 1800, 1200])[days.day_of_week]
    season = 1 + 0.15 * np.cos(2 * np.pi * (days.day_of_year.to_numpy() - 350) / 365)
    growth = 1.04 ** (np.arange(len(days)) / 365)
    calendar = holidays.UK(subdiv="ENG")
    quiet = np.array([day in calendar for day in days]) & (days != "2025-12-25")
    amounts = by_weekday * season * growth * np.where(quiet, 0.25, 1)
    amounts *= rng.lognormal(0, 0.06, len(days))
    return pd.DataFrame({"Date": days, "Takings": amounts.round(2)})


def write_workbook(table: pd.DataFrame, path: Path) -> None:
    """The purchases as a bookkeeper would lay them out, with a title and a row of totals."""
    with xlsxwriter.Workbook(path) as book:
        book.set_properties({"created": datetime(2026, 1, 5)})  # so that the bytes repeat
        sheet = book.add_worksheet("Purchases")
        sheet.write("A1", "Demo Joinery Ltd", book.add_format({"bold": True, "font_size": 14}))
        subtitle = "Purchase ledger for 2025, in pounds. Every firm and figure is invented."
        sheet.write("A2", subtitle, book.add_format({"italic": True, "font_color": "#595959"}))
        header, last = 3, 3 + len(table)
        heading = {"bold": True, "font_color": "white", "bg_color": "#1F3864"}
        layouts = {"Date": "dd mmm yyyy", "Quantity": "#,##0"}
        for column, (name, values) in enumerate(table.items()):
            numeric = values.dtype.kind in "if"
            style = {"align": "right"} if numeric else {"align": "left", "indent": 1}
            style["num_format"] = layouts.get(name, "#,##0.00" if numeric else "General")
            width = {"Supplier": 26, "Item": 21}.get(name, 13)
            sheet.set_column(column, column, width)
            sheet.write(header, column, name, book.add_format(style | heading))
            sheet.write_column(header + 1, column, values, book.add_format(style))
            total = book.add_format(style | {"bold": True, "top": 1, "bottom": 6})
            if name in ("Net", "VAT", "Gross"):
                letter = xl_col_to_name(column)
                formula = f"=SUM({letter}{header + 2}:{letter}{last + 1})"
                sheet.write_formula(last + 1, column, formula, total, round(values.sum(), 2))
            else:
                sheet.write(last + 1, column, "Total" if column == 0 else None, total)
        sheet.freeze_panes(header + 1, 0)
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)
        sheet.repeat_rows(header)


def write_all(examples: Path, demo: Path) -> None:
    tables = {"purchases": purchases(400, seed=1), "payroll": payroll(), "takings": takings()}
    for name, table in tables.items():
        table.to_csv(
            examples / f"{name}.csv", index=False, float_format="%.2f", lineterminator="\n"
        )
    write_workbook(purchases(900, seed=0), demo / LEDGER)


if __name__ == "__main__":
    here = Path(__file__).resolve().parent
    write_all(here, here.parent / "auditkit" / "demo")
