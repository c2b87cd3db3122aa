"""Improper entries planted in a general ledger: what share is met in the first 30 leads?

Usage: python benchmarks/journals.py LEDGER [FIRST_SEED [SEEDS [schemes | slips]]]

Each scheme is a way in which books are really misstated, and is planted once for each seed. Its
money is that of an entry between the 85th and 97th percentile by size, so size alone finds none.
The ledger's own oddities count as misses.
"""

import sys

import numpy as np
import pandas as pd

import auditkit
from auditkit import pipeline
from auditkit.read import read_ledger
from auditkit.settings import Settings

FIRST = 30
ROLES = ("entry", "date", "account", "description", "user")


def read_journal(path):
    """The ledger's lines under plain headings."""
    seen = pipeline.preview(path, Settings())
    names = {role.title(): seen.columns.roles[role] for role in ROLES if role in seen.columns.roles}
    names["Amount"] = seen.columns.target
    table = read_ledger([path], Settings()).table
    lines = pd.DataFrame({plain: table[name] for plain, name in names.items()})
    return lines.dropna(subset="Amount").assign(Scheme="")


class Schemes:
    """Alters a journal. Every public method plants one scheme, if the ledger allows it."""

    def __init__(self, lines, seed):
        self.lines, self.rng = lines.copy(), np.random.default_rng(seed)
        sizes = lines.Amount.clip(lower=0).groupby(lines.Entry).sum()
        self.low, self.high = sizes.quantile([0.85, 0.97])
        self.use = lines.groupby("Account").Entry.nunique()
        self.debited = (lines.Amount > 0).groupby(lines.Account).mean()[self.use >= 8]
        self.numbers = iter(range(1, 1000))

    def capitalised_cost(self):
        """A routine cost is debited to an account of another class."""
        entry = self._entry(lambda rows: rows.Account.isin(self._costs) & self._sizeable(rows))
        line = entry.Amount.idxmax()
        other = self.use.index[self.use.index.str[0] != entry.Account[line][0]]
        entry.loc[line, "Account"] = self._pick(other.difference(entry.Account))
        return entry

    def fictitious_income(self):
        """Income is booked on the last day against an account that never meets it."""
        entry = self._new(self._pick(self.debited.index), self._pick(self._income), self._money())
        return entry.assign(Date=self.lines.Date.max(), Description="Accrued income")

    def cost_released(self):
        """A cost account is credited to lift the result."""
        return self._new(self._pick(self.debited.index), self._pick(self._costs), self._money())

    def window_dressing(self):
        """A sum is moved on the last day of a month, and moved back three days later."""
        entry = self._new(*self.rng.choice(self.debited.index, 2, replace=False), self._money())
        entry["Date"] += pd.offsets.MonthEnd(0)
        back = entry.assign(Amount=-entry.Amount, Date=entry.Date + pd.Timedelta(days=3))
        return pd.concat([entry, self._renumbered(back)])

    def skimmed_line(self):
        """Part of a debit in a longer entry is diverted to another account."""
        entry = self._entry(lambda rows: (self._length(rows) > 2) & (rows.Amount > self.low))
        line = entry.Amount.idxmax()
        taken = round(0.6 * entry.Amount[line], 2)
        entry.loc[line, "Amount"] -= taken
        account = self._pick(self.use.index.difference(entry.Account))
        return pd.concat([entry, entry.loc[[line]].assign(Account=account, Amount=taken)])

    def posted_twice(self):
        """An entry is posted again two days later."""
        entry = self._entry(self._sizeable)
        again = entry.assign(Date=entry.Date + pd.Timedelta(days=2))
        return pd.concat([entry, self._renumbered(again)])

    def parked(self):
        """A credit goes to an account that is otherwise hardly used."""
        entry = self._entry(self._sizeable)
        entry.loc[entry.Amount.idxmin(), "Account"] = self._pick(self.use.nsmallest(8).index)
        return entry

    def borrowed_description(self):
        """A payment hides behind the description of another routine."""
        routines = self.lines.groupby("Description").Entry.nunique()
        entry = self._entry(self._sizeable)
        others = routines.index[routines >= 8].difference(entry.Description)
        return entry.assign(Description=self._pick(others))

    def drip(self):
        """Four smaller entries move money between the same two accounts."""
        accounts = self.rng.choice(self.debited.index, 2, replace=False)
        return pd.concat(self._new(*accounts, round(self._money() / 2, 2)) for _ in range(4))

    def added_digit(self):
        """Every line of a routine entry is ten times too large."""
        entry = self._entry(lambda rows: self._sizeable(rows, 10) & (self._length(rows) <= 4))
        return entry.assign(Amount=(10 * entry.Amount).round(2))

    def borrowed_login(self):
        """An entry is made by a user who never touches its accounts."""
        entry = self._entry(self._sizeable)
        usual = self.lines.User[self.lines.Account == entry.Account[entry.Amount.idxmax()]]
        return entry.assign(User=self._pick(sorted(set(self.lines.User) - set(usual))))

    def planted(self):
        for name in (name for name in vars(type(self)) if name[0] != "_" and name != "planted"):
            try:
                altered = getattr(self, name)().assign(Scheme=name)
            except (ValueError, AttributeError, KeyError):  # no such entry, or no such column
                continue
            self._put(altered)
        return self.lines

    def _put(self, altered):
        kept = self.lines[~self.lines.Entry.isin(altered.Entry)]
        self.lines = pd.concat([kept, altered], ignore_index=True)

    @property
    def _costs(self):
        return self.debited.index[self.debited > 0.9]

    @property
    def _income(self):
        return self.debited.index[self.debited < 0.1]

    def _pick(self, values):
        return list(values)[self.rng.integers(len(values))]

    def _money(self):
        return round(self.rng.uniform(self.low, self.high), 2)

    def _sizeable(self, rows, times=1):
        return (times * rows.Amount).between(self.low, self.high)

    def _length(self, rows):
        return rows.groupby("Entry").Amount.transform("size")

    def _entry(self, suits):
        rows = self.lines[self.lines.Scheme == ""]
        return rows[rows.Entry == self._pick(rows.Entry[suits(rows)].unique())].copy()

    def _renumbered(self, entry):
        return entry.assign(Entry=f"{entry.Entry.iloc[0]}-{next(self.numbers)}")

    def _new(self, debit, credit, amount):
        line = self._entry(lambda rows: rows.Account == debit).iloc[[0, 0]]
        return self._renumbered(line.assign(Account=[debit, credit], Amount=[amount, -amount]))


