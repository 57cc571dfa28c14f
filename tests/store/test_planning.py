"""Kept plans lock every partition, and yet the scrub of one must hold up no other."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from memory_api.core.ids import Ref
from memory_api.store.caller import Caller
from memory_api.store.planning import SUSPEND_KEPT_PLANS
from memory_api.store.sql import Query
from tests.harness.citus import workers

MODE = Query("SELECT current_setting('plan_cache_mode'), %(ids)s::int[]", planned_once=True)


@pytest.fixture(autouse=True)
def _keeping_plans(service, monkeypatch):
    monkeypatch.setattr(service.services.growth, "is_known", lambda _: True)
    if workers(service.services.database.url):
        pytest.skip("Citus keeps no plans")


def test_a_plan_is_kept_for_a_statement_in_use_unless_it_has_a_long_list(service, admin):
    with service.services.transaction(Caller.service(service.services.all_tenants()[-1])) as tx:
        assert [MODE.value(tx, ids=[1]) for _ in range(3)][-1] == "force_generic_plan"
        assert MODE.value(tx, ids=[1] * 1000) == "force_custom_plan"
        assert MODE.value(tx, ids=[1]) == "force_generic_plan"


def test_requests_go_on_while_other_partitions_are_rewritten(service, agent):
    memory = agent.remember("Plays the oboe.")

    def requests(n):
        agent.remember(f"Owns {n} reeds.")
        return agent.get(f"/v1/memories/{memory['id']}").status_code, bool(agent.search("oboe"))

    for n in range(3 * service.services.settings.pool_size):
        requests(n)
    others = service.sql(
        "SELECT inhrelid::regclass::text FROM pg_inherits, unnest(%s::regclass[]) parent "
        "WHERE inhparent = parent AND NOT satisfies_hash_partition("
        r"parent, 16, substring(inhrelid::regclass::text FROM '\d+$')::int, %s::uuid)",
        [["chunks", "memsteward_keys.record_keys"], Ref.parse(memory["id"], "mem").space],
    )
    assert len(others) == 30
    with ThreadPoolExecutor(1) as pool, psycopg.connect(service.services.database.url) as scrub:
        scrub.execute(SUSPEND_KEPT_PLANS)
        scrub.execute(f"LOCK TABLE {', '.join(name for (name,) in others)}")
        assert pool.submit(requests, -1).result(timeout=30) == (200, True)
