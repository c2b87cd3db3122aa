"""Payment schemes planted in real payment lists, with nothing marked: are they in the first leads?

The schemes follow the usual accounts of billing, card and expense fraud. A scheme is met if one of
the first 30 leads has at least half of its rows in that scheme. The ledgers' own oddities compete
for those places.

python benchmarks/schemes.py --data ../shared/data
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path

import numpy as np
import pandas as pd
from trials import options, show

import auditkit

FIRST = 30  # leads that an auditor has time to follow up
MOST_ROWS = 15_000
LEFT_LARGEST = 15  # real rows that stay larger than any planted one
DAY = pd.Timedelta(days=1)
# Each file's heading for each role. The headings are kept, as auditkit must find their roles.
SOURCES = {
    "ledgers/wvu_purchase_orders": {
        "date": "Approved Date",
        "party": "Supplier",
        "amount": "Amount",
        "buyer": "Buyer",
        "document": "Number",
        "category": "Category",
    },
    "ledgers/birmingham_pcard": {
        "date": "TRANS DATE",
        "party": "MERCHANT NAME",
        "amount": "ORIGINAL GROSS AMT",
        "buyer": "CARD NUMBER",
        "category": "TRANS CAC DESC 1",
    },
    "ledgers/canada_travel": {
        "date": "start_date",
        "party": "traveller",
        "amount": "total",
        "document": "ref_number",
        "category": "destination_en",
    },
    "masters/adventureworks_orders": {
        "date": "OrderDate",
        "party": "VendorID",
        "amount": "TotalDue",
        "buyer": "EmployeeID",
        "document": "PurchaseOrderID",
    },
}
TRADES = ("Harlow Facilities", "Quayside Supply", "Tern Consulting", "Alder Media", "Pike Repairs")

Leads = list[set[int]]  # in rank order; each holds the labels of its rows


@dataclass(frozen=True)
class Payments:
    """A payment list whose columns are named by role. `scheme` names what was planted in a row."""

    name: str
    rows: pd.DataFrame
    headings: dict[str, str]
    limit: float = 0.0


def payment_lists(data: Path) -> Iterator[Payments]:
    for source, headings in SOURCES.items():
        rows = pd.read_csv(data / f"{source}.csv.gz", dtype="str")[list(headings.values())]
        rows = rows.set_axis(list(headings), axis=1).dropna(subset=["date", "party", "amount"])
        rows["date"] = pd.to_datetime(rows["date"], format="ISO8601").dt.normalize()
        rows["amount"] = rows["amount"].astype(float)
        if "wvu" in source:  # one row for each order
            totals = rows.groupby("document")["amount"].transform("sum")
            rows = rows.assign(amount=totals).drop_duplicates("document")
        if "birmingham" in source:
            rows = rows[rows["date"].dt.year == 2017]
        yield Payments(Path(source).name, rows.round({"amount": 2}), headings)


class UnsuitedError(Exception):
    """The ledger has no column or party that the scheme needs."""


class Planter:
    """Adds schemes to a ledger, each at a party of its own and with a size of its own."""

    def __init__(self, rows: pd.DataFrame, rng: np.random.Generator) -> None:
        self.rows, self.rng = rows.reset_index(drop=True).assign(scheme=""), rng
        self.falling = np.sort(rows["amount"])[::-1]
        self.ceiling = self.falling[LEFT_LARGEST]
        self.limit = float(f"{rows['amount'].quantile(0.97):.0e}")
        self.start, self.end = rows["date"].quantile([0.03, 0.97]).dt.normalize()
        self.named = rows["party"].str.contains(" ").mean() > 0.3
        self.scheme, self.size = "", 0.0

    def plant(self, scheme: Callable[["Planter"], None]) -> None:
        """The size is that of a large real row, from about the 20th down to the top 2%."""
        rank = np.exp(self.rng.uniform(np.log(20), np.log(max(60, len(self.falling) / 50))))
        self.scheme, self.size = scheme.__name__.replace("_", " "), self.falling[int(rank)]
        scheme(self)

    def history(self, suits: Callable[[pd.DataFrame], object], fewest: int = 1) -> pd.DataFrame:
        """The payments, in date order, of a random untouched party that suits."""
        rows = self.rows
        free = rows[~rows["party"].isin(rows["party"][rows["scheme"] != ""]) & (rows["amount"] > 0)]
        parties = free.groupby("party").indices
        for party in self.rng.permutation([p for p, at in parties.items() if len(at) >= fewest]):
            own = free.iloc[parties[party]].sort_values("date", kind="stable")
            if suits(own):
                return own
        raise UnsuitedError

    def near_size(self, amounts: pd.Series | float) -> pd.Series | bool:
        return (amounts >= 0.6 * self.size) & (amounts <= min(2 * self.size, self.ceiling))

    def any_of(self, rows: pd.DataFrame, count: int = 1) -> pd.DataFrame:
        if rows.empty:
            raise UnsuitedError
        return rows.sample(count, replace=count > len(rows), random_state=self.rng)

    def days(self, count: int, within: int) -> pd.DatetimeIndex:
        """Working days in a period of this length, in the ledger's second half."""
        last = self.end - (self.end - self.start) * self.rng.uniform(0, 0.3)
        first = max(last - within * DAY, self.start + (self.end - self.start) / 3)
        days = pd.bdate_range(first, last)
        return days[np.sort(self.rng.choice(len(days), count, replace=count > len(days)))]

    def new_party(self) -> str:
        """A name or number in the ledger's own style."""
        known = self.rows["party"]
        if self.named:
            trade = self.rng.choice([t for t in TRADES if t.lower() not in set(known.str.lower())])
            return trade.upper() if known.str.isupper().mean() > 0.5 else trade.lower()
        last = known.max()
        stem = last.rstrip("0123456789")
        return f"{stem}{int(last[len(stem) :]) + 1:0{len(last) - len(stem)}}"

    def other_buyer(self, row: pd.DataFrame) -> str:
        if "buyer" not in row:
            raise UnsuitedError
        return self.any_of(self.rows[~self.rows["buyer"].isin(row["buyer"])])["buyer"].item()

    def add(self, like: pd.DataFrame, **cells: object) -> None:
        """New rows. Each gets an unused document number that resembles those of its date."""
        new = like.reset_index(drop=True).assign(**cells, scheme=self.scheme)
        new["date"] = new["date"].map(pd.offsets.BDay().rollforward)
        new["amount"] = self._capped(new["amount"])
        if "document" in new and "document" not in cells:
            used = set(self.rows["document"])
            new["document"] = [self._unused_number(date, used) for date in new["date"]]
        self.rows = pd.concat([self.rows, new], ignore_index=True)

    def alter(self, rows: pd.DataFrame, factors: np.ndarray | float = 1.0) -> None:
        """Count real rows as part of the scheme, perhaps with other amounts."""
        self.rows.loc[rows.index, "amount"] = self._capped(rows["amount"] * factors)
        self.rows.loc[rows.index, "scheme"] = self.scheme

    def _capped(self, amounts: pd.Series) -> pd.Series:
        under = self.ceiling * self.rng.uniform(0.8, 1, len(amounts))
        return amounts.where(amounts <= self.ceiling, under).round(2)

    def _unused_number(self, date: pd.Timestamp, used: set[str]) -> str:
        near = self.rows["document"][(self.rows["date"] - date).abs().idxmin()]
        stem = near.rstrip("0123456789")
        digits, number = len(near) - len(stem), int(near[len(stem) :] or 0)
        while (document := f"{stem}{number:0{digits}}") in used:
            number += int(self.rng.integers(1, 40))
        used.add(document)
        return document


