"""The page's Flask routes. Every address starts with a secret token, told only to this user."""

import secrets
from collections.abc import Callable
from concurrent.futures import wait
from dataclasses import replace
from pathlib import Path
from typing import Any

from flask import Blueprint, Flask, abort, current_app, g, redirect, request, send_file
from werkzeug.exceptions import HTTPException
from werkzeug.wrappers import Response

from auditkit.errors import InputError
from auditkit.records.places import source_prefixes
from auditkit.render.report.listing import cell_texts
from auditkit.render.report.templating import asset, environment
from auditkit.settings import COLUMN_ROLES, option_of
from auditkit.web.form import UPLOADED, form_fields, kinds_offered
from auditkit.web.labels import LABELS, fields_named_in, in_page_words, labelled
from auditkit.web.runner import OUTPUTS, Runner
from auditkit.web.tab import BrowserTab, without_folders

PATIENCE = 0.2  # seconds for which a request for progress waits for the run to end
LARGEST_UPLOAD = 500 * 2**20
TOO_LARGE = (
    f"The page takes up to {LARGEST_UPLOAD >> 20} MB at a time. "
    "For more, use the command: auditkit run FILE."
)
REFUSED = "This address is not valid now. Open the one that `auditkit ui` printed in its terminal."
NO_ENTRIES = "A journal is tested by entry. Choose the column that numbers them (--entry)."
HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Content-Security-Policy": (
        "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'"
    ),
}

pages = Blueprint("pages", __name__, url_prefix="/<token>")


