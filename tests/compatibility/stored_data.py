"""One release's stored data, and the ways of opening it. Its keys come from a public phrase."""

import base64
import gzip
import hashlib
import json
import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from memory_api.core.settings import Settings
from memory_api.db import embedded
from memory_api.ops.backups.restore import restore
from tests.compatibility import bucket
from tests.harness.service import serving

_PHRASE = "Invented data for memsteward's tests, which anyone may open"

WRITTEN_AT = datetime(2026, 3, 2, 9, tzinfo=UTC)
OPENED_AT = datetime(2026, 3, 2, 12, tzinfo=UTC)
SETTINGS = {"scrub_interval_seconds": 0, "public_url": "https://m.test"}


def _derived(name):
    return hashlib.sha256(f"{_PHRASE}/{name}".encode()).digest()


def secret_of(name):
    return base64.urlsafe_b64encode(_derived(name)).decode().rstrip("=")


def key_of(name):
    return ("mst_" if name == "token" else "msk_") + secret_of(name)


def _master_key():
    return b"memsteward-master-key-1:" + base64.b64encode(_derived("master key")) + b"\n"


def make_home(home):
    home.mkdir()
    (home / "master.key").write_bytes(_master_key())


def stopped_clock():
    return OPENED_AT


@dataclass(frozen=True)
class StoredData:
    folder: Path

    data = property(lambda self: self.folder / "backup.data")
    keys = property(lambda self: self.folder / "backup.keys")
    dump = property(lambda self: self.folder / "dump.sql.gz")
    ledger = property(lambda self: self.folder / "ledger.zip")
    bucket = property(lambda self: self.folder / "bucket.zip")
    export = property(lambda self: self.folder / "export.jsonl")
    listing = property(lambda self: self.folder / "listing.json.gz")

    def expected(self):
        return json.loads(gzip.decompress(self.listing.read_bytes()))

    def load_dump(self, home, database_url):
        shutil.unpack_archive(self.ledger, home / "ledger")
        self._load_tables(database_url)

    def _load_tables(self, database_url):
        psql = [embedded.program("psql"), "-qXv", "ON_ERROR_STOP=1", "-1f-", database_url]
        script = gzip.decompress(self.dump.read_bytes())
        loaded = subprocess.run(psql, input=script, capture_output=True, check=False)
        assert loaded.returncode == 0, loaded.stderr

    @contextmanager
    def opened(self, source, home, database_url):
        """Serves the `backup`, whose key file has the ledger, or the `dump` beside its ledger.

        `bucket` is the dump, with the ledger and a wrapped master key in a bucket, and no home.
        """
        with ExitStack() as held:
            given = SETTINGS
            if source == "bucket":
                given = given | held.enter_context(bucket.holding(self.bucket, _master_key()))
                self._load_tables(database_url)
            elif source == "backup":
                make_home(home)
                settings = Settings(home=home, database_url=database_url, **given)
                restore(settings, self.data, self.keys, clock=stopped_clock)
            else:
                make_home(home)
                self.load_dump(home, database_url)
            yield held.enter_context(serving(home, database_url, clock=stopped_clock, **given))
