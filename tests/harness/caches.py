"""Debian's `redis-server` and `memcached`, on a free port of loopback."""

import getpass
import shutil
import socket
import subprocess
from contextlib import contextmanager

import pytest

from tests.harness.service import eventually

HOST = "127.0.0.1"


class Server:
    """It can be stopped, and started again on the same port."""

    def __init__(self, program, folder):
        with socket.create_server((HOST, 0)) as free:
            self.port = free.getsockname()[1]
        options = {
            "redis-server": ["--bind", HOST, "--port", self.port, "--save", "", "--dir", folder],
            "memcached": ["-l", HOST, "-p", self.port, "-U", 0, "-t", 1, "-u", getpass.getuser()],
        }
        self._command = [program, *map(str, options[program])]

    def start(self):
        self._process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL)
        eventually(self._is_listening)

    def stop(self):
        self._process.kill()
        self._process.wait()

    def _is_listening(self):
        assert self._process.poll() is None, "it did not start"
        with socket.socket() as probe:
            return probe.connect_ex((HOST, self.port)) == 0


@contextmanager
def running(program, folder):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    server = Server(program, folder)
    try:
        server.start()
        yield server
    finally:
        server.stop()
