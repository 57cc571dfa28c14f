import pytest

from memory_api.core.clock import system_clock
from memory_api.store.ledger.errors import LedgerUnusable
from memory_api.store.ledger.file import FileLedger
from tests.harness.api import ALICE, ok, problem
from tests.harness.service import Command


@pytest.fixture
def ledger(tmp_path):
    made = FileLedger(tmp_path)
    made.begin()
    made.append([{"type": "discard", "ids": [n] * (n % 7) ** 4} for n in range(1, 301)])
    return made


def test_entries_are_found_from_any_point(ledger):
    for after in (0, 1, 6, 150, 299, 300):
        found = [entry["sequence"] for entry in ledger.entries(after)]
        assert found == list(range(after + 1, 301))


def test_a_line_cut_off_by_a_crash_is_passed_over_and_replaced(ledger):
    with ledger.path.open("ab") as file:
        file.write(b'{"format": 1, "sequence": 301, "ty')
    ledger.verify()
    assert list(ledger.append([{"type": "discard"}])) == [301]
    ledger.verify()


@pytest.mark.parametrize(
    "damage",
    [lambda line: b"", lambda line: line.replace(b"[8]", b"[9]"), lambda line: b"\0\0\0\n"],
    ids=["removed", "one digit", "overwritten"],
)
def test_damage_is_found_and_a_renewal_keeps_the_rest(ledger, damage):
    lines = ledger.path.read_bytes().splitlines(keepends=True)
    ledger.path.write_bytes(b"".join([*lines[:7], damage(lines[7]), *lines[8:]]))
    with pytest.raises(LedgerUnusable, match=r"damaged at line 8.*memsteward ledger reset"):
        ledger.verify()
    kept, lost = ledger.renew(system_clock())
    ledger.verify()
    assert kept >= 298 and lost >= 1
    assert [entry["sequence"] > 300 for entry in ledger.entries()] == [True] * (kept + 1)


def test_only_a_home_without_a_ledger_is_given_a_new_one(ledger, tmp_path):
    assert not ledger.begin_if_missing(system_clock())
    new = FileLedger(tmp_path / "other")
    assert new.begin_if_missing(system_clock())
    assert new.last_sequence() > ledger.last_sequence() == 300


def test_a_missing_or_older_ledger_stops_the_start_until_it_is_reset(deployment):
    admin = deployment.service.new_tenant()
    path = deployment.service.services.ledger.path
    memory = admin.remember("Has asthma.")
    dump = deployment.dump()
    admin.erase(owner=ALICE)
    older = path.read_bytes()
    admin.erase(owner=ALICE)

    path.unlink()
    with pytest.raises(LedgerUnusable, match=r"is missing.*memsteward ledger reset"):
        deployment.start(deployment.database_url)
    path.write_bytes(older)
    with pytest.raises(LedgerUnusable, match="is older than the database"):
        deployment.start(deployment.database_url)

    reset = Command(deployment.home, deployment.database_url).run("ledger", "reset")
    assert (reset.returncode, "Entries kept: 2." in reset.stdout) == (0, True), reset.stderr
    deployment.start(deployment.database_url)
    deployment.restore(dump)
    problem(deployment.client(admin).read(memory), 404)


def test_a_ledger_can_be_begun_again_to_be_rid_of_its_entries(deployment):
    """As docs/reference/compatibility.md says."""
    admin = deployment.service.new_tenant()
    path = deployment.service.services.ledger.path
    erased, memory = admin.remember_all(["Has asthma.", "Has gout."])
    erasure = admin.erase(memory_ids=[erased["id"]])
    tightened = ok(admin.change(memory, purposes=["care"]))["memory"]
    deployment.stop()
    path.unlink()
    assert deployment.command("ledger", "reset").returncode == 0
    deployment.start(deployment.database_url)
    admin = deployment.client(admin)
    assert [entry["type"] for entry in deployment.service.services.ledger.entries()] == ["begin"]
    assert admin.items("/v1/memories") == [tightened]
    assert ok(admin.get(f"/v1/erasures/{erasure['id']}"))["receipt"] == erasure["receipt"]
