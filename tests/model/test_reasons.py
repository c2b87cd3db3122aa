"""Every figure in a reason is worked out again from the ledger, as an auditor would on a sheet."""

import json
import re
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from simulated import USING, purchases

import auditkit
from auditkit.baseline import learning, plan
from auditkit.engine.sample import sample

SAMPLES = Path(__file__).parent / "samples"
MOST_ROWS = 2500
LEDGERS = (
    *("birmingham_pcard", "canada_travel", "college_fuel_deliveries", "corporate_payments"),
    *("home_utility_bills", "medicare_inpatient", "montgomery_payroll", "nyc_taxi"),
    *("online_retail", "scms_shipments"),
)
N = r"-?[\d,]*\d(?:\.\d+)?(?:e-?\d+)?"
DIFFERENCE = re.compile(
    rf".+? (?P<amount>{N}) is (?:a credit )?(?P<gap>{N}) (?P<way>above|below|larger|smaller)"
    rf"(?: than)? the expected (?P<expected>{N}) \(range {N} to {N}(?:, .+?)?\)\. "
    r"(?=The \d|[\d,]+ of the|No filter|But other)"
)
LIKE = re.compile(
    rf"(?:The|(?P<inside>{N}) of the) (?P<rows>{N}) (?P<other>other )?(?P<normal>normal )?rows?"
    rf"(?: with (?P<filter>.+))? had (?P<between>between )?"
    rf"(?P<low>{N})(?: (?:to|and) (?P<high>{N}))?"
    rf"(?: a unit of (?P<per>.+))?; this one (?P<verb>has|credits) (?P<price>{N})\.",
    re.DOTALL,
)
PEERS = re.compile(
    rf".+? (?P<amount>{N}) is (?:a credit )?{N} (?P<way>above|below|larger|smaller)"
    rf"(?: than)? the {N} that comparable tested rows point to \(.+?\)\. "
    rf"(?:No group.+|The (?P<rows>{N}) other tested rows?"
    rf"(?: with (?P<filter>.+))? had a median of (?P<median>{N})(?: a unit of (?P<per>.+))?; "
    rf"this one has (?P<price>{N})\.)"
)


def figure(text):
    return float(text.replace(",", ""))


def as_shown(price):
    """To the cent, or to three digits."""
    if not np.isfinite(price) or price == 0:
        return price
    exact = Decimal(f"{price:.12g}")
    return float(exact.quantize(Decimal(10) ** min(-2, exact.adjusted() - 2), ROUND_HALF_UP))


def filtered(sheet, row, words):
    """The rows that pass the filter in `words`, all of which must be understood."""
    keep = pd.Series(True, index=sheet.index)
    for name, cells in sheet.items():
        if part := re.search(rf"{re.escape(name)} (?:on a|in) ([A-Z][a-z]+)", words):
            keep &= (cells.dt.day_name() == part[1]) | (cells.dt.month_name() == part[1])
            words = words.replace(part[0], "", 1)
        if cells.dtype == "str":
            own = "" if pd.isna(row[name]) else row[name].strip()
            said = f"{name} '{own if len(own) <= 60 else own[:57] + '...'}'"
            said = said if own else f"an empty {name}"
            if said in words:
                keep &= cells.fillna("").str.strip().str.lower() == own.lower()
                words = words.replace(said, "", 1)
        elif band := re.search(
            rf"(?:^| ){re.escape(name)} ([-\d.,]*\d)(?: to ([-\d.,]*\d))?", words
        ):
            read, values = (
                (pd.Timestamp, cells.dt.floor("D"))
                if cells.dtype.kind == "M"
                else (figure, cells.round(11))
            )
            first, last = (read(end) for end in (band[1], band[2] or band[1]))
            keep &= values.between(
                *(e if read is pd.Timestamp else round(e, 11) for e in (first, last))
            )
            words = words.replace(band[0], "", 1)
    assert not re.sub(r"and|[, ]", "", words), words
    return sheet[keep]


