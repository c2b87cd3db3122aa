"""Money that may have been entered twice, though no row is a copy of another.

- `repeats`: an amount that a party has just twice, closer together than its habits explain.
- `reissues`: one number on two days with close amounts, as when a bill is corrected or tax added.
- `statements`: an amount that is the sum of a few just before it.
- `extra-payment`: one too many of a charge that comes on a schedule, such as a rent or a salary.
"""

from collections.abc import Iterator

import numpy as np

from auditkit.checks.entries import UNITS, Entries
from auditkit.checks.history.histories import (
    Found,
    Histories,
    map_histories,
    scan_histories,
    scan_subjects,
)
from auditkit.checks.numbering import SHORTEST, in_one_batch, plain
from auditkit.checks.protocol import Check, Outcome, summarise
from auditkit.checks.scope import PARTY, Scope
from auditkit.checks.strength import (
    MOST_BY_CHANCE,
    UNSEEN,
    Sizes,
    among_as_large,
    capped_by_ledger,
    coarseness,
    from_chance,
    rows_as_large,
)
from auditkit.checks.wording import date_of, when
from auditkit.keys import BLANK, Runs, joint_ids, sizes, sort_order
from auditkit.phrases import count, series
from auditkit.records.evidence import rarity

ROUND = 10  # multiples of this are prices, which repeat more than sums do
LEDGER_WEIGHT = 3  # the ledger's habit counts as so many of a party's own amounts
COINCIDENCE = UNITS / 400  # over an amount: how often another like it matches to the cent
MONTH = range(27, 35)  # days after which the next charge is simply due
SOON = 7  # days; any shorter wait is no rarer
ONE_WITHIN_OTHER = 0.05  # the share of honest pairs, at most, where one number holds the other
TWO_PURCHASES = 3  # times likelier, where the details differ or the numbers follow on


def repeats(scope: Scope) -> Outcome:
    repeated, amounts = sum(map_histories(scope, _repeating), np.zeros((2, 2)))
    found, _ = scan_histories(scope, _repeats, (repeated + 0.5) / (amounts + 1), scope.sizes)
    summary = summarise(found, "repeated amount", money_is="in the second of each")
    return Outcome(summary, scope.parameters.printed("duplicate_days"), found)


def _is_round(rows: Histories, items: np.ndarray) -> np.ndarray:
    return (rows.entries.units[rows.at[items]] % (ROUND * UNITS) == 0).astype(np.intp)


def _repeating(rows: Histories) -> np.ndarray:
    """How many of the parties' distinct amounts repeat, and of how many: odd ones and round."""
    items = np.flatnonzero((rows.times > 0) & (rows.lengths > 1)[rows.group])
    kind = _is_round(rows, items)
    return np.array([np.bincount(kind, rows.times[items] > 1, 2), np.bincount(kind, minlength=2)])


def _repeats(rows: Histories, usual: np.ndarray, amounts: Sizes) -> Found:
    entries = rows.entries
    items = rows.by_size[rows.charges.starts[rows.charges.lengths == 2, None] + np.arange(2)]
    pairs, first, party = rows.at[items], items[:, 0], rows.group[items[:, 0]]
    others, again = rows.distinct_sizes[party] - 1, rows.total(rows.times > 1)[party] - 1
    chance = (again + LEDGER_WEIGHT * usual[_is_round(rows, first)]) / (others + LEDGER_WEIGHT)
    chance = (chance + others * COINCIDENCE / rows.size[first]) * _closeness(rows, pairs)
    most = MOST_BY_CHANCE / rows_as_large(entries, pairs[:, 0], amounts)
    possible = chance * ONE_WITHIN_OTHER <= most
    chance[possible] *= _likeness(entries, pairs[possible])
    listed = np.flatnonzero(chance <= most)

    def describe(index: int) -> str:
        n = listed[index]
        habit = "It has no other amount."
        if others[n]:
            how_many = f"{again[n]:,}" if again[n] else "none"
            habit = f"Of its {count(others[n], 'other amount')}, {how_many} came more than once."
        amount = rows.money(rows.size[first[n]], first[n])
        one, two = (_occasion(entries, row, pairs[n]) for row in pairs[n])
        return rows.lead_in(first[n], f"{amount} is entered {one} and again {two}. {habit}")

    among = among_as_large(entries, pairs[listed, 0], amounts)
    return entries.evidence_of_pairs(pairs[listed], describe, from_chance(chance[listed]), among), 0


