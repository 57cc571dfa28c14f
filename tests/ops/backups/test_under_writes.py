"""A backup shows one moment, on one server and across the nodes of a Citus cluster."""

from concurrent.futures import ThreadPoolExecutor
from itertools import count
from threading import Event

import pytest

from memory_api.store.maintenance import citus, snapshot
from memory_api.store.tables.audit import AuditEntry
from memory_api.store.tables.keys import RecordKey
from memory_api.store.tables.memories import Memory
from tests.harness.api import ok
from tests.harness.citus import workers
from tests.harness.postgres import create_database, create_empty_database
from tests.harness.service import eventually

pytestmark = pytest.mark.slow

OWNERS = [f"user:{number}" for number in range(8)]


def test_each_write_is_in_it_whole_or_not_at_all(site):
    """A batch writes to every worker, and its audit entries are on the coordinator."""
    url, stop, numbers = site.service.services.database.url, Event(), count()

    def write_batch():
        text = f"Note {next(numbers)}."
        batch = [{"owner": owner, "content": text} for owner in OWNERS]
        ok(site.admin.post("/v1/memories/batch", json={"memories": batch}))

    def keep_writing():
        while not stop.is_set():
            write_batch()

    def counts():
        with snapshot.taken(url, None) as taken:
            return [len(list(taken.rows(table)[1])) for table in (Memory, RecordKey, AuditEntry)]

    write_batch()
    first = counts()
    write_batch()
    each = [after - before for before, after in zip(first, counts(), strict=True)]
    assert all(each)
    seen = set()

    def is_whole_at_many_moments():
        batches = {
            (n - before) / step for n, before, step in zip(counts(), first, each, strict=True)
        }
        assert len(batches) == 1
        seen.update(batches)
        assert seen <= set(range(10_000))
        return len(seen) > 25 or any(writer.done() for writer in writers)

    with ThreadPoolExecutor() as threads:
        writers = [threads.submit(keep_writing) for _ in range(3)]
        try:
            eventually(is_whole_at_many_moments, seconds=300)
            site.back_up()
        finally:
            stop.set()
    assert [writer.result() for writer in writers] == [None] * 3
    with site.restored() as (report, _, admin):
        assert not report.keyless
        assert len({len(admin.items("/v1/memories", owner=owner)) for owner in OWNERS}) == 1
        assert admin.search("note", OWNERS[0])


def test_a_restore_into_a_cluster_is_distributed(site, postgres):
    if not workers(postgres):
        pytest.skip("the tests' server is not a Citus coordinator")
    site.admin.remember("Likes tea.")
    site.back_up()
    for database in (create_empty_database, create_database):  # The second is distributed already.
        home = site.new_home(database=database)
        assert site.restore(home).indexed == 1
        assert citus.distribute(home.database_url) == []
