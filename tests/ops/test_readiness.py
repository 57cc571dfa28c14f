"""/readyz fails whenever writes would, and recovers by itself."""

import shutil

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict

from memory_api.core.bucket import Bucket, BucketAway
from memory_api.core.kms import KmsKey
from memory_api.db import embedded, migrations
from tests.harness.api import ok, problem
from tests.harness.master_keys import new_key
from tests.harness.postgres import create_database, throwaway_server
from tests.harness.service import Command, serving
from tests.harness.small_disks import database_on_small_disk, small_disk

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def service(postgres, tmp_path_factory):
    with serving(tmp_path_factory.mktemp("home"), create_database(postgres)) as running:
        yield running


def refusal(client, code="unavailable"):
    ok(client.get("/healthz"))
    return problem(client.get("/readyz"), 503, code)["detail"]


def test_a_probe_changes_no_row(service, admin):
    changes = "SELECT pg_current_snapshot()::text, pg_current_wal_insert_lsn()"
    ok(admin.get("/readyz"))
    # Autovacuum can write between any two.
    assert any(
        [service.sql(changes), ok(admin.get("/readyz"))][0] == service.sql(changes)
        for _ in range(9)
    )


def test_a_read_only_database(service, admin, postgres):
    name = conninfo_to_dict(service.services.database.url)["dbname"]
    with psycopg.connect(postgres, autocommit=True) as server:
        server.execute(f"ALTER DATABASE {name} SET default_transaction_read_only = on")
        service.services.database.reconnect()
        try:
            problem(admin.write("Likes tea."), 503, "unavailable")
            assert "read-only" in refusal(admin)
            with service.services.database.connection():
                pass  # So that the next probe surely meets a read-only connection.
        finally:
            server.execute(f"ALTER DATABASE {name} RESET default_transaction_read_only")
    assert "read-only" in refusal(admin)
    ok(admin.get("/readyz"))
    admin.remember("Likes tea.")


def test_a_database_in_recovery(tmp_path):
    (home := tmp_path / "database").mkdir()
    with throwaway_server(home):
        pass
    url = embedded.start_detached(home)
    try:
        with serving(tmp_path, url) as service, service.new_tenant() as admin:
            embedded.stop(home)
            (embedded.data_folder(home) / "standby.signal").touch(0o644)
            embedded.start_detached(home)
            assert service.sql("SELECT pg_is_in_recovery()") == [(True,)]
            assert "standby" in refusal(admin)
            assert "read-only" in Command(tmp_path, url).run("doctor").stdout
            service.sql("SELECT pg_promote()")
            ok(admin.get("/readyz"))
    finally:
        embedded.stop(home)


@pytest.mark.parametrize(
    ("damage", "repair", "says"),
    [
        (
            "UPDATE alembic_version SET version_num = '0001'",
            f"UPDATE alembic_version SET version_num = '{migrations.newest_version()}'",
            "another release",
        ),
        (
            "UPDATE deployment SET is_restoring = true",
            "UPDATE deployment SET is_restoring = false",
            "being restored",
        ),
        (
            "REVOKE INSERT ON memories FROM memsteward_service",
            "GRANT INSERT ON memories TO memsteward_service",
            "may not write",
        ),
        ("ALTER TABLE memories RENAME TO aside", "ALTER TABLE aside RENAME TO memories", "lacks"),
        (
            "UPDATE deployment SET embedding_revision = reverse(embedding_revision)",
            "UPDATE deployment SET embedding_revision = reverse(embedding_revision)",
            "embedding model",
        ),
    ],
    ids=["schema", "restore", "rights", "table", "model"],
)
def test_a_database_that_is_not_as_this_server_needs_it(service, admin, damage, repair, says):
    service.sql(damage)
    try:
        reply = admin.get("/readyz")
    finally:
        service.sql(repair)
    assert (reply.status_code, says in reply.json()["detail"]) == (503, True)
    ok(admin.get("/readyz"))


def test_a_key_that_is_missing_or_wrong(service, admin):
    file = service.services.settings.master_key_file
    right = file.rename(file.with_name("aside"))
    try:
        assert str(file.parent) not in refusal(admin, "key_unusable")
        file.write_text(new_key())
        refusal(admin, "key_unusable")
    finally:
        right.replace(file)
    ok(admin.get("/readyz"))


def test_a_ledger_folder_that_is_gone_or_holds_an_older_ledger(service, admin, tmp_path):
    folder = service.services.settings.ledger_folder
    older = shutil.copytree(folder, tmp_path / "older")
    admin.erase(memory_ids=[admin.remember("Likes tea.")["id"]])
    right = folder.rename(tmp_path / "right")
    try:
        assert "missing" in refusal(admin, "ledger_mismatch")
        older.rename(folder)
        assert "older than the database" in refusal(admin, "ledger_mismatch")
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        right.rename(folder)
    ok(admin.get("/readyz"))


def test_a_ledger_on_a_full_or_read_only_disk(tmp_path, own_database):
    with (
        small_disk(1) as disk,
        serving(tmp_path, own_database, ledger_dir=disk.path) as service,
        service.new_tenant() as admin,
    ):
        for broken in (disk.full, disk.read_only):
            with broken():
                refusal(admin, "ledger_unwritable")
                done = Command(tmp_path, own_database, ledger_dir=disk.path).run("doctor")
                assert "failed: ledger." in done.stderr
            ok(admin.get("/readyz"))


def test_a_database_on_a_full_disk(tmp_path, postgres):
    with (
        database_on_small_disk(postgres) as (url, disk),
        serving(tmp_path, url) as service,
        service.new_tenant() as admin,
    ):
        with disk.full():
            problem(admin.write("Likes tea."), 503, "unavailable")
            assert "disk is full" in refusal(admin)
            assert "failed: disk." in Command(tmp_path, url).run("doctor").stderr
        ok(admin.get("/readyz"))
        admin.remember("Likes tea.")


def test_a_bucket_and_kms_that_are_away_show_only_in_doctor(
    tmp_path, own_database, bucket_url, kms_key, monkeypatch
):
    given, calls = {"ledger_url": bucket_url, "kms_key": kms_key}, []

    def away(*_):
        calls.append(1)
        raise BucketAway(bucket_url, "away")

    with serving(tmp_path, own_database, **given) as service, service.new_tenant() as admin:
        assert Command(tmp_path, own_database, **given).run("doctor").returncode == 0
        ok(admin.get("/readyz"))
        monkeypatch.setattr(Bucket, "_calling", away)
        monkeypatch.setattr(KmsKey, "_calling", away)
        ok(admin.get("/readyz"))
        assert not calls
        done = Command(tmp_path, own_database, **given).run("doctor")
        assert "failed: ledger, master key." in done.stderr
