"""Of two servers on one database, only one whose ledger matches it serves."""

import shutil

import pytest

from memory_api.store.caller import Caller
from memory_api.store.ledger.errors import LedgerMismatch, LedgerUnusable
from memory_api.store.ledger.file import FileLedger
from tests.harness.api import ALICE, Api, ok, problem
from tests.harness.service import Command, serving

pytestmark = pytest.mark.slow


def copy_of(deployment, tmp_path):
    return shutil.copytree(deployment.home, tmp_path / "second")


def test_a_copy_that_falls_behind_serves_and_appends_nothing_even_after_a_restore(
    deployment, tmp_path
):
    admin = deployment.service.new_tenant()
    memory = admin.remember("Has asthma.")
    dump, home = deployment.dump("pg_restore"), copy_of(deployment, tmp_path)
    with serving(home, deployment.database_url) as second, Api(second.url, admin.key) as other:
        ok(other.read(memory))
        before = second.services.ledger.path.read_bytes()
        admin.erase(owner=ALICE)
        # As a request that was authenticated just before.
        with (
            pytest.raises(LedgerMismatch),
            second.services.transaction(Caller.service(admin.tenant)) as tx,
        ):
            tx.write_to_ledger("discard", records=[])
        assert second.services.ledger.path.read_bytes() == before
        for _ in range(2):
            for reply in (other.read(memory), other.get("/readyz")):
                assert "older than the database" in problem(reply, 503, "ledger_mismatch")["detail"]
            deployment.load_over(dump)
    with pytest.raises(LedgerUnusable, match="older"), serving(home, deployment.database_url):
        pass

    shared = {"ledger_dir": deployment.service.services.ledger.folder}
    with (
        serving(home, deployment.database_url, **shared) as second,
        Api(second.url, admin.key) as other,
    ):
        problem(other.read(memory), 404)
        for client in (other, admin, other):
            client.erase(owner=ALICE)
            ok(client.get("/readyz"))


@pytest.mark.parametrize("kind", ["forked", "another", "another that was reset"])
def test_another_ledger_is_refused_until_it_is_reset(deployment, tmp_path, kind):
    admin, home = deployment.service.new_tenant(), copy_of(deployment, tmp_path)
    ledger = FileLedger(home / "ledger")
    if kind == "forked":
        admin.erase(owner=ALICE)
    else:
        ledger.path.write_bytes(b"")
    ledger.append(
        [{"type": "discard", "tenant": admin.tenant.id, "records": [], "at": "2026-01-01"}] * 4
    )
    if kind == "another that was reset":
        ledger.deployment = admin.tenant.id
        ledger.renew(deployment.service.clock())
    with pytest.raises(LedgerUnusable, match="forked"), serving(home, deployment.database_url):
        pass
    ok(admin.get("/v1/whoami"))

    assert Command(home, deployment.database_url).run("ledger", "reset").returncode == 0
    with serving(home, deployment.database_url):
        problem(admin.get("/v1/whoami"), 503, "ledger_mismatch")


def test_a_ledger_that_is_swapped_under_a_server_is_noticed_by_the_next_request(
    deployment, tmp_path
):
    admin, ledger = deployment.service.new_tenant(), deployment.service.services.ledger
    right, fork = ledger.path.read_bytes(), FileLedger(tmp_path)
    fork.begin()
    fork.append([{"type": "begin"}])
    ledger.path.write_bytes(fork.path.read_bytes())
    assert "forked" in problem(admin.get("/v1/whoami"), 503, "ledger_mismatch")["detail"]
    ledger.path.write_bytes(right)
    ok(admin.get("/v1/whoami"))
