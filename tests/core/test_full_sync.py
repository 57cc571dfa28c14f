"""macOS is stood in for by giving `fcntl` its constant."""

import errno
import fcntl
import os

import pytest

from memory_api.core.files import written_atomically
from memory_api.store.ledger.errors import LedgerUnwritable
from memory_api.store.ledger.file import FileLedger

FULL = 51


@pytest.fixture
def ledger(tmp_path):
    made = FileLedger(tmp_path)
    made.begin()
    return made


def as_on_macos(patch, error=None):
    syncs = []

    def control(descriptor, command):
        syncs.append(command)
        if error:
            raise OSError(error, os.strerror(error))

    patch.setattr(fcntl, "F_FULLFSYNC", FULL, raising=False)
    patch.setattr(fcntl, "fcntl", control)
    patch.setattr(os, "fsync", lambda _: syncs.append("fsync"))
    return syncs


def test_an_entry_a_file_and_its_folder_all_empty_the_drives_cache(ledger, tmp_path, monkeypatch):
    syncs = as_on_macos(monkeypatch)
    ledger.append([{"type": "hold"}])
    with written_atomically(tmp_path / "key") as file:
        file.write(b"key")
    assert syncs == [FULL] * 3


def test_a_file_system_without_it_gets_fsync(ledger, monkeypatch):
    syncs = as_on_macos(monkeypatch, errno.ENOTSUP)
    ledger.append([{"type": "hold"}])
    assert syncs == [FULL, "fsync"]


def test_a_failed_one_is_a_failed_write(ledger, monkeypatch):
    as_on_macos(monkeypatch, errno.EIO)
    with pytest.raises(LedgerUnwritable):
        ledger.append([{"type": "hold"}])
    assert ledger.last_sequence() == 0
