"""Store screened writes in one transaction, finding duplicates, slot holders and erased origins."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from datetime import datetime, timedelta
from uuid import UUID

from memory_api.core.errors import Conflict, NotFound, SlotTaken, StaleRevision
from memory_api.core.ids import Ref
from memory_api.db.pool import Contended
from memory_api.memory import deadlines, marks, revisions, same_slot, views
from memory_api.memory.labels_and_trust import Resolution, resolve
from memory_api.memory.schemas import Marks, MemoryView, Outcome, ReasonView, WriteResult
from memory_api.memory.screen import Amendment, Draft, Hashes, Screened
from memory_api.store import labels, payload, queries
from memory_api.store.payload import Payload
from memory_api.store.queries.memories import Identity, Version
from memory_api.store.sealing import seal
from memory_api.store.tables.memories import Memory, Revision
from memory_api.store.tables.owners import OWNER_ID
from memory_api.store.transaction import Transaction
from policies.write import Reason
from retention.cascade import Node

PREVIOUSLY_ERASED = Reason(
    "previously_erased", "reject", "A memory from this origin has been erased."
)
DUPLICATE = Reason("duplicate", "skip", "An equal memory is stored already.")


def lock_for(tx: Transaction, writes: Sequence[Screened]) -> None:
    """The shared locks keep a source or subject from being erased until the edges to it exist."""
    drafts = [write.draft for write in writes]
    relied_on = {source.space for draft in drafts for source in draft.sources}
    relied_on |= {tx.keys.space_id(name) for draft in drafts for name in draft.fields["subjects"]}
    tx.admit(draft.space.id for draft in drafts)
    tx.lock({draft.space.id for draft in drafts}, shared=relied_on)


def store(tx: Transaction, writes: Sequence[Screened]) -> list[WriteResult]:
    lock_for(tx, writes)
    pending = [_Write(tx, write) for write in writes]
    per_space = defaultdict(list)
    for write in pending:
        per_space[write.draft.space.id].append(write)
    batches = {space: _SpaceBatch(tx, space, group) for space, group in per_space.items()}
    results = [write.store(batches[write.draft.space.id]) for write in pending]
    for space, batch in batches.items():
        if same_slot.settle(tx, space, batch.heard) or batch.has_relinked:
            views.show_links(tx, space, results)
    counts: Counter[str] = Counter(result.outcome for result in results)
    action = "memory.change" if any(write.draft.amendment for write in writes) else "memory.write"
    tx.audit(action, (result.memory.id for result in results if result.memory), **counts)
    return results


class _SpaceBatch:
    """What one request's writes to one locked space share: new ids, and look-ups of conflicts.

    Most writes are new, and one query for the whole batch shows that.
    """

    def __init__(self, tx: Transaction, space: UUID, writes: Sequence["_Write"]) -> None:
        self._tx, self._space = tx, space
        self._known: set[Identity] = set()
        origins = {write.new_origin for write in writes if write.new_origin}
        erased = queries.origins.erased_later(tx, space, origins)
        keys = [key for write in writes if (key := write.draft.hashes.key) is not None]
        taken = queries.memories.keys_in_use(tx, space, keys)
        for known in queries.memories.known_identities(tx, space, [w.fingerprint for w in writes]):
            self._note(known)
        self.erased_origins, self._keys = erased(), taken()
        self.new_ids = self._reserved(writes)
        cited = {c.run for write in writes if (c := write.draft.citation) and not c.is_running}
        self._runs = queries.runs.live_runs(tx, cited) if cited else {}
        self.heard: list[same_slot.Heard] = []
        self.has_relinked = len(writes) > 1 and any(w.draft.marks.supersedes for w in writes)

    def equal_to(self, identity: Identity) -> list[Version]:
        """In all but their labels. One text may be stored under any number of times."""
        if identity in self._known:
            return queries.memories.equal_to(self._tx, self._space, identity)
        # For a repeat later in the batch.
        self._note(identity._replace(observed_at=identity.observed_at or self._tx.now))
        return []

    def score_of(self, run: Ref) -> float | None:
        return self._runs[run].score if run in self._runs else None

    def slot_holder(self, hashes: Hashes) -> Version | None:
        if hashes.key is None:
            return None
        if hashes.key not in self._keys:
            self._keys.add(hashes.key)  # For a later write of the batch.
            return None
        return queries.memories.in_slot(self._tx, self._space, hashes.key, hashes.namespace)

    def _note(self, identity: Identity) -> None:
        """A write that names no time of observation equals one with any."""
        self._known |= {identity, identity._replace(observed_at=None)}

    def _reserved(self, writes: Sequence["_Write"]) -> Iterator[int]:
        # Lazily, so that a rejected write does not leave its owner's name behind.
        yield from queries.owners.reserve_ids(self._tx, writes[0].draft.space, len(writes))


class _Write:
    def __init__(self, tx: Transaction, screened: Screened) -> None:
        self.tx = tx
        self.screened = screened
        self.draft = draft = screened.draft
        self.payload = _payload(tx, draft)
        self.fingerprint, self.slots = draft.hashes.fingerprint, draft.hashes.slots
        origin, amendment = draft.fields["origin"], draft.amendment
        is_carried = amendment and amendment.payload["fields"]["origin"] == origin
        self.new_origin = None if is_carried or draft.despite_erasure else origin
        self._earlier: dict[str, list[tuple[Revision, Payload]]] = {}

    def store(self, batch: _SpaceBatch) -> WriteResult:
        tx, draft = self.tx, self.draft
        asked = marks.Asked(tx, draft)
        if result := self._known_repeat(batch) or self._only_marked(asked):
            return result
        if self.screened.decision.verdict == "reject":
            return _result("rejected", self.screened.decision.reasons)
        if self.new_origin in batch.erased_origins:
            return _result("rejected", [PREVIOUSLY_ERASED])
        sources = self._sources()
        base = batch.slot_holder(draft.hashes)
        earlier: list[Node] = []
        if draft.amendment:
            base = self._amended(draft.amendment, slot_holder=base)
            earlier = self._earlier_sources(base)
        new_words = base is None or self._has_other_words(base.revision)
        earlier_memories = [Ref(n.space, n.id) for n in earlier if n.type == "memory"]
        resolution = resolve(
            tx,
            self.screened,
            base,
            new_words=new_words,
            sources=sources,
            earlier_sources=list(queries.memories.live_memories(tx, earlier_memories).values()),
        )
        if resolution.calls_for("reject"):
            return _result("rejected", resolution.reasons)
        for equal in batch.equal_to(
            Identity(self.fingerprint, draft.observed_at, draft.expires_at)
        ):
            if self._repeats(equal, base, resolution):
                kept = [r for r in resolution.reasons if r.action in ("redact", "label")]
                # One that is damaged no longer says this, so it is stored afresh.
                for intact in views.views(tx, {draft.space.id: draft.space}, [equal]):
                    if draft.by_person:  # It stands for their write too.
                        tx.update(equal.revision, by_person=True)
                    wanted = asked.of(equal.memory)
                    waits = equal.revision.waiting_since or asked.reasons_to_wait(wanted)
                    if wanted and waits and wanted != intact.proposes:
                        base = base or equal
                        new_words = self._has_other_words(base.revision)
                        break
                    shown = self._said_again(batch, equal, Marks() if waits else wanted)
                    return _result("duplicate", [*kept, DUPLICATE], shown or intact)

        wanted = asked.of(base and base.memory)
        if to_wait := asked.reasons_to_wait(wanted):
            others = (reason for reason in resolution.reasons if reason.action != "store")
            resolution = replace(resolution, reasons=(*others, *to_wait))
        if resolution.calls_for("review"):
            self._propose(wanted, base)
        memory_id = base.memory.id if base else next(batch.new_ids)
        revision = self._revision(memory_id, base, resolution, new_words)
        # A key may write what it cannot read back, which row security alone would refuse.
        can_read = tx.caller.grant.can_read(draft.space.owner, resolution.labels)
        with nullcontext() if can_read else queries.memories.including_unreadable(tx):
            self._add(revision, [*earlier, *(Node("memory", *s.ref, s.revision) for s in sources)])
            stored = (
                self._follow(base.memory, revision, resolution) if base else self._first(revision)
            )
            if draft.citation:
                stored = self._with_outcome(stored, batch.score_of(draft.citation.run))
        if not revision.waiting_since:
            stored = stored._replace(memory=marks.apply(tx, stored.memory, wanted))
            is_redated = base and base.memory.observed_at != revision.observed_at
            if draft.infers_links and (new_words or is_redated):
                memory = stored.memory
                batch.heard.append(same_slot.Heard(memory.id, self.slots, memory.trust, not base))
        shown = (
            views.view(tx, draft.space, stored)
            if earlier or stored.memory.superseded_by or stored.revision.key_id != revision.key_id
            else views.render(tx, draft.space, stored, self.payload)
        )
        return _result("review" if revision.waiting_since else "stored", resolution.reasons, shown)

    def _known_repeat(self, batch: _SpaceBatch) -> WriteResult | None:
        tx, draft = self.tx, self.draft
        if draft.repeats is None:
            return None
        shown = None
        if equal := queries.memories.current_versions(tx, [draft.repeats]).get(draft.repeats):
            shown = views.view(tx, draft.space, equal)
            if (shown.provenance.speaker or "user") == (draft.fields["speaker"] or "user"):
                shown = self._said_again(batch, equal) or shown
        return _result("duplicate", [DUPLICATE], shown)

    def _only_marked(self, asked: marks.Asked) -> WriteResult | None:
        """A change of nothing but marks makes no revision, unless it has to be reviewed."""
        tx, draft = self.tx, self.draft
        if not (draft.amendment and draft.amendment.only_marks):
            return None
        memory, revision = self._amended(draft.amendment, slot_holder=None)
        wanted = asked.of(memory)
        is_unapproved = revision.waiting_since and not tx.caller.grant.speaks_for(draft.space.owner)
        if wanted and (is_unapproved or asked.reasons_to_wait(wanted)):
            return None
        shown = views.view(tx, draft.space, Version(marks.apply(tx, memory, wanted), revision))
        return _result("stored", [], shown) if wanted else _result("duplicate", [DUPLICATE], shown)

    def _said_again(
        self, batch: _SpaceBatch, equal: Version, wanted: Marks | None = None
    ) -> MemoryView | None:
        """The memory that this repeats, if that changes it."""
        tx, draft = self.tx, self.draft
        memory = marks.apply(tx, equal.memory, wanted) if wanted else equal.memory
        if draft.infers_links and not (draft.amendment or equal.revision.waiting_since):
            memory = same_slot.hear_again(tx, memory, draft, self.slots, batch.heard)
        is_changed = wanted or memory.superseded_by != equal.memory.superseded_by
        return views.view(tx, draft.space, equal._replace(memory=memory)) if is_changed else None

    def _propose(self, wanted: Marks, base: Version | None) -> None:
        """An amendment to what waits for review keeps what that proposed, unless it has its own."""
        amendment = self.draft.amendment
        if wanted:
            self.payload["proposes"] = wanted.model_dump()
        elif amendment and base and base.revision.waiting_since and not self.draft.marks:
            self.payload["proposes"] = amendment.payload.get("proposes")

    def _sources(self) -> list[Memory]:
        draft = self.draft
        field = f"{draft.path}provenance.derived_from"
        sources = queries.memories.require_readable(self.tx, draft.sources, field)
        if any(draft.read_revisions.get(s.ref, s.wording) != s.wording for s in sources):
            raise StaleRevision("A source changed while this was being made from it. Retry.")
        return sources

    def _amended(self, amendment: Amendment, slot_holder: Version | None) -> Version:
        _, memory = queries.memories.load(self.tx, amendment.memory)
        if memory.withdrawn_at:
            raise Conflict("The memory is withdrawn. Approve it back first.", code="withdrawn")
        if amendment.revision not in (memory.revision, memory.pending_revision):
            raise StaleRevision
        base = queries.memories.version(self.tx, memory, amendment.revision)
        if base is None:
            raise NotFound
        if base.revision.key_id != amendment.key_id:
            raise Contended  # Redacted meanwhile: start again from what is left.
        slot, earlier = self.draft.fields, amendment.payload["fields"]
        moves = (slot["key"], slot["namespace"]) != (earlier["key"], earlier["namespace"])
        if moves and slot_holder and slot_holder.memory.id != memory.id:
            raise SlotTaken
        return base

    def _earlier_sources(self, base: Version) -> list[Node]:
        """An amended revision keeps its lineage: a change must not put it beyond an erasure."""
        while True:
            nodes = [
                queries.lineage.source_of(link)
                for link in queries.lineage.into(self.tx, [base.memory.ref])
                if link.revision == base.revision.number and link.source_type != "owner"
            ]
            if not self.tx.lock(shared={node.space for node in nodes}):
                return nodes

    def _opened(self, revision: Revision) -> list[tuple[Revision, Payload]]:
        """Empty if it is damaged."""
        if revision.place not in self._earlier:
            self._earlier[revision.place] = labels.opened(self.tx, [revision])
        return self._earlier[revision.place]

    def _has_other_words(self, revision: Revision) -> bool:
        opened = self._opened(revision)
        return not opened or not payload.same_words(opened[0][1]["fields"], self.draft.fields)

    def _repeats(self, equal: Version, base: Version | None, resolution: Resolution) -> bool:
        draft, (memory, revision) = self.draft, equal
        its = labels.of(self.tx, equal.labelled)
        return (
            not (
                draft.amendment
                and (draft.amendment.purge_history or self._has_other_words(revision))
            )
            and (base is None or base.memory.id == memory.id)
            # It could not become current again, since search passes it over.
            and not (base is None and memory.superseded_by and memory.is_archived(self.tx.now))
            and not (its.loosen(resolution.labels) or resolution.labels.loosen(its))
        )

    def _revision(
        self, memory_id: int, base: Version | None, resolution: Resolution, new_words: bool
    ) -> Revision:
        tx, draft = self.tx, self.draft
        space = draft.space.id
        waits = resolution.calls_for("review")
        self.payload["reasons"] = [dict(vars(reason)) for reason in resolution.reasons]
        if resolution.trust != "confirmed":
            self.payload["confirmed_by"] = None
        revision = Revision.new(
            space=space,
            tenant_id=tx.tenant.id,
            record_id=memory_id,
            number=base.memory.last_revision + 1 if base else 1,
            kind=draft.kind,
            source=draft.source,
            trust=resolution.trust,
            **labels.columns(tx, resolution.labels),
            key_hash=draft.hashes.key,
            namespace_hashes=draft.hashes.namespace,
            fingerprint=self.fingerprint,
            slots=self.slots,
            origin_hash=draft.hashes.origin,
            ref_hash=draft.hashes.ref,
            purges_history=bool(draft.amendment and draft.amendment.purge_history),
            by_person=draft.by_person,
            created_at=tx.now,
            observed_at=draft.observed_at or tx.now,
            changed_at=_changed_at(tx.now, base, new_words),
            waiting_since=tx.now if waits else None,
            active_from=None if waits else tx.now,
            asked_expiry=draft.expires_at,
            inherited_expiry=resolution.inherited_expiry,
        )
        if names := labels.names(tx, revision):
            self.payload["label_names"] = names
        for earlier in self._opened(base.revision) if base else ():
            self.payload["ledger_key"] = labels.ledger_key(tx, *earlier)
        return seal(tx, revision, self.payload)

    def _add(self, revision: Revision, sources: list[Node]) -> None:
        tx, draft = self.tx, self.draft
        sources += [Node("owner", tx.keys.space_id(n), OWNER_ID) for n in draft.fields["subjects"]]
        if draft.citation:
            sources.append(Node("run", *draft.citation.run))
        record = Node("memory", *revision.ref, revision.number)
        tx.add(revision, *(queries.lineage.edge(tx, source, record) for source in set(sources)))
        queries.index.add(tx, revision, self.screened.chunks)

    def _with_outcome(self, stored: Version, score: float | None) -> Version:
        """A run that has no score yet passes it on when it finishes."""
        if score is None:
            return stored
        with queries.memories.including_unreadable(self.tx):
            return stored._replace(memory=self.tx.update(stored.memory, outcome_score=score))

    def _first(self, revision: Revision) -> Version:
        tx = self.tx
        memory = Memory.new(
            space=revision.space,
            id=revision.record_id,
            tenant_id=revision.tenant_id,
            **revision.description(),
            status=revision.status,
            revision=1,
            pending_revision=1 if revision.waiting_since else None,
            last_revision=1,
            created_at=tx.now,
            updated_at=tx.now,
        )
        memory = memory.changed(**deadlines.of_memory(tx, self.draft.space, memory, is_new=True))
        tx.add(memory)
        return Version(memory, revision)

    def _follow(self, memory: Memory, revision: Revision, resolution: Resolution) -> Version:
        tx, space = self.tx, self.draft.space
        is_pending = memory.status == "pending"
        if not revision.waiting_since or (is_pending and not resolution.displaces_nothing):
            return revisions.make_current(tx, space, memory, revision)
        # The active revision keeps serving while this one waits. A pending one stays first in line.
        next_up = memory.revision if is_pending else revision.number
        return Version(
            tx.update(memory, pending_revision=next_up, last_revision=revision.number),
            tx.update(revision, expires_at=deadlines.of_revision(tx, space, revision)),
        )


def _changed_at(now: datetime, base: Version | None, new_words: bool) -> datetime:
    """Cascades take equal times for equal words, so they must differ even within one batch."""
    if base is None:
        return now
    before = base.revision.changed_at
    return max(now, before + timedelta(microseconds=1)) if new_words else before


def _payload(tx: Transaction, draft: Draft) -> Payload:
    fresh = Payload(
        fields=draft.fields,
        index=draft.index,
        derived_from=draft.derived_from,
        written_by=tx.caller.grant.principal,
        confirmed_by=None,
        run_id=draft.citation.run.public("run") if draft.citation else None,
        message=draft.citation.message if draft.citation else draft.message,
        reasons=[],
    )
    if draft.amendment is None:
        return fresh
    earlier = draft.amendment.payload
    return {
        **fresh,
        "written_by": (earlier if draft.amendment.only_marks else fresh)["written_by"],
        "confirmed_by": earlier["confirmed_by"],
        "run_id": earlier["run_id"],
        "message": earlier["message"],
    }


def _result(
    outcome: Outcome, reasons: Iterable[Reason], memory: MemoryView | None = None
) -> WriteResult:
    shown = [ReasonView(**vars(reason)) for reason in reasons]
    return WriteResult(outcome=outcome, reasons=shown, memory=memory)
