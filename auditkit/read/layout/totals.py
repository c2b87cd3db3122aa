"""Checking the totals that a file prints against the records around them."""

from dataclasses import dataclass

import numpy as np

from auditkit.phrases import count, money

UNITS = 10_000  # sums are kept in whole hundredths of a cent
HALF_CENT = 0.005
MOST_LISTED = 5


def in_units(amounts: np.ndarray) -> np.ndarray:
    return np.rint(np.clip(np.nan_to_num(amounts), -1e14, 1e14) * UNITS).astype(np.int64)


def _cents(units: int) -> set[int]:
    """The cent, or the two that lie either side."""
    return {units * 100 // UNITS, -(-units * 100 // UNITS)}


@dataclass(frozen=True)
class RunningSum:
    """The sums of the checked columns, and the count of records, down to some row."""

    sums: list[int]
    records: int


@dataclass(frozen=True)
class PrintedTotal:
    """The figures of a row that may be a total, and the running sum above it."""

    row: int
    amounts: dict[int, int]  # by checked column
    at: RunningSum


class TotalChecker:
    """Compares each printed total with the sum of its records.

    A total may cover the records since any earlier break: a heading, a gap or another total.
    """

    def __init__(self, columns: list[str], every: bool) -> None:
        self.columns = columns
        self.every = every  # must all of a row's figures agree, or may some be averages and such?
        self.start = self.section = self.gap = RunningSum([0] * len(columns), 0)
        self.breaks: list[dict[int, int]] = [{0: 0} for _ in columns]  # cents -> records before
        self.agreed: list[tuple[int, PrintedTotal]] = []  # with the count of records covered
        self.open: list[tuple[PrintedTotal, RunningSum]] = []  # with the start of its section

    def add_break(self, at: RunningSum, section: bool) -> None:
        if self.open and section and self._covers(self.open[-1][0], self.open[-1][0].at, at):
            total, _ = self.open.pop()  # it stood above its records
            self.agreed.append((at.records - total.at.records, total))
        for known, units in zip(self.breaks, at.sums, strict=True):
            for cent in _cents(units):
                known.setdefault(cent, at.records)
        self.gap = at
        if section:
            self.section = at

    def closes_section(self, total: PrintedTotal, least: int) -> bool:
        """Whether these figures are the sum of at least `least` records just above them."""
        return any(total.amounts.values()) and any(
            total.at.records - since.records >= least and self._covers(total, since, total.at)
            for since in (self.section, self.gap, self.start)
        )

    def add_total(self, total: PrintedTotal) -> None:
        since = [
            [known[cent] for cent in _cents(total.at.sums[column] - units) if cent in known]
            for column, units in total.amounts.items()
            for known in [self.breaks[column]]
        ]
        section = self.section
        self.add_break(total.at, section=True)
        if not since:
            return
        if all(since) if self.every else any(since):
            # Sums of zero fit many breaks, so the shortest run that fits every figure is named.
            self.agreed.append((total.at.records - max(min(one) for one in since if one), total))
        else:
            self.open.append((total, section))

    def _covers(self, total: PrintedTotal, since: RunningSum, until: RunningSum) -> bool:
        agree = [
            not _cents(units).isdisjoint(_cents(until.sums[column] - since.sums[column]))
            for column, units in total.amounts.items()
        ]
        return any(agree) and (all(agree) or not self.every)

    def finish(
        self, end: RunningSum, parts: list[RunningSum], title: str
    ) -> tuple[list[str], list[str]]:
        """Sentences on the totals that agree and on those that do not.

        A total may also be that of the whole sheet, or of one of its `parts` (a currency, or
        debits less credits).
        """
        self.add_break(end, section=True)
        wrong = []
        for total, section in self.open:
            whole = next(
                (one for one in (end, *parts) if self._covers(total, self.start, one)), None
            )
            if whole:
                self.agreed.append((whole.records, total))
            else:
                wrong.append(self._differs(total, section, title))
        if len(wrong) > MOST_LISTED:
            more = len(wrong) - MOST_LISTED
            wrong[MOST_LISTED:] = [f"{count(more, 'more total')} in {title} do not agree either."]
        return self._agreements(title), wrong

    def _differs(self, total: PrintedTotal, section: RunningSum, title: str) -> str:
        def gaps(since: RunningSum) -> dict[int, int]:
            return {
                at: units - total.at.sums[at] + since.sums[at]
                for at, units in total.amounts.items()
            }

        since = min(section, self.start, key=lambda one: sum(map(abs, gaps(one).values())))
        column, gap = max(gaps(since).items(), key=lambda found: abs(found[1]))
        printed = total.amounts[column]
        return (
            f"The total in row {total.row} of {title} does not agree with the "
            f"{count(total.at.records - since.records, 'record')} above it: {self.columns[column]} "
            f"is printed as {money(printed / UNITS)} and adds up to "
            f"{money((printed - gap) / UNITS)}, a difference of {money(gap / UNITS)}."
        )

    def _agreements(self, title: str) -> list[str]:
        if not self.agreed:
            return []
        records, widest = max(reversed(self.agreed), key=lambda found: found[0])
        sentences = [
            f"The total in row {widest.row} of {title} agrees with the sum of "
            f"{count(records, 'record')}."
        ]
        if others := len(self.agreed) - 1:
            verb = "agrees with its" if others == 1 else "agree with their"
            sentences.append(f"{count(others, 'other total')} in {title} {verb} records.")
        return sentences
