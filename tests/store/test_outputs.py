"""Outputs are written whole or not at all, and earlier work is never lost."""

import errno
import json
import subprocess
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import openpyxl
import pytest

from auditkit.errors import InputError
from auditkit.records.ledger import Population, Source
from auditkit.store.outputs import check_outputs, write_outputs

NAMES = ("a.audit.xlsx", "a.audit.html", "a.audit.json")


def population(sha256="aa", path=None):
    return Population((Source(path, None, 1, sha256, {}),), 1, 0, (), (), ())


def write(text):
    def writer(path):
        if path.suffix == ".xlsx":
            book = openpyxl.Workbook()
            book.active["A1"] = text
            book.save(path)
        else:
            path.write_text(json.dumps({"text": text}))

    return writer


def run(folder, text, sha256="aa", last=None):
    writers = {folder / name: write(text) for name in NAMES}
    writers[folder / NAMES[-1]] = last or write(text)
    return write_outputs(writers, population(sha256))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_sealed_outputs_are_still_valid_files_and_nothing_else_is_left(tmp_path):
    assert run(tmp_path / "new" / "folder", "one") == ()

    folder = tmp_path / "new" / "folder"
    assert set(contents(folder)) == set(NAMES)
    assert zipfile.ZipFile(folder / NAMES[0]).testzip() is None
    assert openpyxl.load_workbook(folder / NAMES[0]).active["A1"].value == "one"
    assert json.loads((folder / NAMES[2]).read_text())["text"] == "one"


def test_unedited_outputs_of_the_same_input_are_replaced_without_a_copy(tmp_path):
    run(tmp_path, "one")

    assert run(tmp_path, "two") == ()
    assert set(contents(tmp_path)) == set(NAMES)
    assert b"two" in contents(tmp_path)[NAMES[1]]


@pytest.mark.parametrize("name", NAMES)
def test_an_edited_output_is_kept(tmp_path, name):
    run(tmp_path, "one")
    path = tmp_path / name
    if path.suffix == ".xlsx":
        write("signed off")(path)
    else:
        path.write_bytes(path.read_bytes().replace(b"one", b"won"))
    edited = path.read_bytes()

    (kept,) = run(tmp_path, "two")

    assert kept.match(f"a.audit.????-??-??-????{path.suffix}")
    assert kept.read_bytes() == edited


def test_outputs_of_other_input_are_kept_each_under_its_own_name(tmp_path):
    kept = [run(tmp_path, text, sha256=text) for text in ("one", "two", "three")]

    assert [json.loads(paths[2].read_text())["text"] for paths in kept[1:]] == ["one", "two"]
    assert len(contents(tmp_path)) == 9


@pytest.mark.parametrize(
    ("fault", "seen"),
    [
        (OSError(errno.ENOSPC, "No space left"), InputError),
        (KeyboardInterrupt(), KeyboardInterrupt),
    ],
)
def test_a_fault_while_writing_leaves_the_folder_as_it_was(tmp_path, fault, seen):
    def fail(path):
        path.write_text("half")
        raise fault

    run(tmp_path, "one")
    before = contents(tmp_path)

    with pytest.raises(seen):
        run(tmp_path, "two", sha256="bb", last=fail)

    assert contents(tmp_path) == before


@pytest.mark.parametrize("earlier", [None, "aa", "bb"])
def test_when_windows_refuses_one_file_the_others_are_put_back(tmp_path, monkeypatch, earlier):
    def replace(path, target, original=Path.replace):
        if target.name == NAMES[2]:
            raise PermissionError(errno.EACCES, "used by another process")
        return original(path, target)

    if earlier:
        run(tmp_path, "one", sha256=earlier)
    before = contents(tmp_path)
    monkeypatch.setattr(Path, "replace", replace)

    with pytest.raises(InputError, match=r"a\.audit\.json cannot be replaced.*Close it"):
        run(tmp_path, "two")

    assert contents(tmp_path) == before


def test_a_killed_run_leaves_the_outputs_whole_and_the_next_clears_up(tmp_path):
    script = (
        "import os, pathlib, sys; from auditkit.store.outputs import write_outputs; "
        "die = lambda path: (path.write_text('half'), os._exit(9)); "
        "write_outputs({pathlib.Path(sys.argv[1]): die}, None)"
    )
    run(tmp_path, "one")
    before = contents(tmp_path)

    assert subprocess.run([sys.executable, "-c", script, tmp_path / NAMES[1]]).returncode == 9

    assert {name: (tmp_path / name).read_bytes() for name in NAMES} == before
    run(tmp_path, "two")
    assert set(contents(tmp_path)) == set(NAMES)


def test_runs_into_one_folder_take_turns(tmp_path):
    def slowly(text):
        return run(tmp_path, text, text, last=lambda path: (time.sleep(0.05), write(text)(path)))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(slowly, "abcd"))

    def texts(pattern):
        return sorted(path.read_text()[10] for path in tmp_path.glob(pattern))

    assert texts("*.json") == texts("*.html") == list("abcd")
    last = openpyxl.load_workbook(tmp_path / NAMES[0]).active["A1"].value
    assert texts(NAMES[1]) == texts(NAMES[2]) == [last]


@pytest.mark.parametrize(
    ("marker", "program"), [("~$a.audit.xlsx", "Excel"), (".~lock.a.audit.xlsx#", "LibreOffice")]
)
def test_an_open_output_is_refused(tmp_path, marker, program):
    run(tmp_path, "one")
    (tmp_path / marker).touch()
    before = contents(tmp_path)

    with pytest.raises(InputError, match=f"open in {program}. Close it"):
        run(tmp_path, "two")

    assert contents(tmp_path) == before


def test_an_input_is_never_an_output_however_it_is_spelled(tmp_path):
    ledger = tmp_path / "ledger.xlsx"
    ledger.write_text("mine")
    (tmp_path / "sub").mkdir()

    with pytest.raises(InputError, match="is an input"):
        write_outputs({tmp_path / "sub/../ledger.xlsx": write("x")}, population(path=ledger))

    assert ledger.read_text() == "mine"


def test_a_file_is_no_folder_and_a_folder_no_file(tmp_path):
    (tmp_path / "file").touch()

    with pytest.raises(InputError, match="is a file, not a folder"):
        check_outputs([tmp_path / "file" / "below" / NAMES[0]])
    with pytest.raises(InputError, match="is a folder"):
        check_outputs([tmp_path])
