"""A smoke test of the page and the report in Firefox, driven by WebDriver BiDi.

Playwright needs its own build of Firefox; this protocol works with the one that users have.
"""

import json
import re
import shutil
import subprocess
import time

import pytest
from journal_ledgers import EXAMPLES
from page_server import served

import auditkit

connect = pytest.importorskip("websockets.sync.client").connect
PATIENCE = 90  # seconds
OFFLINE = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}


class Firefox:
    """One tab, which notes every error that a script raises or logs."""

    def __init__(self, socket):
        self.socket, self.errors = socket, []
        self.call("session.new", capabilities={})
        self.call("session.subscribe", events=["log.entryAdded"])
        self.tab = self.call("browsingContext.create", type="tab")["context"]

    def call(self, method, **params):
        self.socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        while (reply := json.loads(self.socket.recv(PATIENCE)))["type"] == "event":
            if reply["params"]["level"] == "error":
                self.errors.append(reply["params"]["text"])
        assert reply["type"] == "success", reply
        return reply["result"]

    def open(self, address):
        self.call("browsingContext.navigate", context=self.tab, url=address, wait="complete")

    def until(self, expression):
        """Its value, once that is true. `find(name)` is the element that has this `data-test`."""
        find = "(name, root = document) => root.querySelector(`[data-test=${name}]`)"
        script, deadline = f"((find) => ({expression}) || false)({find})", time.time() + PATIENCE
        while time.time() < deadline:
            found = self.call(
                "script.evaluate",
                expression=script,
                target={"context": self.tab},
                awaitPromise=True,
            )
            if found["type"] == "success" and found["result"].get("value") is not False:
                return found["result"]
            time.sleep(0.1)
        pytest.fail(f"{expression} never became true: {found}")

    def text(self, name):
        return self.until(f"find('{name}').checkVisibility() && find('{name}').innerText")["value"]

    def do(self, name, action):
        self.until(f"!find('{name}').disabled && (find('{name}').{action}, true)")


@pytest.fixture
def firefox(tmp_path):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if program is None:
        pytest.skip("no Firefox: put firefox-esr or firefox on PATH")
    (profile := tmp_path / "profile").mkdir()
    preferences = (f"user_pref({json.dumps(k)}, {json.dumps(v)});\n" for k, v in OFFLINE.items())
    (profile / "user.js").write_text("".join(preferences))
    command = [program, "--headless", "--profile", profile, "--remote-debugging-port=0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            said = (re.search(r"ws://127\.0\.0\.1:\d+", line) for line in process.stderr)
            with connect(next(filter(None, said))[0] + "/session", proxy=None) as socket:
                yield (tab := Firefox(socket))
        finally:
            process.terminate()
    assert tab.errors == []


def test_the_page_reads_a_ledger_runs_it_and_offers_the_workbook(firefox, tmp_path):
    with served(tmp_path) as (_, address):
        firefox.open(address)
        field = {"sharedId": firefox.until("find('ledger')")["sharedId"]}
        ledger = [str(EXAMPLES / "payroll.csv")]
        firefox.call("input.setFiles", context=firefox.tab, element=field, files=ledger)
        assert "Gross pay totals" in firefox.text("reading")

        firefox.do("materiality", "value = '250'")
        firefox.do("run", "click()")

        assert firefox.text("ran-materiality") == "250.00"
        firefox.until("find('lead', find('report').contentDocument)")
        start = firefox.until(
            "fetch(find('download-workbook').href).then(r => r.text()).then(t => t.slice(0, 2))"
        )
        assert start["value"] == "PK"


def test_the_report_opens_a_lead_and_follows_its_slider(firefox, tmp_path):
    result = auditkit.audit(EXAMPLES / "purchases.csv")
    firefox.open(result.to_html(tmp_path / "report.html").as_uri())

    firefox.do("lead", "click()")
    assert f"{result.leads.loc[1, 'at_stake']:,.2f}" in firefox.text("detail")
    firefox.do("close", "click()")

    firefox.do("score-slider", "stepDown(5)")
    firefox.do("score-slider", "dispatchEvent(new Event('input', { bubbles: true }))")
    assert "--min-score" in firefox.text("flags")
