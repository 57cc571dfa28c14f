"""An admin mends what they find on the spot."""

from tests.harness import runs
from tests.harness.admin_pages import (
    ADMIN,
    ORDER,
    Markup,
    erase_as_previewed,
    item,
    link_to,
    owner_page,
    pending,
    words,
)
from tests.harness.api import ALICE, BOB, ok
from tests.harness.chats import logged


def page_of(memory):
    return f"{ADMIN}/memories/{memory['id']}"


def test_a_correction_keeps_the_history_unless_asked(admin, agent, as_admin):
    memory = agent.remember("Lives in Porto.", value={"city": "Porto"})
    correct = f"{page_of(memory)}/correct"
    done = as_admin.submit(correct, revision=1, content="Lives in Faro.", value='{"city": "Faro"}')
    assert "It is corrected." in words(done) and "Porto" in words(done)
    assert ok(admin.read(memory))["value"] == {"city": "Faro"}
    done = as_admin.submit(correct, revision=2, content="Lives in Braga.", value="", purge="on")
    assert "Braga" in words(done) and "Porto" not in done.text and "Faro" not in done.text


def test_a_correction_outlives_its_source_only_if_it_owes_it_nothing(admin, agent, as_admin):
    cited = {"source": "document", "ref": "wiki/7"}
    reworded, replaced = agent.remember_all(["Is lat.", "Is rude."], provenance=cited)
    as_admin.submit(f"{page_of(reworded)}/correct", revision=1, content="Is late.")
    as_admin.submit(f"{page_of(replaced)}/correct", revision=1, content="Is kind.", unsourced="on")
    admin.erase(provenance_ref="wiki/7")
    assert [memory["content"] for memory in admin.items("/v1/memories")] == ["Is kind."]


def test_a_refused_correction_keeps_what_was_typed_and_says_why(admin, agent, as_admin):
    memory = agent.remember("Lives in Porto.")
    ok(agent.change(memory, content="Lives in Faro."))
    for fields, why in (
        ({"revision": 1, "content": "Lives in Braga."}, "This has changed since"),
        ({"revision": 2, "content": "4111 1111 1111 1111"}, "The write policy refuses"),
        ({"revision": 2, "content": "Lives in Braga.", "value": "{"}, "That did not work yet"),
        ({"revision": 2, "content": ""}, "Write what it should say"),
    ):
        page = as_admin.submit(f"{page_of(memory)}/correct", **fields)
        assert page.request.method == "GET" and why in words(page)
        assert f"\n{fields['content']}</textarea>" in page.text
    assert ok(admin.read(memory))["content"] == "Lives in Faro."


def test_a_memory_is_pinned_confirmed_outdated_and_restored(admin, agent, as_admin):
    memory = agent.remember("Lives in Porto.")

    def after(action, **fields):
        assert as_admin.submit(f"{page_of(memory)}/{action}", revision=1, **fields).is_success
        return ok(admin.read(memory))

    assert after("mark/pin")["pinned"] and not after("mark/unpin")["pinned"]
    assert after("mark/confirm")["trust"] == "confirmed"
    assert after("outdate", successor="Lives in Faro.")["superseded_by"]
    assert "Replaced by Lives in Faro." in words(as_admin.read(page_of(memory)))
    assert after("mark/restore")["superseded_by"] is None


def test_an_archived_memory_is_found_and_brought_back(admin, agent, as_admin, clock):
    rules = {"rules": [{"name": "quiet", "archive_after": "PT1H"}]}
    ok(admin.put("/v1/policies/retention?confirm=true", json=rules))
    memory = agent.remember("Prefers aisle seats.")
    clock.advance(hours=2)
    assert link_to(as_admin.read(owner_page(admin), view="archived"), "aisle") == page_of(memory)
    assert f"{page_of(memory)}/mark/unarchive" in as_admin.read(page_of(memory))
    as_admin.submit(f"{page_of(memory)}/mark/unarchive", revision=1)
    assert not ok(admin.read(memory))["archived"]


def test_what_a_source_wrote_is_erased_across_owners_as_it_was_seen(admin, agent, as_admin):
    cited = {"provenance": {"source": "document", "ref": "wiki/7"}}
    bad = [agent.remember("Is late.", **cited), agent.remember("Is early.", BOB, **cited)]
    bad.append(pending(agent, ref="wiki/7"))
    good = agent.remember("Likes tea.")
    source = as_admin.get(link_to(as_admin.read(page_of(bad[0])), "wiki/7"))
    assert "Is early." in source.text and "tea" not in words(source)
    assert "wiki" not in str(source.url) and ORDER in as_admin.read(link_to(source, "Waiting"))
    erase = f"{ADMIN}/sources/erase"
    preview = as_admin.submit(erase, ref="wiki/7")
    assert all(memory["content"] in words(preview) for memory in bad)
    bad.append(agent.remember("Is away.", **cited))
    again = as_admin.submit(erase, **Markup(preview).hidden("ref", "seen"))
    assert again.status_code == 409 and "Is away." in again.text and ok(admin.read(bad[0]))
    as_admin.submit(erase, **Markup(again).hidden("ref", "seen"))
    assert {admin.read(memory).status_code for memory in bad} == {404} and ok(admin.read(good))


