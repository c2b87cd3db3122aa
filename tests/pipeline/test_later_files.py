"""Testing a ledger against a reference file or a saved model."""

import pandas as pd
import pytest
from supplies import COLUMNS, PADDED, saved, supplies

import auditkit
from auditkit import InputError


def last_year():
    return supplies(seed=1, padded=[]).drop(columns="Status")


@pytest.fixture(scope="module")
def model():
    return auditkit.fit(last_year(), **COLUMNS)


def test_a_saved_model_scores_as_the_live_one_and_as_the_reference_does(model, tmp_path):
    live = model.score(supplies()).rows

    loaded = auditkit.load(model.save(tmp_path / "supplies.auditkit"))
    direct = auditkit.audit(supplies(), reference=last_year(), **COLUMNS)

    assert (live["role"] == "tested").all() and (live["priority"][PADDED] == "high").all()
    pd.testing.assert_frame_equal(loaded.score(supplies()).rows, live, check_exact=True)
    pd.testing.assert_frame_equal(direct.rows, live, check_exact=True)


def test_spelling_order_and_optional_columns_do_not_matter(model):
    bare = supplies()[["Amount", "Item", "Quantity"]].set_axis(
        ["AMOUNT ", "item", "Quantity"], axis=1
    )

    result = model.score(bare)

    pd.testing.assert_frame_equal(result.rows, model.score(supplies()).rows)
    assert result.findings.columns.party is None and "AMOUNT " in result.flagged


def test_a_missing_column_is_refused_with_the_nearest(model):
    with pytest.raises(InputError, match="Is 'Quantity' now called 'Quantities'"):
        model.score(supplies().rename(columns={"Quantity": "Quantities"}))


def test_currencies_must_be_told_apart_in_both_files_or_neither(model):
    mixed = supplies().assign(Currency=["EUR"] * 300 + ["USD"] * 300)
    by_currency = auditkit.fit(mixed, **COLUMNS)

    assert [each.currency for each in by_currency.score(mixed[300:]).findings.accounts] == ["USD"]
    with pytest.raises(InputError, match="needs: 'Currency'"):
        by_currency.score(supplies())
    with pytest.raises(InputError, match="several currencies"):
        model.score(mixed)


def test_an_option_of_the_fit_is_refused(model):
    with pytest.raises(InputError, match="--model is for run and fit, not score"):
        model.score(supplies(), model="ols")


def test_new_codes_and_shifted_amounts_are_said_first(model):
    assert model.score(supplies()).warnings == ()
    recoded = supplies().assign(Item=lambda table: table["Item"] + "b")
    dearer = supplies().assign(Amount=lambda table: (table["Amount"] * 1.3).round(2))

    for table in (recoded, dearer):
        first = model.score(table).warnings[0]
        assert auditkit.audit(table, reference=last_year(), **COLUMNS).warnings[0] == first


def test_a_learnt_threshold_stays_unless_another_is_given():
    model = auditkit.fit(last_year(), confidence=0.8, materiality=5, **COLUMNS)

    learnt, given = model.score(supplies()), model.score(supplies(), confidence=0.99, materiality=0)

    assert (
        learnt.fits[0].chance == pytest.approx(0.2, abs=0.01) and learnt.findings.materiality == 5
    )
    assert (
        given.fits[0].chance == pytest.approx(0.01, abs=0.002) and given.findings.materiality == 0
    )


def test_rows_that_are_also_in_the_reference_do_not_vouch_for_themselves(tmp_path):
    table = supplies().drop(columns="Status")
    table.loc[PADDED[0], "Item"] = "a code of its own"
    held_out = auditkit.audit(table, normal=[True] * 600, **COLUMNS).rows
    reference = saved(table, tmp_path / "2025.csv")

    result = auditkit.audit(table[:300], reference=reference, **COLUMNS)

    assert result.rows["score"].tolist() == pytest.approx(held_out["score"][:300].tolist())
    assert "300 tested rows are also among the normal rows" in repr(result)
    assert result.findings.similar_places.str.startswith("2025.csv row ").all()