def _closeness(rows: Histories, pairs: np.ndarray) -> np.ndarray:
    """The share of honest repeats that come so soon. Too long a wait rules a pair out."""
    wait = np.ptp(rows.entries.day[pairs], axis=1)
    quarter = max(rows.facts.last_day - rows.facts.first_day, 1) / 4
    share = np.where(np.isin(wait, MONTH), 1, (np.maximum(wait, SOON) / quarter).clip(0.1, 1))
    return np.where(wait <= rows.entries.parameters.duplicate_days, share, np.inf)


def _likeness(entries: Entries, pairs: np.ndarray) -> np.ndarray:
    """How each pair's numbers and details change its chance; infinite for an exact duplicate."""
    alike, one_day = entries.same_details(pairs), np.equal(*entries.day[pairs.T])
    numbered = (entries.document[pairs] != BLANK).all(axis=1)
    exact = np.where(numbered, np.equal(*entries.document[pairs.T]), one_day & alike)
    factor = np.where(exact, np.inf, np.where(alike, 1, TWO_PURCHASES))
    at = np.flatnonzero(numbered & ~exact)
    numbers = (plain(entries.document_text.iloc[side]).tolist() for side in pairs[at].T if len(at))
    for pair, *both in zip(at, *numbers, strict=True):
        short, long = sorted(both, key=len)
        if in_one_batch(short, long):
            factor[pair] *= np.inf if one_day[pair] else TWO_PURCHASES
        elif len(short) >= SHORTEST and short in long:
            factor[pair] *= ONE_WITHIN_OTHER
    return factor


def _occasion(entries: Entries, row: int, pair: np.ndarray) -> str:
    """The row's day, with its number and the first detail in which the pair differs."""
    differing = [name for name in entries.details if np.ptp(entries.ids(name)[pair])]
    names = [name for name in differing[:1] if entries.ids(name)[row] != BLANK]
    numbered = [entries.columns.document] * int(entries.document[row] != BLANK)
    cells = ", ".join(entries.name(name, row) for name in (*numbered, *names))
    return f"on {date_of(entries.day[row])}" + f" ({cells})" * bool(cells)


def _dated(rows: Histories, item: int) -> str:
    return f"{rows.money(rows.size[item], item)} on {date_of(rows.day[item])}"


CLOSE = 1.28  # the larger amount over the smaller; no rate of VAT is higher


def reissues(scope: Scope) -> Outcome:
    found = capped_by_ledger(scan_histories(scope, _reissues, scope.sizes)[0], scope.counts.rows)
    summary = summarise(
        found, "number with two amounts", "numbers with two amounts", "in the second"
    )
    return Outcome(summary, scope.parameters.printed("duplicate_days"), found)


def _reissues(rows: Histories, amounts: Sizes) -> Found:
    """Instalments look the same, so a number counts only where its party seldom reuses one."""
    entries, document = rows.entries, rows.entries.document[rows.at]
    items = np.flatnonzero((document != BLANK) & (sizes(document + 1) > 1))
    items = items[sort_order(rows.group[items], document[items])]
    numbers = Runs(rows.group[items], document[items])
    pairs = np.column_stack([items[numbers.starts], items[numbers.ends]])
    wait = np.ptp(rows.day[pairs], axis=1)
    reused = np.bincount(rows.group[pairs[:, 0]], wait > 0)
    pairs = pairs[(numbers.lengths == 2) & (wait > 0) & (wait <= entries.parameters.duplicate_days)]
    low, high = np.sort(rows.size[pairs], axis=1).T
    alike = (high <= CLOSE * low) | (_digits(low) == _digits(high)).all(axis=1)
    pairs = pairs[(low < high) & alike]

    def describe(n: int) -> str:
        (one, other), row = (_dated(rows, item) for item in pairs[n]), rows.at[pairs[n, 0]]
        number = entries.name(entries.columns.document, row)
        return entries.lead_in(row, f"{number} is entered for {one} and again for {other}.")

    party, at = rows.group[pairs[:, 0]], rows.at[pairs]
    strength = rarity(reused[party] ** 1.5, rows.lengths[party] + UNSEEN)
    among = among_as_large(entries, at[:, 1], amounts)
    return entries.evidence_of_pairs(at, describe, strength, among, by_party=True), 0


