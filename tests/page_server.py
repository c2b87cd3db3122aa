"""The page's server, in a process of its own."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager

SERVE = "from auditkit.web import serve; serve(open_browser=False)"


@contextmanager
def served(folder):
    """The process, which keeps its files in `folder`, and the page's address."""
    env = os.environ | {"TMPDIR": str(folder)}
    with subprocess.Popen([sys.executable, "-c", SERVE], stdout=subprocess.PIPE, env=env) as server:
        try:
            first_line = server.stdout.readline().decode()
            yield server, re.search(r"http://127\.0\.0\.1:\S+", first_line)[0]
        finally:
            server.terminate()
