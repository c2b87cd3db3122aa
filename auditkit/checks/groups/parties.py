"""Parties whose rows, taken together, differ from what other parties' rows predict."""

import numpy as np
import pandas as pd
from scipy import special

from auditkit.checks.groups.evidence import FEWEST_ROWS, weigh
from auditkit.checks.groups.flags import Flags
from auditkit.checks.groups.party_sums import PartySums, main_currency
from auditkit.checks.wording import first_records, money_by_currency, named
from auditkit.phrases import count, money
from auditkit.records.columns import Columns
from auditkit.records.evidence import CheckResult, Evidence

NAME, TITLE = "party", "Parties that differ"
FALSE_ALARM = 0.05  # the chance that any party is flagged when none differs
INTERVAL = 0.95
LARGEST_SHARE = 10  # past this, a percentage says nothing that the money does not
NO_PARTY = "No column names a party. Pass --party with the vendor, employee or customer."


def rank_parties(parties: PartySums) -> pd.DataFrame:
    """A row for each party, by `code_key`, strongest evidence first.

    The evidence rests on all of a party's rows; the money is that of its main currency.
    """
    main = main_currency(parties.sums, "rows")
    evidence = weigh(parties.sums.drop(columns="party").groupby(level="key").sum())
    p_value = evidence["p_value"]
    rows, difference = main["rows"], main["difference"]
    variance = (main["difference_squares"] - difference**2 / rows).clip(lower=0) / (rows - 1)
    margin = special.stdtrit(rows - 1, (1 + INTERVAL) / 2) * np.sqrt(rows * variance)
    ranked = pd.DataFrame(
        {
            "party": main["party"],
            "rows": rows,
            "recorded": main["recorded"],
            "difference": difference,
            "low": difference - margin,
            "high": difference + margin,
            "excess": difference / main["expected_size"].where(main["expected_size"] > 0),
            "p_value": p_value,
            "flagged": p_value * _compared(parties) < FALSE_ALARM,
            "currency": main["currency"],
            "ground": evidence["ground"],
        }
    )
    return ranked.iloc[np.lexsort((-difference.abs(), -evidence["distance"].abs(), p_value))]


def party_check(
    ranked: pd.DataFrame, parties: PartySums, flags: Flags, columns: Columns
) -> CheckResult:
    if columns.party is None:
        return CheckResult(NAME, TITLE, False, NO_PARTY)
    compared = _compared(parties)
    if compared < 2:
        why = f"Fewer than two values of {columns.party} have {FEWEST_ROWS} scored rows to compare."
        return CheckResult(NAME, TITLE, False, why)
    flagged = ranked[ranked["flagged"]]
    records = flags.records_by(columns.party, flagged.index)
    examples = parties.examples[parties.examples.isin(flagged.index)]
    shown = {key: rows.index.to_numpy() for key, rows in examples.groupby(examples)} | records
    patterns = tuple(
        _pattern(line, parties.sums.loc[key], shown.get(key), columns)
        for key, line in flagged.iterrows()
    )
    found = f"{len(flagged):,}" if len(flagged) else "None"
    summary = (
        f"{found} of the {compared:,} values of {columns.party} with {FEWEST_ROWS} or more rows "
        f"{'differ' if len(flagged) > 1 else 'differs'} from the others by more than chance and "
        "the usual differences between them explain."
    )
    parameters = {"false alarm rate": f"{FALSE_ALARM:.0%}", "interval": f"{INTERVAL:.0%}"}
    hit = np.concatenate([np.empty(0, dtype=np.int64), *records.values()])
    return CheckResult(NAME, TITLE, True, summary, parameters, patterns, hit=hit)


def _compared(parties: PartySums) -> int:
    return int((parties.sums["rows"].groupby(level="key").sum() >= FEWEST_ROWS).sum())


def _pattern(
    line: pd.Series, sums: pd.DataFrame, records: np.ndarray | None, columns: Columns
) -> Evidence:
    side = "above" if sums["near"].sum() > 0 else "below"
    counted, among, noun, how = {
        "level": (side, "rows", "row", side),
        "scattered": ("distant", "rows", "row", "far from"),
        "tested": ("tested_above", "tested_rows", "tested row", "above"),
    }[line["ground"]]
    rows = int(sums["rows"].sum())
    total = money_by_currency(sums["difference"].to_numpy(), sums.index.to_numpy())
    reason = (
        f"{named(columns.party, line['party'])}: {int(sums[counted].sum()):,} of its "
        f"{count(int(sums[among].sum()), noun)} are {how} what the others' rows predict. "
        f"The differences{' in all its rows' * (among != 'rows')} total {total}"
    )
    if len(sums) == 1:
        share = f"{line['excess']:+.1%}; " if abs(line["excess"]) < LARGEST_SHARE else ""
        reason += f" ({share}{INTERVAL:.0%} interval {money(line['low'])} to {money(line['high'])})"
    shown = () if records is None else first_records(records)
    return Evidence(reason + ".", shown, float(line["difference"]), line["currency"], rows)
