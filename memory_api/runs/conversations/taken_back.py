"""Take back a statement of an earlier call, as "Just kidding." does in the user's next message.

The statement becomes an episode: it was said, but it is no fact. Nothing is destroyed.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace

from memory_api.core.chat_messages import name_of, user_text
from memory_api.core.errors import Conflict, Forbidden, NotFound
from memory_api.core.paging import PageRequest
from memory_api.memory import reads, writes
from memory_api.memory.schemas import MemoryChange
from memory_api.ml.statements.sentences import Said, opens_by_taking_back, own_sentences
from memory_api.store import queries
from memory_api.store.caller import Caller
from memory_api.store.queries.run_log import LoggedMessage
from memory_api.store.services import Services
from memory_api.store.tables.runs import Run
from memory_api.store.transaction import Transaction

_MESSAGES_SEARCHED = 50
_MEMORIES_SEARCHED = 100


def exchanges(
    tx: Transaction, run: Run, new: Mapping[int, LoggedMessage]
) -> list[tuple[Said, Said]]:
    """Each speaker's first new message, if it takes something back, after their last logged one."""
    firsts = {said.speaker: said for said in reversed(_said(new.values()))}
    taking = [said for said in firsts.values() if opens_by_taking_back(said.text)]
    if not (taking and run.id) or tx.caller.grant.in_model_hands:
        return []
    last = run.message_count
    logged = queries.run_log.messages_between(tx, run, max(1, last - _MESSAGES_SEARCHED), last)
    lasts = {said.speaker: said for said in _said(logged)}
    return [(lasts[said.speaker], said) for said in taking if said.speaker in lasts]


def take_back(
    services: Services, caller: Caller, owner: str, run: Run, earlier: Said, later: Said
) -> None:
    """Safe to repeat. It reaches only what the caller may read and change."""
    pair = [earlier, later._replace(message=0)]
    found = own_sentences(pair, services.embedder.embed_documents)
    unsaid = [each.text for each in found if each.message and each.is_taken_back]
    if not unsaid:
        return
    # The key stands for the whole call, whose answer this change must not save in its place.
    caller = replace(caller, idempotency=None)
    with suppress(Forbidden, NotFound, Conflict):
        page = PageRequest(limit=_MEMORIES_SEARCHED)
        for memory in reads.list_memories(services, caller, reads.Listing(owner), page).items:
            cited = (memory.provenance.run_id, memory.provenance.message)
            if (
                cited == (run.public_id, earlier.message)
                and memory.kind != "episode"
                and any(memory.content.strip() in text for text in unsaid)
            ):
                change = MemoryChange(expected_revision=memory.revision, kind="episode")
                writes.change(services, caller, memory.id, change)


def _said(messages: Iterable[LoggedMessage]) -> list[Said]:
    return [
        Said(logged.number, text, name_of(logged.message))
        for logged in messages
        if (text := user_text(logged.message)).strip()
    ]
