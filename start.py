"""Set auditkit up in .venv and run it. It needs only Python 3.11 or later.

python3 start.py demo          the demo; any other auditkit command works too, such as ui
python3 start.py test          the tests; further arguments go to pytest
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
SCRIPTS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = SCRIPTS / ("python.exe" if os.name == "nt" else "python")
LOCK = ROOT / "requirements.lock"


def install(project: str) -> None:
    """Install the project at the locked versions, unless that has been done already."""
    inputs = LOCK.read_bytes() + (ROOT / "pyproject.toml").read_bytes() + os.fsencode(ROOT)
    stamp = VENV / f"installed-{hashlib.sha256(inputs + project.encode()).hexdigest()[:16]}"
    if stamp.exists() and PYTHON.exists():
        return
    print("Setting up .venv. The first time, this takes a few minutes.", flush=True)
    if not PYTHON.exists():
        venv.create(VENV, symlinks=os.name != "nt")
    if subprocess.run([PYTHON, "-m", "pip", "--version"], capture_output=True).returncode:
        run([PYTHON, "-m", "ensurepip"], "On Debian or Ubuntu: sudo apt install python3-venv")
    pip = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    run([*pip, "--constraint", LOCK.name, "--editable", project], "Is the network reachable?")
    stamp.touch()


def run(command: "list[str | Path]", hint: str) -> None:
    if subprocess.run(command, cwd=ROOT).returncode:
        sys.exit(f"Set-up failed, for the reason above. {hint}")


def main(arguments: "list[str]") -> int:
    if not arguments:
        sys.exit(__doc__)
    if arguments[0] == "test":
        install(".[dev,dask]")
        path = os.pathsep.join([str(SCRIPTS), os.environ.get("PATH", "")])
        pytest = [PYTHON, "-m", "pytest", *arguments[1:]]
        return subprocess.run(pytest, cwd=ROOT, env={**os.environ, "PATH": path}).returncode
    install(".")
    return subprocess.run([SCRIPTS / "auditkit", *arguments]).returncode


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("auditkit needs Python 3.11 or later. Get it from python.org.")
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
