"""An owner's runs as the chats that they had: only what they and an assistant said."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import islice

from pydantic import BaseModel, Field

from memory_api.core import chat_messages
from memory_api.core.errors import Damaged, Forbidden
from memory_api.core.paging import Page, PageRequest
from memory_api.erasure.retry import use_case
from memory_api.runs import masking
from memory_api.runs.records import threads
from memory_api.store import queries
from memory_api.store.caller import Caller
from memory_api.store.services import Services
from memory_api.store.tables.runs import Run
from memory_api.store.transaction import Transaction
from retention.quotes import MARKER

_AT_A_TIME = 50
_OPENING_MESSAGES = 10
_OPENING_CHARACTERS = 300


class ChatMessage(BaseModel):
    number: int
    role: str
    speaker: str | None
    content: str
    created_at: datetime


class Chat(BaseModel):
    run_id: str
    opening: str = Field(description="The start of the first thing that the user said.")
    is_conversation: bool = Field(description="If so, one of its messages can be erased alone.")
    created_at: datetime
    updated_at: datetime
    expires_at: datetime | None


@use_case
def list_chats(services: Services, caller: Caller, owner: str, page: PageRequest) -> Page[Chat]:
    """Newest first. A run in which nobody spoke is left out, so a page may be short."""
    require_in_person(caller, owner)
    space = caller.space_to_read(owner)
    with services.transaction(caller, space) as tx:
        runs, cursor = page.cut(
            queries.runs.of_owner(tx, page, space.id), lambda run: [run.id, run.space]
        )
        chats = [chat for run in runs if (chat := outline(tx, run)).opening]
        tx.audit("run.list", (chat.run_id for chat in chats))
    return Page(items=chats, next_cursor=cursor)


@use_case
def get(services: Services, caller: Caller, run_id: str) -> Chat:
    with services.transaction(caller) as tx:
        tx.audit("run.read", [run_id])
        return outline(tx, _load(tx, run_id))


@use_case
def messages(
    services: Services, caller: Caller, run_id: str, page: PageRequest, first: int = 1
) -> Page[ChatMessage]:
    """Oldest first. A cursor takes the place of `first`."""
    first = page.position(int)[0] + 1 if page.cursor else first
    with services.transaction(caller) as tx:
        said = said_in(tx, _load(tx, run_id), first)
        found = list(islice(said, page.limit + 1))
        tx.audit("run.messages", [run_id])
    shown, cursor = page.cut(found, lambda message: [message.number])
    return Page(items=list(shown), next_cursor=cursor)


def outline(tx: Transaction, run: Run) -> Chat:
    first: list[ChatMessage] = []
    with suppress(Damaged):
        said = said_in(tx, run, at_a_time=_OPENING_MESSAGES)
        first = list(islice(said, _OPENING_MESSAGES))
    best = min(first, key=lambda m: (m.content == MARKER, m.role != "user"), default=None)
    return Chat(
        run_id=run.public_id,
        opening=best.content[:_OPENING_CHARACTERS] if best else "",
        is_conversation=bool(run.conversation),
        **run.model_dump(include={"created_at", "updated_at", "expires_at"}),
    )


def said_in(
    tx: Transaction, run: Run, first: int = 1, at_a_time: int = _AT_A_TIME
) -> Iterator[ChatMessage]:
    """A LangGraph thread's messages follow the log's, with the numbers that they would get."""
    mask = masking.for_caller(tx, run)  # The run may have read another owner's memory.
    for start in range(max(first, run.first_message), run.message_count + 1, at_a_time):
        found = queries.run_log.messages_between(tx, run, start, start + at_a_time - 1)
        for logged, (number, shown) in zip(found, mask.messages(found), strict=True):
            if message := as_said(number, shown, logged.logged_at):
                yield message
    for number, unlogged in enumerate(threads.unlogged(tx, run, mask), run.message_count + 1):
        if number >= first and (message := as_said(number, unlogged, run.updated_at)):
            yield message


def as_said(number: int, message: chat_messages.Message, at: datetime) -> ChatMessage | None:
    if not (said := spoken(message)):
        return None
    return ChatMessage(number=number, speaker=chat_messages.name_of(message), created_at=at, **said)


def spoken(message: chat_messages.Message) -> dict[str, str] | None:
    """Tool calls and results may quote what the user cannot read, even inside a user's message."""
    role = chat_messages.role_of(message)
    said = [part.text for part in chat_messages.parts_of(message) if part.source != "tool"]
    is_spoken = said and role in ("user", "assistant")
    return {"role": role, "content": "\n".join(said)} if is_spoken else None


def _load(tx: Transaction, run_id: str) -> Run:
    space, run = queries.runs.load(tx, run_id, or_own=True)
    require_in_person(tx.caller, space.owner)
    return run


def require_in_person(caller: Caller, owner: str) -> None:
    if not caller.grant.speaks_for(owner):
        raise Forbidden("Only an admin or the owner may read their chats, and no token.")
