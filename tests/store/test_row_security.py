import random
from itertools import product

import psycopg
import pytest

from memory_api.core.ids import Ref
from memory_api.store.caller import Caller
from memory_api.store.conditions import labels_allow, listed, withdrawal_allows
from memory_api.store.queries import listings, memories, owners
from memory_api.store.sql import Select, alias, as_sql
from memory_api.store.tables.base import RowSecurity
from memory_api.store.tables.memories import Memory
from memory_api.store.tables.registry import TABLES
from policies.access import SENSITIVITIES, Grant, Labels
from tests.harness.api import ALICE, BOB, ok, problem
from tests.harness.checks import caller_of
from tests.harness.statements import run_in

# Names that an array literal or a substring match would confuse.
NAMES = ["a", "ab", "a,b", 'a"\\', "NULL", "*"]


def test_the_filter_the_wall_and_the_access_rule_agree(service, admin):
    chance = random.Random(2)

    def some():
        return tuple(chance.sample(NAMES, chance.choice([0, 0, 1, 2])))

    written = {}
    for number, owner in product(range(30), NAMES[:3]):
        labels = Labels(some(), some(), chance.choice(SENSITIVITIES))
        written[number, owner] = {"owner": owner, "content": f"{number}", **vars(labels)}, labels
    body = {"memories": [memory for memory, _ in written.values()]}
    results = ok(admin.post("/v1/memories/batch", json=body))["results"]
    stored = {
        Ref.parse(result["memory"]["id"], "mem"): (memory["owner"], labels)
        for result, (memory, labels) in zip(results, written.values(), strict=True)
    }
    withdrawn = set(chance.sample(sorted(stored), 20))
    for ref in withdrawn:
        service.sql("UPDATE memories SET withdrawn_at = now() WHERE (space, id) = (%s, %s)", [*ref])
    sizes, m = set(), alias(Memory, "m")
    for _ in range(150):
        grant = Grant(
            role=chance.choice(["admin", "agent", "agent", "agent", "user", "user"]),
            principal=chance.choice(NAMES),
            owners=chance.choice([None, some()]),
            owner_prefixes=chance.choice([None, some()]),
            groups=some(),
            clearance=chance.choice(SENSITIVITIES),
            purposes=some(),
            read_owners=some(),
            used_by_model=chance.random() < 0.3,
        )
        by_rule = {ref for ref, facts in stored.items() if grant.can_read(*facts)}
        by_rule -= {ref for ref in withdrawn if not grant.speaks_for(stored[ref][0])}
        caller = Caller(admin.tenant, grant, key_chain=(admin.tenant.id,))
        with service.services.transaction(caller) as tx:
            reach = owners.admit_whole_reach(tx)
            by_row_security = set(run_in(tx, "SELECT space, id FROM memories"))
            with tx.tenant_wide():
                allowed = as_sql(labels_allow(m) & withdrawal_allows(m))
                rows = run_in(tx, f"SELECT space, id FROM memories m WHERE {allowed}")
                by_filter = {row for row in rows if reach is None or row[0] in reach}
        assert by_rule == by_row_security == by_filter, grant
        sizes.add(len(by_rule))
    assert len(sizes) > 20


def test_row_security_holds_when_the_service_leaves_out_its_own_filter(admin, agent, monkeypatch):
    plain, secret = admin.remember("Tea."), admin.remember("Gout.", sensitivity="restricted")
    monkeypatch.setattr(listings, "VERSIONS", memories._JOINED)
    monkeypatch.setattr(listings, "_memories", listings._memories.__wrapped__)
    monkeypatch.setattr(memories, "_READABLE", Select(Memory, listed(Memory.c)))
    assert agent.items("/v1/memories") == [plain]
    problem(agent.read(secret), 404)
    ok(admin.read(secret))


def test_a_query_with_no_filter_meets_only_its_tenant_and_admitted_spaces(service, admin, agent):
    with service.new_tenant() as stranger:
        for client, owner in product((agent, stranger), (ALICE, BOB)):
            client.remember("Likes tea.", owner)
            ok(client.put("/v1/cache/k", json={"owner": owner, "value": 1}))
    caller = caller_of(service, agent)
    space = caller.space_to_read(ALICE)
    with service.services.transaction(caller, space) as tx:
        for table in TABLES:
            name = table.__table__.fullname
            if table.rules.row_security is not RowSecurity.DEPLOYMENT:
                assert set(run_in(tx, f"SELECT tenant_id FROM {name}")) <= {(admin.tenant.id,)}
        for name in ("memories", "revisions", "chunks", "cache_entries"):
            assert list(run_in(tx, f"SELECT space FROM {name}")) == [(space.id,)]
        assert run_in(tx, "UPDATE memories SET pinned = true").rowcount == 1
    refused = pytest.raises(psycopg.errors.InsufficientPrivilege)
    with refused, service.services.transaction(caller, space) as tx:
        run_in(tx, "UPDATE memories SET tenant_id = %(other)s", {"other": stranger.tenant.id})


def test_requests_run_under_a_role_that_owns_nothing_and_bypasses_nothing(service, admin):
    with service.services.transaction(caller_of(service, admin)) as tx:
        powers = run_in(
            tx,
            "SELECT rolsuper, rolbypassrls, EXISTS (SELECT FROM pg_class WHERE relowner = r.oid) "
            "FROM pg_roles r WHERE rolname = current_user",
        )
        assert list(powers) == [(False, False, False)]
