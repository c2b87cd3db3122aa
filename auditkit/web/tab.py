"""What the server remembers for a browser tab: its uploaded files and its runs.

An upload never changes, and a run writes into a folder of its own that stays until the server
stops. So tabs can share both, and nothing done later replaces a result.
"""

import logging
import os
import re
import shutil
import threading
import weakref
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property, partial
from pathlib import Path
from tempfile import mkdtemp

from werkzeug.datastructures import FileStorage

from auditkit import pipeline
from auditkit.errors import InputError
from auditkit.read import sheet_names
from auditkit.web import sampling
from auditkit.web.form import LIST_FILES, Answers, reading_answers, settings_from
from auditkit.web.summaries import PreviewSummary, RunSummary

FILE_FIELDS = ("ledger", "reference", "reviewed", *LIST_FILES)
UNSAFE_IN_NAME = re.compile(r'[<>:"/\\|?*\x00-\x1f]')
LONGEST_NAME = 200  # bytes


class Upload:
    """Copies of the files given to one field, deleted once no tab or run refers to them."""

    def __init__(self, parent: Path, files: list[FileStorage]) -> None:
        names = [_safe_name(file.filename or "") for file in files]
        if len({name.casefold() for name in names}) < len(names):
            raise InputError("Two of the files have the same name. Rename one, and add them again.")
        try:
            self.folder = Path(mkdtemp(dir=parent))
            weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)
            self.paths = [self.folder / name for name in names]
            for file, path in zip(files, self.paths, strict=True):
                file.save(path)
        except OSError as error:
            raise InputError(
                f"Cannot keep a copy of the file: {error.strerror}. Free some disk space."
            ) from None
        self.names = ", ".join(names)

    @cached_property
    def sheets(self) -> list[str]:
        """Those of the first file; none if it cannot be read, which the preview explains."""
        try:
            return sheet_names(self.paths[0])
        except InputError:
            return []


@dataclass(eq=False)
class BackgroundRun:
    """One run of the pipeline in a thread, with the files and the answers that it was given."""

    uploads: Mapping[str, Upload]
    answers: Answers
    inherited_review: bool
    started: datetime = field(default_factory=datetime.now)
    stage: str = "Starting"
    share: float | None = None
    problem: str | None = None
    summary: RunSummary | None = None
    cancelled: bool = False
    finished: threading.Event = field(default_factory=threading.Event)

    def execute(self, parent: Path) -> None:
        try:
            settings = settings_from(self.answers, _paths(self.uploads), complete=True)
            out = Path(mkdtemp(dir=parent))
            summary = RunSummary.of(pipeline.run(_ledger(self.uploads), settings, out, self._note))
            if self.inherited_review and summary.notes_unmatched and not summary.notes_carried:
                # They may be another client's, and the workbook would list them all.
                raise InputError(
                    f"No note in {self.uploads['reviewed'].names} belongs to a row of this "
                    "ledger. Remove that workbook (--reviewed), or add it again to have its "
                    "notes listed all the same."
                )
            self.summary = summary
        except InputError as error:
            self.problem = _without_folders(str(error), self.uploads.values())
        except Exception:
            logging.getLogger(__name__).exception("The run failed.")
            self.problem = "auditkit failed on this ledger. Its terminal shows the details."
        finally:
            self.finished.set()

    def cancel(self) -> None:
        """Stop at the next step, and wait for that, so that nothing is written afterwards."""
        self.cancelled = True
        self.finished.wait()

    def _note(self, stage: str, share: float | None) -> None:
        if self.cancelled:
            raise InputError("auditkit was stopped. Start it again with: auditkit ui")
        self.stage, self.share = stage, share


