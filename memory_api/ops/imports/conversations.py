"""Read the user's turns in a conversation from ChatGPT or Claude, or in a list of messages."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from memory_api.core import chat_messages
from memory_api.core.errors import Invalid
from memory_api.ops.imports.dates import Dates
from memory_api.ops.imports.fields import is_true, keyword, look_up
from memory_api.ops.imports.items import (
    Broken,
    BrokenRecord,
    Entry,
    Item,
    Place,
    Skipped,
    check_storable,
    digest,
    origin,
)


@dataclass(frozen=True, slots=True)
class _Turn:
    """`text` is None if the message is malformed."""

    id: Any
    by_user: bool
    text: str | None
    time: Any


@dataclass(frozen=True)
class _Conversation:
    """A tree of messages: editing one starts a branch, and `leaf` ends the one last shown."""

    product: str
    id: Any
    started: Any
    turns: dict[str, _Turn]
    parents: dict[str, str]
    leaf: str | None

    @cached_property
    def episode(self) -> str:
        first = next(iter(self.turns.values()))
        return origin(self.product, self.id or digest(self.started, first.id, first.text))


def read_chatgpt(record: dict[str, Any], place: Place, dates: Dates) -> Iterator[Entry]:
    if is_true(record.get("is_do_not_remember")):
        return iter([Skipped("a chat that is marked not to be remembered", place)])
    nodes = record["mapping"]
    if not isinstance(nodes, dict) or not all(isinstance(node, dict) for node in nodes.values()):
        raise BrokenRecord("mapping must be an object of message nodes")
    turns = {
        key: _chatgpt_turn(key, node["message"])
        for key, node in nodes.items()
        if node.get("message")
    }
    parents = {key: str(node.get("parent")) for key, node in nodes.items()}
    leaf: str | None = str(record.get("current_node"))
    if leaf not in nodes:
        leaf = _newest_leaf(turns, parents)
    conversation_id = record.get("conversation_id") or record.get("id")
    started = record.get("create_time")
    return _entries(
        _Conversation("chatgpt", conversation_id, started, turns, parents, leaf), place, dates
    )


def read_claude(record: dict[str, Any], place: Place, dates: Dates) -> Iterator[Entry]:
    messages = record["chat_messages"]
    if not isinstance(messages, list):
        raise BrokenRecord("chat_messages must be a list")
    turns: dict[str, _Turn] = {}
    parents: dict[str, str] = {}
    previous = ""
    for number, message in enumerate(messages):
        turn = _claude_turn(message)
        key = str(turn.id) if turn.id and str(turn.id) not in turns else f"#{number}"
        turns[key] = turn
        # Older exports name no parents, and have a single branch.
        parents[key] = str(_object(message).get("parent_message_uuid") or previous)
        previous = key
    leaf = str(record.get("current_leaf_message_uuid"))
    conversation = _Conversation(
        "claude",
        record.get("uuid") or record.get("id"),
        record.get("created_at"),
        turns,
        parents,
        leaf if leaf in turns else previous,
    )
    return _entries(conversation, place, dates)


def read_messages(record: dict[str, Any], place: Place, dates: Dates) -> Iterator[Entry]:
    """A log with `messages` in any form that the conversation call takes."""
    turns = {str(number): _logged_turn(each) for number, each in enumerate(record["messages"])}
    parents = {key: str(int(key) - 1) for key in turns}
    id_ = _first(record, "conversation_id", "session_id", "thread_id", "id")
    # Every log has a chat 1, and many chats open with the same words.
    opening = [turn.text for turn in turns.values() if turn.by_user][: 1 if id_ else None]
    started = _first(record, "created_at", "timestamp")
    leaf = str(len(turns) - 1)
    conversation = _Conversation("chat", digest(id_, *opening), started, turns, parents, leaf)
    return _entries(conversation, place, dates)


def _logged_turn(message: Any) -> _Turn:
    try:
        chat_messages.validate_messages([message], strict=True)
    except Invalid:
        return _Turn(None, True, None, None)
    by_user, time = (
        chat_messages.role_of(message) == "user",
        _first(message, "created_at", "timestamp"),
    )
    return _Turn(chat_messages.id_of(message), by_user, chat_messages.user_text(message), time)


def _first(record: dict[str, Any], *names: str) -> Any:
    return next((found for name in names if (found := look_up(record, name)) is not None), None)


def _chatgpt_turn(key: str, message: Any) -> _Turn:
    message = _object(message)
    role = keyword(_object(message.get("author")).get("role"))
    content = message.get("content")
    parts = _object(content).get("parts") or [_object(content).get("text")]
    text = _join(parts) if role and isinstance(content, dict) and isinstance(parts, list) else None
    # The product inserts some messages in the user's name, and does not show them.
    hidden = _object(message.get("metadata")).get("is_visually_hidden_from_conversation")
    by_user = role in ("user", "") and not hidden
    return _Turn(message.get("id") or key, by_user, text, message.get("create_time"))


def _claude_turn(message: Any) -> _Turn:
    message = _object(message)
    sender = keyword(message.get("sender"))
    content = message.get("content")
    text = _join(content if isinstance(content, list) else [content]) or message.get("text") or ""
    return _Turn(
        message.get("uuid"),
        sender in ("human", "user", ""),
        text if sender and isinstance(text, str) else None,
        message.get("created_at"),
    )


def _object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _join(parts: list[Any]) -> str:
    """The typed and transcribed parts of a message, without its images and files."""
    texts = (part.get("text") if isinstance(part, dict) else part for part in parts)
    return "\n".join(text for text in texts if isinstance(text, str) and text)


def _newest_leaf(turns: dict[str, _Turn], parents: dict[str, str]) -> str | None:
    def time(key: str) -> float:
        written = turns[key].time if key in turns else None
        return written if isinstance(written, int | float) else 0

    inner = set(parents.values())
    return max((key for key in reversed(parents) if key not in inner), key=time, default=None)


def _current_branch(conversation: _Conversation) -> list[str]:
    branch: dict[str, None] = {}
    key = conversation.leaf
    while key in conversation.parents:
        if key in branch:
            raise BrokenRecord("the messages of the conversation form a loop")
        branch[key] = None
        key = conversation.parents[key]
    return [key for key in reversed(branch) if key in conversation.turns]


def _entries(conversation: _Conversation, place: Place, dates: Dates) -> Iterator[Entry]:
    if not conversation.turns:
        yield Skipped("an empty conversation", place)
    branch = _current_branch(conversation)
    for number, key in enumerate(branch, start=1):
        turn, turn_place = conversation.turns[key], place.within("message", number)
        try:
            yield _entry(conversation, turn, turn_place, dates)
        except BrokenRecord as error:
            yield Broken(str(error), turn_place)
    for _ in range(len(conversation.turns) - len(branch)):
        yield Skipped("not on the current branch", place)


def _entry(conversation: _Conversation, turn: _Turn, place: Place, dates: Dates) -> Entry:
    if not turn.by_user:
        return Skipped("not a user's turn", place)
    if turn.text is None:
        raise BrokenRecord("the message has no author or no readable content")
    if not turn.text.strip():
        return Skipped("a turn without text", place)
    body: dict[str, Any] = {"content": turn.text, "kind": "episode"}
    if time := turn.time or conversation.started:
        body["observed_at"] = dates.read(time, "the message's time")
    episode = conversation.episode
    body["provenance"] = {
        "source": "import",
        "speaker": "user",
        "ref": episode,
        "episode": episode,
        "origin": origin(episode, turn.id or digest(turn.text, body.get("observed_at"))),
    }
    return Item(check_storable(body), place, is_turn=True)
