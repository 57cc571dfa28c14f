import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from memory_api.core.crypto.master_key import KeyFile
from memory_api.core.errors import SetupError
from memory_api.core.settings import Settings
from memory_api.db import pgvector
from memory_api.ops.startup import open_services


@pytest.fixture
def settings(tmp_path, own_database):
    settings = Settings(home=tmp_path, database_url=own_database)
    start(settings)
    return settings


def start(settings):
    with open_services(settings) as services:
        return services.all_tenants()


def test_only_the_right_master_key_opens_a_database(settings):
    path = settings.master_key_file
    right = path.read_bytes()
    path.unlink()
    with pytest.raises(SetupError, match="cannot be read"):
        start(settings)
    assert not path.exists()
    KeyFile(path).create_if_missing()
    with pytest.raises(SetupError, match="not the master key of this database"):
        start(settings)
    path.write_bytes(right[:-9])
    with pytest.raises(SetupError, match="not a master key"):
        start(settings)
    path.write_bytes(right.replace(b"\n", b"\r\n"))
    assert start(settings) == []


def test_a_database_from_a_newer_release_is_refused(settings):
    with psycopg.connect(settings.database_url) as connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(SetupError, match="newer release"):
        start(settings)


def test_a_server_without_pgvector_is_refused(tmp_path, empty_database, monkeypatch):
    monkeypatch.setattr(pgvector, "EXTENSION", "not_installed")
    with pytest.raises(SetupError, match="has no pgvector"):
        start(Settings(home=tmp_path, database_url=empty_database))


def test_another_program_s_tables_are_left_alone(tmp_path, empty_database):
    with psycopg.connect(empty_database, autocommit=True) as connection:
        connection.execute("CREATE TABLE memories (theirs text)")
        with pytest.raises(SetupError, match="a database of its own"):
            start(Settings(home=tmp_path, database_url=empty_database))
        assert connection.execute("SELECT to_regclass('tenants')").fetchone() == (None,)


def test_a_bad_url_is_refused_without_showing_its_password(tmp_path):
    password = "-".join(["not", "for", "logs"])
    absent = make_conninfo(host=str(tmp_path), password=password)
    for url in (absent, f"postgres:/user:{password}@"):
        with pytest.raises(SetupError, match="MEMSTEWARD_DATABASE_URL") as caught:
            start(Settings(home=tmp_path, database_url=url))
        assert password not in str(caught.value)