def check(reason, row, sheet, target, marked):
    """Whether the reason quotes like rows. `sheet` has the rows learnt from, `row` perhaps too."""
    others = sheet.drop(row.name, errors="ignore")
    assert ("normal row" in reason) == marked
    if alone := re.match(r"No (?:other )?(?:normal )?row has (.+), so nothing says", reason):
        assert filtered(others, row, alone[1]).empty
        assert "expected" not in reason
        return False
    first = DIFFERENCE.match(reason)
    amount, gap, expected = (figure(first[name]) for name in ("amount", "gap", "expected"))
    assert amount == pytest.approx(row[target], abs=0.0051)
    assert gap == pytest.approx(abs(amount - expected), abs=0.0151)
    if new := re.search(r"wider as no (?:normal )?row has (.+)\)\. $", first[0]):
        assert filtered(others, row, new[1]).empty
    rest = reason[first.end() :]
    if rest.startswith("No filter"):
        return False
    if same := re.fullmatch(r"But other (?:normal )?rows(?: with (.+))? had much the same.+", rest):
        assert len(filtered(others, row, same[1] or ""))
        return False

    said = LIKE.fullmatch(rest)
    like = filtered(others, row, said["filter"] or "")
    per = said["per"]
    prices = (like[target] / (like[per] if per else 1)).map(as_shown)
    low, high = figure(said["low"]), figure(said["high"] or said["low"])
    inside = prices[prices.between(low, high)]
    assert len(like) == figure(said["rows"])
    assert len(inside) == figure(said["inside"] or said["rows"]) >= len(like) / 2
    if not said["between"]:
        assert (inside.min(), inside.max()) == (low, high)
    price = as_shown(row[target] / (row[per] if per else 1))
    price *= -1 if said["verb"] == "credits" else 1
    assert figure(said["price"]) == price
    higher = first["way"] in ("above", "smaller")
    turned = (said["verb"] == "credits") != bool(per and row[per] < 0)
    assert price > high if higher != turned else price < low
    return True


def check_peers(reason, row, tested, target):
    """As `check`, for a row that is set against the other tested rows."""
    said = PEERS.fullmatch(reason)
    if not said["rows"]:
        return False
    like, per = filtered(tested.drop(row.name), row, said["filter"] or ""), said["per"]
    median = (like[target] / (like[per] if per else 1)).median()
    price = row[target] / (row[per] if per else 1)
    assert len(like) == figure(said["rows"])
    assert [figure(said["median"]), figure(said["price"])] == pytest.approx(
        [median, price], abs=0.0051
    )
    assert (price > median) == ((said["way"] in ("above", "smaller")) != bool(per and row[per] < 0))
    return True


def check_all(table, rows, sheet, target, marked):
    """The share of the high and medium rows whose reason quotes like rows."""
    reasons = rows.loc[rows["priority"].isin(["high", "medium"]), "reason"]
    tested = table[rows["role"] == "tested"]
    quoting = []
    for label, reason in reasons.items():
        try:
            if "comparable tested rows" in reason:
                quoting.append(check_peers(reason, table.loc[label], tested, target))
            else:
                quoting.append(check(reason, table.loc[label], sheet, target, marked))
        except (AssertionError, TypeError) as error:
            raise AssertionError(reason) from error
    assert quoting
    assert not (
        rows.loc[rows["reason"].str.contains("flag is weak|nothing says"), "priority"] == "high"
    ).any()
    return np.mean(quoting)


def misstated(table, target="Amount", every=23):
    factors = np.resize([1.5, 0.6, 3], len(table))
    return table.assign(
        **{target: (table[target] * np.where(np.arange(len(table)) % every, 1, factors)).round(2)}
    )


def real_ledger(data, name):
    entry = json.loads((data / "ledgers" / "manifest.json").read_text())[name]
    target, using = entry["target"], entry["using"]
    table = pd.read_csv(
        data / "ledgers" / f"{name}.csv.gz",
        usecols=[target, *using],
        dtype=dict.fromkeys(entry["codes"], "str"),
        nrows=MOST_ROWS,
    )
    for column in set(entry["dates"]) & set(using):
        table[column] = pd.to_datetime(table[column], format="ISO8601")
    return misstated(table.dropna(subset=target), target, 47), target, using


@pytest.mark.parametrize("marked", [True, False], ids=["marked", "unmarked"])
@pytest.mark.parametrize("name", LEDGERS)
def test_the_figures_in_real_ledgers_reasons_are_on_the_sheet(data, name, marked):
    table, target, using = real_ledger(data, name)
    normal = pd.Series(np.arange(len(table)) % 5 < 3, index=table.index)
    options = {"normal": normal} if marked else {}

    rows = auditkit.audit(table, target, using, **options).rows

    assert check_all(table, rows, table[normal] if marked else table, target, marked) > 0.5


