import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from memory_api.governance.audit import chain, gaps, verification
from memory_api.governance.audit.chain import chaining
from memory_api.governance.audit.checkpoints import Checkpoints
from memory_api.governance.tenants import delete_tenant
from memory_api.store.ledger.errors import LedgerUnwritable
from tests.harness.service import Command, serving

EDIT = "UPDATE audit_entries SET {} WHERE MINE AND sequence = 3"
REMOVE = "DELETE FROM audit_entries WHERE MINE AND {}"
COPY = """
    INSERT INTO audit_entries (tenant_id, at, id, action, record_ids, counts, mac, sequence, link)
    SELECT tenant_id, at, gen_random_uuid(), action, record_ids, counts, mac, {}, link
    FROM audit_entries WHERE MINE AND sequence = 3
"""
SWAP = "UPDATE audit_entries SET sequence = 7 - sequence WHERE MINE AND sequence IN (3, 4)"


def report(service, admin):
    return verification.verify(service.services, admin.tenant)


def checkpoint_file(service, admin):
    return service.services.ledger.folder / f"audit-{admin.tenant.id}.checkpoint"


@pytest.mark.parametrize(
    ("statement", "fault"),
    [
        (EDIT.format("action = 'memory.read'"), "entry 3 .* edited"),
        (EDIT.format("at = at + interval '1 microsecond'"), "entry 3 .* edited"),
        (EDIT.format("key_id = NULL"), "entry 3 .* edited"),
        (EDIT.format("token_id = key_id"), "entry 3 .* edited"),
        (EDIT.format("record_ids = '{x}'"), "entry 3 .* edited"),
        (EDIT.format("counts = '[]'"), "entry 3 .* edited"),
        (EDIT.format("link = NULL"), "entry 3 .* moved"),
        (EDIT.format("previous = link"), "entry 3 .* moved"),
        (EDIT.format("sequence = 9223372036854775807"), "entry 3 is missing"),
        (EDIT.format("sequence = NULL"), "entry 3 is missing"),
        (SWAP, "entry 4 .* moved"),
        (REMOVE.format("sequence = 1"), "entry 1 is missing"),
        (REMOVE.format("sequence = 3"), "entry 3 is missing"),
        (REMOVE.format("sequence > 4"), "entries 5 to 6 are missing"),
        (REMOVE.format("true"), "entries 1 to 6 are missing"),
        (COPY.format("NULL"), "unchained entry .* inserted"),
        (COPY.format("3"), "entry 3 .* inserted"),
        (COPY.format("7"), "entry 7 .* inserted"),
        (COPY.format("-1"), "entry -1 .* inserted"),
    ],
)
def test_tampering_is_found_and_later_entries_do_not_cover_it(
    service, logged, tamper, statement, fault
):
    assert report(service, logged).faults == []
    tamper(statement)
    for _ in range(2):
        assert any(re.search(fault, found) for found in report(service, logged).faults)
        logged.get("/v1/owners")


def test_concurrent_requests_and_chainers_make_one_chain(service, admin, monkeypatch):
    monkeypatch.setattr(chain, "BATCH", 4)

    def work(_):
        for _ in range(5):
            admin.get("/v1/owners")
        return report(service, admin).faults

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4))) == [[]] * 4
    final = report(service, admin)
    assert (final.faults, final.entries, final.head.sequence) == ([], 21, 21)


def test_a_crash_between_commit_and_checkpoint_is_no_alarm(service, logged, monkeypatch):
    def crash(*_):
        raise LedgerUnwritable

    logged.get("/v1/owners")
    with monkeypatch.context() as patched, pytest.raises(LedgerUnwritable):
        patched.setattr(Checkpoints, "write", crash)
        chain.extend(service.services, logged.tenant)
    assert Checkpoints(service.services).read(logged.tenant.id).sequence == 6
    after = report(service, logged)
    assert (after.faults, after.head.sequence) == ([], 7)


@pytest.mark.parametrize("loss", ["removed", "garbled", "another tenant's"])
def test_a_lost_checkpoint_is_a_fault_until_acknowledged(service, logged, loss):
    path = checkpoint_file(service, logged)
    if loss == "removed":
        path.unlink()
    elif loss == "garbled":
        path.write_bytes(b"\xff" + path.read_bytes())
    else:
        with service.new_tenant() as other:
            path.write_bytes(checkpoint_file(service, other).read_bytes())
    logged.get("/v1/owners")
    assert [report(service, logged).lost_checkpoint for _ in range(2)] == [True, True]
    gaps.acknowledge_end(service.services, logged.tenant, restore=False)
    after = report(service, logged)
    assert after.faults == []
    assert "checkpoint was lost" in after.acknowledged[0]


def test_a_restore_excuses_only_the_end_of_the_log_and_says_so(service, logged, tamper):
    tamper(REMOVE.format("sequence IN (2, 5, 6)"))
    for _ in range(2):
        gaps.acknowledge_end(service.services, logged.tenant, restore=True)
    after = report(service, logged)
    assert after.faults == ["entry 2 is missing"]
    (gap,) = after.acknowledged
    assert gap.startswith("entries 5 to 6 are missing (acknowledged after a restore")
    tamper(REMOVE.format("sequence = 4"))
    assert report(service, logged).faults == ["entry 2 is missing", "entry 4 is missing"]


def test_the_commands_judge_a_whole_deployment(own_database, tmp_path):
    with serving(tmp_path, own_database) as service:
        services, command = service.services, Command(tmp_path, own_database)
        kept, throwaway, vanished = (service.new_tenant() for _ in range(3))
        with chaining(services):
            kept.get("/v1/owners")
        assert service.sql("SELECT count(*) FROM audit_entries WHERE sequence IS NULL") == [(0,)]
        delete_tenant(services, throwaway.tenant)
        assert not checkpoint_file(service, throwaway).exists()
        assert [found.faults for found in verification.verify_all(services)] == [[], []]

        service.sql("DELETE FROM tenants WHERE tenant_id = %s", [vanished.tenant.id])
        service.sql("DELETE FROM audit_entries WHERE sequence = 1")
        failed = command.run("audit", "verify")
        assert (failed.returncode, failed.stdout.count("fault: entry 1 is missing")) == (1, 2)
        assert "acknowledge-gap" in failed.stderr
        passed = command.run("audit", "acknowledge-gap")
        assert (passed.returncode, passed.stdout.count("gap: entry 1 is missing")) == (0, 2)

        service.sql("UPDATE audit_entries SET action = 'other' WHERE sequence = 2")
        gaps.acknowledge_all(services)
        assert "edited" in report(service, kept).faults[0]
