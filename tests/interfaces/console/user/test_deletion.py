from memory_api.erasure import receipts
from tests.harness.admin_pages import item, pending, words
from tests.harness.api import ok, problem
from tests.harness.chats import BOTH, DIET, HOME, logged, reply
from tests.harness.checks import contents
from tests.harness.user_pages import DELETE, at, delete, deletion, follow, send


def test_a_deletion_shows_all_that_goes_in_its_own_words(agent, as_alice):
    diet = next(memory for memory in agent.say(BOTH) if memory["content"] == DIET)
    bees, hens = agent.remember_all(["Keeps bees.", "Keeps hens."])
    made = agent.remember("Wants a menu without meat.", provenance={"derived_from": [diet["id"]]})
    further = agent.remember("Book the Green Cafe.", provenance={"derived_from": [made["id"]]})
    preview = as_alice.submit("/console/selection/delete", item=[item(diet), item(bees)])
    for said in ("these 2 memories", "bees", "without meat", "Green Cafe", f"Now {BOTH} Afterw"):
        assert said in words(preview)
    assert "hens" not in preview.text and ok(agent.read(diet))

    assert "Deleted for good." in send(as_alice, preview, DELETE).text
    statuses = [agent.read(m).status_code for m in (diet, bees, made, further, hens)]
    assert statuses == [404, 404, 404, 404, 200]
    for again in (as_alice.get(preview.url), send(as_alice, preview, DELETE)):
        assert "no longer kept" in again.text


def test_a_receipt_can_be_read_saved_and_checked(service, agent, alice, as_alice):
    memory, other = agent.remember_all(["Is allergic to peanuts.", "Prefers aisle seats."])
    agent.summarize(memory, other)
    page = follow(as_alice, delete(as_alice, memory), "See the receipt")
    saved = follow(as_alice, page, "Download the receipt")
    signature = follow(as_alice, page, "the signature")
    for shown in (page, saved):
        assert "1 memory 1 summary" in words(shown) and "peanuts" not in shown.text
        assert signature.text.strip() in shown.text
    claims = receipts.verify(signature.content, [service.services.signing_keys.receipts.public])
    assert saved.text == alice.get(f"/v1/erasures/{claims['erasure']}/receipt").text
    problem(agent.get(f"/v1/erasures/{claims['erasure']}/receipt"), 404)
    assert page.url.path in as_alice.read("/console/receipts")


def test_all_that_mentions_something_goes_but_only_as_it_was_shown(agent, alice, as_alice):
    agent.remember_all(["Karl was her husband.", "Karla is her sister."])
    run_id = ok(agent.chat("Hello there.", reply("Shall I call Karl?")))["run_id"]
    assert "Write a name" in as_alice.submit("/console/mentions", mention="?!").text
    assert "nothing to delete" in as_alice.submit("/console/mentions", mention="Otto").text
    preview = as_alice.submit("/console/mentions", mention="karl")
    assert "karl" not in str(preview.url) and "sister" not in preview.text
    assert "her husband" in preview.text and "Shall I call [erased]?" in preview.text

    agent.remember("Owes Karl a letter.")
    again = send(as_alice, preview, DELETE)
    assert "Nothing was deleted" in again.text and "a letter" in again.text
    send(as_alice, again, DELETE)
    assert set(contents(alice.items("/v1/memories"))) == {"Karla is her sister.", "Hello there."}
    assert logged(agent, run_id)[1] == "Shall I call [erased]?"


def test_a_message_and_then_its_whole_chat_are_deleted(agent, as_alice):
    run_id = ok(agent.chat(DIET, HOME))["run_id"]
    chat = as_alice.get(f"/console/chats/{run_id}")
    chat = send(as_alice, follow(as_alice, chat, "Delete"), DELETE)
    assert chat.url.path.endswith(run_id) and "vegetarian" not in chat.text and HOME in chat.text
    preview = follow(as_alice, chat, "Delete this chat")
    assert f"This memory goes too {HOME}" in words(preview)
    assert "No chats are kept" in send(as_alice, preview, DELETE).text
    assert "Nothing is remembered" in as_alice.read("/console")


def test_deleting_what_a_user_asked_to_forget_spares_the_rest_of_its_message(
    agent, alice, as_alice
):
    said = f"{DIET} Should I tell them my salary?"
    agent.say(said)
    agent.say("Forget what I told you about my salary.")
    (hidden,) = alice.items("/v1/reviews")
    assert hidden["content"] == said
    send(as_alice, as_alice.get(deletion(hidden)), DELETE)
    assert contents(alice.items("/v1/memories")) == [DIET]


def test_a_correction_first_shows_the_messages_that_it_changes(agent, as_alice):
    said = [BOTH, reply(f"You said: {DIET}"), "Thanks, that sounds tasty."]
    diet = next(memory for memory in agent.say(*said) if memory["content"] == DIET)
    run_id, before = diet["provenance"]["run_id"], logged(agent, diet["provenance"]["run_id"])
    form = as_alice.get(at(diet, "correct"))
    send(as_alice, form, at(diet, "correct"), content="I eat fish.")
    changed = [old for old in before if old not in logged(agent, run_id)]
    assert changed == [old for old in before if old in words(form)] == before[:2]


def test_deleting_everything_shows_what_waits_too_and_says_when_there_is_more(agent, as_alice):
    agent.say(BOTH)
    waiting = pending(agent)
    page = words(as_alice.read("/console/data/erase"))
    assert DIET in page and waiting["content"] in page and "older ones" not in page
    agent.remember_all([f"Note {number}." for number in range(100)], index=False)
    assert "The older ones go too" in as_alice.read("/console/data/erase")
