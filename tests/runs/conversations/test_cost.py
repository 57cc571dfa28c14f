"""A turn costs the same, however long its conversation has been going."""

from memory_api.db.pipeline import Result
from memory_api.store.growth import Growth
from tests.harness.api import ALICE, ok
from tests.harness.runs import said


def send(api, *messages):
    body = {"owner": ALICE, "conversation": "today", "messages": list(messages)}
    return ok(api.post("/v1/conversations", json=body))


def test_a_turn_reads_no_more_rows_as_its_conversation_grows(admin, monkeypatch):
    read, fill = [], Result.fill

    def counting(result, rows, rowcount):
        read.extend(rows)
        fill(result, rows, rowcount)

    def rows_read_for(question):
        read.clear()
        send(admin, said(question), said(f"I cannot tell. {question}", "assistant"))
        return len(read)

    send(admin, said("Is it raining?"), said("No.", "assistant"))
    monkeypatch.setattr(Result, "fill", counting)
    monkeypatch.setattr(Growth, "_is_check_due", lambda _: False)  # It reads rows once a second.
    early = rows_read_for("When does the ferry leave?")
    send(admin, *(said(f"Where is platform {number}?") for number in range(20)))
    assert 0 < rows_read_for("When does the train leave?") <= early


def test_a_turn_embeds_no_text_twice(admin, service, monkeypatch):
    send(admin, said("My garden faces south and gets sun all day."))  # Fits the classifier.
    embedder, texts = service.services.embedder, []
    embed = embedder.embed_documents
    monkeypatch.setattr(embedder, "embed_documents", lambda new: texts.extend(new) or embed(new))
    messages = ["My balcony gets wind all year.", "My shed leaks. My fence is made of oak."]
    send(admin, *map(said, messages))
    assert set(messages) < set(texts)
    assert len(texts) == len(set(texts))
