"""Who may use the page, and what it takes from them."""

import io
import re
import socket
import time

import openpyxl
import pytest
from journal_ledgers import EXAMPLES
from report_ledgers import purchases

from auditkit.errors import FLAG, InputError
from auditkit.settings import TAKES
from auditkit.web import serve
from auditkit.web.app import create_app
from auditkit.web.labels import BASES, LABELS


@pytest.fixture
def client(tmp_path):
    return create_app(tmp_path / "private", "token").test_client()


@pytest.fixture
def tab(client):
    return client.get("/token/", follow_redirects=True).request.path


def upload(client, tab, *names, content=b"Amount\n1\n"):
    files = [(io.BytesIO(content), name) for name in names]
    return client.post(f"{tab}files/ledger", data={"file": files})


def test_only_this_user_on_this_site_is_let_in(client, tab):
    assert client.get(tab).status_code == 200
    assert client.get("/").status_code == 404
    assert client.get(tab.replace("token", "tökén")).status_code == 403
    assert client.get("/guess/script.js").status_code == 403
    assert client.get(tab, headers={"Host": "other.example"}).status_code == 400
    assert client.post(f"{tab}run", headers={"Origin": "http://other.example"}).status_code == 403


def test_an_upload_keeps_its_name_but_stays_in_the_private_folder(client, tab, tmp_path):
    assert upload(client, tab, "März 2025.csv").json == {"names": "März 2025.csv"}

    upload(client, tab, "../../../out.csv")

    (kept,) = tmp_path.rglob("*.csv")
    assert kept.parent.parent == tmp_path / "private"


def test_files_of_one_name_do_not_replace_each_other_silently(client, tab):
    assert "same name" in upload(client, tab, "a.csv", "A.csv").text


def test_a_second_reviewed_workbook_is_not_passed_over_silently(client, tab):
    files = [(io.BytesIO(b""), name) for name in ("jan.audit.xlsx", "feb.audit.xlsx")]

    assert "one reviewed workbook" in client.post(f"{tab}files/reviewed", data={"file": files}).text


def fields_for(client, tab, ledger, **answers):
    upload(client, tab, "a.csv", content=(EXAMPLES / ledger).read_bytes())
    form = client.post(f"{tab}preview", data=answers).json["form"]
    return set(re.findall(r'data-test="(\w+)"', form))


@pytest.mark.parametrize(
    ("ledger", "asked", "spared"),
    [
        ("purchases.csv", "approval_limit party_list using", "trial_balance period_end approver"),
        ("payroll.csv", "staff_list using", "approval_limit party_list trial_balance contra"),
        ("journal.csv", "trial_balance period_end approver", "approval_limit using model"),
    ],
)
def test_a_ledger_is_asked_only_what_its_kind_needs(client, tab, ledger, asked, spared):
    fields = fields_for(client, tab, ledger)

    assert fields >= set(asked.split())
    assert not fields & set(spared.split())


def test_every_option_can_be_reached_and_none_that_is_set_is_hidden(client, tab):
    elsewhere = {*BASES, "reference_sheet", "sheet", "trust_explained"}  # each with its file
    every = {name for name in TAKES["run"] if name in LABELS} - elsewhere

    assert fields_for(client, tab, "payroll.csv", kind="other") >= every
    assert "approval_limit" in fields_for(client, tab, "payroll.csv", approval_limit="500")


def test_a_ledger_that_is_called_a_journal_is_asked_for_its_entries(client, tab):
    assert {"problem", "entry"} <= fields_for(client, tab, "purchases.csv", kind="journal")


def test_the_report_and_the_workbook_name_no_flag(client, tab):
    upload(client, tab, "a.csv", content=(EXAMPLES / "purchases.csv").read_bytes())
    client.post(f"{tab}run")
    while client.get(f"{tab}progress").json["running"]:
        pass

    report = client.get(f"{tab}output/report").text
    book = openpyxl.load_workbook(io.BytesIO(client.get(f"{tab}output/workbook").data))

    shown = re.sub(r"<(script|style)\b.*?</\1>|<[^>]*>", " ", report, flags=re.DOTALL)
    cells = " ".join(str(cell) for sheet in book for row in sheet.values for cell in row)
    for text in (shown, cells):
        assert "“Approval limit”" in text
        assert set(FLAG.findall(text)) <= {"--settings"}  # which tells how to repeat it by command


def test_an_earlier_runs_files_are_its_own_though_first_asked_for_later(client, tab):
    for name, materiality in (("a.csv", 10), ("a.csv", 20), ("b.csv", 30)):
        upload(client, tab, name, content=purchases(100 + materiality).to_csv(index=False).encode())
        client.post(f"{tab}run", data={"materiality": materiality})
        while client.get(f"{tab}progress").json["running"]:
            pass

    results = [client.get(f"{tab}output/json?run={number}").json for number in (1, 2, 0)]

    assert [one["materiality"] for one in results] == [20, 30, 10]
    assert [one["population"]["records"] for one in results] == [120, 130, 110]


def test_a_result_says_when_other_columns_ran_than_the_ticks_showed(client, tab):
    upload(client, tab, "a.csv", content=purchases().to_csv(index=False).encode())

    client.post(f"{tab}run", data={"using": "Bank account", "model": "ols"})
    while client.get(f"{tab}progress").json["running"]:
        time.sleep(0.05)

    assert "though the ticks showed Bank account" in client.post(f"{tab}outcome").json["results"]


def test_an_upload_over_the_limit_is_refused_with_the_fix(client, tab):
    client.application.config["MAX_CONTENT_LENGTH"] = 1000

    refused = upload(client, tab, "big.csv", content=b"1\n" * 1000)

    assert refused.status_code == 413
    assert "auditkit run" in refused.text


def test_two_tabs_do_not_share_files(client, tab):
    other = client.get("/token/", follow_redirects=True).request.path
    upload(client, tab, "first.csv")

    assert "first.csv" in client.get(tab).text
    assert "first.csv" not in client.get(other).text


def test_a_refusal_names_the_file_and_not_its_temporary_folder(client, tab, tmp_path):
    upload(client, tab, "cut short.xlsx", content=b"PK\x03\x04 and no more")

    form = client.post(f"{tab}preview").json["form"]

    assert "cut short.xlsx" in form
    assert tmp_path.name not in form


def test_a_request_cannot_name_a_local_file(client, tab):
    upload(client, tab, "a.csv", content=purchases().to_csv(index=False).encode())
    given = {"target": "Amount", "reference": "elsewhere.csv", "reviewed": "elsewhere.xlsx"}

    assert 'data-test="problem"' not in client.post(f"{tab}preview", data=given).json["form"]


def test_a_port_in_use_is_refused_with_the_fix():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="--port"):
        serve(taken.getsockname()[1], open_browser=False)


def test_a_journals_total_is_said_to_be_its_imbalance(client, tab):
    upload(client, tab, "a.csv", content=(EXAMPLES / "journal.csv").read_bytes())

    form = client.post(f"{tab}preview").json["form"]

    assert "debits less credits come to 270.00" in re.sub("<.*?>", "", form)
