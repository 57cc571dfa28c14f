"""Screen a write before it is stored: check it, apply the write policy, and embed what is kept."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any, cast

from memory_api.core.errors import Invalid
from memory_api.core.ids import Ref
from memory_api.core.validation import check_json, check_size
from memory_api.memory.schemas import Marks, MemoryFields, MemoryWrite
from memory_api.ml.embedding.reuse import ReusingEmbedder, Vectors
from memory_api.ml.ranking.entries import ChunkEntry
from memory_api.store import queries
from memory_api.store.caller import Caller, Space
from memory_api.store.payload import Fields, Payload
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


@dataclass(frozen=True)
class Amendment:
    """Makes a draft a change to one revision of one memory."""

    memory: Ref
    revision: int
    payload: Payload
    purge_history: bool
    key_id: int  # Of that payload, which a redaction replaces.
    only_marks: bool = False


@dataclass(frozen=True)
class Draft:
    """A write that is authorized and within the limits, but not yet screened."""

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


@dataclass(frozen=True)
class Screened:
    """A draft that the write policy has seen. Only these can be stored."""

    draft: Draft  # Its fields are redacted.
    proposal: Proposal
    decision: Decision
    chunks: Sequence[ChunkEntry] = ()


def from_write(services: Services, caller: Caller, write: MemoryWrite, path: str = "") -> Draft:
    space = caller.space_to_write(write.owner, f"{path}owner")
    return from_fields(services, caller, space, write, path)


def from_fields(
    services: Services, caller: Caller, space: Space, write: MemoryFields, path: str = ""
) -> Draft:
    _check_limits(services, write, path)
    provenance = write.provenance
    return Draft(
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
    return with_chunks(services, caller, [decided(caller, draft) for draft in drafts])


def with_chunks(services: Services, caller: Caller, writes: Sequence[Screened]) -> list[Screened]:
    screened = list(writes)
    indexed = [
        position
        for position, item in enumerate(screened)
        if item.draft.index and item.decision.verdict != "reject"
    ]
    documents = [(screened[n].draft.space.id, screened[n].draft.fields) for n in indexed]
    made = next((item.draft.vectors for item in screened if item.draft.vectors), None)
    embedder = ReusingEmbedder(services.embedder, made)
    entries = queries.index.entries_for(embedder, caller.tenant.keys, documents)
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