@pytest.mark.parametrize("name", ["college_fuel_deliveries", "online_retail", "scms_shipments"])
def test_the_figures_in_later_rows_reasons_are_on_the_sheet(data, name):
    table, target, using = real_ledger(data, name)
    dates = table.select_dtypes("datetime").iloc[:, 0]
    normal = dates < dates.quantile(0.6)

    rows = auditkit.audit(table, target, using, normal=normal).rows

    assert check_all(table, rows, table[normal], target, True) > 0.5


def test_a_saved_model_gives_the_reasons_of_a_run_with_the_reference(tmp_path):
    reference, table = purchases(400), misstated(purchases(200, seed=1))
    table.index += 1000
    saved = auditkit.fit(reference, "Amount", USING).save(tmp_path / "a.model")

    rows = auditkit.load(saved).score(table).rows

    assert check_all(table, rows, reference, "Amount", True) > 0.7
    direct = auditkit.audit(table, "Amount", USING, reference=reference).rows
    assert rows["reason"].tolist() == direct["reason"].tolist()


def test_each_currency_is_compared_with_its_own_rows():
    parts = [
        purchases(300, seed=seed).assign(Currency=name) for seed, name in enumerate(("EUR", "USD"))
    ]
    table = misstated(pd.concat(parts, ignore_index=True))

    rows = auditkit.audit(table, "Amount", USING).rows

    assert check_all(table, rows, table, "Amount", False) > 0.7
    assert rows["reason"].str.contains("Currency 'USD'").any()


def test_counts_cover_all_rows_though_the_fit_took_a_sample(monkeypatch):
    monkeypatch.setattr(learning, "FIT_ROWS", 300)
    monkeypatch.setattr(plan, "sample", lambda chunks, codes: sample(chunks, codes, 300))
    table = misstated(purchases(900), every=60)

    result = auditkit.audit(table, "Amount", USING)

    assert result.findings.fits[0].before.rows == 300
    assert check_all(table, result.rows, table, "Amount", False) > 0.7


def test_a_row_with_no_comparable_row_gets_no_expectation_in_its_reason():
    gold = pd.DataFrame({"Item": ["Gold"], "Quantity": [5], "Amount": [1e7]})
    table = pd.concat([purchases(400)[list(gold)], gold], ignore_index=True)

    row = auditkit.audit(gold, "Amount", ["Quantity", "Item"], reference=table[:-1]).rows.iloc[0]

    assert row["reason"] == (
        "No normal row has Item 'Gold', so nothing says what this one should be. "
        "Amount 10,000,000.00 is only high for the ledger at large."
    )
    assert row["priority"] == "medium"


def test_flags_are_set_beside_chance_only_where_other_rows_set_the_range():
    table = misstated(purchases(400))
    normal = pd.Series(table.index < 300)

    marked, unmarked = (auditkit.audit(table, "Amount", USING, normal=n) for n in (normal, None))

    assert " ".join(marked.findings.headline).count("Chance alone") == 1
    assert "Chance alone" not in " ".join(unmarked.findings.headline)


def test_takings_are_compared_with_those_of_the_same_weekday():
    days = pd.date_range("2025-01-01", periods=300)
    usual = np.array([300, 500, 700, 900, 1500, 2500, 100])[days.day_of_week]
    takings = usual * np.random.default_rng(0).normal(1, 0.03, len(days))
    table = pd.DataFrame({"Date": days, "Takings": takings.round(2)})
    table.loc[days == "2025-03-03", "Takings"] = 700

    rows = auditkit.audit(table, "Takings", ["Date"]).rows

    assert check_all(table, rows, table, "Takings", False) > 0.5
    assert "The 42 other rows with Date on a Monday had" in rows["reason"][61]


def test_an_old_model_file_quotes_no_other_rows():
    table = pd.read_csv(SAMPLES / "v1-auto.csv", parse_dates=["Date"])

    rows = auditkit.load(SAMPLES / "v1-auto.model").score(table).rows

    assert rows["reason"].str.contains("above the expected").any()
    assert not rows["reason"].str.contains(" had |No filter").any()
