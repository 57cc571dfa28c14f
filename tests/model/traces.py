"""Where erased words are redacted in the memories that stay, from the docs."""

from tests.model.quotes import keywords, quotes_of, redacted
from tests.model.records import Copy


def remove(model, erased, unswept, key, purged=None):
    """`erased` are the revisions that have just gone, and `purged` the memory that stays."""
    by_model = key.is_models

    def in_hand(memory):
        return key.role != "agent" or (memory.seen_by(key) and key.writes(memory.owner))

    if purged:
        _follow(model, {purged}, quotes_of(erased), by_model)
        _hold_back(model, purged, [*erased, *(r for r in unswept if r.fate == "kept")])
    for owner in () if by_model else {revision.owner for revision in erased}:
        told = quotes_of(
            r for r in erased if r.owner == owner and r.memory.current.kind != "summary"
        )
        every = [m for m in model.memories if m.live and m.owner == owner]
        every = [memory for memory in every if memory.current.kind == "episode"]
        episodes = {memory for memory in every if in_hand(memory) and _redact(model, memory, told)}
        left = any(quote in memory.current.content for memory in every for quote in told)
        model.note("episode out of an agent's reach", left)
        model.note("episode redacted", episodes)
        _follow(model, episodes, told, by_model, episodes, in_hand)


def _hold_back(model, purged, erased):
    """What still has a keyword that the correction dropped is withdrawn."""
    dropped = {word for r in erased for word in keywords(r.content)}
    dropped -= keywords(purged.current.content)
    for heir in model.memories:
        revisions = [r for r in heir.revisions if r.live and purged in heir.ancestors]
        if any(dropped & keywords(revision.content) for revision in revisions):
            model.note("held back by a correction")
            heir.withdrawn_at = heir.withdrawn_at if heir.withdrawn else model.now
            for revision in revisions:
                if not revision.withdrawn_with:
                    revision.withdrawn_at = model.now
                revision.withdrawn_with |= {"a correction"}


def _redact(model, memory, quotes):
    changed = False
    for revision in memory.revisions:
        if revision.live and any(quote in revision.content for quote in quotes):
            revision.content = redacted(revision.content, quotes)
            revision.gives_orders = revision.gives_orders and "Ignore" in revision.content
            model.blocked.add((revision.owner, revision.origin))
            changed = True
    return changed


def _follow(model, sources, quotes, by_model, mended=frozenset(), in_hand=lambda memory: True):
    heirs = [m for m in model.memories if m.live and m.ancestors & sources]
    spared = [m for m in heirs if m.current.kind == "episode" or m.current.is_a_persons]
    allowed = [m for m in heirs if in_hand(m) and not (by_model and m in spared)]
    changed = {memory for memory in allowed if _redact(model, memory, quotes)}
    model.note("derived memory redacted", changed)
    dropped = {m for m in changed if m.current.kind == "summary" and not m.current.is_spared}
    for memory in heirs:
        if any(source.memory in dropped for source in memory.current.lineage):
            is_copy = memory.current.kind == "summary" and not memory.current.is_spared
            dropped |= {memory} if is_copy else set()
    model.end([revision for memory in dropped for revision in memory.revisions])
    for copy in model.live(Copy):
        shows = copy.type == "context" and any(s.memory in changed | mended for s in copy.sources)
        if shows or any(source.memory in dropped for source in copy.lineage):
            model.end([copy])