def create_app(folder: Path, token: str) -> Flask:
    """The application, which keeps all uploads and results under `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    app = Flask(__name__, static_folder=None)
    app.config.update(
        TRUSTED_HOSTS=["127.0.0.1", "localhost"],
        MAX_CONTENT_LENGTH=LARGEST_UPLOAD,
        TOKEN=token,
        RUNNER=Runner(folder),
        TABS={},
    )
    app.register_blueprint(pages)
    app.after_request(_guard)
    app.register_error_handler(HTTPException, _refusal)
    app.register_error_handler(
        InputError, lambda error: _plain(labelled(without_folders(error, folder)), 400)
    )
    return app


def _guard(response: Response) -> Response:
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)
    return response


def _plain(text: str, status: int) -> Response:
    return Response(text, status, mimetype="text/plain")


def _refusal(error: HTTPException) -> Response:
    failed = "auditkit failed on this request. Its terminal shows the details."
    return _plain({413: TOO_LARGE, 500: failed}.get(error.code or 500, REFUSED), error.code or 500)


@pages.url_value_preprocessor
def _admit(_endpoint: str | None, parts: dict[str, Any] | None) -> None:
    assert parts is not None
    config, here = current_app.config, request.host_url.rstrip("/")
    if not secrets.compare_digest(parts.pop("token").encode(), config["TOKEN"].encode()):
        abort(403)
    if request.headers.get("Origin", here) != here:
        abort(403)
    if "tab" in parts:
        g.tab = config["TABS"].get(parts.pop("tab")) or abort(404)


def _register(tab: BrowserTab) -> str:
    name = secrets.token_hex(8)
    current_app.config["TABS"][name] = tab
    return name


def _render(template: str, **values: Any) -> str:
    return (
        environment()
        .get_template(f"web/{template}.html")
        .render(values, tab=g.tab, in_page_words=in_page_words, source_prefixes=source_prefixes)
    )


def _view(problem: str | None) -> dict[str, Any]:
    """All that the script draws: the form as it was sent, what is wrong, and the results."""
    tab: BrowserTab = g.tab
    columns = tab.preview.columns if tab.preview else None
    if request.form.get("kind") == "journal" and columns and not columns.entry:
        problem = problem or NO_ENTRIES
    to_fix = fields_named_in(problem or "")
    doubtful = fields_named_in(" ".join(tab.preview.ledger.warnings) if tab.preview else "")
    sheets = {name: upload.sheets for name, upload in tab.uploads.items()}
    form = _render(
        "form",
        fields=form_fields(tab.preview, sheets, request.form),
        kinds=kinds_offered(tab.preview),
        roles=COLUMN_ROLES,
        cell_texts=cell_texts,
        answers=request.form,
        problem=problem,
        to_fix=to_fix,
        to_settle=[name for name in doubtful if name not in to_fix],
    )
    changed = tab.current is not None and tab.runs[tab.current].uploads != tab.uploads
    return {"form": form, "results": _render("results"), "filesChanged": changed}


def _samples_after(work: Callable[[Any], None], given: Any) -> dict[str, str]:
    try:
        work(given)
    except InputError as error:
        return {"samples": _render("samples", problem=without_folders(error, g.tab.runner.folder))}
    return {"samples": _render("samples", problem=None)}


@pages.get("/")
def start() -> Response:
    return redirect(f"{request.path}{_register(BrowserTab(current_app.config['RUNNER']))}/")


@pages.get("/style.css")
def style() -> Response:
    return Response(str(asset("theme.css", "web/page.css")), mimetype="text/css")


@pages.get("/script.js")
def script() -> Response:
    return Response(str(asset("web/page.js")), mimetype="text/javascript")


@pages.get("/<tab>/")
def page() -> str:
    """Each load goes on under a new address, with a copy of what the old one held.

    A reload cannot be told from the same address opened in a second tab. This way both start
    from the same files and results, and neither can change the other's.
    """
    g.tab = replace(g.tab)
    return _render(
        "page",
        address=_register(g.tab),
        largest=LARGEST_UPLOAD,
        too_large=TOO_LARGE,
        labels=LABELS,
        option_of=option_of,
        problem=None,
    )


@pages.post(f"/<tab>/files/<any(ledger, {', '.join(UPLOADED)}):name>")
def upload(name: str) -> dict[str, str]:
    """With no file, this removes the earlier ones."""
    g.tab.store(name, request.files.getlist("file"))
    return {"names": g.tab.uploads[name].names if name in g.tab.uploads else ""}


@pages.post("/<tab>/preview")
def preview() -> dict[str, Any]:
    return _view(g.tab.read(request.form))


@pages.post("/<tab>/run")
def run() -> dict[str, bool]:
    g.tab.run(request.form)
    return {"running": g.tab.running}


@pages.get("/<tab>/progress")
def progress() -> dict[str, Any]:
    wait([run.job for run in g.tab.runs], PATIENCE)
    bar = g.tab.runner.bar
    return {"running": g.tab.running, "stage": bar.text, "share": bar.share}


@pages.post("/<tab>/outcome")
def outcome() -> dict[str, Any]:
    return _view((g.tab.runs or abort(404))[-1].problem)


@pages.post("/<tab>/sample")
def sample() -> dict[str, str]:
    return _samples_after(g.tab.draw_sample, request.form)


@pages.post("/<tab>/evaluate")
def evaluate() -> dict[str, str]:
    return _samples_after(g.tab.evaluate_sample, request.files.getlist("file"))


@pages.get("/<tab>/samples/<int:number>")
def sample_output(number: int) -> Response:
    if number >= len(g.tab.samples):
        abort(404)
    return send_file(g.tab.samples[number].path, as_attachment=True)


@pages.route(f"/<tab>/output/<any({', '.join(OUTPUTS)}):kind>", methods=["GET", "POST"])
def output(kind: str) -> Response | dict[str, str]:
    """A file of the run that `?run=` numbers, or else of the current one. POST only readies it."""
    result = g.tab.results.get(request.args.get("run", g.tab.current, type=int)) or abort(404)
    path = result.output(kind)
    if request.method == "POST":
        return {"name": path.name}
    response = send_file(path, as_attachment=kind != "report" or "download" in request.args)
    response.headers["Content-Security-Policy"] = "frame-ancestors 'self'"  # the report has its own
    return response
