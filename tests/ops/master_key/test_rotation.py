import threading

import pytest

from memory_api.core.crypto import primitives
from memory_api.core.crypto.master_key import KeyFile, WrongMasterKey
from memory_api.core.ids import Ref
from memory_api.ops import key_rotation
from memory_api.store.tables.keys import RecordKey
from tests.harness.api import Api, ok
from tests.harness.logins import database_of_plain_login
from tests.harness.master_keys import rotate_until
from tests.harness.service import Command, serving

pytestmark = pytest.mark.slow


@pytest.fixture
def own(tmp_path, own_database):
    with serving(tmp_path, own_database) as service:
        yield service


def test_after_a_rotation_nothing_of_today_opens_the_keys_in_an_older_dump(own):
    services = own.services
    with own.new_tenant() as admin:
        erased, kept = admin.remember_all(["Was treated for gout.", "Likes tea."])
        space, record_id = Ref.parse(erased["id"], "mem")
        ((dumped_tenant_key,),) = own.sql("SELECT wrapped FROM memsteward_keys.tenant_keys")
        ((key_id, dumped_key),) = own.sql(
            "SELECT id, wrapped FROM memsteward_keys.record_keys WHERE record_id = %s", [record_id]
        )
        place = RecordKey.new(space=space, record_id=record_id, id=key_id).place
        admin.erase(memory_ids=[erased["id"]])
        assert services.master_key.unwrap(dumped_tenant_key, admin.tenant.id.bytes)
        assert primitives.unseal(admin.tenant.keys.wrapping, dumped_key, place)

        done = Command(services.settings.home, services.database.url).run("master-key", "rotate")

        assert (done.returncode, "backup --keys" in done.stdout) == (0, True)
        with pytest.raises(WrongMasterKey):
            services.master_key.unwrap(dumped_tenant_key, admin.tenant.id.bytes)
        with pytest.raises(primitives.BrokenSeal):
            today = services.tenant_named(admin.tenant.name).keys
            primitives.unseal(today.wrapping, dumped_key, place)
        assert ok(admin.read(kept))["content"] == "Likes tea."
        assert services.master_key.path.stat().st_mode & 0o777 == 0o600


def test_a_rotation_survives_an_interruption_at_each_step(postgres, tmp_path):
    url = database_of_plain_login(postgres)
    with serving(tmp_path, url) as own, own.new_tenant() as first, own.new_tenant() as second:
        written = [(admin.key, admin.remember("Likes tea.")) for admin in (first, second)]

        def everything_opens_after_a_restart():
            with serving(tmp_path, url) as restarted:
                for key, memory in written:
                    with Api(restarted.url, key) as client:
                        assert ok(client.read(memory))["content"] == "Likes tea."

        for holder, step in [
            (KeyFile, "add_new_key"),
            (key_rotation, "_begin"),
            (key_rotation, "_rewrap_record_keys"),
            (key_rotation, "_rotate_tenant"),
            (key_rotation, "_end"),
        ]:
            rotate_until(own.services, holder, step)
            everything_opens_after_a_restart()

        earlier = own.services.master_key.path.read_text().split()
        assert key_rotation.rotate(own.services) == key_rotation.Rotation(tenants=2, record_keys=4)
        (in_force,) = own.services.master_key.path.read_text().split()
        assert in_force not in earlier
        everything_opens_after_a_restart()


def test_writes_reads_and_new_tenants_go_on_during_rotations(own):
    stopping = threading.Event()

    def keep_rotating():
        while not stopping.is_set():
            key_rotation.rotate(own.services)

    rotating = threading.Thread(target=keep_rotating)
    rotating.start()
    written = []
    try:
        for _ in range(5):
            admin = own.new_tenant()
            for number in range(8):
                written.append((admin, admin.remember(f"Fact number {number}.")))
                ok(admin.read(written[-1][1]))
        assert rotating.is_alive()
    finally:
        stopping.set()
        rotating.join()
    assert key_rotation.rotate(own.services) == key_rotation.Rotation(tenants=5, record_keys=45)
    for admin, memory in written:
        assert ok(admin.read(memory))["content"] == memory["content"]
    for admin in {admin for admin, _ in written}:
        admin.close()


def test_the_old_key_is_left_neither_behind_a_link_nor_in_a_killed_draft(tmp_path):
    real, link = tmp_path / "secret", tmp_path / "master.key"
    KeyFile(real).create_if_missing()
    link.symlink_to(real)
    before = real.read_bytes()
    (tmp_path / ".secret.killed.draft").write_bytes(before)
    KeyFile(link).add_new_key()
    KeyFile(link).destroy_earlier_keys()
    assert link.is_symlink()
    assert not any(before in path.read_bytes() for path in tmp_path.iterdir())
