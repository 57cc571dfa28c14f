"""However much one tenant sends, threads, connections and the embedder are left for another."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, closing
from uuid import uuid4

import pytest

from memory_api.interfaces.http import tenant_limits
from memory_api.memory import screen as drafts
from memory_api.store.caller import Caller
from tests.harness.api import ALICE
from tests.harness.service import eventually
from tests.harness.statements import run_in


@pytest.fixture
def neighbour(service):
    with closing(service.new_tenant()) as client:
        client.remember("Likes tea.")
        yield client


@pytest.fixture
def arrivals(monkeypatch):
    """The tenant of each request that has come as far as asking for its share."""
    seen, taken = [], tenant_limits.TenantLimits.taken

    def noting(self, tenant_id, body):
        seen.append(tenant_id)
        return taken(self, tenant_id, body)

    monkeypatch.setattr(tenant_limits.TenantLimits, "taken", noting)
    return seen


def test_batches_that_would_fill_every_thread_leave_another_tenant_its_search(
    admin, neighbour, arrivals, monkeypatch
):
    begun, release, screen = [], threading.Event(), drafts.screen

    def stalled(*arguments):
        begun.append(True)
        release.wait()
        return screen(*arguments)

    monkeypatch.setattr(drafts, "screen", stalled)
    with ThreadPoolExecutor(45) as pool:
        try:
            sent = [pool.submit(admin.remember_all, ["Tea."], f"user:{n}") for n in range(45)]
            eventually(lambda: len(arrivals) == 45 and len(begun) >= tenant_limits.REQUESTS)
            assert len(neighbour.search("tea")) == 1
            assert len(begun) == tenant_limits.REQUESTS
        finally:
            release.set()
        assert all(batch.result() for batch in sent)


def test_writes_that_wait_for_a_batchs_lock_leave_another_tenant_a_connection(
    service, admin, neighbour
):
    caller, size = Caller.service(admin.tenant), service.services.settings.pool_size
    space = caller.space_to_write(ALICE)
    waiting = (
        "SELECT count(*) FROM pg_stat_activity "
        "WHERE wait_event = 'advisory' AND datname = current_database()"
    )
    with ThreadPoolExecutor(size) as pool:
        with service.services.transaction(caller, space) as tx:
            tx.lock([space.id])
            sent = [pool.submit(admin.remember, f"Tea {n}.", index=False) for n in range(size)]
            eventually(lambda: service.sql(waiting)[0][0] >= size - size // 5)
            assert len(neighbour.search("tea")) == 1
            with service.services.transaction(caller) as job:
                assert run_in(job, "SELECT 1").fetchone() == (1,)
            assert service.sql(waiting) == [(size - size // 5,)]
        assert all(write.result() for write in sent)


def test_a_third_large_body_waits_while_small_ones_and_other_tenants_pass():
    given, large = tenant_limits.TenantLimits(), bytes(tenant_limits.LARGE_BYTES + 1)

    async def passing(tenant, body):
        async with given.taken(tenant, body):
            pass

    async def scene():
        async with AsyncExitStack() as held:
            for _ in range(tenant_limits.LARGE_REQUESTS):
                await held.enter_async_context(given.taken("busy", large))
            third = asyncio.create_task(passing("busy", large))
            await asyncio.gather(passing("busy", b"{}"), passing("other", large))
            assert not third.done()
        await third

    asyncio.run(asyncio.wait_for(scene(), 60))


def test_a_large_batch_does_not_queue_all_of_its_texts_at_once(embedder, monkeypatch):
    queued = []

    class Pool:
        def map(self, _fill, starts):
            queued.append(len(starts))
            return []

    monkeypatch.setattr(embedder, "_pool", Pool())
    embedder.embed_documents(["Tea."] * 4000)
    assert sum(queued) == 1000 and max(queued) <= 32


def test_quick_requests_take_turns_and_those_that_wait_make_way(monkeypatch):
    async def most_at_once(is_over):
        limits, tenant, running, seen = tenant_limits.TenantLimits(), uuid4(), [], []

        async def request():
            async with limits.taken(tenant, b""):
                running.append(1)
                seen.append(len(running))
                await asyncio.sleep(0)
                while not is_over(seen):
                    await asyncio.sleep(0)
                running.pop()

        await asyncio.wait_for(asyncio.gather(*(request() for _ in range(60))), 60)
        return max(seen)

    monkeypatch.setattr(tenant_limits, "_BEGINNING_SECONDS", 3600)
    assert asyncio.run(most_at_once(lambda _: True)) == tenant_limits.BEGINNING_REQUESTS
    monkeypatch.setattr(tenant_limits, "_BEGINNING_SECONDS", 0)
    full = tenant_limits.REQUESTS
    assert asyncio.run(most_at_once(lambda seen: full in seen)) == full