def steady(own: pd.DataFrame, within: float) -> bool:
    return np.log(own["amount"]).std() < within


def slipped_decimal(p: Planter) -> None:
    """A bill is paid ten times over, to a party whose bills vary."""

    def suited(own: pd.DataFrame) -> pd.Series:
        return p.near_size(10 * own["amount"]) & (4 * own["amount"] > own["amount"].max())

    own = p.history(lambda own: suited(own).any(), fewest=5)
    p.alter(p.any_of(own[suited(own)]), 10)


def _three_bills(p: Planter) -> pd.DataFrame:
    """Consecutive bills of one party and quarter that add up to about the size."""

    def last_bills(own: pd.DataFrame) -> np.ndarray:
        amounts = own["amount"]
        close = own["date"].diff(2) <= 90 * DAY
        distinct = (~amounts.duplicated(keep=False)).rolling(3).sum() == 3
        return np.flatnonzero(close & distinct & p.near_size(amounts.rolling(3).sum()))

    own = p.history(lambda own: len(last_bills(own)), fewest=3)
    last = p.rng.choice(last_bills(own))
    return own.iloc[last - 2 : last + 1]


def resubmitted_batch(p: Planter) -> None:
    """Three bills of one party are entered again on one day, some weeks later."""
    p.alter(bills := _three_bills(p))
    p.add(bills, date=bills["date"].max() + p.rng.integers(15, 60) * DAY)


