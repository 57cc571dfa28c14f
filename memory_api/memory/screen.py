"""Screen a write before it is stored: check it, apply the write policy, and embed what is kept."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any, NamedTuple, cast
from uuid import UUID

from memory_api.core.crypto.tenant_keys import TenantKeys
from memory_api.core.errors import Invalid
from memory_api.core.ids import Ref
from memory_api.core.validation import check_json, check_size
from memory_api.memory.schemas import Marks, MemoryFields, MemoryWrite
from memory_api.ml.embedding import Embedder
from memory_api.ml.embedding.reuse import ReusingEmbedder, Vectors
from memory_api.store import payload, queries
from memory_api.store.caller import Caller, Space
from memory_api.store.payload import Fields, Payload
from memory_api.store.queries.index import Entry
from memory_api.store.services import Services
from memory_api.store.tables.memories import Kind
from policies.access import Labels, Source
from policies.write import Decision, Proposal, decide

_NAMED_LABELS = ("readers", "purposes")
LABEL_FIELDS = (*_NAMED_LABELS, "sensitivity")


@dataclass(frozen=True)
class Citation:
    """Where in a run a promoted memory comes from."""

    run: Ref
    message: int | None = None
    rewords_user: bool = False
    labels: Labels = field(default_factory=Labels)  # Of what the run read, which it may repeat.
    is_promoted: bool = True  # What the write policy's `promoted` says of it.
    is_running: bool = False  # The run was seen so under the lock, and has no score yet.


@dataclass(frozen=True)
class Amendment:
    """Makes a draft a change to one revision of one memory."""

    memory: Ref
    revision: int
    payload: Payload
    purge_history: bool
    key_id: int  # Of that payload, which a redaction replaces.
    only_marks: bool = False


class Hashes(NamedTuple):
    """What a draft's revision is looked up by."""

    fingerprint: bytes
    slots: list[int]
    key: int | None
    namespace: list[int]
    origin: bytes | None
    ref: bytes | None


@dataclass(frozen=True)
class Draft:
    """A write that is authorized and within the limits, but not yet screened."""

    keys: TenantKeys = field(compare=False, repr=False)  # For hashes, whose key is never replaced.
    space: Space
    fields: Fields
    kind: Kind
    source: Source
    index: bool
    labels: dict[str, Any]  # Only those that the caller gave.
    sources: list[Ref]
    observed_at: datetime | None
    expires_at: datetime | None
    path: str = ""  # Comes before a field's name in an error, such as "memories[3]."
    by_person: bool = False
    citation: Citation | None = None
    message: int | None = None  # Its number in a run that an import has left behind.
    amendment: Amendment | None = None
    # The revisions that the text was made from, which must still be current when it is stored.
    read_revisions: Mapping[Ref, tuple[int, datetime]] = field(default_factory=dict)
    despite_erasure: bool = False  # An operator has asked an import to bring it back.
    # Those that the request has made already, by their text. Its drafts share them.
    vectors: Vectors = field(default_factory=dict, compare=False, repr=False)
    marks: Marks = field(default_factory=Marks)
    repeats: Ref | None = None  # A memory that the caller has found to say this already.
    is_scoped: bool = False  # It repeats nothing that another conversation said.
    infers_links: bool = True

    @property
    def derived_from(self) -> list[str]:
        earlier = self.amendment.payload["derived_from"] if self.amendment else []
        return list(dict.fromkeys([*earlier, *(source.public("mem") for source in self.sources)]))

    @cached_property
    def hashes(self) -> Hashes:
        keys, space, fields = self.keys, self.space.id, self.fields
        said = payload.Said(fields=fields, index=self.index, derived_from=self.derived_from)
        return Hashes(
            payload.fingerprint(keys, space, said, self.kind, self.source),
            payload.slot_hashes(keys, space, fields, self.kind, self.source),
            payload.key_hash(keys, space, fields["key"]),
            payload.namespace_hashes(keys, space, fields["namespace"]),
            payload.origin_hash(keys, space, fields["origin"]),
            payload.ref_hash(keys, fields["ref"]),
        )


@dataclass(frozen=True)
class Screened:
    """A draft that the write policy has seen. Only these can be stored."""

    draft: Draft  # Its fields are redacted.
    proposal: Proposal
    decision: Decision
    chunks: Sequence[Entry] = ()


def from_write(services: Services, caller: Caller, write: MemoryWrite, path: str = "") -> Draft:
    space = caller.space_to_write(write.owner, f"{path}owner")
    return from_fields(services, caller, space, write, path)


