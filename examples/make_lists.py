"""Make the master lists that go with the example ledgers. Every firm and number is invented.

python examples/make_lists.py
"""

from pathlib import Path

import numpy as np
import pandas as pd

HERE = Path(__file__).resolve().parent


def contact_details(count: int, street: str, first_line: int, seed: int) -> pd.DataFrame:
    """No bank has the sort code 00-00-01, and these telephone numbers are kept for fiction."""
    rng, numbers = np.random.default_rng(seed), np.arange(count)
    return pd.DataFrame(
        {
            "Address": [f"{2 * number + 1} {street}" for number in numbers],
            "Phone": [f"01632 960{first_line + number}" for number in numbers],
            "Sort code": "00-00-01",
            "Bank account": rng.integers(10**7, 10**8, count),
        }
    )


def staff(payroll: pd.DataFrame) -> pd.DataFrame:
    """One employee left in April and is still paid, and one on the payroll is not on the list."""
    codes = pd.Series(payroll["Employee"].unique(), name="Employee")
    hired = pd.date_range("2016-01-04", periods=len(codes), freq="11W-MON")
    table = codes.to_frame().assign(**{"Hire date": hired, "Leaving date": pd.NaT})
    table = table.join(contact_details(len(codes), "Sample Road", 100, seed=1))
    table.loc[codes == "E109", "Leaving date"] = pd.Timestamp("2025-04-30")
    return table[codes != "E131"]


def suppliers(purchases: pd.DataFrame, employees: pd.DataFrame) -> pd.DataFrame:
    """One firm is not on the list, one is blocked, and one banks where an employee does."""
    names = pd.Series(sorted(set(purchases["Supplier"]) - {"Phantom Freight Ltd"}))
    table = pd.DataFrame(
        {
            "Supplier no": [f"S{201 + number}" for number in names.index],
            "Name": names.str.replace("Ltd", "Limited").str.upper(),
            "Status": np.where(names == "Sample Haulage Ltd", "Blocked", "Active"),
            "Created": pd.date_range("2019-02-18", periods=len(names), freq="17W-MON"),
        }
    ).join(contact_details(len(names), "Example Way", 500, seed=2))
    table.loc[names == "Example Haulage Ltd", "Bank account"] = employees["Bank account"].iloc[21]
    return table


def write_all(folder: Path) -> None:
    employees = staff(pd.read_csv(HERE / "payroll.csv"))
    firms = suppliers(pd.read_csv(HERE / "purchases.csv"), employees)
    for name, table in {"staff": employees, "suppliers": firms}.items():
        table.to_csv(folder / f"{name}.csv", index=False, lineterminator="\n")


if __name__ == "__main__":
    write_all(HERE)
