import hashlib
import json

import pytest

from memory_api.core.ids import Ref
from memory_api.governance.export import service as exporting
from memory_api.governance.export.exporters import EXPORTERS
from memory_api.store.caller import Caller
from memory_api.store.tables.base import Sealed
from memory_api.store.tables.erasure import Guard
from memory_api.store.tables.registry import TABLES
from tests.harness.api import ALICE, BOB, ok, problem
from tests.harness.retention import cache, retain
from tests.harness.runs import context, start
from tests.harness.service import Command

CATALOG = """
    SELECT c.oid::regclass::text FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'm') AND NOT c.relispartition AND c.relname <> 'alembic_version'
      AND n.nspname !~ '^(pg_|information_schema)'
"""
TOOL_RESULT = {"type": "tool_result", "tool_use_id": "1", "content": "private-result"}
TOOL_CALL = {"type": "tool_use", "id": "1", "name": "look", "input": {"q": "private-call"}}
MESSAGES = [
    {"role": "system", "content": "private-prompt"},
    {"role": "user", "content": "Book a flight."},
    {"role": "assistant", "content": [{"type": "text", "text": "Looking."}, TOOL_CALL]},
    {"role": "user", "content": [TOOL_RESULT, {"type": "text", "text": "Thanks."}]},
    {"role": "tool", "tool_call_id": "2", "content": "private-tool"},
]


def exported(client, owner=ALICE, **params):
    """The lines before the last, which must vouch for them."""
    reply = client.get("/v1/export", params={"owner": owner, **params})
    assert (reply.status_code, reply.headers["content-type"]) == (200, "application/x-ndjson")
    *lines, end = map(json.loads, reply.text.splitlines())
    body = b"".join(reply.content.splitlines(keepends=True)[:-1])
    assert (end["type"], end["complete"]) == ("end", True)
    assert end["sha256"] == hashlib.sha256(body).hexdigest()
    assert sum(end["counts"].values()) == len(lines)
    return lines


@pytest.fixture
def run(agent):
    """Alice's run and cache, with the word `private` in all that she may not be shown."""
    begun = {"owner": ALICE, "task": "private-task", "state": {"note": "private-state"}}
    run = ok(agent.post("/v1/runs", json=begun))
    patch = [{"op": "add", "path": "/more", "value": "private-patch"}]
    step = {"expected_revision": 0, "messages": MESSAGES, "patch": patch}
    ok(agent.post(f"/v1/runs/{run['id']}/steps", json=step))
    ok(agent.put(f"/v1/runs/{run['id']}/actions/a", json={"tool": "pay", "args": "private-args"}))
    bobs = agent.remember("Has a private-hobby.", BOB)
    quoting = {"owner": ALICE, "value": "private-cache", "derived_from": [bobs["id"]]}
    ok(agent.put("/v1/cache/quoting", json=quoting))
    ok(agent.put("/v1/cache/plain", json={"owner": ALICE, "value": "An answer."}))
    agent.remember("Prefers aisle seats.")
    for scope in ({"run_id": run["id"]}, {"owners": [ALICE, BOB]}, {}):
        asked = {"query": "aisle seats", "owners": [ALICE], "max_tokens": 2000, **scope}
        ok(agent.post("/v1/context", json=asked))
    return run


def test_every_table_has_a_rule_and_every_export_type_an_exporter(service):
    assert {name for (name,) in service.sql(CATALOG)} == {t.__table__.fullname for t in TABLES}
    assert {table.rules.export for table in TABLES} - {None} == set(EXPORTERS)
    assert [t for t in TABLES if issubclass(t, Sealed) and not t.rules.export] == [Guard]


def test_a_memory_line_is_the_memory_and_earlier_revisions_follow(admin, agent, alice, clock):
    memory = agent.remember("Two\u2028lines\x85in 杭州.", metadata={"type": "x"})
    ok(agent.change(memory, content="One\u2029line."))
    agent.remember("Is in Porto.", ttl_seconds=60)
    agent.remember("Plays chess.", BOB)
    clock.advance(minutes=2)
    current, earlier = admin.items(f"/v1/memories/{memory['id']}/history")
    expected = [{"type": "memory", **current}, {"type": "revision", **earlier}]
    assert exported(admin) == exported(alice) == expected
    assert exported(admin, "user:nobody") == []