def _digits(units: np.ndarray) -> np.ndarray:
    """Each amount's digits in rising order, which a transposition leaves the same."""
    return np.sort(units.astype(np.int64)[:, None] // 10 ** np.arange(19) % 10, axis=1)


LOOK_BACK, MOST_PARTS = 10, 4  # rows
LARGE, MOST_CHANCE = 0.8, 0.05  # the first is a quantile of the ledger's amounts


def statements(scope: Scope) -> Outcome:
    found = capped_by_ledger(scan_histories(scope, _statements, scope.sizes)[0], scope.counts.rows)
    summary = summarise(found, "sum entered again", "sums entered again", "in the sums")
    return Outcome(summary, {"most parts": str(MOST_PARTS)}, found)


def _statements(rows: Histories, amounts: Sizes) -> Found:
    entries, size = rows.entries, np.abs(rows.entries.units[rows.at])
    large = [amounts[name].quantile(LARGE) if name in amounts else 0 for name in entries.currencies]
    # Standing prices add up to each other in many ways, so no amount may be a repeated one.
    unique = rows.times == 1
    # A statement is paid as a bill of its own, not as one line among an invoice's others.
    document = entries.document[rows.at]
    alone = (sizes(joint_ids(rows.by_day.group, document)) == 1) | (document == BLANK)
    sums = np.flatnonzero(unique & alone & (size >= np.array(large)[entries.currency[rows.at]]))
    back = np.arange(1, LOOK_BACK + 1)[:, None]
    before = np.maximum(sums - back, 0)
    near = (back <= rows.place[sums]) & unique[before]
    near &= rows.day[sums] - rows.day[before] <= entries.parameters.duplicate_days
    parts, matched = np.where(near, size[before], 2 * size[sums]), np.zeros(len(sums), dtype=bool)
    for _, left in _remainders(size[sums], parts):
        matched |= left == 0
    if not matched.any():
        return [], 0
    sums, before = sums[matched], before[:, matched]
    tried = sorted(_remainders(size[sums], parts[:, matched]), key=lambda one: len(one[0]))
    off = np.abs([left for _, left in tried])
    sets = [
        np.append(before[tried[best][0], n][::-1], sums[n]) for n, best in enumerate(off.argmin(0))
    ]
    items, group = np.concatenate(sets), np.repeat(np.arange(len(sets)), list(map(len, sets)))
    rivals = (off < size[sums] / 2).sum(axis=0)
    chance = rivals * Runs(group).lowest(coarseness(size[items])) / size[sums]
    party, listed = rows.group[sums], chance < MOST_CHANCE
    habit = np.bincount(party, listed)[party] / (rows.lengths[party] + UNSEEN)
    items, group = items[listed[group]], group[listed[group]]

    def describe(members: np.ndarray) -> str:
        *parts, total = members
        listed = series(entries.money(entries.units[row], row) for row in parts)
        sentence = (
            f"{entries.money(entries.units[total], total)} on {date_of(entries.day[total])} is "
            f"exactly the sum of {listed}, entered{when(entries.day[parts])}."
        )
        return entries.lead_in(total, sentence)

    money, strength = size[items] * (items == sums[group]), from_chance(chance + habit)[group]
    among = among_as_large(entries, rows.at[sums[group]], amounts)
    return entries.evidence(rows.at[items], group, money, describe, strength, among=among), 0


def _remainders(
    totals: np.ndarray, parts: np.ndarray, taken: tuple[int, ...] = ()
) -> Iterator[tuple[tuple[int, ...], np.ndarray]]:
    """Each choice of two or more of the `parts`, with what it leaves of the `totals`."""
    for part in range(taken[-1] + 1 if taken else 0, len(parts)):
        chosen, left = (*taken, part), totals - parts[part]
        if taken:
            yield chosen, left
        if len(chosen) < MOST_PARTS:
            yield from _remainders(left, parts, chosen)


FEWEST_WAITS, SETTLED_WAITS = 3, 6  # that kept to the schedule
SHORTEST_PERIOD = 6  # days
ON_TIME, REGULAR = 0.3, 0.7  # a wait within this share of the period; the share of such waits
EARLY, MOST_EXTRA, ADDS = 0.55, 2, 2.0
MAIN_CHARGE = 0.3  # of its party's rows
LIKE_AMOUNT = 1.25  # a party's amounts with no wider gap between them are one charge


def extra_payments(scope: Scope) -> Outcome:
    found = scan_subjects(scope, _extra_payments, PARTY)
    summary = summarise(found, "extra charge", money_is="in the extra ones")
    return Outcome(summary, {"shortest period": f"{SHORTEST_PERIOD} days"}, found)


def _extra_payments(rows: Histories) -> Found:
    """A charge is one amount of a party, or a cluster of like amounts, as a meter's bills are."""
    size = rows.size[rows.by_size]
    clusters = Runs(rows.group, np.cumsum(size > LIKE_AMOUNT * np.roll(size, 1)))
    # Among a party's many different bills, some will cluster and fall evenly by chance.
    main = clusters.lengths >= MAIN_CHARGE * rows.lengths[rows.group[clusters.starts]]
    varying, schedules = _extras(rows, clusters, main)
    fixed, _ = _extras(rows, rows.charges, True)
    return list({frozenset(one.records): one for one in (*varying, *fixed)}.values()), schedules


def _extras(rows: Histories, charges: Runs, is_charge: np.ndarray | bool) -> Found:
    """`charges` groups the items of `by_size`."""
    # So many rows that they come every other day are on no schedule.
    most = (rows.day[rows.ends] - rows.day[rows.starts])[rows.group[charges.starts]] / 2
    kept = (is_charge & (charges.lengths > FEWEST_WAITS) & (charges.lengths < most))[charges.group]
    items, group = rows.by_size[kept], charges.group[kept]
    items, charges = items[sort_order(group, items)], Runs(group)
    day, group = rows.day[items], charges.group
    wait = day - charges.previous(day)
    periods = charges.median(wait, charges.place > 0)
    period = periods[group]
    early = (wait <= EARLY * period) & _surplus(charges, day, period)
    # The ledger's first row may be a late one for the period before.
    early &= ~np.roll(early, 1) & ((charges.place > 1) | (wait == 0))
    # The waits on either side of an extra one are out of step because of it.
    judged = (charges.place > 0) & ~(early | np.roll(early, 1) | np.roll(early, -1))
    on_time = charges.total(judged & (np.abs(wait - period) <= ON_TIME * period))
    punctual = on_time / np.maximum(charges.total(judged), 1)
    regular = (on_time >= FEWEST_WAITS) & (punctual >= REGULAR) & (periods >= SHORTEST_PERIOD)
    second = np.flatnonzero(early & (regular & (charges.total(early) <= MOST_EXTRA))[group])
    # One that makes up for one missed long before leaves the count right.
    due = np.rint((day[charges.ends] - day[charges.starts]) / np.maximum(periods, 1)) + 1
    settled = punctual**2 * np.minimum(on_time / SETTLED_WAITS, 1)
    # By the rule of succession a schedule slips once in `on_time` + 2 waits, and a slip adds a
    # charge only if it does not just bring one forward.
    strength = rarity(1, on_time + 2) + settled * np.where(charges.lengths > due, ADDS, ADDS / 2)
    pairs = np.column_stack([items[second - 1], items[second]])
    apart = ~_lines_of_one_document(rows.entries, rows.at[pairs])
    pairs, charge = pairs[apart], group[second[apart]]

    def describe(n: int) -> str:
        sentence = (
            f"{series(_dated(rows, item) for item in pairs[n])} are one too many for a charge that "
            f"comes about every {periods[charge[n]]:.0f} days, {charges.lengths[charge[n]]:,} "
            "times in all."
        )
        return rows.lead_in(pairs[n, 0], sentence)

    found = rows.entries.evidence_of_pairs(rows.at[pairs], describe, strength[charge])
    return found, int(regular.sum())


def _surplus(charges: Runs, day: np.ndarray, period: np.ndarray) -> np.ndarray:
    """Whether the waits around each row add up to about one period too few."""
    low = np.maximum(np.arange(len(day)) - 3, charges.starts[charges.group])
    high = np.minimum(np.arange(len(day)) + 2, charges.ends[charges.group])
    return day[high] - day[low] <= (high - low - 0.5) * period


def _lines_of_one_document(entries: Entries, pairs: np.ndarray) -> np.ndarray:
    """Whether the rows of each pair share a number and a day, but not their details."""
    one, other = entries.document[pairs.T]
    one_day = np.equal(*entries.day[pairs.T])
    return (one == other) & (one != BLANK) & one_day & ~entries.same_details(pairs)


DATED = ("party", "date")
CHECKS = (
    Check("repeats", "The same amount again", repeats, DATED, family="repeat"),
    Check(
        "reissues", "One number with two amounts", reissues, (*DATED, "document"), family="repeat"
    ),
    Check("statements", "A sum entered again", statements, DATED, family="repeat"),
    Check("extra-payment", "Charged once too often", extra_payments, DATED, family="timing"),
)
