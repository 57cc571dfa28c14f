"""The master key in MEMSTEWARD_MASTER_KEY."""

import base64
import os
from pathlib import Path

import pytest

from memory_api.core.crypto.key_source import master_key_of
from memory_api.core.errors import SetupError
from memory_api.core.settings import Settings
from memory_api.ops import key_rotation
from tests.harness.api import problem
from tests.harness.master_keys import Keepsake, new_key
from tests.harness.service import Command, serving

KEY = new_key()
BARE = KEY.partition(":")[2]


@pytest.mark.parametrize("text", ["{key}", "{bare}", " {key}\r\n", "{key},", "{key}, {bare}"])
def test_a_key_is_taken_with_or_without_its_prefix_and_spacing(text):
    text = text.format(key=KEY, bare=BARE)
    assert master_key_of(Settings(master_key=text)).keys() == [base64.b64decode(BARE)]


@pytest.mark.parametrize(
    ("given", "says"),
    [
        ({"master_key": KEY[:-4]}, "Key 1 of 1 in MEMSTEWARD_MASTER_KEY"),
        ({"master_key": f'{KEY},"{KEY}"'}, "Key 2 of 2"),
        ({"master_key": f"{BARE}é"}, "Key 1 of 1"),
        ({"master_key": " , "}, "is not a master key"),
        ({"master_key": KEY, "kms_key": "alias/ours"}, "both set"),
        ({"kms_key": KEY}, "MEMSTEWARD_KMS_KEY is not valid"),
    ],
    ids=["cut", "quoted", "not ascii", "blank", "both", "in the wrong variable"],
)
def test_a_bad_setting_is_refused_without_being_shown(tmp_path, given, says):
    done = Command(tmp_path / "home", **given).run("migrate")
    assert (done.returncode, says in done.stderr) == (1, True)
    assert BARE[:20] not in done.stdout + done.stderr + repr(Settings(**given))
    assert not (tmp_path / "home").exists()


@pytest.mark.slow
def test_a_key_file_moves_to_the_environment_and_no_home_is_made(tmp_path, own_database):
    with serving(tmp_path / "old", own_database) as service:
        keepsake = Keepsake(service)
    content = (tmp_path / "old" / "master.key").read_text()
    given = {"ledger_dir": tmp_path / "old" / "ledger"}
    assert keepsake.opens_with(tmp_path / "new", own_database, master_key=content, **given)
    assert not (tmp_path / "new").exists()
    # The setting wins over the right file, so that a wrong one is noticed.
    with pytest.raises(SetupError, match="MEMSTEWARD_MASTER_KEY is not the master key"):
        keepsake.opens_with(tmp_path / "old", own_database, master_key=KEY)


@pytest.mark.slow
def test_servers_can_be_given_a_new_key_one_by_one(tmp_path, own_database):
    new = Command(tmp_path).run("master-key", "new").stdout.strip()

    def rotate(keys):
        return Command(tmp_path, own_database, master_key=keys).run("master-key", "rotate")

    with (
        serving(tmp_path, own_database, master_key=KEY) as behind,
        serving(tmp_path, own_database, master_key=f"{new},{KEY}") as ahead,
    ):
        keepsake = Keepsake(ahead)
        assert keepsake.opens_at(behind.url)

        assert "NEW,OLD" in rotate(KEY).stderr
        assert "Nothing was changed" in rotate(f"{KEY},{new}").stdout
        assert keepsake.opens_at(behind.url)

        done = rotate(f"{new},{KEY}")
        assert (done.returncode, "drop the others" in done.stdout) == (0, True)
        assert keepsake.opens_at(ahead.url)
        problem(keepsake.read(behind.url), 503, "key_unusable")
        assert "Nothing was changed" in rotate(f"{new},{KEY}").stdout
    assert keepsake.opens_with(tmp_path, own_database, master_key=new)
    with pytest.raises(SetupError, match="not the master key"):
        keepsake.opens_with(tmp_path, own_database, master_key=KEY)
    assert not (tmp_path / "master.key").exists()


@pytest.mark.slow
def test_neither_key_can_be_dropped_until_an_interrupted_rotation_is_finished(
    tmp_path, own_database, monkeypatch
):
    new, real = new_key(), key_rotation._rotate_tenant

    def then_crash(*arguments):
        real(*arguments)
        raise KeyboardInterrupt

    with serving(tmp_path, own_database, master_key=KEY) as service:
        keepsakes = [Keepsake(service), Keepsake(service)]
    with serving(tmp_path, own_database, master_key=f"{new},{KEY}") as service:
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(key_rotation, "_rotate_tenant", then_crash)
            key_rotation.rotate(service.services)
        keepsakes.append(Keepsake(service))
        assert all(keepsake.opens_at(service.url) for keepsake in keepsakes)
        for alone in (new, KEY):
            with pytest.raises(SetupError, match="rotation is unfinished"):
                keepsakes[0].opens_with(tmp_path, own_database, master_key=alone)
        assert key_rotation.rotate(service.services).tenants == 3
    assert all(each.opens_with(tmp_path, own_database, master_key=new) for each in keepsakes)


def descendants(pid):
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in listing.read_text().split():
            yield child
            yield from descendants(child)


@pytest.mark.slow
@pytest.mark.skipif(not os.access("/proc/self/environ", os.R_OK), reason="needs Linux")
def test_the_key_is_in_no_childs_environment_and_no_output(tmp_path):
    def holds_key(pid):
        return BARE.encode() in Path(f"/proc/{pid}/environ").read_bytes()

    with Command(tmp_path, master_key=KEY).server("--workers", 2) as (process, _):
        children = list(descendants(process.pid))
        postmaster = (tmp_path / "postgres" / "postmaster.pid").read_text().split()[0]
        supervisor = Path(f"/proc/{postmaster}/stat").read_text().split()[3]
        assert holds_key(process.pid) and children
        assert not any(map(holds_key, [*children, supervisor]))
        process.terminate()
        assert BARE not in "".join(process.communicate(timeout=60))
