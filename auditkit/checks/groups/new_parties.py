"""Parties that the reference never saw. An invented one has no history to differ from."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from auditkit.checks.groups.flags import Flags
from auditkit.checks.groups.parties import NO_PARTY
from auditkit.checks.groups.party_sums import PartySums, main_currency
from auditkit.checks.wording import date_of, first_records, money_by_currency, named
from auditkit.keys import NO_DAY
from auditkit.phrases import count, is_or_are
from auditkit.records.columns import Columns
from auditkit.records.evidence import CheckResult, Evidence

NAME, TITLE = "new-party", "New parties"
MOST_LISTED = 200


def new_parties(
    parties: PartySums, flags: Flags, columns: Columns, known: Collection[str]
) -> CheckResult:
    if columns.party is None:
        return CheckResult(NAME, TITLE, False, NO_PARTY)
    if not len(known):
        why = f"There are no normal rows to say which values of {columns.party} are known."
        return CheckResult(NAME, TITLE, False, why)
    sums = parties.sums
    keys = sums.index.get_level_values("key")
    # A model may have learnt from a sample, so the ledger's own reference rows count as well.
    new = sums[~keys.isin(list(known)) & ~keys.isin(keys[sums["reference"] > 0])]
    if new.empty:
        return CheckResult(
            NAME, TITLE, True, f"Every tested {columns.party} is also in the normal rows."
        )
    main = main_currency(new, "tested")
    listed = main.loc[main["tested_amount"].abs().nlargest(MOST_LISTED).index]
    examples = parties.examples[parties.examples.isin(main.index)]
    patterns = _patterns(listed, new, examples, columns)
    total = money_by_currency(
        new["tested_amount"].to_numpy(), new.index.get_level_values("currency").to_numpy()
    )
    summary = (
        f"{count(len(main), 'value')} of {columns.party} {is_or_are(len(main))} not "
        f"in the normal rows: {count(int(new['tested'].sum()), 'row')}, totalling {total}."
    )
    hit = np.concatenate([examples.index, *flags.records_by(columns.party, main.index).values()])
    left_out = len(main) - len(listed)
    return CheckResult(NAME, TITLE, True, summary, {}, patterns, left_out, hit=np.unique(hit))


def _patterns(
    listed: pd.DataFrame, new: pd.DataFrame, examples: pd.Series, columns: Columns
) -> tuple[Evidence, ...]:
    examples = examples[examples.isin(listed.index)]
    examples_of = examples.groupby(examples).indices
    lines = new.reset_index()
    lines = lines[lines["key"].isin(listed.index)]
    lines_of = lines.groupby("key").indices
    tested, days, amounts, currencies = (
        lines[name].to_numpy()
        for name in ("tested", "first_tested_day", "tested_amount", "currency")
    )
    patterns = []
    for key, party, amount, currency in listed[["party", "tested_amount", "currency"]].itertuples():
        at = lines_of[key]
        rows, day = int(tested[at].sum()), days[at].min()
        since = "" if day == NO_DAY else f" It first appears on {date_of(day)}."
        reason = (
            f"{named(columns.party, party)} is not in the normal rows.{since} It has "
            f"{count(rows, 'row')}, totalling {money_by_currency(amounts[at], currencies[at])}."
        )
        records = first_records(examples.index.to_numpy()[examples_of[key]])
        patterns.append(Evidence(reason, records, float(amount), currency, rows))
    return tuple(patterns)