class Slips(Schemes):
    """A second set, of quieter alterations. An added entry is numbered among those of its day."""

    posted_twice, window_dressing = Schemes.posted_twice, Schemes.window_dressing
    borrowed_login = Schemes.borrowed_login

    def dropped_digit(self):
        """An entry is booked at a tenth or a hundredth."""
        return self._scaled(self._plain(), self._pick([0.1, 0.01]))

    def new_account(self):
        """A debit goes to an account that was opened beside the right one."""
        entry = self._plain()
        line = entry.Amount.idxmax()
        beside = {f"{entry.Account[line][:-1]}{digit}" for digit in range(10)}
        entry.loc[line, "Account"] = self._pick(sorted(beside - set(self.use.index)))
        return entry

    def padded_line(self):
        """One debit in a batch is raised, and so is its largest credit."""
        entry = self._entry(lambda rows: (self._length(rows) > 3) & (rows.Amount > 0))
        lines = [self._pick(entry.index[entry.Amount > 0]), entry.Amount.idxmin()]
        entry.loc[lines, "Amount"] += self._money() * np.array([1, -1])
        return entry

    def recoded_line(self):
        """The largest debit in a batch goes to another cost."""
        entry = self._entry(lambda rows: (self._length(rows) > 3) & self._sizeable(rows))
        entry.loc[entry.Amount.idxmax(), "Account"] = self._other_cost(entry)
        return entry

    def written_off(self):
        """Part of a debit is written off as a cost."""
        entry = self._plain()
        line = entry.Amount.idxmax()
        taken = round(self.rng.uniform(0.2, 0.6) * entry.Amount[line], 2)
        entry.loc[line, "Amount"] -= taken
        cost = entry.loc[[line]].assign(Account=self._other_cost(entry), Amount=taken)
        return pd.concat([entry, cost])

    def backdated(self):
        """An entry keeps its number, and is dated one to three months earlier."""
        entry = self._entry(self._sizeable)
        return entry.assign(Date=entry.Date - pd.Timedelta(days=self.rng.integers(30, 100)))

    def invented_supplier(self):
        """An ordinary cost is paid in three months under a new name."""
        entry = self._entry(lambda rows: rows.Account.isin(self._costs) & (self._length(rows) < 4))
        entry["Description"], size = "Example Services", entry.Amount.clip(lower=0).sum()
        months = (entry.assign(Date=entry.Date + pd.DateOffset(months=n)) for n in range(3))
        return pd.concat(self._renumbered(self._scaled(e, self._money() / size)) for e in months)

    def split(self):
        """An entry is made in three parts."""
        entry = self._plain()
        first, *rest = (self._scaled(entry, share) for share in self.rng.dirichlet([60] * 3))
        return pd.concat([first, *map(self._renumbered, rest)])

    def _plain(self):
        return self._entry(lambda rows: self._sizeable(rows) & (self._length(rows) < 4))

    def _other_cost(self, entry):
        return self._pick(self._costs.difference(entry.Account))

    def _scaled(self, entry, times):
        amounts = (times * entry.Amount).round(2)
        amounts[amounts.abs().idxmax()] -= amounts.sum()
        return entry.assign(Amount=amounts.round(2))

    def _renumbered(self, entry):
        """Marks it as following the entry nearest in date, for `planted` to number."""
        nearest = (self.lines.Date - entry.Date.iloc[0]).abs().idxmin()
        return entry.assign(Entry=f"{self.lines.Entry[nearest]}+{next(self.numbers)}")

    def planted(self):
        """Each added entry takes the next number of its series, and later ones move up."""
        lines = super().planted()
        parts = lines.Entry.astype("str").str.extract(r"^(.*?)(\d+)(\D*?)((?:\+\d+)*)$").dropna()
        series, digits, suffix, added = (parts[n] for n in range(4))
        order = pd.DataFrame({"series": series, "number": digits.astype(int), "added": added})
        steps = order.drop_duplicates().sort_values(list(order))
        steps["shift"] = steps.added.ne("").groupby(steps.series).cumsum()
        numbers = order.number + order.merge(steps, how="left")["shift"].to_numpy()
        padded = [str(n).zfill(len(old)) for n, old in zip(numbers, digits, strict=True)]
        return lines.assign(Entry=(series + padded + suffix).combine_first(lines.Entry))


def found(lines):
    """For each scheme, whether auditkit and the list of the largest entries meet it."""
    sizes = lines.Amount.clip(lower=0).groupby(lines.Entry).sum()
    lists = {
        "auditkit": auditkit.audit(lines.drop(columns="Scheme")).leads["rows"][:FIRST],
        "largest": [lines.index[lines.Entry == entry] for entry in sizes.nlargest(FIRST).index],
    }
    for scheme in lines.Scheme[lines.Scheme != ""].unique():
        own = lines.Scheme == scheme
        met = {
            name: any(len(rows) and own[list(rows)].mean() >= 0.5 for rows in leads)
            for name, leads in lists.items()
        }
        yield {"scheme": scheme, **met}


def main(path, first_seed=0, seeds=5, which="schemes"):
    lines, seeds = read_journal(path), range(int(first_seed), int(first_seed) + int(seeds))
    planter = {"schemes": Schemes, "slips": Slips}[which]
    table = pd.DataFrame(row for seed in seeds for row in found(planter(lines, seed).planted()))
    print(table.groupby("scheme").mean().round(2).to_string(), end="\n\n")
    print(table.mean(numeric_only=True).round(2).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
