"""A plan that Postgres has kept must not make a request read all of a large owner's rows."""

from itertools import count

import pytest

from memory_api.store.tables.base import SpaceRow, key_names
from memory_api.store.tables.registry import TABLES
from tests.harness.api import ALICE, ok
from tests.harness.citus import workers
from tests.harness.service import eventually, serving

pytestmark = pytest.mark.slow

LARGE = 1500
ROWS_READ = """
    SELECT (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes)
         + (SELECT sum(seq_tup_read) FROM pg_stat_user_tables)
"""


@pytest.fixture
def own(tmp_path, own_database):
    if workers(own_database):
        pytest.skip("Citus keeps no plans")
    with serving(tmp_path, own_database, pool_size=1) as service:
        for table in ("memories", "revisions"):
            service.sql(f"ALTER TABLE {table} SET (autovacuum_enabled = false)")
        yield service


def test_plans_made_for_a_new_database_or_for_small_owners_do_not_slow_a_large_one(own):
    def rows_read():
        with own.services.database.connection() as connection:
            connection.execute("SELECT pg_stat_force_next_flush()")
            return connection.execute(ROWS_READ).fetchone()[0]

    def keeps_plans():
        with own.services.database.connection() as connection:
            return own.services.growth.is_known(connection)

    def costs():
        found = {}
        for name, request in requests.items():
            request()
            before = rows_read()
            request()
            found[name] = rows_read() - before
        return found

    with own.new_tenant() as admin:
        agent, numbers = admin.agent(), count()
        memory = agent.remember("Has cats.")
        requests = {
            "read": lambda: ok(agent.read(memory)),
            "search": lambda: agent.search("cats"),
            "context": lambda: ok(
                agent.post("/v1/context", json={"owners": [ALICE], "query": "cats"})
            ),
            "write": lambda: agent.remember(f"Owns {next(numbers)} hats."),
            "slot": lambda: agent.remember(f"Has {next(numbers)} mats.", key="mats"),
            "turn": lambda: agent.say(f"I live in flat {next(numbers)}."),
        }
        assert keeps_plans()
        costs(), costs()

        agent.remember_all([f"Note {n}" for n in range(LARGE)], ALICE, index=False)
        assert not keeps_plans()
        # Without statistics, even a fresh plan may pass over the owner's rows.
        assert max(costs().values()) < 10 * LARGE

        for _ in range(2):
            small = [
                {"owner": f"u:{next(numbers)}", "content": "Hi.", "index": False}
                for _ in range(300)
            ]
            ok(agent.post("/v1/memories/batch", json={"memories": small}))
        own.services.growth.analyzes = True
        eventually(keeps_plans)
        own.services.growth.analyzes = False
        own.sql("ANALYZE")
        spent = costs()
        assert keeps_plans() and max(spent.values()) < LARGE, spent


def test_the_planner_expects_a_large_space_in_each_table(own):
    """A new table needs the setting of the migration `large_spaces`."""
    lacking = own.sql(
        "SELECT relname FROM pg_class JOIN pg_attribute ON attrelid = oid AND attname = 'space' "
        "WHERE oid = ANY(%s::regclass[]) AND relkind = 'r' AND attoptions IS NULL",
        [[t.__table__.fullname for t in TABLES if issubclass(t, SpaceRow) and key_names(t)[1:]]],
    )
    assert lacking == []
