import subprocess
import sys

import pytest

from benchmarks.faults import seaweed
from tests.harness.service import CHECKOUT


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux" or not seaweed.program(), reason="it needs SeaweedFS")
def test_two_servers_with_empty_homes_outlast_kills_under_load_and_a_restore():
    command = [sys.executable, "-m", "benchmarks.faults", "--bucket", "--kills=6", "--clients=4"]
    done = subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True, check=False)
    assert (done.returncode, "restore: 0" in done.stdout) == (0, True), done.stdout + done.stderr
