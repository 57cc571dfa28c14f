"""The optional fields of requests, as keyword arguments and plain dictionaries."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any, Required, TypeAlias, TypedDict

from memsteward.models import Kind, Role, Sensitivity, Source

Time: TypeAlias = date | str
"""A `datetime`, a `date` or RFC 3339 text. Without an offset, it is UTC."""

Names: TypeAlias = list[str] | tuple[str, ...]


class ProvenanceFields(TypedDict, total=False):
    source: Source
    ref: str
    speaker: str
    episode: str
    origin: str
    derived_from: Names


class MemoryFields(TypedDict, total=False):
    kind: Kind
    key: str | None
    namespace: Names
    value: Any
    index: bool
    tags: Names
    metadata: Mapping[str, Any]
    subjects: Names
    readers: Names
    purposes: Names
    sensitivity: Sensitivity
    provenance: ProvenanceFields
    observed_at: Time | None
    expires_at: Time | None
    ttl_seconds: float | None
    pinned: bool
    supersedes: Names


class NewMemory(MemoryFields, total=False):
    owner: Required[str]
    content: str


class MemoryChange(MemoryFields, total=False):
    content: str
    purge_history: bool
    superseded_by: None


class ConversationFields(TypedDict, total=False):
    observed_at: Time | None
    timezone: str | None
    readers: Names
    purposes: Names
    sensitivity: Sensitivity
    tags: Names
    metadata: Mapping[str, Any]
    episodes: bool
    assistant: bool
    from_start: bool


class Sample(MemoryFields, total=False):
    owner: str
    role: Role
    promoted: bool
    rewords_user: bool
    from_other_owner: bool
    policy: Mapping[str, Any] | str


class Filter(TypedDict, total=False):
    kinds: Sequence[Kind]
    tags: Names
    sources: Sequence[Source]
    observed_after: Time
    observed_before: Time
    min_outcome_score: float
    metadata: Mapping[str, Any]
    value: Mapping[str, Any]
    key: str
    namespace: Names


class SearchFields(TypedDict, total=False):
    limit: int
    offset: int
    filter: Filter | None
    namespace_prefix: Names | None
    unindexed: bool
    min_relevance: float | None
    asked_at: Time | None
    timezone: str | None
    rerank: bool


class Budget(TypedDict, total=False):
    steps: int
    tokens: int
    errors: int
    seconds: float


class RunFields(TypedDict, total=False):
    state: Any
    state_schema: Any
    budget: Budget | None
    parent_id: str | None
    readers: Names
    external_id: str | None
    metadata: Mapping[str, Any]


class StepUsage(TypedDict, total=False):
    tokens: int
    errors: int
    seconds: float


class StepFields(TypedDict, total=False):
    messages: Sequence[Any]
    patch: Sequence[Mapping[str, Any]]
    usage: StepUsage


class Candidate(TypedDict, total=False):
    message: int
    pointer: str
    content: str
    kind: Kind
    key: str


class Report(TypedDict, total=False):
    result: Any
    external_id: str | None


class RecordPut(TypedDict, total=False):
    name: Required[str]
    value: Required[Any]
    position: int
    if_absent: bool


class Mentions(TypedDict):
    owner: str
    text: str


class MessageAddress(TypedDict):
    run_id: str
    number: int


class ErasureTarget(TypedDict, total=False):
    memory_ids: Names
    owner: str
    subject: str
    run_id: str
    provenance_ref: str
    mentions: Mentions
    message: MessageAddress


class KeyFields(TypedDict, total=False):
    owners: Names
    owner_prefixes: Names
    read_owners: Names
    groups: Names
    clearance: Sensitivity
    purposes: Names
    console_links: bool
    expires_at: Time | None


class OidcFields(TypedDict, total=False):
    audience: str | None
    other_audiences: Names
    client_id: str | None
    client_secret: str | None
    scopes: Names
    subject_claim: str
    owner_claim: str
    owner_prefix: str
    role_claim: str
    admin_roles: Names
    agent_roles: Names
    groups_claim: str | None
    group_prefix: str
    shared_owners: Names


def listed(names: str | Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)
