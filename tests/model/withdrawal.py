"""What a token or MCP client may erase, and what becomes of the rest, from the docs."""

from tests.model.access import Unspecified, require
from tests.model.quotes import mentions, sentences
from tests.model.records import Revision, Run


def stakes_a_person(model, memory):
    return not all(revision.is_models for revision in _heirs(model, [memory]))


def forget(model, key, memories):
    """Withdraws, and gives the records that are left to erase."""
    guarded = [m for m in memories if not all(r.is_models for r in m.revisions if r.live)]
    reached = model.with_heirs(m.current for m in memories if m not in guarded)

    def is_spared(revision):
        memory = revision.memory
        at_stake = memory.revisions if memory.current in reached else [revision]
        in_hand = memory.seen_by(key) and key.writes(memory.owner)
        return not (in_hand and all(r.is_models for r in at_stake if r.live))

    spared = {r for r in reached if isinstance(r, Revision) and r.live and is_spared(r)}
    erased = reached - spared
    groups = {m: _heirs(model, [m, *_quoting(model, key, m)]) for m in guarded}
    for memory in model.memories:
        if memory.current in spared and not any(memory.current in g for g in groups.values()):
            model.note("withdrawn in a cascade")
            groups[memory] = _heirs(model, [memory])
    for root, group in groups.items():
        model.note("withdrawn")
        for run in model.live(Run):
            if run.owner == root.owner or run.read & group:
                run.withdrawals[root] = len(run.messages)
        for revision in group - erased:
            if not revision.memory.withdrawn:
                revision.memory.withdrawn_at = model.now
        for revision in group - erased:
            if not revision.withdrawn_with:
                revision.withdrawn_at = model.now
            revision.withdrawn_with |= {root}
    return erased


def bring_back(model, memory):
    group = {m for m in model.memories if any(memory in r.withdrawn_with for r in m.revisions)}
    for member in (memory, *(m for m in group if m.live and m.withdrawn)):
        holders = [
            m
            for m in model.memories
            if m.live
            and not m.withdrawn
            and m.slot
            and (m.owner, m.slot) == (member.owner, member.slot)
        ]
        if holders:
            require(
                member is not memory or holders[-1].revisions[0].since < memory.withdrawn_at, 409
            )
            raise Unspecified
    model.note("brought back")
    own_causes = memory.current.withdrawn_with
    for member in group | {memory}:
        was_withdrawn = member.withdrawn
        for revision in member.revisions:
            had_causes = revision.withdrawn_with
            revision.withdrawn_with -= {memory, *(own_causes if member is memory else ())}
            if had_causes and not revision.withdrawn_with and revision.active_until > model.now:
                revision.pauses += ((revision.withdrawn_at, model.now),)
        if was_withdrawn and not member.withdrawn:
            model.note("came back with another", member is not memory)
            if member.current.waits:
                member.current.waiting_since, member.queued = model.now, member.current
            else:
                member.queued = next(reversed(member.drafts), None)


def quotes_in(run, index):
    """For each memory that was ever withdrawn from the run, its quotes in that message."""
    message = run.messages[index]
    for memory, earlier in run.withdrawals.items():
        texts = {memory.current.content, *_sentences(memory)}
        quotes = [text for text in texts if mentions(message.text, text)]
        if quotes and memory.live and memory.current.kind != "summary":
            yield memory, quotes, message.role == "user" and index >= earlier


def rejected(model, memory):
    """The records that its rejection erases."""
    twins = [
        m
        for m in model.memories
        if m.live and m.owner == memory.owner and memory in m.current.withdrawn_with
        if _share_a_sentence(memory, m)
    ]
    said = set(_sentences(memory))
    doomed = model.with_heirs(m.current for m in (memory, *twins) if {*_sentences(m)} <= said)
    require_none_left(model, doomed)
    model.note("withdrawn and rejected")
    return doomed


def require_none_left(model, doomed):
    for revision in {*model.live(Revision)} - doomed:
        if any(getattr(cause, "current", None) in doomed for cause in revision.withdrawn_with):
            raise Unspecified  # It may come back without the quote.


def _heirs(model, memories):
    heirs = model.with_heirs(memory.current for memory in memories)
    return {record for record in heirs if isinstance(record, Revision) and record.live}


def _quoting(model, key, memory):
    said = memory.current
    return [
        m
        for m in model.memories
        if m.live and m.owner == memory.owner and key.reads(m.owner, m.labels)
        if said.kind != "summary" and _share_a_sentence(memory, m)
        if not said.kind == m.current.kind == "episode" or said.content in m.current.content
    ]


def _sentences(memory):
    return sentences(memory.current.content)


def _share_a_sentence(memory, other):
    return any(sentence in other.current.content for sentence in _sentences(memory))
