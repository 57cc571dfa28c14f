"""`memsteward doctor` finds each fault, names its mend, and changes nothing."""

import json
import os
import re
import shutil
from unittest.mock import patch

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from memory_api.db import embedded, migrations
from memory_api.ml.embedding import model_files
from memory_api.ops import key_rotation
from memory_api.ops.doctor import models
from memory_api.ops.doctor.service import examine
from tests.compatibility.places import STORED
from tests.compatibility.stored_data import StoredData, make_home
from tests.harness.embedders import load_shared_embedder
from tests.harness.master_keys import new_key
from tests.harness.postgres import create_database
from tests.harness.service import Command, MovableClock, serving

pytestmark = pytest.mark.slow

EVERY_PART = {"settings", "database", "ledger", "master key", "model", "clock"}


@pytest.fixture(scope="module")
def service(postgres, tmp_path_factory):
    with serving(tmp_path_factory.mktemp("home"), create_database(postgres)) as running:
        with running.new_tenant() as admin:
            admin.erase(memory_ids=[admin.remember("Likes tea.")["id"]])
        yield running


@pytest.fixture(autouse=True)
def _model_loaded_once(monkeypatch):
    monkeypatch.setattr(models, "load_embedder", load_shared_embedder)


@pytest.fixture
def home(service, tmp_path):
    """A copy, for a test to damage."""
    return shutil.copytree(service.services.settings.home, tmp_path / "home")


@pytest.fixture
def url(service):
    return service.services.database.url


def doctor(home, url=None, *, status="failure", **settings):
    """What the checks with that status say, by name. All must have run, each with its mend."""
    done = Command(home, url, **settings).run("doctor", "--json")
    checks = json.loads(done.stdout)["checks"]
    assert {check["name"] for check in checks} >= EVERY_PART
    assert all(check["mend"] for check in checks if check["status"] != "ok")
    assert "The check failed" not in done.stdout
    assert done.returncode == any(check["status"] == "failure" for check in checks)
    found = {}
    for check in (check for check in checks if check["status"] == status):
        found[check["name"]] = f"{found.get(check['name'], '')} {check['detail']} {check['mend']}"
    return found


def only(found, name):
    assert list(found) == [name]
    return found[name]


