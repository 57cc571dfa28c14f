from datetime import datetime, timedelta

import pytest

from memory_api.store.queries import memories as access
from tests.harness.api import ALICE, BOB, ok, problem
from tests.harness.checks import ORDER, STATED, assert_gone, contents, history, ids, rows_of

CARD = " ".join(["4111", "1111", "1111", "1111"])
FULL = {
    "content": "Prefers aisle seats.",
    "kind": "preference",
    "key": "seat",
    "tags": ["travel"],
    "metadata": {"rank": 1, "nested": [None, 2.5, {"big": 2**70}]},
    "subjects": [BOB],
    "readers": ["agent:helper"],
    "purposes": ["travel"],
    "sensitivity": "personal",
    "observed_at": "2026-03-01T10:00:00Z",
    "expires_at": "2099-01-01T00:00:00Z",
}
PROVENANCE = {"source": "user", "ref": "t/42", "speaker": "Al", "episode": "c", "origin": "c/3"}


def batch(client, *memories):
    return client.post(
        "/v1/memories/batch", json={"memories": [{"owner": ALICE, **m} for m in memories]}
    )


def test_a_memory_says_whose_it_is_where_it_came_from_when_and_until_when(agent, alice):
    result = ok(agent.write(**FULL, provenance=PROVENANCE), 201)
    memory = result["memory"]
    assert result["outcome"] == "stored"
    assert [set(reason) for reason in result["reasons"]] == [{"rule", "action", "detail"}]
    added = {"owner": ALICE, "revision": 1, "status": "active", "trust": "stated"}
    assert memory.items() >= {**FULL, **added}.items()
    assert memory["provenance"].items() >= {**PROVENANCE, "written_by": "agent:helper"}.items()
    reply = alice.read(memory)
    assert (ok(reply), reply.headers["etag"]) == (memory, '"1"')


def test_the_default_source_is_user_for_a_user_and_model_for_others(admin, agent, alice):
    own = alice.remember("Likes tea.")
    assert (own["provenance"]["source"], own["trust"], own["review_at"]) == ("user", "stated", None)
    for client, content in ((agent, "Likes jam."), (admin, "Likes gin.")):
        memory = client.remember(content)
        assert (memory["provenance"]["source"], memory["trust"]) == ("model", "unconfirmed")
        assert (memory["kind"], memory["expires_at"]) == ("fact", None)
        created, due = (datetime.fromisoformat(memory[n]) for n in ("created_at", "review_at"))
        assert due - created == timedelta(days=90)


def test_every_interface_redacts_before_anything_is_kept(agent):
    text = f"Pays with {CARD} each month."
    fields = {"metadata": {"card": [CARD]}, "tags": [CARD], "provenance": {"ref": CARD}}
    plain = agent.remember("Pays in cash.")
    for result in (
        ok(agent.write(text, **fields)),
        ok(batch(agent, {"content": text, "kind": "episode", **fields}))["results"][0],
        ok(agent.change(plain, content=text, kind="procedure", **fields)),
    ):
        assert "redact" in [reason["action"] for reason in result["reasons"]]
        assert CARD not in str(result) + str(history(agent, result["memory"]))
        assert result["memory"]["content"].endswith("each month.")


def test_an_address_makes_a_memory_personal_unless_it_only_names_a_reader(admin):
    assert admin.remember("Write to alice@example.com.")["sensitivity"] == "personal"
    assert admin.remember("Likes tea.", readers=["alice@example.com"])["sensitivity"] == "normal"


@pytest.mark.parametrize(
    "fields", [{"content": CARD}, {"key": CARD}, {"readers": [CARD]}, {"purposes": [CARD]}]
)
def test_a_rejected_write_names_its_rule_and_keeps_nothing(service, agent, fields):
    body = problem(agent.write(**{"content": "Pays monthly.", **fields}), 422, "policy_rejected")
    assert all(reason["rule"] for reason in body["reasons"])
    assert CARD not in str(body)
    assert rows_of(service, agent, ALICE) == {}


def test_a_second_write_to_a_slot_is_its_next_revision_and_keeps_its_labels(admin, alice):
    labels = {"readers": ["care"], "purposes": ["care"], "sensitivity": "restricted"}
    first = alice.remember("Lives in Oslo.", key="city", **labels)
    second = ok(alice.write("Lives in Bergen.", key="city"), 201)["memory"]
    assert second.items() >= {"id": first["id"], "revision": 2, **labels}.items()
    assert contents(alice.search("Oslo")) == ["Lives in Bergen."]
    for other in ({"key": "City"}, {"namespace": ["work"]}, {"owner": BOB}):
        assert admin.remember("Lives in Rome.", **{"key": "city", **other})["revision"] == 1


def test_a_slot_can_return_to_an_earlier_value(agent):
    written = [agent.remember(city, key="city") for city in ("Oslo", "Bergen", "Oslo")]
    assert [memory["revision"] for memory in written] == [1, 2, 3]


def test_an_equal_write_is_a_duplicate_even_without_its_observation_time(alice):
    memory = alice.remember(**FULL)
    undated = {name: value for name, value in FULL.items() if name != "observed_at"}
    for fields in (FULL, undated):
        result = ok(alice.write(**fields), 200)
        assert (result["outcome"], result["memory"]) == ("duplicate", memory)


def test_a_write_that_differs_in_any_field_is_no_duplicate(alice):
    base = {"content": "Likes tea.", "metadata": {"cups": 1}}
    alice.remember(**base)
    differences = [
        *({name: value} for name, value in FULL.items()),
        *({"provenance": {name: "tool"}} for name in PROVENANCE),
        {"content": "Likes tea?"},
        {"metadata": {"cups": True}},
    ]
    for difference in differences:
        assert ok(alice.write(**{**base, **difference}))["outcome"] == "stored", difference


