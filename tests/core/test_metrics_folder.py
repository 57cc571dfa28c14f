"""The folder through which a server's processes share their metrics."""

import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from memory_api.core import metrics

SERVER = """
import os
from memory_api.core import metrics
with metrics.shared_with_children():
    print(os.environ["PROMETHEUS_MULTIPROC_DIR"], flush=True)
    input()
"""


@contextmanager
def server_until_killed(temporary):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    environment = {**os.environ, "TMPDIR": str(temporary)}
    with subprocess.Popen([sys.executable, "-c", SERVER], env=environment, **pipes) as process:
        try:
            yield Path(process.stdout.readline().strip())
        finally:
            process.kill()


def test_a_start_removes_the_folder_of_a_killed_server_and_no_other(tmp_path):
    starting = Path(tempfile.mkdtemp(prefix=metrics._PREFIX, dir=tmp_path))
    with server_until_killed(tmp_path) as running:
        with server_until_killed(tmp_path) as killed:
            pass
        assert killed.is_dir()
        with server_until_killed(tmp_path) as new:
            assert set(tmp_path.iterdir()) == {starting, running, new}