def test_ticked_memories_a_subject_and_a_message_are_erased_after_a_look(admin, agent, as_admin):
    *ticked, kept = agent.remember_all(["Likes tea.", "Likes jazz.", "Keeps bees."])
    agent.summarize(ticked[0])
    about = agent.remember("Met Carol.", subjects=["user:carol"])
    assert "Nothing is chosen" in words(as_admin.submit(f"{ADMIN}/memories/erase"))
    ids = [memory["id"] for memory in ticked]
    preview, _ = erase_as_previewed(as_admin, f"{ADMIN}/memories/erase", item=ids)
    assert "Memories 2 Summaries 1" in words(preview)
    assert Markup(preview).values("value", name="item") == ids
    erase_as_previewed(as_admin, f"{owner_page(admin, 'user:carol')}/erase-about")
    assert [admin.read(m).status_code for m in (*ticked, about, kept)] == [404, 404, 404, 200]
    messages = [runs.said("I have asthma."), runs.said("Any ideas?")]
    sent = {"owner": ALICE, "conversation": "c", "messages": messages}
    run_id = ok(agent.post("/v1/conversations", json=sent))["run_id"]
    erase_as_previewed(as_admin, link_to(as_admin.read(f"{ADMIN}/runs/{run_id}"), "message 1"))
    first, second = logged(admin, run_id)
    assert "asthma" not in first and second == "Any ideas?"


def test_rejecting_in_bulk_asks_first(admin, agent, as_admin):
    waiting = [pending(agent, f"{ORDER} {n}") for n in range(3)]
    reject = f"{ADMIN}/reviews/reject"
    ok(agent.change(waiting[2], content=f"{ORDER} Swapped.", provenance={"source": "tool"}), 202)
    asked = as_admin.submit(reject, item=[item(memory) for memory in waiting])
    assert "Reject 2 memories?" in words(asked) and f"{ORDER} 1" in words(asked)
    assert all(admin.read(memory).is_success for memory in waiting)
    shown = Markup(asked)
    as_admin.submit(reject, item=shown.values("value", name="item"), **shown.hidden("confirmed"))
    assert [admin.read(memory).status_code for memory in waiting] == [404, 404, 200]


def test_a_request_is_filed_for_someone_and_declined_with_a_reason(admin, agent, alice, as_admin):
    note = agent.remember("Alice pays late.", "team:billing", subjects=[ALICE])
    new = f"{ADMIN}/requests/new"
    misspelt = as_admin.submit(new, owner="alice", type="export", content="By phone.")
    assert f"Did you mean {ALICE}?" in words(misspelt) and "By phone." in misspelt.text
    address = link_to(as_admin.read(page_of(note)), "File a request")
    person = Markup(as_admin.read(address)).values("value")[-3]
    assert "Write what is right" in words(
        as_admin.submit(address, person=person, type="correction")
    )
    filed = as_admin.submit(address, person=person, type="erasure")
    assert "Tax law." in words(as_admin.submit(f"{filed.url.path}/decline", reason="Tax law."))
    (seen,) = alice.items("/v1/requests")
    assert (seen["memory_id"], seen["reason"]) == (note["id"], "Tax law.") and ok(admin.read(note))
    unknown = as_admin.submit(new, owner="user:zed", type="export", anyway="on")
    assert "Download their data" in words(unknown)
    download = as_admin.submit(Markup(unknown).values("formaction")[0])
    assert download.is_success and "export.html" in download.headers["content-disposition"]


def test_an_erasure_request_shows_its_words_and_is_completed_only_as_seen(admin, agent, as_admin):
    memory = agent.remember("Has asthma.")
    agent.remember("Alice wheezes.", BOB, provenance={"derived_from": [memory["id"]]})
    asked = {"type": "erasure", "owner": ALICE, "memory_id": memory["id"]}
    page = f"{ADMIN}/requests/{ok(admin.post('/v1/requests', json=asked))['id']}"
    shown = as_admin.read(page)
    assert "Alice wheezes." in shown
    agent.remember("Carries an inhaler.", provenance={"derived_from": [memory["id"]]})
    again = as_admin.submit(f"{page}/complete", **Markup(shown).hidden("seen"))
    assert "nothing was erased" in again.text and "inhaler" in again.text and ok(admin.read(memory))
    as_admin.submit(f"{page}/complete", **Markup(again).hidden("seen"))
    assert admin.items("/v1/memories") == []


def test_a_request_to_erase_what_has_gone_can_still_be_completed(admin, agent, as_admin):
    memory = agent.remember("Has asthma.")
    asked = {"type": "erasure", "owner": ALICE, "memory_id": memory["id"]}
    page = f"{ADMIN}/requests/{ok(admin.post('/v1/requests', json=asked))['id']}"
    admin.erase(memory_ids=[memory["id"]])
    done = as_admin.submit(f"{page}/complete", **Markup(as_admin.read(page)).hidden("seen"))
    assert "The request is completed." in done.text
