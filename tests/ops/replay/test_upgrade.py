"""The first start on data from release 0.1.0, whose ways are put back here to make some."""

from unittest.mock import patch

import pytest

from memory_api.erasure import access
from memory_api.store import queries
from memory_api.store.transaction import Transaction
from tests.harness.api import ALICE, BOB, ok
from tests.harness.checks import derived_from, path
from tests.harness.console import Visitor, link_for
from tests.harness.runs import claim, start, url

pytestmark = pytest.mark.slow


def start_upgraded(deployment):
    deployment.service.sql("UPDATE tenants SET needs_upgrade = true")
    deployment.start(deployment.database_url)
    assert deployment.service.sql("SELECT 1 FROM tenants WHERE needs_upgrade") == []


def test_an_erased_users_access_ends_but_for_a_key_made_since(deployment):
    admin, write = deployment.service.new_tenant(), Transaction.write_to_ledger
    alice, bob, agent = admin.user(), admin.user(BOB), admin.agent(owners=[ALICE])
    link = "/console/" + link_for(admin).partition("/console/")[2]
    with (
        patch.object(access, "end"),
        patch.object(
            Transaction,
            "write_to_ledger",
            lambda tx, type_, runs_through=None, **ids: write(tx, type_, **ids),
        ),
    ):
        admin.erase(owner=ALICE)
        bob.erase(owner=BOB)
    deployment.service.sql("UPDATE sign_ins SET of_space = NULL")
    returned = admin.user()
    returned.remember("Is back.")
    ok(alice.get("/v1/whoami"))
    with Visitor(deployment.service.url) as visitor:
        assert visitor.get(link).status_code == 200

    start_upgraded(deployment)
    assert deployment.client(alice).get("/v1/whoami").status_code == 401
    for kept in (returned, agent):
        assert len(deployment.client(kept).search("back")) == 1
    ok(deployment.client(bob).get("/v1/whoami"))
    with Visitor(deployment.service.url) as visitor:
        assert visitor.get(link).status_code >= 400


def test_its_grants_outlast_the_restore_of_an_older_dump(deployment):
    admin = deployment.service.new_tenant()
    run = start(admin)
    dump = deployment.dump()
    with patch.object(queries.grants, "spend"):
        for key in ("paid", "failed"):
            ok(claim(admin, run, key), 201)
        ok(admin.post(url(run, "actions", "failed", "fail")))
        ok(claim(admin, run, "waiting", needs_approval=True), 200)

    start_upgraded(deployment)
    deployment.restore(dump)
    admin = deployment.client(admin)
    assert ok(claim(admin, run, "paid"), 200)["status"] == "attempted"
    assert ok(claim(admin, run, "failed"), 200)["status"] == "failed"
    ok(claim(admin, run, "waiting"), 201)


def test_its_memories_come_under_the_rules_for_expiry_and_tokens(deployment):
    admin, sql = deployment.service.new_tenant(), deployment.service.sql
    token = admin.token()
    admins, note = admin.remember("Rows."), token.remember("Swims.")
    source = admin.remember("Is abroad.", ttl_seconds=3600)
    heir = admin.remember("Is away.", **derived_from(source))
    sql("UPDATE revisions SET by_person = false")
    stale = "inherited_expiry = now() + '1 minute'"  # From a source that has gone.
    sql(f"UPDATE revisions SET {stale} WHERE asked_expiry IS NULL")
    sql(f"UPDATE memories SET {stale}, expires_at = now() + '1 minute' WHERE asked_expiry IS NULL")

    start_upgraded(deployment)
    admin, token = deployment.client(admin), deployment.client(token)
    assert ok(admin.read(admins))["expires_at"] is None
    assert ok(admin.read(heir))["expires_at"] == source["expires_at"]
    assert ok(token.delete(path(admins)), 202)["status"] == "withdrawn"
    assert ok(token.delete(path(note)))["status"] == "completed"
