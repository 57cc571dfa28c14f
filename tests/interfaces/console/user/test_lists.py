import re
from base64 import urlsafe_b64decode

from memory_api.interfaces.console.user.lists import LONGEST_SEARCH, PAGE_SIZE
from tests.harness.admin_pages import item, words
from tests.harness.api import ok
from tests.harness.chats import BOTH, DIET, reply
from tests.harness.console import link_for
from tests.harness.user_pages import DELETE, at, follow, search, send

NOTES = [f"Note number {n}." for n in range(PAGE_SIZE + 5)]


def notes_on(*pages):
    return re.findall(r"Note number \d+\.", " ".join(map(words, pages)))


def test_today_leads_and_what_was_replaced_or_said_is_one_step_away(agent, as_alice):
    agent.remember("Is allergic to peanuts.", pinned=True)
    agent.say(BOTH, reply("How about a risotto?"))
    (moved,) = agent.say("I moved to Lisbon.", conversation="later")
    first = as_alice.get("/console")
    order = ["peanuts", "Lisbon", DIET]
    assert sorted(order, key=words(first).index) == order
    assert "Berlin" not in first.text and "tonight" not in first.text
    old = words(as_alice.read("/console", view="old"))
    assert "Berlin" in old and "Replaced by: I moved to Lisbon." in old
    assert "It replaced I live in Berlin." in words(as_alice.read(at(moved)))
    assert BOTH in words(follow(as_alice, first, "Messages"))
    chat = words(follow(as_alice, first, "in a chat"))
    assert "You I moved to Lisbon." in chat and "from this chat I moved to Lisbon." in chat
    assert "risotto" in follow(as_alice, as_alice.get("/console/chats"), "I&#39;m veg.*").text


def test_a_memory_whose_chat_has_gone_says_so(admin, agent, as_alice, clock):
    agent.say(DIET)
    clock.advance(days=31)
    as_alice.open_link(link_for(admin))
    assert "no longer kept" in follow(as_alice, as_alice.get("/console"), "in a chat").text


def test_paging_shows_each_memory_once(agent, as_alice):
    agent.remember_all(NOTES, index=False)
    first = as_alice.get("/console")
    second = follow(as_alice, first, "Next page")
    assert notes_on(first, second) == NOTES[::-1] and "Next page" not in second.text
    assert as_alice.get("/console", params={"cursor": "nonsense"}).status_code == 422


def test_a_search_drops_what_is_unrelated_and_pages_through_the_rest(agent, as_alice):
    agent.remember("I am allergic to peanuts.")
    agent.remember_all(NOTES[:10])
    agent.remember_all(NOTES[10:], index=False)
    found = search(as_alice, "food allergy")
    assert "peanuts" in found.text and notes_on(found) == []
    assert "Nothing found" in search(as_alice, "volcano").text
    first = search(as_alice, "NOTE")
    second = follow(as_alice, first, "Next page")
    assert sorted(notes_on(first, second)) == sorted(NOTES)
    assert 'value="NOTE"' in second.text and "peanuts" not in first.text + second.text


def test_the_start_of_a_word_is_enough_where_no_whole_word_fits(agent, as_alice):
    agent.remember_all(["Knows Karl.", "Knows Karla.", "Visited Oskarshamn."], index=False)
    assert "Karla" not in search(as_alice, "karl").text
    begun = search(as_alice, "kar").text
    assert "Karl." in begun and "Karla" in begun and "Oskarshamn" not in begun


def test_a_search_is_kept_through_whatever_is_done_with_its_results(agent, as_alice):
    gone, kept = agent.remember_all(["Takes insulin.", "Needs insulin at night."])
    agent.remember("Keeps bees.")
    page = search(as_alice, "insulin")
    steps = (
        lambda: send(as_alice, page, "/console/selection/pin", only=item(kept)),
        lambda: send(as_alice, page, "/console/selection/pin"),
        lambda: send(
            as_alice, send(as_alice, page, "/console/selection/delete", item=item(gone)), DELETE
        ),
        lambda: send(
            as_alice, follow(as_alice, page, "Correct"), at(kept, "correct"), content="No insulin."
        ),
    )
    for step in steps:
        page = step()
        assert page.history and 'value="insulin"' in page.text and "bees" not in page.text
    assert "No insulin." in page.text and "Takes" not in page.text


def test_a_searchs_address_tells_its_words_to_that_sign_in_alone(admin, agent, as_alice, visitor):
    agent.remember("Takes insulin.")
    address = search(as_alice, "diabetes").url
    assert b"diabetes" not in address.query + urlsafe_b64decode(address.params["form"] + "==")
    assert 'value="diabetes"' in as_alice.read(address)
    later = visitor()
    later.open_link(link_for(admin))
    page = later.read(f"{address}&cursor=WyIyNSJd")
    assert "insulin" in page and "diabetes" not in page
    assert search(as_alice, " ").url.query == b""
    search(as_alice, "\N{SLIGHTLY SMILING FACE}" * LONGEST_SEARCH)
    long = as_alice.submit("/console/memories/search", query="x" * (LONGEST_SEARCH + 1))
    assert long.status_code == 422 and "too long" in long.text


def test_many_are_pinned_or_marked_at_once_and_that_can_be_undone(agent, alice, as_alice):
    kept = agent.remember("Keeps bees.")
    chosen = [*map(item, agent.remember_all(NOTES[:PAGE_SIZE], index=False))]
    assert "25 memories pinned." in as_alice.submit("/console/selection/pin", item=chosen).text
    assert len(alice.items("/v1/memories", pinned=True)) == PAGE_SIZE
    assert len(notes_on(as_alice.read("/console", view="pinned"))) == PAGE_SIZE
    today = as_alice.submit("/console/selection/outdate", item=chosen)
    assert notes_on(today) == [] and "bees" in today.text
    assert len(notes_on(as_alice.read("/console", view="old"))) == PAGE_SIZE
    today = as_alice.submit("/console/selection/restore", item=chosen, only=chosen[0])
    assert notes_on(today) == NOTES[:1] and ok(agent.read(kept)) == kept


def test_what_is_true_now_replaces_what_is_out_of_date(agent, as_alice):
    memory = agent.remember("Keeps bees.")
    card = " ".join(["4111"] + ["1111"] * 3)
    refused = as_alice.submit(at(memory, "outdate"), revision=1, content=card)
    assert "cannot be kept" in refused.text and f"{card}</textarea>" in refused.text
    today = as_alice.submit(at(memory, "outdate"), revision=1, content="Keeps hens.")
    assert "hens" in today.text and "bees" not in today.text


def test_the_way_back_leads_nowhere_but_to_the_users_lists(agent, as_alice):
    memory = agent.remember("Keeps bees.")
    for back in ("//example.com", "javascript:alert(1)", "/console/../v1/keys"):
        assert back not in as_alice.read(at(memory), back=back)
        done = as_alice.submit("/console/selection/pin", only=item(memory), back=back)
        assert done.history[0].headers["location"] == "/console"
