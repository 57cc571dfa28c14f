"""What each kind of erasure takes, and who may ask for it."""

from tests.model import traces, transcripts, withdrawal
from tests.model.access import Unspecified, require
from tests.model.quotes import mentions
from tests.model.records import Copy, Revision


def erase(model, key, by, target):
    """Gives the records that went."""
    if by == "memory_ids":
        require(all(memory.seen_by(key) for memory in target), 404)
        require(all(key.writes(memory.owner) for memory in target), 403)
        if key.is_models:
            return destroy(model, withdrawal.forget(model, key, target), key)
        doomed = model.with_heirs(memory.current for memory in target)
        for memory in target:
            doomed |= withdrawal.rejected(model, memory) if memory.withdrawn else set()
        if key.role != "agent":
            withdrawal.require_none_left(model, doomed)
        _require_no_unswept_quote(model, doomed)
        return destroy(model, doomed, key)
    require(key.role != "agent", 403)
    if by == "mentions":
        return _erase_mentions(model, key, **target)
    revisions = [r for r in model.records if isinstance(r, Revision)]
    roots, named = [], []
    if by == "run_id":
        require(target.seen_by(key) or (target.live and key.governs(target.owner)), 404)
        require(key.governs(target.owner), 403)
        roots = [target]
    elif by == "provenance_ref":
        named = [r for r in revisions if r.ref == target and key.governs(r.owner)]
    else:
        require(key.governs(target) if by == "owner" else key.role == "admin", 403)
        roots = [r for r in revisions if target in r.subjects and key.role == "admin"]
        named = [r for r in model.records if by == "owner" and r.owner == target]
    doomed = model.with_heirs([*roots, *named])
    certain = model.with_heirs([*roots, *(record for record in named if record.live)])
    if any(record.live for record in doomed - certain):
        raise Unspecified  # It depends on whether what has gone has been swept.
    _require_no_unswept_quote(model, doomed)
    if by == "owner" and key.role == "admin":
        _end_access(model, target)
    return destroy(model, doomed, key)


def reject_withdrawn(model, key, memory):
    doomed = withdrawal.rejected(model, memory)
    _require_no_unswept_quote(model, doomed)
    destroy(model, doomed, key)


def _require_no_unswept_quote(model, doomed):
    """Whether an episode loses the sentence that they share depends on the last sweep."""
    unswept = [r for r in doomed if isinstance(r, Revision) and r.fate in ("hidden", "kept")]
    episodes = [r for r in model.live(Revision) if r.kind == "episode" and r not in doomed]
    if any(r.gives_orders for r in unswept) and any(r.gives_orders for r in episodes):
        raise Unspecified


def _end_access(model, owner):
    for key in model.keys:
        key.revoked |= (key.role, key.principal) == ("user", owner)
        if owner in model.holds.values():
            model.still_named.append((key, owner))
        else:
            key.forget(owner)


def _erase_mentions(model, key, owner, text):
    require(key.governs(owner), 403)
    revisions = [r for r in model.revisions_of(owner) if mentions(r.content, text)]
    doomed = model.with_heirs(r.memory.current for r in revisions if r.fate != "destroyed")
    certain = model.with_heirs(r.memory.current for r in revisions if r.live)
    if any(record.live for record in doomed - certain):
        raise Unspecified  # It depends on whether what has gone has been swept.
    _require_no_unswept_quote(model, doomed)
    model.note(
        "mentioned only in history",
        any(r.live and not mentions(r.memory.current.content, text) for r in revisions),
    )
    copies = {c for c in model.live(Copy) if c.owner == owner and mentions(c.text, text)}
    return destroy(model, doomed | copies, key, mention=(owner, text))


def destroy(model, records, key, purged=None, mention=None):
    """Gives those that were live. `purged` is a memory that stays without its history."""
    went = [record for record in records if record.live]
    unswept = [r for r in records if isinstance(r, Revision) and r.fate in ("hidden", "kept")]
    model.erased.update(went)
    model.perhaps_erased.update(records)
    model.end(went, "destroyed")
    revisions = [record for record in went if isinstance(record, Revision)]
    traces.remove(model, revisions, unswept, key, purged)
    transcripts.redact(model, revisions, unswept, key.is_models, mention)
    return went
