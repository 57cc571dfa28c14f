import re
from datetime import timedelta

import pytest

from memory_api.core.clock import system_clock
from memory_api.governance.audit import chain, gaps, verification
from memory_api.governance.audit.trimming import trim
from memory_api.governance.retention import sweeper
from tests.harness.api import ALICE, BOB, ok
from tests.harness.deployments import Deployment
from tests.harness.postgres import create_database
from tests.harness.service import serving

REMOVE = "DELETE FROM audit_entries WHERE MINE AND {}"


@pytest.fixture(scope="module")
def service(postgres, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    with serving(home, create_database(postgres), sweep_batch_size=3) as running:
        yield running


def go_to(service, days_ago):
    """The past, since the database's clock cannot be moved."""
    behind = system_clock() - timedelta(days=days_ago) - service.clock()
    service.clock.advance(seconds=behind.total_seconds())


def act(service, admin, *days_ago):
    for day in days_ago:
        go_to(service, day)
        ok(admin.get("/v1/owners"))
        chain.extend(service.services, admin.tenant)


@pytest.fixture(autouse=True)
def _long_ago(service):
    go_to(service, 1000)


@pytest.fixture
def old(service, admin):
    """Entries 1 to 8 are past their time, and 9 to 11 are not."""
    act(service, admin, 990, 980, 970, 960, 950, 940, 731, 729, 8, 0)
    return admin


def swept(service, admin):
    report = sweeper.sweep(service.services, only=admin.tenant.id)
    assert report.failures == 0
    return report.counts["audit_entries"]


def report(service, admin):
    return verification.verify(service.services, admin.tenant)


def sequences(service, admin):
    rows = "SELECT sequence FROM audit_entries WHERE tenant_id = %s AND action NOT LIKE 'audit.%%'"
    return sorted(row[0] for row in service.sql(rows, [admin.tenant.id]) if row[0])


def is_due(service, admin):
    return bool(sweeper.tenants_with_work(service.services, [admin.tenant.id]))


def test_old_entries_go_in_batches_and_the_chain_verifies_after_each(service, old):
    batches = []
    for removed in trim(service.services, old.tenant):
        batches.append(removed)
        assert report(service, old).faults == []
    assert (batches, sequences(service, old)) == ([3, 3, 2], [9, 10, 11])
    assert report(service, old).trim_note == "entries 1 to 8 are trimmed for age"
    assert not is_due(service, old)


def test_a_period_of_zero_keeps_everything(service, old, monkeypatch):
    assert is_due(service, old)
    settings = service.services.settings.model_copy(update={"audit_retention_days": 0})
    monkeypatch.setattr(service.services, "settings", settings)
    assert (is_due(service, old), list(trim(service.services, old.tenant))) == (False, [])


def test_a_trim_during_a_verification_is_no_alarm(service, old, monkeypatch):
    walk = verification._chained

    def trimming_first(services, tenant):
        list(trim(services, tenant))
        return walk(services, tenant)

    monkeypatch.setattr(verification, "_chained", trimming_first)
    assert report(service, old).faults == []


@pytest.mark.parametrize(
    ("statement", "fault"),
    [
        (REMOVE.format("sequence = 1"), "entry 1 is missing"),
        (REMOVE.format("sequence = 5"), "entry 5 is missing"),
        (REMOVE.format("sequence = 9"), "entry 9 is missing"),
        ("UPDATE audit_entries SET key_id = NULL WHERE MINE AND sequence = 5", "entry 5 .* edited"),
        (
            "UPDATE audit_entries SET at = at - interval '1 year' WHERE MINE AND sequence = 9",
            "entry 9 .* edited",
        ),
    ],
)
def test_trimming_hides_no_earlier_tampering(service, old, tamper, statement, fault):
    tamper(statement)
    swept(service, old)
    assert any(re.search(fault, found) for found in report(service, old).faults)


@pytest.mark.parametrize(
    "statement",
    [
        REMOVE.format("sequence = 9"),
        REMOVE.format("action = 'audit.trim'"),
        REMOVE.format("counts ->> 'number' = '3'"),
        REMOVE.format("sequence = 9; ")
        + """UPDATE audit_entries SET counts = counts || '{"through": 9}'
             WHERE MINE AND action = 'audit.trim'""",
    ],
    ids=["one more", "every trim", "the last trim", "one more, and the trim to match"],
)
def test_tampering_cannot_pass_for_trimming(service, old, tamper, statement):
    assert swept(service, old) == 8
    tamper(statement)
    swept(service, old)
    assert report(service, old).faults


def test_an_acknowledged_gap_is_trimmed_past_and_still_reported(service, old, tamper):
    tamper(REMOVE.format("sequence = 5"))
    assert swept(service, old) == 4
    gaps.acknowledge_all(service.services)
    assert swept(service, old) == 3
    after = report(service, old)
    assert (after.faults, len(after.acknowledged)) == ([], 1)


@pytest.fixture
def hold(service, admin):
    """On Alice. She and Bob each have old entries."""
    for owner in (ALICE, BOB):
        memory = admin.remember("Has asthma.", owner)
        for _ in range(3):
            ok(admin.read(memory))
        admin.erase(memory_ids=[admin.remember("Keeps bees.", owner)["id"]])
    placed = ok(admin.post("/v1/holds", json={"owner": ALICE, "reason": "A dispute."}))
    act(service, admin, 8, 0)
    return placed


def entries_about(admin, owner):
    return [e["id"] for e in ok(admin.get("/v1/audit", params={"owner": owner}))["items"]]


def test_a_hold_keeps_its_owners_entries_until_it_is_released(service, admin, hold):
    before, receipts = entries_about(admin, ALICE), ok(admin.get("/v1/erasures"))
    assert len(before) > 6 < len(entries_about(admin, BOB))
    assert swept(service, admin) > 6
    assert (entries_about(admin, ALICE), entries_about(admin, BOB)) == (before, [])
    assert (swept(service, admin), report(service, admin).faults) == (0, [])

    ok(admin.delete(f"/v1/holds/{hold['id']}"), 204)
    assert swept(service, admin) == len(before)
    assert len(entries_about(admin, ALICE)) == 1  # The release.
    assert (report(service, admin).faults, is_due(service, admin)) == ([], False)
    assert ok(admin.get("/v1/erasures")) == receipts
    ok(admin.get("/v1/events"))


def test_a_held_entry_cannot_be_removed_unnoticed_even_by_a_release(service, admin, hold, tamper):
    swept(service, admin)
    tamper(REMOVE.format(f"id = '{entries_about(admin, ALICE)[-1]}'"))
    assert "that trimming kept" in report(service, admin).faults[0]
    ok(admin.delete(f"/v1/holds/{hold['id']}"), 204)
    assert swept(service, admin)
    assert "that trimming kept" in report(service, admin).faults[0]


def test_a_clock_that_leaps_trims_nothing_and_what_it_wrote_holds_up_nothing(service, admin):
    act(service, admin, 999, 998)
    for day in (0, -1, -6):  # As if it were wrong: it is then put back.
        act(service, admin, day)
        assert swept(service, admin) == 0
    act(service, admin, 997, 996, 248, 240)
    assert swept(service, admin) == 5
    assert (len(sequences(service, admin)), report(service, admin).faults) == (5, [])


def test_a_clock_that_stays_ahead_of_the_databases_is_not_believed(service, admin):
    act(service, admin, 100, -1000, -1008, -1016)
    swept(service, admin)
    assert sequences(service, admin)[0] <= 2


def test_an_idle_tenant_is_trimmed_a_week_later_and_then_left_alone(service, admin):
    act(service, admin, 999)
    for day, removed in ((9, 0), (8, 0), (1, 2)):
        go_to(service, day)
        assert swept(service, admin) == removed
    assert (is_due(service, admin), report(service, admin).faults) == (False, [])


@pytest.mark.slow
def test_a_dump_from_before_or_after_a_trim_verifies(tmp_path, postgres):
    deployment = Deployment(tmp_path, postgres)
    try:
        go_to(deployment.service, 1000)
        admin = deployment.service.new_tenant()
        act(deployment.service, admin, 990, 8, 0)
        dumps = [deployment.dump()]
        assert "audit entries: 2" in deployment.command("sweep").stdout
        dumps.append(deployment.dump())
        admin.erase(owner=ALICE)
        for dump in dumps:
            deployment.restore(dump)
            assert deployment.command("sweep").returncode == 0
            verified = deployment.command("audit", "verify")
            assert verified.returncode == 0, verified.stdout
            assert "note: entries 1 to 2 are trimmed" in verified.stdout
    finally:
        deployment.stop()
