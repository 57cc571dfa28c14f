"""The master key wrapped by KMS."""

import base64
import io
import shutil
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from memory_api.core.bucket import Bucket
from memory_api.core.crypto.key_source import master_key_of
from memory_api.core.crypto.master_key import KeyUnusable, as_line
from memory_api.core.crypto.wrapped_keys import FILE_NAME, WrappedKeys
from memory_api.core.kms import CONTEXT, KmsFailure, KmsKey
from memory_api.core.settings import Settings
from memory_api.ops import key_rotation
from tests.harness import kms
from tests.harness.api import problem
from tests.harness.master_keys import Keepsake, new_key, rotate_until
from tests.harness.postgres import create_empty_database
from tests.harness.service import Command, serving


@pytest.fixture(params=["folder", "bucket"])
def given(request, tmp_path, kms_key):
    if request.param == "folder":
        return {"kms_key": kms_key, "ledger_dir": tmp_path / "ledger"}
    return {"kms_key": kms_key, "ledger_url": request.getfixturevalue("bucket_url")}


def stored(given):
    if "ledger_url" in given:
        return Bucket(given["ledger_url"]).get(FILE_NAME)
    return (given["ledger_dir"] / FILE_NAME).read_bytes()


def test_only_kms_can_open_what_is_stored_and_no_dump_holds_it(tmp_path, own_database, given):
    with serving(tmp_path / "home", own_database, **given) as service:
        keepsake, dump = Keepsake(service), service.dump()
        (key,) = service.services.master_key.keys()
    ciphertext = base64.b64decode(stored(given).partition(b":")[2])
    for secret in (key, ciphertext):
        assert secret.hex().encode() not in dump and base64.b64encode(secret) not in dump
    assert base64.b64encode(key) not in stored(given) and not list(tmp_path.rglob("master.key"))
    assert keepsake.opens_with(tmp_path / "home", own_database, **given)

    # The documented way out of KMS.
    plain = kms.client().decrypt(CiphertextBlob=ciphertext, EncryptionContext=CONTEXT)["Plaintext"]
    without = {**given, "kms_key": None, "master_key": plain.decode()}
    assert keepsake.opens_with(tmp_path / "home", own_database, **without)


def test_servers_that_start_at_once_agree_on_one_key(tmp_path, given, monkeypatch):
    each_found_none, real = threading.Barrier(3, timeout=60), WrappedKeys.store

    def together(self, keys):
        each_found_none.wait()
        real(self, keys)

    def start(number):
        master_key = master_key_of(Settings(home=tmp_path / str(number), **given))
        master_key.create_if_missing()
        return tuple(master_key.keys())

    monkeypatch.setattr(WrappedKeys, "store", together)
    with ThreadPoolExecutor(3) as pool:
        assert len(set(pool.map(start, range(3)))) == 1


def test_running_servers_follow_a_rotation_that_was_interrupted_at_each_step(
    tmp_path, own_database, given
):
    with (
        serving(tmp_path, own_database, **given) as first,
        serving(tmp_path, own_database, **given) as second,
    ):
        keepsakes, before = [Keepsake(first)], stored(given)
        for holder, step in [
            (WrappedKeys, "add_new_key"),
            (key_rotation, "_begin"),
            (key_rotation, "_rotate_tenant"),
            (key_rotation, "_end"),
        ]:
            rotate_until(first.services, holder, step)
            keepsakes.append(Keepsake(second))
            assert keepsakes[0].opens_with(tmp_path, own_database, **given)

        assert Command(tmp_path, own_database, **given).run("master-key", "rotate").returncode == 0
        keepsakes.append(Keepsake(second))
        assert all(each.opens_at(server.url) for each in keepsakes for server in (first, second))
    assert len(stored(given).split()) == 1 and stored(given) != before
    assert keepsakes[-1].opens_with(tmp_path, own_database, **given)


def test_a_rotation_moves_to_another_kms_key(tmp_path, own_database, kms_key):
    with serving(tmp_path, own_database, kms_key=kms_key) as service:
        keepsake = Keepsake(service)
    other = kms.new_key()
    with pytest.raises(KeyUnusable, match="cannot decrypt"):
        keepsake.opens_with(tmp_path, own_database, kms_key=other)
    Command(tmp_path, own_database, kms_key=f"{other},{kms_key}").run("master-key", "rotate")
    assert keepsake.opens_with(tmp_path, own_database, kms_key=other)


