"""A server needs no writable home."""

import pwd
import tempfile
from pathlib import Path

import pytest

from memory_api.core import metrics
from memory_api.core.settings import Settings
from tests.harness.api import ok
from tests.harness.master_keys import Keepsake, new_key
from tests.harness.service import Command, serving


def test_a_user_with_no_home_at_all_has_settings(monkeypatch):
    def unknown(_):
        raise KeyError

    for name in ("HOME", "XDG_DATA_HOME", "MEMSTEWARD_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(pwd, "getpwuid", unknown)
    assert Settings().home.is_absolute()


@pytest.mark.skipif(not Path("/dev/shm").is_dir(), reason="needs Linux")
def test_workers_share_their_metrics_without_a_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    with metrics._temporary_folder() as folder:
        assert Path(folder).is_dir()


@pytest.mark.slow
def test_the_server_and_its_commands_work_where_no_home_can_be_made(tmp_path, own_database):
    (tmp_path / "file").touch()  # Unlike a folder's mode, this stops root too.
    home, given = tmp_path / "file" / "home", {}
    for name, value in (("master_key", new_key()), ("ledger_dir", tmp_path / "ledger")):
        assert (
            f"MEMSTEWARD_{name.upper()}"
            in Command(home, own_database, **given).run("migrate").stderr
        )
        given[name] = value
    command = Command(home, own_database, **given)
    with serving(home, own_database, **given) as service, service.new_tenant() as admin:
        assert Keepsake(service).opens_at(service.url)
        ok(admin.get("/readyz"))
        assert admin.erase(owner="user:alice")["status"] == "completed"
    for arguments in (
        ["receipt", "public-key"],
        ["backup", "--keys", tmp_path / "keys"],
        ["doctor"],
    ):
        assert command.run(*arguments).returncode == 0
    with command.server("--no-first-tenant") as (process, _):
        process.terminate()
        assert "msk_" not in "".join(process.communicate(timeout=60))
    assert "msk_" in command.run("tenants", "create", "default").stdout
