"""Send what is said, by tools too, to a conversation, and take back what it kept."""

from collections.abc import Sequence
from typing import Any
from uuid import uuid4

from memsteward.fields import ConversationFields
from memsteward.models import Added, Message, RunView
from memsteward.openai_agents import echoes, tool_texts
from memsteward.openai_agents.history import Item
from memsteward.operations import api
from memsteward.operations.runs import Runs
from memsteward.plans import Pages, Plan

_TEXT_BLOCKS = ("input_text", "output_text", "text")
_MOST_READ = 200
_PAGE, _SLACK = 500, 10


def is_said(item: Item) -> bool:
    """A system message is the application's own."""
    if "role" not in item:
        return bool(tool_texts.pieces(item))
    return item["role"] in ("user", "assistant") and any(map(str.strip, _texts(item)))


def remember(
    run: RunView, conversation: str, said: Sequence[Item], fields: ConversationFields
) -> Plan[tuple[Added, list[Item]]]:
    """Gives the items without what the write policy or the user wants left out."""
    by_item = [*map(_messages, said)]
    messages = [message for group in by_item for message in group]
    added = yield from api.add_messages(run.owner, conversation, messages, **fields)
    yield from _note_reads(run, added)
    logged = yield from _logged(added.run_id, [str(message["id"]) for message in messages])
    # A rejected message is logged without its id.
    kept = [[t for m in group for t in logged.get(m["id"], ["[erased]"])] for group in by_item]
    return added, [*map(_with_texts, said, kept)]


def lost(said: Sequence[Item], kept: Sequence[Item]) -> list[str] | None:
    """What was taken out of the user's messages. None if the user did not speak."""
    pairs = [pair for pair in zip(said, kept, strict=True) if pair[0].get("role") == "user"]
    texts = [["\n".join(_texts(item)) for item in pair] for pair in pairs]
    return [text for pair in texts for text in echoes.lost(*pair)] if pairs else None


def _messages(item: Item) -> list[Item]:
    groups = [_texts(item)] if "role" in item else [[text] for text in tool_texts.pieces(item)]
    return [
        {
            "id": str(uuid4()),  # The SDK's own ids may be missing, or all the same.
            "role": item.get("role", "tool"),
            "content": [{"type": "text", "text": text} for text in texts],
        }
        for texts in groups
    ]


def _logged(run_id: str, ids: list[str]) -> Plan[dict[str, list[str]]]:
    """By id. One call's messages stand together, and seldom has another writer added more."""
    size = min(len(ids) + _SLACK, _PAGE)
    rest: Pages[Message] | None = Runs.list_messages.pages(
        run_id, order="descending", page_size=size
    )
    places, found, first = {id_: n for n, id_ in enumerate(ids)}, dict[str, list[str]](), 0
    while rest:
        page, rest = yield from rest.page()
        for each in page:
            if (id_ := str(each.message.get("id"))) in places:
                found[id_], first = _texts(each.message), each.number - places[id_]
            if each.number <= first:
                return found
    return found


def _note_reads(run: RunView, added: Added) -> Plan[None]:
    """An erasure looks for the assistant's restatements only in runs that read the memory."""
    made = [result.memory for result in added.results if result.memory]
    # One search never gives both an episode and its statement.
    for kind in {memory.kind for memory in made}:
        times = [memory.observed_at for memory in made if memory.kind == kind]
        wanted: Any = {"kinds": [kind], "observed_after": min(times)}
        yield from api.recall(run.owner, run_id=run.id, filter=wanted, limit=_MOST_READ)


def _texts(item: Item) -> list[str]:
    content = item.get("content")
    if isinstance(content, str):
        return [content]
    return [block["text"] for block in content or () if block.get("type") in _TEXT_BLOCKS]


def _with_texts(item: Item, texts: list[str]) -> Item:
    if "role" not in item:
        return tool_texts.with_pieces(item, texts)
    if texts == _texts(item):
        return item
    if isinstance(item["content"], str):
        return {**item, "content": "\n".join(texts)}
    blocks, rest = [], iter(texts)
    for block in item["content"]:
        if block.get("type") not in _TEXT_BLOCKS:
            blocks.append(block)
        elif (text := next(rest, None)) is not None:
            # These repeat the old text, or point into it.
            emptied: Item = {name: [] for name in ("annotations", "logprobs") if name in block}
            blocks.append({**block, **emptied, "text": text})
    return {**item, "content": blocks}
