"""What the server remembers for a browser tab: its uploaded files, its runs and its samples.

An upload never changes, and a file that was written stays until the server stops. So tabs can share
both, and nothing done later replaces a result.
"""

import logging
import os
import re
import shutil
import threading
import weakref
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp

from werkzeug.datastructures import FileStorage

from auditkit.baseline.preview import Preview
from auditkit.errors import InputError
from auditkit.read import sheet_names
from auditkit.settings import FOR_FITTING, OPTIONS
from auditkit.web.form import READING, Answers, run_settings, sample_settings
from auditkit.web.runner import Runner, RunSummary, SampleSummary

UNSAFE_IN_NAME = re.compile(r'[<>:"/\\|?*\x00-\x1f]')
LONGEST_NAME = 200  # bytes


class Upload:
    """Copies of the files given to one field, deleted once no tab or run refers to them."""

    def __init__(self, parent: Path, files: list[FileStorage]) -> None:
        names = [_safe_name(file.filename or "") for file in files]
        if len({name.casefold() for name in names}) < len(names):
            raise InputError("Two of the files have the same name. Rename one, and add them again.")
        try:
            folder = Path(mkdtemp(dir=parent))
            weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
            self.paths = [folder / name for name in names]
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
        with suppress(InputError):
            return sheet_names(self.paths[0])
        return []


class Run:
    """One press of the Run button, with the files and the answers that it was given."""

    def __init__(self, tab: "BrowserTab", answers: Answers) -> None:
        self.uploads, self.answers, self.started = tab.uploads, answers, datetime.now()
        self.summary: RunSummary | None = None
        self.problem: str | None = None
        self._runner, self._written = tab.runner, dict[str, Path]()
        self.job = tab.runner.start(self._execute, tab.inherited_review)

    def output(self, kind: str) -> Path:
        """The file, which is written now if this is the first time that it is wanted."""
        return self._written.get(kind) or self._runner.start(self._write, kind).result()

    def _write(self, kind: str) -> Path:
        if kind not in self._written:  # an earlier request may have been waiting too
            self._written[kind] = self._runner.write(_ledger(self.uploads), self._settings, kind)
        return self._written[kind]

    def _execute(self, inherited_review: bool) -> None:
        try:
            self._settings = run_settings(self.answers, _paths(self.uploads))
            summary = self._runner.run(_ledger(self.uploads), self._settings)
            if inherited_review and summary.review.unmatched and not summary.review.carried:
                # They may be another client's, and the workbook would list them all.
                raise InputError(
                    f"No note in {self.uploads['reviewed'].names} belongs to a row of this "
                    "ledger. Remove that workbook (--reviewed), or add it again to have its "
                    "notes listed all the same."
                )
            self.summary = summary
        except InputError as error:
            self.problem = without_folders(error, self._runner.folder)
        except Exception:
            logging.getLogger(__name__).exception("The run failed.")
            self.problem = "auditkit failed on this ledger. Its terminal shows the details."


@dataclass
class BrowserTab:
    """The files that one tab holds now, how it last read them, and every run made from it."""

    runner: Runner
    uploads: Mapping[str, Upload] = field(default_factory=dict)  # by field; replaced, not changed
    runs: tuple[Run, ...] = ()
    samples: tuple[SampleSummary, ...] = ()  # and evaluations, oldest first
    inherited_review: bool = False  # the reviewed workbook was added for an earlier ledger
    preview: Preview | None = None
    _lock: threading.Lock = field(default_factory=threading.Lock, init=False)

    @property
    def running(self) -> bool:
        return any(not run.job.done() for run in self.runs)

    @property
    def results(self) -> dict[int, Run]:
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
            self.uploads = others | ({name: Upload(self.runner.folder, files)} if files else {})
            if name == "ledger":
                self.preview, self.inherited_review = None, "reviewed" in self.uploads
            elif name == "reviewed":
                self.inherited_review = False

    def read(self, answers: Answers) -> str | None:
        """Read the ledger as the answers say, and return what is wrong, if anything is.

        A bad rule, list or reference need not hide the ledger: it is then read with fewer options.
        """
        runner, problem = self.runner, None
        with self._lock:
            self.preview = None
            for options in (OPTIONS, FOR_FITTING, READING):
                try:
                    settings = run_settings(answers, _paths(self.uploads), False, options)
                    job = runner.start(runner.preview, _ledger(self.uploads), settings)
                    self.preview = job.result()
                    problem = problem or self.preview.problem
                    break
                except InputError as error:
                    problem = problem or str(error)
        return problem and without_folders(problem, runner.folder)

    def run(self, answers: Answers) -> None:
        with self._lock:
            self._refuse_if_running()
            self.runs += (Run(self, answers),)

    def draw_sample(self, answers: Answers) -> None:
        settings = sample_settings(answers, _paths(self.uploads))
        self._add_sample(self.runner.draw, _ledger(self.uploads), settings)

    def evaluate_sample(self, files: list[FileStorage]) -> None:
        if len(files) != 1:
            raise InputError("Samples are evaluated one at a time. Add one workbook.")
        upload = Upload(self.runner.folder, files)
        self._add_sample(self.runner.evaluate, upload.paths[0])

    def _add_sample(self, work: Callable[..., SampleSummary], *arguments: object) -> None:
        with self._lock:
            self.samples += (self.runner.start(work, *arguments).result(),)

    def _refuse_if_running(self) -> None:
        if self.running:
            raise InputError("A test is running. Wait for it to finish, then try again.")


def without_folders(problem: object, parent: Path) -> str:
    """A message that names an upload as the user does, and not by the folder of its copy."""
    return re.sub(rf"{re.escape(f'{parent}{os.sep}')}\w+{re.escape(os.sep)}", "", str(problem))


def _paths(uploads: Mapping[str, Upload]) -> dict[str, list[Path]]:
    return {name: upload.paths for name, upload in uploads.items()}


def _ledger(uploads: Mapping[str, Upload]) -> list[Path]:
    if "ledger" not in uploads:
        raise InputError("There is no ledger yet. Add one.")
    return uploads["ledger"].paths


def _safe_name(name: str) -> str:
    """The user's own name for the file where that can be kept, as the outputs are named by it."""
    safe = UNSAFE_IN_NAME.sub("_", name).encode()[-LONGEST_NAME:].decode(errors="ignore")
    return safe.strip(". ") or "ledger"