def test_only_an_admin_or_the_owner_exports(admin, agent, alice):
    for caller in (agent, admin.token(), admin.user(BOB, owners=[ALICE])):
        problem(caller.get("/v1/export", params={"owner": ALICE}), 403)
    problem(alice.get("/v1/export", params={"owner": ALICE, "held": True}), 403)
    problem(admin.get("/v1/export"), 422)
    assert exported(alice) == []
    assert [e["principal"] for e in admin.items("/v1/audit", action="owner.export")] == [ALICE]


def test_a_user_gets_the_conversation_and_an_admin_everything(admin, alice, run):
    own = exported(alice)
    assert "private" not in json.dumps(own)
    (step,) = (line for line in own if line["type"] == "run_step")
    said = [(m["number"], m["message"]["content"]) for m in step["messages"]]
    assert said == [(2, "Book a flight."), (3, "Looking."), (4, "Thanks.")]
    assert [line["value"] for line in own if line["type"] == "cache_entry"] == ["An answer."]
    assert [line["type"] for line in own].count("context") == 1
    assert [line["type"] for line in exported(admin)].count("context") == 3
    everything = json.dumps(exported(admin))
    for part in ("task", "state", "patch", "prompt", "call", "result", "tool", "args", "cache"):
        assert f"private-{part}" in everything


def test_what_a_hold_keeps_is_exported_only_on_request(admin, run):
    before = exported(admin)
    hold = ok(admin.post("/v1/holds", json={"owner": ALICE, "reason": "A dispute."}))
    assert admin.erase(owner=ALICE)["status"] == "held"
    assert exported(admin) == []
    assert exported(admin, held=True) == [{**line, "held": True} for line in before]
    ok(admin.delete(f"/v1/holds/{hold['id']}"), 204)
    assert exported(admin, held=True) == []


def test_a_slow_reader_holds_no_connection_and_gets_nothing_erased_meanwhile(service, admin):
    memories = admin.remember_all([f"Note {n}." for n in range(403)], index=False)
    chunks = exporting.export(service.services, Caller.service(admin.tenant), ALICE)
    first = next(chunks)
    states = service.sql("SELECT state FROM pg_stat_activity WHERE datname = current_database()")
    assert ("idle in transaction",) not in states
    admin.erase(memory_ids=[memories.pop()["id"]])
    *lines, _ = map(json.loads, b"".join([first, *chunks]).splitlines())
    assert [line["id"] for line in lines] == [memory["id"] for memory in memories]


def test_the_command_writes_a_file_and_owns_up_to_damage(service, admin, tmp_path):
    whole, broken = admin.remember("Plays chess."), admin.remember("Plays go.")
    command = Command(service.services.settings.home, service.services.database.url)
    arguments = ("export", "--owner", ALICE, "--tenant", admin.tenant.name)
    output = tmp_path / "alice.jsonl"
    assert command.run(*arguments, "--output", output).returncode == 0
    assert output.read_bytes() == admin.get("/v1/export", params={"owner": ALICE}).content
    damage = "UPDATE revisions SET sealed = '' WHERE space = %s AND record_id = %s"
    service.sql(damage, Ref.parse(broken["id"], "mem"))
    partial = command.run(*arguments)
    line, end = map(json.loads, partial.stdout.splitlines())
    assert (partial.returncode, line["id"]) == (1, whole["id"])
    assert (end["complete"], end["damaged"]) == (False, 1)


def test_a_copy_leaves_the_export_when_its_source_expires_and_not_at_the_sweep(admin, clock):
    retain(admin, {"match": {"records": ["run"]}, "max_age": "PT1M"})
    context(admin, start(admin))
    memory = admin.remember("Prefers aisle seats.", ttl_seconds=60)
    cache(admin, derived_from=[memory["id"]])
    context(admin)
    assert {"cache_entry", "context"} <= {line["type"] for line in exported(admin)}
    clock.advance(minutes=1)
    assert exported(admin) == []


def test_the_command_does_not_write_over_the_master_key(service, admin):
    settings = service.services.settings
    command, before = (
        Command(settings.home, service.services.database.url),
        settings.master_key_file.read_bytes(),
    )
    result = command.run(
        "export",
        "--owner",
        ALICE,
        "--tenant",
        admin.tenant.name,
        "--output",
        settings.master_key_file,
    )
    assert result.returncode == 1 and "part of the deployment" in result.stderr
    assert settings.master_key_file.read_bytes() == before
