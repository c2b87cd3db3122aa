"""Who may use the page, and what it takes from them."""

import io
import socket
import time

import pytest
from report_ledgers import purchases

from auditkit.errors import InputError
from auditkit.settings import COLUMN_ROLES
from auditkit.web import serve
from auditkit.web.app import create_app
from auditkit.web.form import fields_named_in, in_page_words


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


def test_every_column_role_has_a_field(client, tab):
    upload(client, tab, "a.csv", content=purchases().to_csv(index=False).encode())

    form = client.post(f"{tab}preview").json["form"]

    assert [role for role in COLUMN_ROLES if f'<select name="{role}"' not in form] == []
    assert "Document number column" in form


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


def test_a_message_leads_to_the_fields_that_fix_it():
    message = "Pass --day-first or --month-first, or --normal-before, or --out, or --header-row."

    assert fields_named_in(message) == ["day_first", "basis", "header_row"]


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("--materiality cannot be '<b>'.", "[Materiality] cannot be &#39;&lt;b&gt;&#39;."),
        ("Pass --day-first or --month-first.", "Use [Day first] or [Month first]."),
        ("Pass --encoding, such as --encoding cp1252.", "Use [Text encoding], such as cp1252."),
        ("Pass --country a two-letter code.", "Give [Country] a two-letter code."),
        ("Choose the colour (--normal-color).", "Choose the colour."),
        (
            "Bus pass: pass this one as --reviewed.",
            "Bus pass: use this one as [Reviewed workbook].",
        ),
        ("Pass --chunk-rows 5.", 'Pass <code class="flag">--chunk-rows</code> 5.'),
    ],
)
def test_a_message_names_the_pages_fields_and_not_the_commands_options(message, shown):
    assert in_page_words(message) == shown.replace("[", "<strong>").replace("]", "</strong>")


def test_a_port_in_use_is_refused_with_the_fix():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="--port"):
        serve(taken.getsockname()[1], open_browser=False)