def test_a_home_moves_to_kms_only_with_its_right_key(tmp_path, own_database, kms_key):
    with serving(tmp_path, own_database) as service:
        keepsake = Keepsake(service)
    file = tmp_path / "master.key"
    right = file.read_text()
    file.write_text(new_key())
    with pytest.raises(KeyUnusable):
        keepsake.opens_with(tmp_path, own_database, kms_key=kms_key)
    assert not (tmp_path / "ledger" / FILE_NAME).exists()
    file.write_text(right)
    assert Command(tmp_path, own_database, kms_key=kms_key).run("migrate").returncode == 0
    file.unlink()
    assert keepsake.opens_with(tmp_path, own_database, kms_key=kms_key)


def test_a_key_in_the_environment_moves_to_kms(tmp_path, own_database, kms_key, monkeypatch):
    def wrap(text):
        monkeypatch.setattr(sys, "stdin", io.StringIO(text))
        return Command(tmp_path, own_database, kms_key=kms_key).run("master-key", "wrap")

    key = new_key()
    with serving(tmp_path, own_database, master_key=key) as service:
        keepsake = Keepsake(service)
    with pytest.raises(KeyUnusable, match="master-key wrap"):
        keepsake.opens_with(tmp_path, own_database, kms_key=kms_key)
    assert "not the master key of this database" in wrap(new_key()).stderr
    assert [wrap(key).returncode for _ in range(2)] == [0, 0]
    assert "already holds another key" in wrap(f"{new_key()},{key}").stderr
    assert keepsake.opens_with(tmp_path, own_database, kms_key=kms_key)


def test_the_wrapped_key_moves_with_the_ledger(tmp_path, own_database, kms_key, bucket_url):
    with serving(tmp_path / "old", own_database, kms_key=kms_key) as service:
        keepsake = Keepsake(service)
    moved = Command(tmp_path / "old", own_database, kms_key=kms_key).run(
        "ledger", "move", bucket_url
    )
    assert moved.returncode == 0, moved.stderr
    given = {"kms_key": kms_key, "ledger_url": bucket_url}
    assert Command(tmp_path / "new", own_database, **given).run("ledger", "reset").returncode == 0
    assert keepsake.opens_with(tmp_path / "new", own_database, **given)


def test_a_server_outlasts_kms_until_it_needs_a_newer_key(
    tmp_path, own_database, kms_key, monkeypatch
):
    def away(self, _):
        raise KmsFailure(self.name, "decrypt", "away")

    with serving(tmp_path, own_database, kms_key=kms_key) as service:
        with monkeypatch.context() as patch:
            patch.setattr(KmsKey, "decrypt", away)
            keepsake = Keepsake(service)
            assert keepsake.opens_at(service.url)
        Command(tmp_path, own_database, kms_key=kms_key).run("master-key", "rotate")
        with monkeypatch.context() as patch:
            patch.setattr(KmsKey, "decrypt", away)
            problem(keepsake.read(service.url), 503, "key_unusable")
        assert keepsake.opens_at(service.url)


def test_a_start_without_kms_or_the_wrapped_key_makes_no_new_key(
    tmp_path, own_database, kms_key, monkeypatch
):
    def start():
        return Command(tmp_path, own_database, kms_key=kms_key).run("migrate").stderr

    assert not start()
    with monkeypatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", kms.NOWHERE)
        assert "cannot decrypt the master key (EndpointConnectionError)" in start()
    file = tmp_path / "ledger" / FILE_NAME
    for damaged in (b"", as_line(bytes(32))):
        file.write_bytes(damaged)
        assert "is not a wrapped master key" in start()
    file.unlink()
    assert "is missing" in start() and not file.exists()


def test_a_backup_restores_with_a_copy_of_the_wrapped_key(
    tmp_path, postgres, own_database, kms_key
):
    with serving(tmp_path / "old", own_database, kms_key=kms_key) as service:
        keepsake = Keepsake(service)
    files = ("--data", tmp_path / "data", "--keys", tmp_path / "keys")
    Command(tmp_path / "old", own_database, kms_key=kms_key).run("backup", *files)
    (ledger := tmp_path / "new" / "ledger").mkdir(parents=True)
    shutil.copy(tmp_path / "old" / "ledger" / FILE_NAME, ledger)
    url = create_empty_database(postgres)
    assert Command(tmp_path / "new", url, kms_key=kms_key).run("restore", *files).returncode == 0
    assert keepsake.opens_with(tmp_path / "new", url, kms_key=kms_key)
