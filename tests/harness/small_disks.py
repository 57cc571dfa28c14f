"""A real file system that a test can fill, or make read-only. Mounting one takes root."""

import os
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict

from tests.harness.postgres import create_database


class SmallDisk:
    def __init__(self, path):
        self.path = path

    @contextmanager
    def full(self):
        filler = self.path / "filler"
        with suppress(OSError), filler.open("wb", buffering=0) as file:
            while True:
                file.write(bytes(1 << 20))
        try:
            yield
        finally:
            filler.unlink()

    @contextmanager
    def read_only(self):
        subprocess.run(["mount", "-o", "remount,ro", self.path], check=True)
        try:
            yield
        finally:
            subprocess.run(["mount", "-o", "remount,rw", self.path], check=True)


@contextmanager
def small_disk(megabytes):
    with tempfile.TemporaryDirectory() as folder:  # Postgres could not enter pytest's own.
        mount = ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "tmpfs", folder]
        if subprocess.run(mount, capture_output=True).returncode:
            pytest.skip("this user may not mount a file system")
        try:
            yield SmallDisk(Path(folder))
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def database_on_small_disk(server_url):
    """Yields the URL and the disk."""
    host = conninfo_to_dict(server_url).get("host", "")
    if not host.startswith("/tmp/memsteward-"):
        pytest.skip("only the embedded server is known to see this machine's folders")
    url, space = create_database(server_url), f"small_{uuid4().hex}"
    move = f"ALTER DATABASE {conninfo_to_dict(url)['dbname']} SET TABLESPACE"
    with small_disk(64) as disk, psycopg.connect(server_url, autocommit=True) as connection:
        (folder := disk.path / "tables").mkdir()
        os.chown(folder, Path(host).stat().st_uid, -1)
        connection.execute(f"CREATE TABLESPACE {space} LOCATION '{folder}'")
        connection.execute(f"{move} {space}")
        try:
            yield url, disk
        finally:
            connection.execute(f"{move} pg_default")
            connection.execute(f"DROP TABLESPACE {space}")