def from_fields(
    services: Services, caller: Caller, space: Space, write: MemoryFields, path: str = ""
) -> Draft:
    _check_limits(services, write, path)
    provenance = write.provenance
    return Draft(
        keys=caller.tenant.keys,
        space=space,
        fields=Fields(
            content=write.content,
            value=write.value,
            key=write.key,
            namespace=write.namespace,
            tags=write.tags,
            metadata=write.metadata,
            subjects=list(dict.fromkeys(write.subjects)),
            ref=provenance.ref,
            speaker=provenance.speaker,
            episode=provenance.episode,
            origin=provenance.origin,
        ),
        kind=write.kind,
        source=caller.grant.source_for(provenance.source),
        by_person=caller.grant.speaks_for(space.owner) and provenance.source != "model",
        index=write.index,
        labels={
            name: value if isinstance(value, str) else tuple(dict.fromkeys(value))
            for name in LABEL_FIELDS
            if name in write.model_fields_set
            for value in [getattr(write, name)]
        },
        sources=queries.memories.parse_ids(
            provenance.derived_from, f"{path}provenance.derived_from"
        ),
        observed_at=write.observed_at,
        expires_at=_asked_expiry(services.clock(), write, path),
        path=path,
        marks=_marks(space, write, path),
    )


def screen(services: Services, caller: Caller, drafts: Sequence[Draft]) -> list[Screened]:
    """Redaction comes before embedding, so that no vector is ever made from a secret."""

    def writes() -> Iterator[Screened]:
        for draft in drafts:
            yield (write := decided(caller, draft))
            _ = write.draft.hashes  # While the model works, and not under the space's lock.

    known = next((draft.vectors for draft in drafts if draft.vectors), None)
    with ReusingEmbedder(services.embedder, known) as embedder:
        return with_chunks(services, caller, writes(), embedder)


def with_chunks(
    services: Services, caller: Caller, writes: Iterable[Screened], embedder: Embedder | None = None
) -> list[Screened]:
    """The model starts on the first writes while a generator is still making the later ones."""
    screened, indexed = list[Screened](), list[int]()

    def documents() -> Iterator[tuple[UUID, Fields]]:
        for position, write in enumerate(writes):
            screened.append(write)
            if write.draft.index and write.decision.verdict != "reject":
                indexed.append(position)
                yield write.draft.space.id, write.draft.fields

    entries = queries.index.entries_for(
        embedder or services.embedder, caller.tenant.keys, documents()
    )
    for position, chunks in zip(indexed, entries, strict=True):
        screened[position] = replace(screened[position], chunks=chunks)
    return screened


def decided(caller: Caller, draft: Draft) -> Screened:
    proposal = Proposal(
        owner=draft.space.owner,
        role=caller.grant.role,
        kind=draft.kind,
        source=draft.source,
        sensitivity=draft.labels.get("sensitivity", "normal"),
        fields={**draft.fields, **{name: draft.labels.get(name) for name in _NAMED_LABELS}},
        promoted=bool(draft.citation and draft.citation.is_promoted),
        rewords_user=bool(draft.citation and draft.citation.rewords_user),
        from_other_owner=any(source.space != draft.space.id for source in draft.sources),
    )
    decision = decide(caller.tenant.write_policy, proposal)
    redacted = cast(Fields, {name: decision.fields[name] for name in draft.fields})
    return Screened(replace(draft, fields=redacted), proposal, decision)


def _check_limits(services: Services, write: MemoryFields, path: str) -> None:
    limits = services.settings
    if write.value is None and not write.content.strip():
        raise Invalid.field(f"{path}content", "is required, and must not be blank")
    check_size(f"{path}content", write.content, limits.max_content_bytes)
    for name, value, max_bytes in (
        ("value", write.value, limits.max_content_bytes),
        ("metadata", write.metadata, limits.max_metadata_bytes),
    ):
        if value:
            check_json(path + name, value, max_bytes=max_bytes, max_depth=limits.max_json_depth)


def _marks(space: Space, write: MemoryFields, path: str) -> Marks:
    replaced = queries.memories.parse_ids(write.supersedes, f"{path}supersedes")
    if any(ref.space != space.id for ref in replaced):
        raise Invalid.field(f"{path}supersedes", "must name memories of the same owner")
    return Marks(
        pinned=write.pinned if "pinned" in write.model_fields_set else None,
        supersedes=[ref.public("mem") for ref in replaced],
    )


def _asked_expiry(now: datetime, write: MemoryFields, path: str) -> datetime | None:
    if write.ttl_seconds and write.expires_at:
        raise Invalid.field(f"{path}ttl_seconds", "give this or expires_at, not both")
    if write.expires_at and write.expires_at <= now:
        raise Invalid.field(f"{path}expires_at", "must be in the future")
    return now + timedelta(seconds=write.ttl_seconds) if write.ttl_seconds else write.expires_at