@dataclass
class BrowserTab:
    """The files that one tab holds now, how it last read them, and every run made from it."""

    folder: Path
    uploads: Mapping[str, Upload] = field(default_factory=dict)  # by field; replaced, not changed
    runs: tuple[BackgroundRun, ...] = ()
    samples: tuple[sampling.SampleOutput, ...] = ()  # and evaluations, oldest first
    inherited_review: bool = False  # the reviewed workbook was added for an earlier ledger
    preview: PreviewSummary | None = None
    _lock: threading.Lock = field(default_factory=threading.Lock, init=False)

    @property
    def running(self) -> bool:
        return any(not run.finished.is_set() for run in self.runs)

    @property
    def results(self) -> dict[int, BackgroundRun]:
        """The runs that succeeded, by their position in `runs`, newest first."""
        return {at: run for at, run in reversed(list(enumerate(self.runs))) if run.summary}

    @property
    def current(self) -> int | None:
        """The position of the newest result for the ledger that the tab holds now."""
        ledger = self.uploads.get("ledger")
        return next((at for at, it in self.results.items() if it.uploads["ledger"] is ledger), None)

    @property
    def last_answers(self) -> Answers:
        """The form as it was for the run under way, or else for the current result."""
        shown = -1 if self.running else self.current
        return Answers() if shown is None else self.runs[shown].answers

    def store(self, name: str, files: list[FileStorage]) -> None:
        """Replace the files of one field, or remove them. The other fields keep theirs."""
        if name == "reviewed" and len(files) > 1:
            raise InputError("Notes carry over from one reviewed workbook. Add only the latest.")
        with self._lock:
            self._refuse_if_running()
            others = {other: it for other, it in self.uploads.items() if other != name}
            self.uploads = others | ({name: Upload(self.folder, files)} if files else {})
            if name == "ledger":
                self.preview, self.inherited_review = None, "reviewed" in self.uploads
            elif name == "reviewed":
                self.inherited_review = False

    def read(self, answers: Answers) -> str | None:
        """Read the ledger again, as the answers say, and return what is wrong, if anything is."""
        with self._lock:
            self.preview = None
            try:
                problem = self._read(answers)
            except InputError as error:
                problem = str(error)
                with suppress(InputError):  # a bad reference or option need not hide the ledger
                    self._read(reading_answers(answers))
            return problem and _without_folders(problem, self.uploads.values())

    def start(self, answers: Answers) -> None:
        with self._lock:
            self._refuse_if_running()
            run = BackgroundRun(self.uploads, answers, self.inherited_review)
            threading.Thread(target=run.execute, args=[self.folder], daemon=True).start()
            self.runs += (run,)

    def draw_sample(self, answers: Answers) -> str | None:
        """Add a sample of the ledger to `samples`, or return why there is none."""
        reviewed = _paths(self.uploads).get("reviewed", ())
        work = partial(sampling.draw, _ledger(self.uploads), reviewed, answers)
        return self._add_sample(work, self.uploads.values())

    def evaluate_sample(self, files: list[FileStorage]) -> str | None:
        if len(files) != 1:
            return "Samples are evaluated one at a time. Add one workbook."
        upload = Upload(self.folder, files)
        return self._add_sample(partial(sampling.evaluate, upload.paths[0]), [upload])

    def _add_sample(
        self, work: Callable[[Path], sampling.SampleOutput], uploads: Iterable[Upload]
    ) -> str | None:
        with self._lock:
            try:
                self.samples += (work(Path(mkdtemp(dir=self.folder))),)
            except InputError as error:
                return _without_folders(str(error), uploads)
        return None

    def _read(self, answers: Answers) -> str | None:
        settings = settings_from(answers, _paths(self.uploads), complete=False)
        preview = pipeline.preview(_ledger(self.uploads), settings)
        self.preview = PreviewSummary.of(preview)
        return preview.problem

    def _refuse_if_running(self) -> None:
        if self.running:
            raise InputError("A test is running. Wait for it to finish, then try again.")


def _paths(uploads: Mapping[str, Upload]) -> dict[str, list[Path]]:
    return {name: upload.paths for name, upload in uploads.items()}


def _ledger(uploads: Mapping[str, Upload]) -> list[Path]:
    if "ledger" not in uploads:
        raise InputError("There is no ledger yet. Add one.")
    return uploads["ledger"].paths


def _without_folders(message: str, uploads: Iterable[Upload]) -> str:
    for upload in uploads:
        message = message.replace(f"{upload.folder}{os.sep}", "")
    return message


def _safe_name(name: str) -> str:
    """The user's own name for the file where that can be kept, as the outputs are named by it."""
    safe = UNSAFE_IN_NAME.sub("_", name).encode()[-LONGEST_NAME:].decode(errors="ignore")
    return safe.strip(". ") or "ledger"
