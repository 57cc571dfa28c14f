import hashlib

import psycopg
import pytest

from memory_api.core.crypto.master_key import KeyFile
from memory_api.core.errors import SetupError
from memory_api.ops.backups import archive
from memory_api.ops.backups.write import back_up
from memory_api.store.maintenance import snapshot

pytestmark = pytest.mark.slow


def with_new_checksum(content):
    return content[:-32] + hashlib.sha256(content[:-32]).digest()


def test_the_data_file_holds_no_key_vector_or_hash_of_content(site):
    site.admin.remember("Was treated for gout.")
    site.back_up()
    with archive.verified(site.data, site.keys, site.service.services.master_key) as files:
        text = b"".join(b for _, blocks in files.data.sections(files.secret) for b in blocks)

    def is_saved(column, table):
        return site.service.sql(f"SELECT {column} FROM {table}")[0][0].hex().encode() in text

    assert is_saved("sealed", "revisions")
    assert not is_saved("fingerprint", "revisions") and not is_saved("terms", "chunks")
    for keys in ("record_keys", "tenant_keys", "deployment_keys"):
        assert not is_saved("wrapped", f"memsteward_keys.{keys}")
    assert b"gout" not in text and not files.data.header.wrapped_secret
    assert {path.stat().st_mode & 0o777 for path in (site.data, site.keys)} == {0o600}


def test_a_damaged_foreign_or_unopenable_file_is_refused_before_anything_changes(site, open_site):
    site.admin.remember("Likes tea.")
    site.back_up()
    home = site.new_home()

    def refused(path, content, reason):
        intact = path.read_bytes()
        path.write_bytes(content)
        with pytest.raises(SetupError, match=reason):
            site.restore(home)
        path.write_bytes(intact)

    for path in (site.data, site.keys):
        whole = path.read_bytes()
        refused(path, whole + b"\0", "truncated or has been altered")
        refused(path, with_new_checksum(whole.replace(b'_at": "2', b'_at": "3', 1)), "altered")
        for at in (*range(0, len(whole), 61), len(whole) - 33, len(whole) - 1):
            flipped = whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]
            refused(path, whole[:at], path.name)
            refused(path, flipped, path.name)
            if at < len(whole) - 32:
                refused(path, with_new_checksum(flipped), path.name)
                refused(path, with_new_checksum(whole[:at] + bytes(32)), path.name)
    refused(site.data, site.keys.read_bytes(), "backup of keys, not of data")
    with open_site("other") as other:
        other.back_up()
        refused(site.data, other.data.read_bytes(), "different deployments")
        wrong = other.service.services.master_key.path.read_bytes()
        refused(home.master_key_file, wrong, "is not the master key")

    assert [path.name for path in home.home.iterdir()] == ["master.key"]
    with psycopg.connect(home.database_url) as connection:
        assert not connection.execute("SELECT FROM pg_tables WHERE schemaname = 'public'").rowcount
    assert site.restore(home).indexed == 1


def test_a_backup_that_fails_or_is_misdirected_replaces_nothing(site, open_site, monkeypatch):
    services = site.service.services
    site.back_up()
    with open_site("other") as other, pytest.raises(SetupError, match="another deployment"):
        back_up(other.service.services, keys=site.keys)
    (copy := site.folder / "master.copy").write_bytes(services.master_key.path.read_bytes())
    before = {path: path.read_bytes() for path in site.folder.iterdir() if path.is_file()}
    for files, reason in [
        ({"data": site.keys, "keys": site.data}, "check the flags"),
        ({"data": site.data, "keys": site.data}, "a file each"),
        ({"keys": copy}, "is not a backup"),
        ({"keys": services.master_key.path}, "part of the deployment"),
        ({"data": site.data, "keys": site.folder / "absent" / "keys"}, "cannot be written"),
    ]:
        with pytest.raises(SetupError, match=reason):
            back_up(services, **files)
    monkeypatch.setattr(
        snapshot.Snapshot, "resealed", lambda taken, _: taken.connection.execute("!")
    )
    with pytest.raises(SetupError, match="no file was changed"):
        site.back_up()
    assert {path: path.read_bytes() for path in site.folder.iterdir() if path.is_file()} == before
    with archive.verified(site.data, site.keys, KeyFile(services.master_key.path)):
        pass
