"""Runs the page for this user alone, and clears up after it."""

import logging
import secrets
import signal
import sys
import threading
import webbrowser
from pathlib import Path
from tempfile import TemporaryDirectory

from waitress import create_server

from auditkit.errors import InputError
from auditkit.web.app import create_app

HOST = "127.0.0.1"
STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")  # each system has some of them


def serve(port: int = 0, open_browser: bool = True) -> None:
    """Serve until interrupted. Port 0 takes any free port."""
    _exit_on_signals()
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    token = secrets.token_urlsafe(24)
    with TemporaryDirectory(prefix="auditkit-", ignore_cleanup_errors=True) as folder:
        app = create_app(Path(folder), token)
        try:
            server = create_server(app, host=HOST, port=port)
        except (OSError, OverflowError, ValueError) as error:
            raise InputError(
                f"Cannot open port {port}: {getattr(error, 'strerror', None) or error}. "
                "Choose another with --port, or leave it out."
            ) from None
        address = f"http://{HOST}:{server.effective_port}/{token}/"
        print(
            f"auditkit is at {address}\nPress Ctrl-C to stop it and delete its files.", flush=True
        )
        if open_browser:
            _open(address, Path(folder))
        try:
            server.run()
        finally:
            server.close()
            for workspace in app.config["WORKSPACES"].values():
                workspace.close()


def _exit_on_signals() -> None:
    """Most of these would end the process at once, which would leave the uploads behind."""
    if threading.current_thread() is threading.main_thread():
        for name in STOP_SIGNALS:
            if hasattr(signal, name):
                signal.signal(getattr(signal, name), lambda *_: sys.exit(0))


def _open(address: str, folder: Path) -> None:
    """Through a private file, as other users can read the browser's command line."""
    door = folder / "open.html"
    door.write_text(
        f'<!doctype html><meta http-equiv="refresh" content="0; url={address}">'
        f'<a href="{address}">Open auditkit</a>'
    )
    # Some launchers do not return until the browser closes.
    threading.Thread(target=webbrowser.open, args=[door.as_uri()], daemon=True).start()