def files_in(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_a_sound_deployment_passes_unchanged_and_its_key_is_not_shown(service, home, url):
    def everything():
        return files_in(home), re.sub(rb"\\(un)?restrict .*", b"", service.dump())

    before, key = everything(), (home / "master.key").read_text().strip()
    done = Command(home, url, master_key=key).run("doctor")
    assert (done.returncode, "MEMSTEWARD_MASTER_KEY opens the database" in done.stdout) == (0, True)
    assert key[-30:] not in done.stdout + done.stderr
    assert doctor(home, url) == {}
    assert everything() == before


def test_before_the_first_start_it_passes_and_creates_nothing(tmp_path, empty_database, kms_key):
    assert doctor(tmp_path / "home") == {}
    assert doctor(tmp_path / "home", empty_database) == {}
    assert doctor(tmp_path / "home", empty_database, kms_key=kms_key) == {}
    assert files_in(tmp_path) == {}
    with psycopg.connect(empty_database) as connection:
        assert migrations.schema_version(connection) is None


def test_before_the_first_start_it_finds_what_could_not_be_created(
    tmp_path, empty_database, kms_key, bucket_url
):
    (tmp_path / "file").touch()
    home = tmp_path / "file" / "home"
    assert list(doctor(home)) == ["database", "ledger", "master key"]
    assert "MEMSTEWARD_MASTER_KEY" in only(
        doctor(home, empty_database, ledger_url=bucket_url), "master key"
    )
    found = doctor(home, empty_database, ledger_url="s3://absent/x", master_key=new_key())
    assert "NoSuchBucket" in only(found, "ledger")
    found = doctor(home, empty_database, ledger_url=bucket_url, kms_key="alias/absent")
    assert "cannot encrypt" in only(found, "master key")


def test_a_stopped_embedded_database_is_checked_and_left_stopped(tmp_path):
    assert Command(tmp_path).run("migrate").returncode == 0
    assert "opens the database" in doctor(tmp_path, status="ok")["master key"]
    assert not (embedded.data_folder(tmp_path) / "postmaster.pid").exists()


def test_a_database_that_is_away_or_misnamed(home, url, tmp_path):
    secret = os.urandom(8).hex()
    for wrong in (make_conninfo(url, host=str(tmp_path), password=secret), f"nonsense {secret}"):
        said = only(doctor(home, wrong), "database")
        assert "MEMSTEWARD_DATABASE_URL" in said and secret not in said


def test_a_login_that_lacks_its_rights(service, home, url):
    login = f"guest_{os.urandom(8).hex()}"
    service.sql(f"CREATE ROLE {login} LOGIN PASSWORD '{login}'")
    as_guest = make_conninfo(url, user=login, password=login)
    assert "Log in as their owner" in only(doctor(home, as_guest), "database")
    service.sql(f"GRANT pg_read_all_data TO {login}")
    assert "does not own" in doctor(home, as_guest)["database rights"]


@pytest.mark.parametrize(
    ("version", "status", "mend"), [("0001", "warning", "migrate"), ("9999", "failure", "Upgrade")]
)
def test_a_schema_of_another_release(service, home, url, version, status, mend):
    service.sql("UPDATE alembic_version SET version_num = %s", [version])
    try:
        assert mend in doctor(home, url, status=status)["schema"]
    finally:
        service.sql("UPDATE alembic_version SET version_num = %s", [migrations.newest_version()])


def test_the_first_releases_deployment_passes_before_its_upgrade(tmp_path, empty_database):
    with psycopg.connect(empty_database) as connection:
        if connection.info.server_version < 180_000:
            pytest.skip("the dump needs PostgreSQL 18")
    make_home(home := tmp_path / "home")
    StoredData(STORED / "0.1.0").load_dump(home, empty_database)
    assert doctor(home, empty_database) == {}
    assert "migrate" in doctor(home, empty_database, status="warning")["schema"]


def test_a_ledger_that_is_older_damaged_or_missing(home, url):
    file = home / "ledger" / "entries.jsonl"
    whole = file.read_bytes()
    for content, says in [
        (whole.splitlines(keepends=True)[0], "older than the database"),
        (whole.replace(b"begin", b"began"), "damaged at line 1"),
    ]:
        file.write_bytes(content)
        before = files_in(home)
        assert says in only(doctor(home, url), "ledger")
        assert files_in(home) == before
    shutil.rmtree(home / "ledger")
    assert "ledger reset" in only(doctor(home, url), "ledger")
    assert not (home / "ledger").exists()


def test_a_database_that_is_behind_its_ledger(tmp_path, own_database):
    with serving(tmp_path, own_database) as service:
        service.sql("DELETE FROM ledger_marks")
    assert "replays" in doctor(tmp_path, own_database, status="warning")["ledger"]


def test_a_key_that_is_wrong_malformed_conflicting_or_missing(home, url):
    key = new_key()
    for given, says in [
        ({"master_key": key}, "not the master key of this database"),
        ({"master_key": key[:-3]}, "Key 1 of 1"),
        ({"master_key": key, "kms_key": "alias/ours"}, "both set"),
    ]:
        said = only(doctor(home, url, **given), "master key")
        assert says in said and key[-30:-10] not in said
    (home / "master.key").unlink()
    assert "cannot be read" in only(doctor(home, url), "master key")
    assert not (home / "master.key").exists()


def test_it_says_where_a_rotation_stands(tmp_path, own_database):
    def warning(keys):
        return doctor(tmp_path, own_database, status="warning", master_key=keys)["master key"]

    old, new = new_key(), new_key()
    with serving(tmp_path, own_database, master_key=old) as service:
        service.new_tenant().close()
    with serving(tmp_path, own_database, master_key=f"{new},{old}") as service:
        assert "only key 2 of the 2" in warning(f"{new},{old}")
        key_rotation._begin(service.services)
        assert "unfinished" in warning(f"{new},{old}")
        key_rotation.rotate(service.services)
        assert "Drop the others" in warning(f"{new},{old}")
        service.sql("UPDATE memsteward_keys.tenant_keys SET wrapped = wrapped || 'x'")
    assert "1 tenants" in only(doctor(tmp_path, own_database, master_key=new), "master key")


def test_a_key_file_that_is_exposed_or_left_behind(home, url):
    key = (home / "master.key").read_text()
    assert "no longer used" in doctor(home, url, status="warning", master_key=key)["master key"]
    (home / "master.key").chmod(0o644)
    assert "mode 600" in doctor(home, url, status="warning")["master key"]


def test_a_model_that_is_broken_or_not_the_indexs(service, home, url, tmp_path):
    for model in (tmp_path, tmp_path / "absent"):
        assert str(model) in only(doctor(home, url, embedding_model=model), "model")
    other = "UPDATE deployment SET embedding_revision = reverse(embedding_revision)"
    service.sql(other)
    try:
        assert "reindex" in only(doctor(home, url), "model")
    finally:
        service.sql(other)


def test_a_model_is_not_downloaded(home, url, tmp_path, monkeypatch):
    monkeypatch.setattr(model_files, "try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr(model_files, "list_repo_files", lambda _: [])
    monkeypatch.setattr(model_files, "hf_hub_download", None)
    monkeypatch.setattr(model_files, "HF_HUB_CACHE", str(tmp_path / "cache"))
    assert "download-models" in doctor(home, url, status="warning")["model"]
    (tmp_path / "cache").touch()
    assert "HF_HOME" in only(doctor(home, url), "model")


@pytest.mark.parametrize(
    ("seconds", "status", "says"),
    [(0, "ok", "as the"), (20, "warning", "ahead of"), (-3600, "failure", "behind")],
)
def test_a_clock_that_differs_from_the_databases(home, url, seconds, status, says):
    (clock := MovableClock()).advance(seconds=seconds)
    with patch.dict(os.environ, Command(home, url).environment, clear=True):
        (found,) = [finding for finding in examine(clock) if finding.name == "clock"]
    assert (found.status, says in found.detail) == (status, True)


def test_both_clocks_set_back(service, home, url):
    service.sql("UPDATE deployment SET created_at = created_at + interval '1 day'")
    try:
        assert "NTP" in only(doctor(home, url), "clock")
    finally:
        service.sql("UPDATE deployment SET created_at = created_at - interval '1 day'")


def test_a_setting_that_is_misspelt_or_not_valid(home, url):
    said = doctor(home, url, status="warning", masterkey="hidden")["settings"]
    assert "Write MEMSTEWARD_MASTER_KEY" in said and "hidden" not in said
    done = Command(home, url, pool_size="many").run("doctor")
    assert (done.returncode, "MEMSTEWARD_POOL_SIZE" in done.stdout) == (1, True)
