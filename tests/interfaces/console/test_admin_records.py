"""The overview, owners, lineage and timelines."""

import json
from datetime import UTC

from memory_api.governance.record_lineage import MOST_PER_STEP
from memory_api.interfaces.console.admin.charts import Series, stacked
from memory_api.runs.timeline import MOST_CONTEXTS_PER_STEP
from tests.harness import runs
from tests.harness.admin_pages import (
    ADMIN,
    Markup,
    erase_as_previewed,
    furnish,
    owner_page,
    pending,
    words,
)
from tests.harness.api import ALICE, BOB, ok


def test_the_overview_counts_writes_expiry_and_what_waits(admin, agent, as_admin, clock):
    agent.remember_all(["Likes tea.", "Likes jazz.", "Likes tea."])
    agent.remember("Is in Rome this week.", ttl_seconds=2 * 86_400)
    agent.remember("Is in Rome this year.", ttl_seconds=200 * 86_400)
    pending(agent)
    assert agent.write("4111 1111 1111 1111").status_code == 422
    ok(admin.user(BOB).post("/v1/requests", json={"type": "correction", "content": "Wrong."}))
    page = as_admin.read(ADMIN)
    writes, expiring = Markup(page).values("aria-label", role="img")
    assert "Stored: 4. Sent to review: 1. Duplicate: 1. Rejected: 1." in writes
    assert "Memories: 1. Runs: 0." in expiring
    today = clock().astimezone(UTC)
    assert f"{today.day} {today:%b} 4 1 1 1" in words(page)
    assert "Memories 4 0 holds in force Open reviews 1" in words(page)
    assert "Open requests 1 0 overdue" in words(page)
    clock.advance(days=40)
    as_admin.sign_in(admin.key)
    later = words(as_admin.read(ADMIN))
    assert "Open requests 1 1 overdue" in later and "Nothing has been written" in later


def test_bars_are_stacked_and_to_scale():
    series = Series("a", "A", 1), Series("b", "B", 2)
    chart = stacked({1: {"a": 30, "b": 10}, 2: {"a": 0, "b": 20}}, *series)
    lower, upper, alone = chart.bars
    assert (lower.height, alone.height) == (3 * upper.height, 2 * upper.height)
    assert upper.y + upper.height == lower.y
    assert chart.levels[-1] == (40, upper.y)


def test_an_admins_look_is_audited_and_does_not_put_off_expiry(admin, agent, as_admin, clock):
    ok(
        admin.put(
            "/v1/policies/retention?confirm=true",
            json={"rules": [{"name": "idle", "max_idle": "PT1H"}]},
        )
    )
    memory = agent.remember("Prefers aisle seats.")
    clock.advance(minutes=40)
    assert "aisle" in as_admin.read(f"{ADMIN}/memories/{memory['id']}")
    assert "aisle" in words(as_admin.submit(owner_page(admin), text="seat"))
    entries = admin.items("/v1/audit", record_id=memory["id"])
    looks = {entry["action"] for entry in entries if entry["principal"] == "admin"}
    assert looks == {"memory.read", "memory.history", "memory.search", "lineage.read"}
    clock.advance(minutes=40)
    assert as_admin.get(f"{ADMIN}/memories/{memory['id']}").status_code == 404


def test_an_erasure_is_previewed_and_then_gives_a_receipt(admin, agent, as_admin):
    memory = agent.remember("Prefers aisle seats.")
    agent.summarize(memory)
    mention, unrelated = agent.remember("Met Alice.", BOB, subjects=[ALICE]), runs.start(agent, BOB)
    preview = words(as_admin.read(f"{owner_page(admin)}/erase"))
    assert "Memories 2 Summaries 1" in preview and "Others’ memories that go Met Alice." in preview
    assert "Prefers aisle seats." in preview.partition("Their memories")[2]
    assert admin.read(memory).status_code == 200
    _, done = erase_as_previewed(as_admin, f"{owner_page(admin)}/erase")
    erasure = ok(admin.get(f"/v1/erasures/{done.url.path.rpartition('/')[2]}"))
    assert as_admin.read(f"{done.url.path}/receipt") == erasure["receipt"]
    assert {admin.read(gone).status_code for gone in (memory, mention)} == {404}
    assert "Nothing is kept" in words(as_admin.get(owner_page(admin)))
    assert admin.get(runs.url(unrelated)).status_code == 200
    erase_as_previewed(as_admin, f"{ADMIN}/runs/{unrelated['id']}/erase")
    assert admin.get(runs.url(unrelated)).status_code == 404


