"""One browser tab's uploads, its last look at them and its last run."""

import logging
import os
import re
import shutil
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from werkzeug.datastructures import FileStorage

from auditkit import pipeline
from auditkit.errors import InputError
from auditkit.ooxml.package import Package
from auditkit.settings import Settings
from auditkit.web.outline import Outline

UPLOADS = ("ledger", "reference", "reviewed")
UNSAFE_IN_NAME = re.compile(r'[<>:"/\\|?*\x00-\x1f]')
LONGEST_NAME = 200  # bytes


@dataclass
class Job:
    running: bool = True
    stage: str = "Starting"
    share: float | None = None
    problem: str | None = None
    outputs: dict[str, Path] = field(default_factory=dict)
    cancelled: bool = False

    def advance(self, stage: str, share: float | None) -> None:
        if self.cancelled:
            raise InputError("auditkit was stopped. Start it again with: auditkit ui")
        self.stage, self.share = stage, share


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.files: dict[str, list[Path]] = {part: [] for part in UPLOADS}
        self.outline: Outline | None = None
        self.job: Job | None = None
        self._lock = threading.Lock()
        self._runner: threading.Thread | None = None

    def names(self, part: str) -> str:
        return ", ".join(path.name for path in self.files[part])

    def sheets(self) -> list[str]:
        """The sheets to offer, where the ledger is a workbook that can be opened."""
        for path in self.files["ledger"][:1]:
            with suppress(InputError), Package(path) as package:
                return list(package.sheets)
        return []

    def store(self, part: str, uploads: list[FileStorage]) -> None:
        """Replace the files of one part. A new ledger starts afresh."""
        paths = [self.folder / part / _safe_name(upload.filename or "") for upload in uploads]
        if len({path.name.casefold() for path in paths}) < len(paths):
            raise InputError("Two of the files have the same name. Rename one, and add them again.")
        with self._lock:
            self._refuse_if_running()
            if part == "ledger":
                self.outline = self.job = None
            for name in UPLOADS if part == "ledger" else [part]:
                self.files[name] = []
                shutil.rmtree(self.folder / name, ignore_errors=True)
            try:
                (self.folder / part).mkdir(parents=True, exist_ok=True)
                for upload, path in zip(uploads, paths, strict=True):
                    upload.save(path)
            except OSError as error:
                raise InputError(
                    f"Cannot keep a copy of the file: {error.strerror}. Free some disk space."
                ) from None
            self.files[part] = paths

    def look(self, settings: Callable[[], Settings]) -> str | None:
        """Read the ledger anew, and return what is wrong, if anything is."""
        with self._lock:
            try:
                chosen = settings()
                self.outline = None
                preview = pipeline.preview(self._ledger(), chosen)
            except InputError as error:
                return self._without_folders(str(error))
            self.outline = Outline.of(preview)
            return preview.problem and self._without_folders(preview.problem)

    def start(self, settings: Callable[[], Settings]) -> None:
        with self._lock:
            self._refuse_if_running()
            self.job = Job()
            self._runner = threading.Thread(
                target=self._run, args=(self.job, settings), daemon=True
            )
            self._runner.start()

    def close(self) -> None:
        """Delete the uploads, and see out any run, lest it write after the clean-up."""
        for part in UPLOADS:
            shutil.rmtree(self.folder / part, ignore_errors=True)
        if self.job and self._runner:
            self.job.cancelled = True
            self._runner.join()

    def _run(self, job: Job, settings: Callable[[], Settings]) -> None:
        out = self.folder / "out"
        shutil.rmtree(out, ignore_errors=True)
        try:
            written = pipeline.run(self._ledger(), settings(), out, job.advance)
            job.outputs = {
                "workbook": written.workbook,
                "report": written.html,
                "json": written.json,
            }
        except InputError as error:
            job.problem = self._without_folders(str(error))
        except Exception:
            logging.getLogger(__name__).exception("The run failed.")
            job.problem = "auditkit failed on this ledger. Its terminal shows the details."
        finally:
            job.running = False

    def _ledger(self) -> list[Path]:
        if not self.files["ledger"]:
            raise InputError("There is no ledger yet. Add one.")
        return self.files["ledger"]

    def _refuse_if_running(self) -> None:
        if self.job and self.job.running:
            raise InputError("A test is running. Wait for it to finish, then try again.")

    def _without_folders(self, message: str) -> str:
        for part in UPLOADS:
            message = message.replace(f"{self.folder / part}{os.sep}", "")
        return message


def _safe_name(name: str) -> str:
    """The user's own name for the file where that can be kept, as the outputs are named by it."""
    safe = UNSAFE_IN_NAME.sub("_", name).encode()[-LONGEST_NAME:].decode(errors="ignore")
    return safe.strip(". ") or "ledger"