def statement_paid(p: Planter) -> None:
    """A statement is paid as well as the three bills that it lists."""
    p.alter(bills := _three_bills(p))
    later = bills["date"].max() + p.rng.integers(5, 30) * DAY
    p.add(bills.tail(1), date=later, amount=bills["amount"].sum())


def _large_bill(p: Planter) -> pd.DataFrame:
    """A bill of about the size, whose amount no other has."""
    single = p.rows.drop_duplicates("amount", keep=False)
    large = single.index[p.near_size(single["amount"])]
    own = p.history(lambda own: own.index.isin(large).any())
    return p.any_of(own[own.index.isin(large)])


def claimed_by_two(p: Planter) -> None:
    """A colleague puts the same bill through."""
    bill = _large_bill(p)
    buyer = p.other_buyer(bill)
    p.alter(bill)
    p.add(bill, buyer=buyer, date=bill["date"].item() + p.rng.integers(0, 12) * DAY)


def paid_to_second_record(p: Planter) -> None:
    """A bill is paid again to a second record of the party, with its own spelling or number."""
    p.alter(bill := _large_bill(p))
    name = bill["party"].item()
    suffix = " CO" if name.isupper() else " co"
    spellings = [name + suffix, name[:3] + name[4:], name.replace(" ", "", 1) + "."]
    cells = {"document": bill["document"].item()} if "document" in bill else {}
    party = p.rng.choice(spellings) if p.named else p.new_party()
    p.add(bill, party=party, date=bill["date"].item() + p.rng.integers(7, 50) * DAY, **cells)