def test_a_batch_answers_each_item_in_order(agent):
    tea, slot = {"content": "Likes tea."}, {"key": "city", **STATED}
    items = [tea, {"content": CARD}, ORDER, tea, {"content": "A", **slot}, {"content": "B", **slot}]
    results = ok(batch(agent, *items), 200)["results"]
    outcomes = ["stored", "rejected", "review", "duplicate", "stored", "stored"]
    assert [result["outcome"] for result in results] == outcomes
    assert results[1]["memory"] is None
    assert results[3]["memory"]["id"] == results[0]["memory"]["id"]
    assert contents(history(agent, results[4]["memory"])) == ["B", "A"]
    assert ok(batch(agent))["results"] == []


@pytest.mark.parametrize(
    ("bad", "status"),
    [
        ({"kind": "rumour"}, 422),
        ({"content": " "}, 422),
        ({"owner": BOB}, 403),
        ({"key": "health", "sensitivity": "normal"}, 403),
        ({"provenance": {"derived_from": ["mem_none"]}}, 404),
    ],
)
def test_an_invalid_or_forbidden_item_fails_the_whole_batch_and_is_named(admin, bad, status):
    agent = admin.agent(owners=[ALICE])
    kept = agent.remember("Has asthma.", key="health", sensitivity="personal")
    reply = batch(agent, {"content": "Likes tea."}, {"content": "Likes jam.", **bad})
    assert "memories[1]" in problem(reply, status)["detail"]
    assert admin.items("/v1/memories") == [kept]


def test_an_expired_memory_is_gone_from_every_route_with_no_sweeper(admin, clock):
    brief = admin.remember("Is in Oslo this hour.", key="city", ttl_seconds=3600)
    lasting = admin.remember("Likes tea.")
    clock.advance(minutes=59)
    ok(admin.read(brief))
    clock.advance(minutes=1)
    assert_gone(admin, brief)
    assert admin.items("/v1/owners") == [{"owner": ALICE, "memories": 1}]
    fresh = ok(admin.write("Is in Oslo this hour.", key="city"), 201)["memory"]
    assert ids(admin.items("/v1/memories")) == ids([fresh, lasting])
    assert fresh["revision"] == 1


@pytest.mark.parametrize(
    "expiry",
    [
        {"ttl_seconds": 0},
        {"ttl_seconds": 1e300},
        {"expires_at": "2001-01-01"},
        {"expires_at": "2099-01-01", "ttl_seconds": 5},
    ],
)
def test_an_expiry_that_makes_no_sense_is_refused(admin, expiry):
    assert any(name in problem(admin.write("Hi.", **expiry), 422)["detail"] for name in expiry)


def test_one_text_under_many_times_is_not_read_back_for_each_of_them(admin, monkeypatch):
    read, equal_to = [], access.equal_to
    monkeypatch.setattr(
        access, "equal_to", lambda *a, **k: read.append(equal_to(*a, **k)) or read[-1]
    )
    times = [{"observed_at": f"{2000 + n}-01-01"} for n in range(10)]
    times += [{"ttl_seconds": 1000 + n} for n in range(10)]
    memories = [{"owner": ALICE, "content": "Said hello.", **time} for time in [*times, times[3]]]
    results = ok(admin.post("/v1/memories/batch", json={"memories": memories}))["results"]
    assert [result["outcome"] for result in results] == ["stored"] * 20 + ["duplicate"]
    assert [len(found) for found in read] == [1]


@pytest.mark.parametrize(
    "fields",
    [
        {"key": "wifi_password", "content": "S3cr3t" + "Pw99!x"},
        {"key": "password", "content": "", "value": "S3cr3t" + "Pw99!x"},
        {"key": "ssn", "content": "5369" + "04399"},
        {"key": "order_id", "content": "4111" + "111111111111"},
    ],
    ids=lambda fields: fields["key"],
)
def test_a_slot_that_holds_only_a_secret_is_rejected(agent, fields):
    problem(agent.write(**fields), 422, "policy_rejected")


def test_a_secret_is_named_by_what_stands_beside_its_value(agent):
    secret = "S3cr3t" + "Pw99!x"
    plain = [{"name": "DB_HOST", "value": "db1.internal"}, {"name": 1, "value": "x"}]
    metadata = {"env": [{"name": "DB_PASSWORD", "value": secret}, *plain], "pwd": {"value": secret}}
    memory = agent.remember(
        "Changes it yearly. My PIN code is 4821.", key="password", metadata=metadata
    )
    assert memory["content"] == "Changes it yearly. My PIN code is [redacted]."
    assert secret not in str(memory) and memory["metadata"]["env"][1:] == plain


def test_secrets_in_prose_tables_and_commands_are_stored_redacted(agent):
    frame = "My password's {0}. Minha senha é {0}.\nuser,password\ndana,{0}\nmysql -uroot -p{0}"
    memory = agent.remember(frame.format("sword" + "fish"))
    stored = ok(agent.get(f"/v1/memories/{memory['id']}"))
    assert stored["content"] == frame.format("[redacted]")


def test_a_name_beside_a_value_does_not_excuse_a_card_number(agent):
    card = "4111" + "111111111111"
    metadata = {"fields": [{"name": "Order", "value": [card]}], "invoice": {"value": card}}
    assert card not in str(agent.remember("Paid in March.", metadata=metadata))