def test_what_a_hold_keeps_is_in_the_export_and_on_no_page(admin, agent, as_admin):
    memory = agent.remember("Prefers aisle seats.")
    ok(admin.post("/v1/holds", json={"owner": ALICE, "reason": "A dispute."}))
    _, done = erase_as_previewed(as_admin, f"{ADMIN}/memories/{memory['id']}/erase")
    assert "defers" in words(done)
    page = as_admin.read(owner_page(admin))
    assert "aisle" not in page
    export = as_admin.submit(f"{owner_page(admin)}/export", **Markup(page).hidden("held"))
    assert "aisle" in export.text and json.loads(export.text.splitlines()[-1])["complete"]
    assert "1 deferred by a hold" in words(as_admin.read(ADMIN))


def test_lineage_is_drawn_from_run_to_memory_to_summary_to_cache(admin, as_admin):
    things = furnish(admin)
    address = f"{ADMIN}/memories/{things.summary['id']}"
    page = as_admin.read(address)
    graph = page[page.index('class="graph"') : page.index("<details", page.index('class="graph"'))]
    links, xs = Markup(graph).values("href"), Markup(graph).values("x", **{"class": "node"})
    assert [link.split("/")[3] for link in links] == ["runs", "memories", "memories", "cache"]
    assert links[1].endswith(things.memory["id"])
    assert list(map(int, xs)) == sorted(set(map(int, xs)))
    assert len(Markup(graph).values("d", **{"class": "edge"})) == 3
    assert "Run: Rebook the flight to Lisbon. Memory: I always want an aisle seat." in words(page)
    ok(admin.delete("/v1/cache/seat", params={"owner": ALICE}), 204)  # Hidden, under the hold.
    assert "Cached copy" not in as_admin.read(address)


def test_a_wide_lineage_is_cut_and_says_so(agent, as_admin):
    sources = agent.remember_all([f"Fact {n}." for n in range(MOST_PER_STEP + 1)])
    for count, is_cut in ((MOST_PER_STEP, False), (MOST_PER_STEP + 1, True)):
        page = as_admin.read(f"{ADMIN}/memories/{agent.summarize(*sources[:count])['id']}")
        assert page.count('class="node"') == MOST_PER_STEP + 1
        assert ("more than fits" in page) == is_cut


def test_a_timeline_puts_each_context_after_the_step_that_it_saw(admin, agent, as_admin):
    memory = agent.remember("Prefers aisle seats.")
    run = runs.step(agent, runs.start(agent), messages=[runs.said("Book me a seat.")])
    context = runs.context(agent, run)
    run = runs.step(agent, run, messages=[runs.said("Booked 12C.", "assistant")])
    address = f"{ADMIN}/runs/{run['id']}"
    told = words(as_admin.read(address))
    order = ["Step 1", "Book me a seat.", "shown 1 memory", "aisle", "Step 2", "Booked 12C."]
    assert sorted(order, key=told.index) == order
    assert admin.items("/v1/audit", action="context.read", record_id=context["id"])
    for _ in range(MOST_CONTEXTS_PER_STEP + 1):
        runs.context(agent, run)
    told = words(as_admin.read(address))
    assert told.count("The model was shown") == MOST_CONTEXTS_PER_STEP + 1
    assert told.count("Only the last") == 1
    admin.erase(memory_ids=[memory["id"]])
    assert "aisle" not in as_admin.read(address)


def test_an_admins_search_does_not_hide_what_was_never_indexed(admin, as_admin):
    admin.remember("Collects stamps.", index=False)
    assert "Collects stamps." in words(as_admin.submit(owner_page(admin), text="stamps"))


def test_two_keys_of_one_name_can_be_told_apart(admin, as_admin):
    ids = [ok(admin.agent("agent:twin").get("/v1/whoami"))["id"] for _ in range(2)]
    shown = words(as_admin.read(f"{ADMIN}/keys"))
    assert all(key_id[:8] in shown for key_id in ids)
