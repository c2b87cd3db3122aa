import dataclasses
import json
import re
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from simulated import USING, purchases

import auditkit
from auditkit.model.detector import fit_detector
from auditkit.records.columns import Columns
from auditkit.settings import Settings
from auditkit.store.model_file import load_model, save_model
from auditkit.store.model_schema import SCHEMA

SAMPLES = Path(__file__).parent / "samples"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    table = purchases(300).assign(Memo="private note")
    return auditkit.fit(table, "Amount", USING).save(tmp_path_factory.mktemp("model") / "a.model")


def rewritten(saved, path, change):
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return path


def test_it_holds_only_json_and_plain_arrays_and_no_rows(saved):
    with zipfile.ZipFile(saved) as archive:
        text = archive.read("model.json").decode()
        arrays = [archive.read(name) for name in archive.namelist() if name != "model.json"]
    assert json.loads(text, parse_constant=pytest.fail)["version"] == 3
    assert all(array.startswith(b"\x93NUMPY") and b"'|O'" not in array[:128] for array in arrays)
    everything = text.encode() + b"".join(arrays)
    assert b"private note" not in everything
    assert sum(amount.tobytes() in everything for amount in purchases(300)["Amount"].to_numpy()) < 5


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: b"Item,Amount\n",
        lambda data: data[: len(data) // 2],
        lambda data: data[:300] + bytes(20) + data[320:],
    ],
)
def test_a_damaged_file_is_refused_by_name(saved, tmp_path, damage):
    (tmp_path / "march.model").write_bytes(damage(saved.read_bytes()))
    with pytest.raises(auditkit.InputError, match=r"march\.model is damaged"):
        auditkit.load(tmp_path / "march.model")


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (b'"version": 3', b'"version": 99', "version 99.*Upgrade"),
        (b'"cross-check"', b'"os.system"', "damaged"),
        (b'{"array": 1}', b'{"array": 0}', "damaged"),
    ],
)
def test_other_contents_are_refused(saved, tmp_path, old, new, said):
    path = rewritten(saved, tmp_path / "odd.model", lambda name, data: data.replace(old, new))
    with pytest.raises(auditkit.InputError, match=said):
        auditkit.load(path)


@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("*.model")), ids=lambda path: path.stem)
def test_stored_models_still_score_as_they_did(sample):
    table = pd.read_csv(sample.with_suffix(".csv"), parse_dates=["Date"])
    then = table.filter(like="then ").rename(columns=lambda name: name.removeprefix("then "))
    now = auditkit.load(sample).score(table).rows[then.columns]
    pd.testing.assert_frame_equal(now, then, rtol=1e-6)


def test_the_schema_stores_every_field_of_its_classes():
    for kind, members in SCHEMA.values():
        fields = {field.name for field in dataclasses.fields(kind)}
        assert fields - set(members.values()) <= {"why_no_fit", "trial"}, kind


def test_the_docs_list_every_part_with_its_members():
    page = (Path(__file__).parents[2] / "docs" / "model-file.md").read_text(encoding="utf-8")
    listed = dict(re.findall(r"^\| `([a-z -]+)` \| ([a-z_ ]+) \|", page, re.MULTILINE))
    assert listed == {name: " ".join(members) for name, (_, members) in SCHEMA.items()}


def test_a_version_1_file_keeps_its_columns_and_can_be_saved_again(tmp_path):
    old = auditkit.load(SAMPLES / "v1-auto.model")
    table = pd.read_csv(SAMPLES / "v1-auto.csv", parse_dates=["Date"])

    new = auditkit.load(old.save(tmp_path / "new.model"))

    assert new.columns.roles == {"date": "Date", "party": "Vendor"}
    assert new.coefficients["p_value"].isna().all()
    pd.testing.assert_frame_equal(new.score(table).rows, old.score(table).rows, check_exact=True)


def test_roles_and_the_sole_currency_are_kept_whatever_the_columns_are_called(tmp_path):
    table = purchases(100).rename(columns={"Item": "array", "Quantity": "type"})
    columns = Columns("Amount", ("type", "array"), sole_currency="EUR", party="array")
    detector, _ = fit_detector(table, columns, Settings(model="ols"), True)

    save_model(detector, tmp_path / "a.model")

    loaded = load_model(tmp_path / "a.model")
    assert (loaded.columns, loaded.kinds, loaded.fits[0].formula) == (
        columns,
        detector.kinds,
        detector.fits[0].formula,
    )


def test_the_samples_hold_every_type_of_part():
    texts = (
        zipfile.ZipFile(path).read("model.json").decode() for path in SAMPLES.glob("v2*.model")
    )
    assert set(re.findall(r'"type": "([^"]+)"', "".join(texts))) == set(SCHEMA)
