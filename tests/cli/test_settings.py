import datetime
import tomllib

import pandas as pd
import pytest
from supplies import command

from auditkit import InputError
from auditkit.settings import Settings, parse_settings
from auditkit.store.settings_file import load_settings, settings_text, with_settings_file


@pytest.mark.parametrize(
    ("name", "given", "parsed"),
    [
        ("using", 'Quantity, "Size, cm",Item,', ("Quantity", "Size, cm", "Item")),
        ("using", pd.Index([0, 1]), ("0", "1")),
        ("sheet", "Sales, 2025", ("Sales, 2025",)),
        ("target", ["Debit", "Credit"], "Debit,Credit"),
        ("normal_before", datetime.date(2025, 3, 1), "2025-03-01"),
        ("confidence", "99.9%", 0.999),
        ("top", 25, "25"),
        ("top", 0.02, "2%"),
        ("model", " OLS", "ols"),
        (
            "forest_params",
            "n_estimators=50, bootstrap=True",
            {"n_estimators": 50, "bootstrap": True},
        ),
        ("party", "", None),
    ],
)
def test_loose_values_are_made_exact(name, given, parsed):
    assert getattr(parse_settings({name: given}), name) == parsed


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"taget": "Amount"}, "Did you mean 'target'"),
        ({"confidence": 99}, "--confidence cannot be 99"),
        ({"materiality": True}, "--materiality"),
        ({"reference_sheet": "2024"}, "Give --reference that file"),
        ({"materiality": float("nan")}, "--materiality"),
        ({"top": 0}, "--top"),
        ({"top": 2.5}, "--top"),
        ({"seed": -1}, "--seed"),
        ({"model": "forest"}, "one of 'auto'"),
        ({"cross_check": []}, "--cross-check"),
        ({"top": 5, "min_score": 3}, "--min-score and --top cannot be used together"),
        ({"normal": "Status=OK", "reference": "old.csv"}, "--normal and --reference"),
    ],
)
def test_bad_values_are_refused_by_name(given, message):
    with pytest.raises(InputError, match=message):
        parse_settings(given)


def test_recorded_settings_read_back_equal(tmp_path):
    given = {"target": 'Net "£"', "using": ["a,b", "c\nd"], "day_first": False, "top": "2%"}
    settings = parse_settings(given | {"test_params": "round_unit=500"})
    path = tmp_path / "audit.toml"
    path.write_text(settings_text(settings), encoding="utf-8-sig")

    assert parse_settings(load_settings(path)) == settings


def test_what_cannot_be_recorded_is_named():
    text = settings_text(Settings(reference=pd.DataFrame({"Secret": [1]})))

    assert tomllib.loads(text) == {"format": 1}
    assert "# reference was a Python DataFrame" in text


def test_a_reference_is_recorded_without_its_folder_and_found_beside_the_ledger(tmp_path):
    (tmp_path / "client").mkdir()
    reference, path = tmp_path / "client" / "2025.csv", tmp_path / "audit.toml"
    reference.touch()
    path.write_text(settings_text(parse_settings({"reference": reference})))

    assert "client" not in path.read_text()
    assert load_settings(path, [tmp_path / "client" / "2026.csv"])["reference"] == [str(reference)]


def test_an_option_displaces_its_alternative_in_the_file(tmp_path):
    path = tmp_path / "audit.toml"
    path.write_text('normal = "Status=OK"\nmin-score = 4\nseed = 3\n')

    options = with_settings_file({"settings": path, "top": "5", "seed": None}, "run", [])

    assert options == {"normal": "Status=OK", "seed": 3, "top": "5"}
    assert with_settings_file({"settings": path}, "score", []) == {"min_score": 4}


@pytest.mark.parametrize(
    ("text", "message"),
    [("format = 2", "format 2"), ("target = Amount", "line 1"), ("colour = 1", "no option")],
)
def test_a_bad_settings_file_is_refused(tmp_path, text, message):
    (tmp_path / "audit.toml").write_text(text)

    with pytest.raises(InputError, match=f"audit.toml.*{message}"):
        load_settings(tmp_path / "audit.toml")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", b'{"settings": 5}'),
        ("a.JSON", b'{"settings": {"target": "Amount"}}'),
        ("a.json", b"[]"),
        pytest.param("a.json", b"[" * 100_000, id="nested"),
        ("a.json", b""),
        ("a.toml", b"PK\x03\x04\xff\xfe"),
        ("a.toml", b"min-score = 3\nmin_score = 4"),
        ("a.toml", b"[target]\nname = 'Amount'"),
        ("a.toml", b"using = [['Item']]"),
        ("a.toml", b"materiality = [500]"),
        ("a.toml", b"reference = 5"),
        ("a.toml", rb'reference = "a\u0000b"'),
        pytest.param("a.toml", b"reviewed = '%b'" % (b"x" * 300), id="long file name"),
        pytest.param("a.toml", b"using = '%b'" % (b"x" * 200_000), id="long column name"),
    ],
)
def test_a_malformed_settings_file_is_named_with_exit_status_2(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)

    assert name in command("run", "ledger.csv", "--settings", tmp_path / name, status=2).stderr