def test_known_rows_stay_out_of_the_reference():
    table = supplies().drop(columns="Status")

    result = auditkit.audit(table, reference=table, known=table.index.isin(PADDED), **COLUMNS)

    assert result.fits[0].before.rows == 597


def test_columns_are_chosen_among_those_both_files_have():
    reference = (
        last_year().drop(columns="Vendor").assign(Weight=lambda table: table["Quantity"] * 2.5)
    )

    result = auditkit.audit(supplies(), reference=reference, party="vendor", show="Status")

    assert (
        set(result.columns.using) >= {"Quantity", "Item"} and "Weight" not in result.columns.using
    )
    assert len(result.parties) == 12 and result.findings.columns.show == ("Status",)


def test_a_model_never_replaces_a_ledger(tmp_path):
    ledger, other = (saved(last_year(), tmp_path / name) for name in ("a.csv", "b.csv"))
    model = auditkit.fit(ledger, **COLUMNS)

    for path in (ledger, other):
        with pytest.raises(InputError):
            model.save(path)
    assert other.read_bytes() == ledger.read_bytes() == last_year().to_csv(index=False).encode()


def test_a_reference_with_marks_teaches_what_fit_would_learn():
    reference = supplies(seed=1)

    result = auditkit.audit(supplies(), reference=reference, **COLUMNS)

    fitted = auditkit.fit(reference, **COLUMNS).score(supplies())
    pd.testing.assert_frame_equal(result.rows, fitted.rows)
    assert "300 normal rows in the reference (rows where Status is 'OK')" in repr(result)
    ignored = auditkit.audit(supplies(), reference=reference, normal="none", **COLUMNS)
    assert ignored.fits[0].before.rows == 600


def test_a_repeat_of_a_payment_in_the_reference_is_a_duplicate(tmp_path):
    earlier, ledger = last_year(), supplies().drop(columns="Status")
    ledger.loc[[20, 30, 40]] = earlier.loc[[5, 6, 127]].to_numpy()
    ledger.loc[[30, 40], "Date"] += pd.Timedelta(days=9)
    ledger.loc[40, "Invoice"] = "S1/000127"

    result = auditkit.audit(ledger, reference=saved(earlier, tmp_path / "2024.csv"), **COLUMNS)

    copies, respelt = (result.checks[name].patterns for name in ("duplicates", "near-duplicates"))
    assert {one.records: one.reason.split(" See ")[1] for one in (*copies, *respelt)} == {
        (20,): "2024.csv row 7.",
        (30,): "2024.csv row 8.",
        (40,): "2024.csv row 129.",
    }
    assert sum(one.amount for one in copies) == pytest.approx(earlier["Amount"][[5, 6]].sum())
    assert result.to_excel(tmp_path / "result.xlsx").exists()


def test_rows_that_both_files_cover_are_no_duplicates():
    table = last_year()

    result = auditkit.audit(table[300:], reference=table[:400], **COLUMNS)

    assert result.checks["duplicates"].ran and result.checks["duplicates"].patterns == ()


def test_one_wrong_row_is_not_called_a_shift(model):
    assert model.score(supplies().loc[PADDED[:1]]).warnings == ()


def test_a_file_with_nothing_scorable_says_why_first(model):
    first = model.score(supplies().assign(Quantity="many")).warnings[0]

    assert first.startswith("No row was tested") and "'many'" in first


@pytest.mark.parametrize(("rate", "added"), [(0.1, ("Date",)), (0, ())])
def test_a_cut_off_date_follows_inflation_though_using_omits_it(rate, added):
    table = supplies(1500).drop(columns="Status")
    years = (table["Date"] - table["Date"].min()).dt.days / 150
    table["Amount"] = (table["Amount"] * (1 + rate) ** years).round(2)

    result = auditkit.audit(table, normal_before="2025-06-01", **COLUMNS)

    assert result.columns.using == ("Quantity", "Item", *added)
    assert tuple(one.value for one in result.choices if one.what == "Trend") == added
    assert (result.rows.query("role == 'tested'")["p_value"] < 0.01).mean() < 0.03
