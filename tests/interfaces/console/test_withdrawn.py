from tests.harness.api import ok, problem
from tests.harness.user_pages import delete


def withdrawn(alice, agent, *contents):
    memories = alice.remember_all(contents)
    agent.token().erase(memory_ids=[memory["id"] for memory in memories])
    return memories


def test_a_user_is_told_what_was_withdrawn_and_keeps_or_erases_it(alice, agent, as_alice):
    kept, erased = withdrawn(alice, agent, "Has asthma.", "Lives in Porto.")
    for path in ("/console/pending", f"/console/memories/{kept['id']}"):
        page = as_alice.read(path)
        assert all(said in page for said in ("asked to forget", "Bring it back", "Delete it for"))
    as_alice.submit(f"/console/pending/{kept['id']}/approve", revision=1)
    unseen = as_alice.submit(f"/console/pending/{erased['id']}/reject", revision=1)
    assert unseen.status_code == 409
    assert "Deleted for good" in delete(as_alice, erased).text
    ok(agent.read(kept))
    problem(alice.read(erased), 404)


def test_bulk_review_leaves_a_withdrawn_memory_out(alice, agent, as_admin):
    (memory,) = withdrawn(alice, agent, "Has asthma.")
    item = f"{memory['id']}:1"
    for path in ("/console/admin/reviews", f"/console/admin/memories/{memory['id']}"):
        page = as_admin.read(path)
        assert all(said in page for said in ("Withdrawn", "Bring it back", "Erase it for good"))
        assert 'name="item"' not in page
    for decision in ("approve", "confirm", "reject"):
        as_admin.submit(f"/console/admin/reviews/{decision}", item=item)
        assert ok(alice.read(memory))["status"] == "pending"
    as_admin.submit("/console/admin/reviews/approve", only=item)
    ok(agent.read(memory))
