"""Serves the page on this machine only, and deletes its temporary files afterwards."""

import logging
import secrets
import shutil
import signal
import sys
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from filelock import FileLock
from waitress import create_server

from auditkit.errors import InputError
from auditkit.web.app import create_app

HOST = "127.0.0.1"
THREADS = 16  # most of them only wait for a job
STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")  # each system has some of them
PREFIX, LOCK, FILES = "auditkit-ui-", "in-use.lock", "page-files"


def serve(port: int = 0, open_browser: bool = True) -> None:
    """Serve until interrupted. Port 0 takes any free port."""
    _exit_on_signals()
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    token = secrets.token_urlsafe(24)
    _sweep_stale_folders()
    with _private_folder() as folder:
        app = create_app(folder, token)
        try:
            server = create_server(app, host=HOST, port=port, threads=THREADS)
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
            _open(address, folder)
        try:
            server.run()
        finally:
            server.close()
            app.config["RUNNER"].stop()


@contextmanager
def _private_folder() -> Iterator[Path]:
    """A temporary folder, with a lock that the system releases however this process ends."""
    with (
        TemporaryDirectory(prefix=PREFIX, ignore_cleanup_errors=True) as folder,
        FileLock(Path(folder, LOCK)),
    ):
        files = Path(folder, FILES)
        files.mkdir()  # only now, so that no sweep finds the folder before it is locked
        yield files


def _sweep_stale_folders() -> None:
    """Delete what servers left when they were killed, as closing a Windows console does."""
    for folder in Path(gettempdir()).glob(f"{PREFIX}*"):
        with suppress(OSError):  # it is in use, or another user's
            if (folder / FILES).is_dir() and not folder.is_symlink():
                with FileLock(folder / LOCK, timeout=0):
                    shutil.rmtree(folder / FILES)
                shutil.rmtree(folder)


def _exit_on_signals() -> None:
    """Exit in good order, as these signals would otherwise leave the uploads behind."""
    if threading.current_thread() is threading.main_thread():
        for name in STOP_SIGNALS:
            if hasattr(signal, name):
                signal.signal(getattr(signal, name), lambda *_: sys.exit(0))


def _open(address: str, folder: Path) -> None:
    """Open the browser through a private file, as other users can read its command line."""
    door = folder / "open.html"
    door.write_text(
        f'<!doctype html><meta http-equiv="refresh" content="0; url={address}">'
        f'<a href="{address}">Open auditkit</a>'
    )
    # Some launchers do not return until the browser closes.
    threading.Thread(target=webbrowser.open, args=[door.as_uri()], daemon=True).start()
