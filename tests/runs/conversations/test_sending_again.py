"""A known message has no effect, however much of the history a program sends."""

import pytest

from tests.harness import runs
from tests.harness.api import ALICE, ok
from tests.harness.chats import ASKED, BOTH, HOME, logged, reply
from tests.harness.checks import contents


def turns(script):
    """A capital is the user's message, and a small letter the assistant's. `$` is a prompt."""
    roles = {"$": "system", "%": "system"}
    return [runs.said(c, roles.get(c, "user" if c.isupper() else "assistant")) for c in script]


@pytest.mark.parametrize(
    ("calls", "kept"),
    [
        pytest.param("Aa Bb Cc", "AaBbCc", id="only new"),
        pytest.param("A AaB AaBbC", "AaBbC", id="whole history"),
        pytest.param("AaB BbC bCcD", "AaBbCcD", id="last few"),
        pytest.param("Aa Aa B B", "AaB", id="retries"),
        pytest.param("Aa Bb Aa", "AaBb", id="a late retry"),
        pytest.param("Yq Yr Y", "YqYrY", id="yes again, only new"),
        pytest.param("qY qYqY qYqYqY qYqYqY", "qYqYqY", id="yes again to the same question"),
        pytest.param("Y YY YYY YYY", "YYY", id="yes in a row"),
        pytest.param("An Bn", "AnBn", id="the same reply again"),
        pytest.param("AaBb AaCc AaCcD", "AaBbCcD", id="an edited turn"),
        pytest.param("AaBbCc ACcD", "AaBbCcD", id="the middle cut out"),
        pytest.param("AaBbCc sCcD", "AaBbCcsD", id="a summary in front"),
        pytest.param("$Aa $Bb %bC %", "$AaBb%C", id="system prompts"),
    ],
)
def test_each_message_is_kept_once(agent, calls, kept):
    added = [ok(agent.chat(*turns(call))) for call in calls.split()]
    assert "".join(logged(agent, added[-1]["run_id"])) == kept
    made = [result["memory"] for each in added for result in each["results"]]
    numbered = [(m["provenance"]["message"], m["content"]) for m in made]
    assert numbered == [(n, c) for n, c in enumerate(kept, 1) if c.isupper()]


def test_an_id_decides_whatever_the_words(agent):
    def sent(*pairs):
        return contents(agent.say(*({**runs.said(text), "id": id_} for id_, text in pairs)))

    assert sent(("1", "yes"), ("1", "yes")) == ["yes"]
    assert sent(("2", "yes")) == ["yes"]
    assert sent(("1", "edited"), ("3", "no"), ("2", "yes")) == ["no"]


def test_a_message_is_known_in_another_form_and_without_its_pasted_context(agent):
    agent.remember("Keeps bees.")
    agent.say(f"{runs.context(agent, query='bees')['text']}\n{ASKED}", reply("Honey."))
    gemini = {"role": "model", "parts": [{"text": "Honey."}]}
    assert agent.say({"type": "human", "content": ASKED, "id": "a"}, gemini) == []
    assert contents(agent.say(ASKED, conversation="another")) == [ASKED]


@pytest.mark.slow
def test_a_long_history_sent_again_costs_no_embedding(service, agent, monkeypatch):
    history = [runs.said(f"{n}?") if n % 200 == 0 else reply(f"Item {n}.") for n in range(2000)]
    assert len(agent.say(*history)) == 10
    embedded, embedder = [], service.services.embedder
    real = embedder.embed_documents
    monkeypatch.setattr(embedder, "embed_documents", lambda t: embedded.extend(t) or real(t))
    assert (agent.say(*history), embedded) == ([], [])
    made = agent.say(*history, BOTH)
    assert made[0]["provenance"]["message"] == 2001
    assert {*contents(made)} <= {*embedded} and len({*embedded}) == len(embedded)


@pytest.mark.parametrize("target", ["memory_ids", "run_id", "owner"])
def test_what_was_erased_does_not_come_back(admin, agent, target):
    history = ["Hello?", reply("Hi."), HOME, reply("Noted."), "And?", reply("Nothing.")]
    _, home, _ = agent.say(*history)
    named = {"memory_ids": [home["id"]], "run_id": home["provenance"]["run_id"], "owner": ALICE}
    admin.erase(**{target: named[target]})
    before = admin.items("/v1/runs")
    for again in (history, history[2:4], [HOME]):
        assert agent.say(*again) == []
    assert admin.items("/v1/runs") == before

    (later,) = agent.say(*history, ASKED)
    assert later["provenance"]["message"] == 7
    assert "Berlin" not in admin.get("/v1/export", params={"owner": ALICE}).text
    assert contents(agent.say(*history, ASKED, reply("Where are you?"), HOME)) == [HOME]


@pytest.mark.parametrize(
    ("calls", "kept"),
    [
        pytest.param("Aa Ab Ac", "Aabc", id="regenerated"),
        pytest.param("Aa Aab Ac", "Aabc", id="regenerated after tool calls"),
        pytest.param("Aa Bb Bc", "AaBbc", id="edited, then regenerated"),
        pytest.param("Aa Bb Ac", "AaBbAc", id="said again later"),
    ],
)
def test_a_first_message_that_is_answered_again_is_kept_once(agent, calls, kept):
    added = [ok(agent.chat(*turns(call), from_start=True)) for call in calls.split()]
    assert "".join(logged(agent, added[-1]["run_id"])) == kept