def creeping_price(p: Planter) -> None:
    """A steady party's later bills grow a little each time, to about double."""

    def suits(own: pd.DataFrame) -> bool:
        total = own["amount"].sum()
        return steady(own, 0.35) and total > 4 * p.size and own["amount"].max() < p.ceiling / 2

    own = p.history(suits, fewest=8)
    later = own.iloc[len(own) // 3 :]
    p.alter(later, np.geomspace(1.08, p.rng.uniform(1.8, 2.5), len(later)))


def extra_instalments(p: Planter) -> None:
    """A standing charge is paid three more times, between its usual dates."""

    def charges(own: pd.DataFrame) -> pd.DataFrame:
        return own[own["amount"] == own["amount"].mode().iloc[-1]]

    def suits(own: pd.DataFrame) -> bool:
        gaps, amount = charges(own)["date"].diff().dropna().dt.days, own["amount"].mode().iloc[-1]
        regular = len(gaps) >= 5 and gaps.min() > max(6, 0.6 * gaps.median())
        return regular and p.size / 6 < amount < p.ceiling

    usual = charges(p.history(suits, fewest=6))
    p.alter(extra := p.any_of(usual, 3))
    p.add(extra, date=extra["date"].to_numpy() + usual["date"].diff().min() // 2)


def kickback(p: Planter) -> None:
    """One buyer pays a shared party two or three times what the other buyers do."""
    if "buyer" not in p.rows:
        raise UnsuitedError

    def theirs(own: pd.DataFrame) -> pd.DataFrame:
        counts = own["buyer"].value_counts()
        return own[own["buyer"].isin(counts.index[counts.between(4, len(own) / 3)][:1])]

    def suits(own: pd.DataFrame) -> bool:
        amounts = theirs(own)["amount"]
        return steady(own, 0.8) and amounts.sum() > p.size and amounts.max() < p.ceiling / 2

    p.alter(theirs(p.history(suits, fewest=12)), p.rng.uniform(2, 3))


def shell_company(p: Planter) -> None:
    """A new party bills one buyer for uneven sums that grow as the scheme goes unnoticed."""
    count = int(p.rng.integers(5, 14))
    amounts = p.size * np.geomspace(0.12, 0.9, count) * p.rng.lognormal(0, 0.2, count)
    like = p.any_of(p.any_of(p.rows), count)
    p.add(like, party=p.new_party(), date=p.days(count, 200), amount=amounts)


def trial_then_strike(p: Planter) -> None:
    """A new party gets a token payment and, once that has passed, two large ones."""
    amounts = p.size * np.array([0.01, 1, 1]) * p.rng.uniform(0.7, 1.3, 3)
    p.add(p.any_of(p.any_of(p.rows), 3), party=p.new_party(), date=p.days(3, 30), amount=amounts)


def ghost(p: Planter) -> None:
    """A party that had stopped is paid again, the same large sum every four weeks."""
    middle = p.start + (p.end - p.start) / 2
    own = p.history(lambda own: own["date"].max() < middle and own["amount"].max() < p.size / 4, 2)
    dates = pd.date_range(end=p.end, periods=p.rng.integers(4, 7), freq="28D")
    p.add(p.any_of(own.tail(1), len(dates)), date=dates, amount=p.size * p.rng.uniform(0.5, 0.9))


def divided_order(p: Planter) -> None:
    """An order above the limit goes through in uneven parts within a week."""
    count = int(p.rng.integers(3, 6))
    own = p.history(lambda own: len(own) < 40 and own["amount"].max() < p.limit, fewest=2)
    amounts = p.limit * p.rng.uniform(0.5, 0.99, count)
    p.add(p.any_of(own.tail(1), count), date=p.days(count, 7), amount=amounts)


def false_bills_of_a_real_party(p: Planter) -> None:
    """An occasional party sends a dozen bills of its usual size in three weeks."""
    own = p.history(lambda own: len(own) < 15 and 0.2 < own["amount"].median() / p.size < 0.6, 4)
    count = int(p.rng.integers(9, 15))
    amounts = own["amount"].median() * p.rng.lognormal(0.1, 0.25, count)
    p.add(p.any_of(own, count), date=p.days(count, 21), amount=amounts)


def spending_spree(p: Planter) -> None:
    """A buyer of small things makes large purchases from parties new to them, in a fortnight."""
    if "buyer" not in p.rows:
        raise UnsuitedError
    amounts = p.rows.groupby("buyer")["amount"]
    modest = (amounts.transform("max") < p.size / 3) & (amounts.transform("size") >= 8)
    buyer = p.any_of(p.rows[modest])["buyer"].item()
    known = p.rows["party"][(p.rows["buyer"] == buyer) | (p.rows["scheme"] != "")]
    count = int(p.rng.integers(6, 11))
    like = p.any_of(p.rows[~p.rows["party"].isin(known) & (p.rows["amount"] > p.size / 4)], count)
    p.add(like, buyer=buyer, date=p.days(count, 14), amount=p.size * p.rng.uniform(0.3, 0.9, count))


# Those that few parties suit come first.
SCHEMES = (
    extra_instalments,
    creeping_price,
    kickback,
    slipped_decimal,
    resubmitted_batch,
    statement_paid,
    claimed_by_two,
    paid_to_second_record,
    ghost,
    divided_order,
    false_bills_of_a_real_party,
    shell_company,
    trial_then_strike,
    spending_spree,
)


def with_schemes(ledger: Payments, seed: int) -> Payments:
    """Whole buyers up to MOST_ROWS rows, with each scheme that suits, in date order."""
    rng, rows = np.random.default_rng(seed), ledger.rows
    if len(rows) > MOST_ROWS:
        sizes = rows.groupby("buyer").size().sample(frac=1, random_state=rng)
        rows = rows[rows["buyer"].isin(sizes.index[sizes.cumsum() <= MOST_ROWS])]
    planter = Planter(rows, rng)
    for scheme in SCHEMES:
        try:
            planter.plant(scheme)
        except UnsuitedError:
            continue
    rows = planter.rows.sample(frac=1, random_state=rng).sort_values("date", kind="stable")
    return replace(ledger, rows=rows.reset_index(drop=True), limit=planter.limit)


def auditkit_leads(ledger: Payments) -> Leads:
    table = ledger.rows[list(ledger.headings)].rename(columns=ledger.headings)
    return [set(rows) for rows in auditkit.audit(table, approval_limit=ledger.limit).leads["rows"]]


def largest(ledger: Payments) -> Leads:
    return [{row} for row in ledger.rows["amount"].nlargest(FIRST).index]


def usual_scripts(ledger: Payments) -> Leads:
    """Four common tests, each sorted by money and worked in turn."""
    rows = ledger.rows[ledger.rows["amount"] > 0]
    by_party = rows.groupby("party")

    def groups(some: pd.DataFrame, keys: list, fewest: int) -> Leads:
        totals = some.groupby(keys)["amount"].agg(["sum", "size", lambda x: set(x.index)])
        return list(totals[totals["size"] >= fewest].nlargest(FIRST, "sum").iloc[:, -1])

    under = rows[rows["amount"].between(ledger.limit / 3, ledger.limit)]
    outsized = rows[rows["amount"] > 5 * by_party["amount"].transform("median")]
    lists = (
        groups(rows, ["party", "amount"], 2),
        groups(under, ["party", under["date"].dt.to_period("W")], 2),
        groups(rows[by_party["date"].transform("min") > rows["date"].quantile(0.4)], ["party"], 3),
        largest(replace(ledger, rows=outsized)),
    )
    return [lead for turn in zip_longest(*lists) for lead in turn if lead]


RANKERS = {"auditkit": auditkit_leads, "largest": largest, "usual scripts": usual_scripts}


def outcomes(ledger: Payments, rankers: list[str]) -> Iterator[dict[str, object]]:
    """For each scheme in the ledger, whether each ranker's first leads meet it."""
    firsts = {name: RANKERS[name](ledger)[:FIRST] for name in rankers}
    for scheme, labels in ledger.rows[ledger.rows["scheme"] != ""].groupby("scheme").groups.items():
        met = {
            name: any(lead and len(lead & set(labels)) >= len(lead) / 2 for lead in leads)
            for name, leads in firsts.items()
        }
        yield {"ledger": ledger.name, "scheme": scheme, **met}


def main() -> None:
    parser = options(__doc__, seeds=4)
    parser.add_argument("--only", nargs="+", choices=RANKERS, default=list(RANKERS))
    given = parser.parse_args()
    found = pd.DataFrame(
        outcome
        for ledger in payment_lists(given.data)
        for seed in range(given.seeds)
        for outcome in outcomes(with_schemes(ledger, seed), given.only)
    )
    for key in ("ledger", "scheme"):
        show(found.groupby(key)[given.only].mean())
    print(f"Of all {len(found)} schemes:\n{found[given.only].mean().round(3).to_string()}")


if __name__ == "__main__":
    main()
