"""Rows that go in one statement are stored as they would be one by one."""

from datetime import UTC, datetime, timedelta

import pytest

from memory_api.store import bulk
from memory_api.store.caller import Caller
from memory_api.store.sql import Select
from memory_api.store.tables.index import Chunk
from memory_api.store.tables.keys import RecordKey
from memory_api.store.tables.memories import Memory, Revision
from tests.harness.api import ALICE, BOB, ok
from tests.harness.statements import round_trips

START = datetime(2024, 1, 1, tzinfo=UTC)


@pytest.fixture(autouse=True)
def _not_on_citus(service):
    if service.services.database.is_citus:
        pytest.skip("Citus is sent one row at a time")


def write(api, memories):
    return ok(api.post("/v1/memories/batch", json={"memories": memories}))["results"]


def mixed(number):
    """Some columns are the same in all, some differ, and some are null in a few."""
    return {
        "owner": BOB if number % 5 == 0 else ALICE,
        "content": f'Parcel {number} is marked "fragile", {{NULL}} and \\ é.',
        "kind": "episode" if number % 2 else "fact",
        "observed_at": (START + timedelta(hours=number)).isoformat(),
        "sensitivity": "normal" if number % 7 else "personal",
        "tags": ["post"] if number % 4 == 0 else [],
        "readers": ["agent:post"] if number % 31 == 1 else [],
        **({"key": f"parcel-{number}"} if number > 95 else {}),
        **({"ttl_seconds": 1000 + number} if number % 3 == 1 else {}),
    }


def test_each_row_of_a_mixed_batch_is_stored_as_it_was_made(admin, service, monkeypatch):
    made, insert_all = [], bulk.insert_all
    monkeypatch.setattr(
        bulk, "insert_all", lambda tx, rows, **how: made.extend(rows) or insert_all(tx, rows, **how)
    )
    write(admin, [*map(mixed, range(100))])
    with service.services.transaction(Caller.service(admin.tenant)) as tx:
        for table in (Memory, Revision, Chunk, RecordKey):
            stored = {(*row.primary_key().values(),): vars(row) for row in Select(table).all(tx)}
            own = {(*r.primary_key().values(),): vars(r) for r in made if isinstance(r, table)}
            assert len(own) >= 100
            assert stored == own


@pytest.mark.parametrize("has_keys", [False, True])
def test_a_longer_batch_takes_no_more_statements(admin, has_keys):
    def statements(owner, count):
        keys = [{"key": f"parcel-{n}"} if has_keys else {} for n in range(count)]
        with round_trips() as trips:
            write(
                admin, [{"owner": owner, "content": f"Box {n}.", **k} for n, k in enumerate(keys)]
            )
        return sum(map(len, trips))

    assert statements(ALICE, bulk.FEWEST) >= statements(BOB, 100)
