"""The page's routes. Every address starts with the token, which only this user was told."""

import secrets
from functools import partial
from pathlib import Path
from typing import Any

from flask import Blueprint, Flask, abort, current_app, g, redirect, request, send_file
from werkzeug.exceptions import HTTPException
from werkzeug.wrappers import Response

from auditkit.errors import InputError
from auditkit.render.report.templating import asset, environment
from auditkit.web import form
from auditkit.web.messages import in_page_words, named_in
from auditkit.web.workspace import UPLOADS, Workspace

LARGEST_UPLOAD = 500 * 2**20
TOO_LARGE = (
    f"The page takes up to {LARGEST_UPLOAD >> 20} MB at a time. "
    "For more, use the command: auditkit run FILE."
)
REFUSED = "This address is not valid now. Open the one that `auditkit ui` printed in its terminal."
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
    app = Flask(__name__, static_folder=None)
    app.config.update(
        TRUSTED_HOSTS=["127.0.0.1", "localhost"],
        MAX_CONTENT_LENGTH=LARGEST_UPLOAD,
        TOKEN=token,
        FOLDER=folder,
        WORKSPACES={},
    )
    app.register_blueprint(pages)
    app.after_request(_guard)
    app.register_error_handler(HTTPException, _refusal)
    app.register_error_handler(InputError, lambda error: _plain(str(error), 400))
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
    if "workspace" in parts:
        g.workspace = config["WORKSPACES"].get(parts.pop("workspace")) or abort(404)


def _render(template: str, **values: Any) -> str:
    return environment().get_template(f"web/{template}.html").render(values, work=g.workspace)


def _form(problem: str | None) -> str:
    outline = g.workspace.outline
    # A new ledger drops the reviewed workbook, so that is not asked for until one has been read.
    to_fix = [name for name in named_in(problem or "") if outline or name != "reviewed"]
    doubts = named_in(" ".join(outline.warnings) if outline else "")
    return _render(
        "form",
        fields=form.fields(outline, g.workspace.sheets(), request.form),
        given=request.form,
        in_page_words=in_page_words,
        problem=problem,
        to_fix=to_fix,
        to_settle=[name for name in doubts if name not in to_fix],
    )


@pages.get("/")
def start() -> Response:
    """Each tab gets its own workspace, so that two do not mix their files."""
    name = secrets.token_hex(4)
    current_app.config["WORKSPACES"][name] = Workspace(current_app.config["FOLDER"] / name)
    return redirect(f"{request.path}{name}/")


@pages.get("/style.css")
def style() -> Response:
    return Response(str(asset("theme.css", "web/page.css")), mimetype="text/css")


@pages.get("/script.js")
def script() -> Response:
    return Response(str(asset("web/page.js")), mimetype="text/javascript")


@pages.get("/<workspace>/")
def page() -> str:
    return _render("page", largest=LARGEST_UPLOAD, too_large=TOO_LARGE)


@pages.post(f"/<workspace>/files/<any({', '.join(UPLOADS)}):part>")
def upload(part: str) -> dict[str, str]:
    """With no file, this takes back the earlier ones."""
    g.workspace.store(part, request.files.getlist("file"))
    return {"names": g.workspace.names(part)}


@pages.post("/<workspace>/preview")
def preview() -> str:
    work = g.workspace
    return _form(work.look(partial(form.settings, request.form, work.files, finished=False)))


@pages.post("/<workspace>/run")
def run() -> dict[str, Any]:
    work = g.workspace
    work.start(partial(form.settings, request.form, work.files, finished=True))
    return progress()


@pages.get("/<workspace>/progress")
def progress() -> dict[str, Any]:
    job = g.workspace.job or abort(404)
    return {"running": job.running, "stage": job.stage, "share": job.share}


@pages.post("/<workspace>/outcome")
def outcome() -> dict[str, str]:
    """The result of the last run, or the form again with what went wrong."""
    job = g.workspace.job or abort(404)
    return {"form": _form(job.problem), "result": _render("result") if job.outputs else ""}


@pages.get("/<workspace>/output/<kind>")
def output(kind: str) -> Response:
    job = g.workspace.job or abort(404)
    path = job.outputs.get(kind) or abort(404)
    response = send_file(path, as_attachment=kind != "report" or "download" in request.args)
    response.headers["Content-Security-Policy"] = "frame-ancestors 'self'"  # the report has its own
    return response
