import zipfile
from pathlib import Path

import pytest

from benchmarks.faults import seaweed
from memory_api.core.bucket import Bucket
from memory_api.core.crypto.wrapped_keys import FILE_NAME
from memory_api.store.ledger.errors import LedgerUnusable
from memory_api.store.ledger.opening import ledger_at
from tests.harness.api import ALICE, BOB, ok, problem
from tests.harness.deployments import Deployment
from tests.harness.service import serving


@pytest.fixture
def deployment(tmp_path, postgres, relay):
    """Its ledger is in its home."""
    running = Deployment(tmp_path / "home", postgres)
    yield running
    running.stop()


def move(deployment, place, **settings):
    return deployment.command("ledger", "move", place, **settings)


def test_all_moves_and_a_server_left_behind_stops_even_after_a_restore(deployment, bucket_url):
    admin, folder = deployment.service.new_tenant(), deployment.home / "ledger"
    erased = admin.remember("Has asthma.")
    dump = deployment.dump("pg_restore")
    admin.erase(owner=ALICE)
    assert deployment.command("audit", "verify").returncode == 0
    (folder / FILE_NAME).write_bytes(b"wrapped")
    (folder / "master.key").write_bytes(b"not wrapped")

    assert "has been moved" in move(deployment, bucket_url).stdout
    moved = ledger_at(bucket_url).last_mark()
    for settings in ({}, {"ledger_url": bucket_url}):
        assert "already moved" in move(deployment, bucket_url, **settings).stdout
    assert ledger_at(bucket_url).last_mark() == moved
    bucket = Bucket(bucket_url)
    assert (bucket.get(FILE_NAME), bucket.get("master.key")) == (b"wrapped", None)
    verified = deployment.command("audit", "verify", ledger_url=bucket_url)
    assert (verified.returncode, "gap" in verified.stdout) == (0, False)

    for _ in range(2):
        assert "moved" in problem(admin.read(erased), 503, "ledger_mismatch")["detail"]
        deployment.load_over(dump)
    assert f"MEMSTEWARD_LEDGER_URL to {bucket_url}" in deployment.command("ledger", "reset").stderr
    with pytest.raises(LedgerUnusable, match="has been moved"):
        deployment.start(deployment.database_url)
    deployment.settings["ledger_url"] = bucket_url
    deployment.start(deployment.database_url)
    problem(deployment.client(admin).read(erased), 404)


def test_a_move_that_is_cut_off_anywhere_loses_nothing_and_can_be_run_again(
    deployment, bucket_url, relay
):
    admin, writes = deployment.service.new_tenant(), 0
    assert deployment.command("audit", "verify").returncode == 0

    def cutting(method, name):
        made = sum(verb != "GET" and what != "probe" for verb, what in relay.calls)
        return "cut" if made > writes else None

    while True:
        relay.calls.clear()
        relay.fate = cutting
        if (done := move(deployment, bucket_url)).returncode == 0:
            break
        assert "Traceback" not in done.stderr
        writes += 1
        assert writes < 20, done.stderr
        if writes == 3:
            ok(admin.post("/v1/erasures", json={"owner": BOB}), 200, 201)
    relay.mend()
    old = list(deployment.service.services.ledger.entries())
    assert writes > 4
    assert list(ledger_at(bucket_url).entries())[:-1] == old
    assert deployment.command("audit", "verify", ledger_url=bucket_url).returncode == 0


def test_it_moves_on_to_another_bucket_and_back_to_its_folder(deployment, bucket_url):
    admin, second = deployment.service.new_tenant(), seaweed.new_url()
    assert move(deployment, bucket_url, ledger_url=bucket_url).returncode == 0
    deployment.settings["ledger_url"] = bucket_url
    deployment.start(deployment.database_url)
    admin = deployment.client(admin)
    admin.erase(owner=ALICE)

    assert move(deployment, second).returncode == 0
    problem(admin.post("/v1/erasures", json={"owner": BOB}), 503, "ledger_mismatch")
    assert move(deployment, deployment.home / "ledger", ledger_url=second).returncode == 0
    with serving(deployment.home, deployment.database_url) as back:
        assert len(list(back.services.ledger.entries(of_types=["erasure"]))) == 1


@pytest.mark.parametrize("there", ["ledger", "key"])
def test_nothing_of_another_deployment_is_written_over(deployment, bucket_url, there):
    admin, other = deployment.service.new_tenant(), ledger_at(bucket_url)
    if there == "ledger":
        other.begin()
        other.append([{"type": "begin"}])
    else:
        other.write_note(FILE_NAME, b"another")
    assert "name an empty place" in move(deployment, bucket_url).stderr
    assert "s3://bucket/prefix" in move(deployment, "https://host/bucket").stderr
    admin.erase(owner=ALICE)


def test_the_first_releases_lines_fit_a_bucket_unchanged(bucket_url, tmp_path):
    stored = Path(__file__).parents[2] / "compatibility/stored/0.1.0/ledger.zip"
    with zipfile.ZipFile(stored) as archive:
        archive.extractall(tmp_path)
    old, new = ledger_at(tmp_path), ledger_at(bucket_url)
    new.replace_lines(old.lines_after(0))
    new.verify()
    assert list(new.entries()) == list(old.entries()) != []
