"""Send an imported chat's turns through the conversation call, which picks their statements."""

from collections.abc import Sequence

from memory_api.memory.schemas import WriteResult
from memory_api.memory.screen import Screened
from memory_api.ops.imports.items import Item
from memory_api.ops.imports.tally import Tally
from memory_api.runs.conversations import service as conversations
from memory_api.runs.conversations.schemas import ConversationRequest
from memory_api.store import queries
from memory_api.store.caller import Caller
from memory_api.store.services import Services

Turn = tuple[Item, Screened]


def chat_of(turn: Turn) -> tuple[str, str]:
    """Its owner, and its conversation's name."""
    item, write = turn
    return write.draft.space.owner, item.body["provenance"]["episode"]


def add(
    services: Services, caller: Caller, turns: Sequence[Turn], tally: Tally, *, dry_run: bool
) -> list[Turn]:
    """Add turns of one chat. Returns the erased ones, which a conversation never takes again."""
    space, (_, name) = turns[0][1].draft.space, chat_of(turns[0])
    origins = [_origin(item) for item, _ in turns]
    with services.transaction(caller, space) as tx:
        erased = queries.origins.erased(tx, space.id, origins)
        # Release 0.1.0 and our own export bring turns that no conversation knows.
        known = queries.origins.stored(tx, space.id, name, origins)
    fresh = []
    for origin, (item, write) in zip(origins, turns, strict=True):
        if origin in erased:
            continue
        if origin in known:
            tally.outcomes["duplicate"] += 1
        elif write.decision.verdict == "reject":
            # Once sent it would be known, and no change of policy could let it in.
            tally.reject(item.place, write.decision.reasons)
        elif dry_run:
            tally.outcomes["review" if write.decision.verdict == "review" else "stored"] += 1
        else:
            fresh.append((item, write))
        known.add(origin)
    if fresh:
        _count([item for item, _ in fresh], _send(services, caller, fresh), tally)
    return [turn for origin, turn in zip(origins, turns, strict=True) if origin in erased]


def _send(services: Services, caller: Caller, turns: Sequence[Turn]) -> list[WriteResult]:
    owner, name = chat_of(turns[0])
    messages = [
        {"role": "user", "content": item.body["content"], "memsteward": {"origin": _origin(item)}}
        for item, _ in turns
    ]
    times = {n: at for n, (_, write) in enumerate(turns) if (at := write.draft.observed_at)}
    request = ConversationRequest(owner=owner, conversation=name, messages=messages)
    intake = conversations.Intake(source="import", is_live=False, times=times, ref=name)
    return conversations.add(services, caller, request, intake).results


def _count(sent: Sequence[Item], results: Sequence[WriteResult], tally: Tally) -> None:
    """A turn counts as its first new memory does. One that made none was known, or rejected."""
    uncounted = {_origin(item): item for item in sent}
    for result in results:
        if result.memory and result.outcome != "duplicate":
            if uncounted.pop(result.memory.provenance.origin or "", None):
                tally.outcomes[result.outcome] += 1
            else:
                tally.statements += 1
    rejections = (result for result in results if result.outcome == "rejected")
    for item in uncounted.values():
        if rejection := next(rejections, None):
            tally.reject(item.place, rejection.reasons)
        else:
            tally.outcomes["duplicate"] += 1


def _origin(item: Item) -> str:
    return str(item.body["provenance"]["origin"])
