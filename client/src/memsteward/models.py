"""What the service answers.

A newer server may add fields, which are kept as attributes, and choices, hence each `| str`.
"""

from datetime import datetime
from typing import Any, Literal, TypeAlias

from pydantic import BaseModel, ConfigDict, Field

Kind: TypeAlias = Literal["fact", "preference", "episode", "procedure", "summary"]
Source: TypeAlias = Literal["user", "document", "import", "tool", "model"]
Sensitivity: TypeAlias = Literal["normal", "personal", "restricted"]
Role: TypeAlias = Literal["admin", "agent", "user"]
MemoryStatus: TypeAlias = Literal["active", "pending"]
RunStatus: TypeAlias = Literal["running", "exhausted", "succeeded", "failed"]
ActionStatus: TypeAlias = Literal[
    "awaiting_approval", "attempted", "confirmed", "completed", "failed"
]
RequestType: TypeAlias = Literal["correction", "erasure", "export"]
RequestStatus: TypeAlias = Literal["open", "completed", "declined"]


class Reply(BaseModel):
    model_config = ConfigDict(extra="allow", hide_input_in_errors=True)


class Reason(Reply):
    rule: str
    action: str
    detail: str


class Provenance(Reply):
    source: Source | str
    ref: str | None
    speaker: str | None
    episode: str | None
    origin: str | None
    derived_from: list[str]
    written_by: str
    confirmed_by: str | None
    run_id: str | None
    message: int | None


class Marks(Reply):
    pinned: bool | None
    supersedes: list[str]
    unlinks: bool


class Memory(Reply):
    id: str
    revision: int
    owner: str
    content: str
    kind: Kind | str
    key: str | None
    namespace: list[str]
    value: Any
    index: bool
    tags: list[str]
    metadata: dict[str, Any]
    subjects: list[str]
    readers: list[str]
    purposes: list[str]
    sensitivity: Sensitivity | str
    provenance: Provenance
    status: MemoryStatus | str
    trust: Literal["confirmed", "stated", "unconfirmed"] | str
    reasons: list[Reason]
    pending_revision: int | None
    outcome_score: float | None
    observed_at: datetime
    created_at: datetime
    updated_at: datetime
    superseded_at: datetime | None
    review_at: datetime | None
    archived: bool
    expires_at: datetime | None
    pinned: bool
    superseded_by: str | None
    proposes: Marks | None


class WriteResult(Reply):
    outcome: Literal["stored", "review", "duplicate", "rejected"] | str
    reasons: list[Reason]
    memory: Memory | None


class Written(WriteResult):
    """The result of a single write, which raises `Rejected` instead of lacking a memory."""

    memory: Memory


class Added(Reply):
    """What new messages made of memory, and the ids of what their user asked to forget."""

    run_id: str
    results: list[WriteResult]
    withdrawn: list[str]


class Lineage(Reply):
    sources: list[str]
    derived: list[str]
    read_by_runs: list[str]


class Hit(Reply):
    memory: Memory
    score: float | None
    relevance: float | None = None
    passage: str | None = None


class Namespace(Reply):
    owner: str
    namespace: list[str]
    memories: int


class Context(Reply):
    id: str
    text: str
    tokens: int
    memory_ids: list[str]
    run_id: str | None = None
    run_revision: int | None = None
    created_at: datetime | None = None
    expires_at: datetime | None = None


class Profile(Reply):
    text: str
    tokens: int
    memory_ids: list[str]


class Cached(Reply):
    value: Any
    cached_at: datetime
    expires_at: datetime


class Action(Reply):
    key: str
    tool: str
    status: ActionStatus | str
    args: Any = None
    result: Any = None
    external_id: str | None = None
    approved_at: datetime | None
    created_at: datetime
    updated_at: datetime


class Claim(Reply):
    may_act: bool
    action: Action


class Usage(Reply):
    steps: int
    tokens: int
    errors: int
    seconds: float


class RunView(Reply):
    id: str
    owner: str
    revision: int
    status: RunStatus | str
    task: str
    state: Any
    state_schema: Any
    usage: Usage
    budget: dict[str, int | float]
    message_count: int
    obligations: list[Action] | None
    parent_id: str | None
    made_by: str
    readers: list[str]
    external_id: str | None
    metadata: dict[str, Any]
    score: float | None
    leased_until: datetime | None
    created_at: datetime
    updated_at: datetime
    finished_at: datetime | None
    expires_at: datetime | None


class ChildRun(Reply):
    id: str
    status: RunStatus | str
    score: float | None
    result: Any


class Message(Reply):
    number: int
    message: Any


class Lease(Reply):
    lease: str
    expires_at: datetime


class Record(Reply):
    name: str
    value: Any
    position: int
    created_at: datetime


class RecordCounts(Reply):
    put: int
    deleted: int


class ErasureCounts(Reply):
    memories: int
    summaries: int
    embeddings: int
    cache_entries: int
    runs: int
    runs_redacted: int
    contexts: int
    episodes_redacted: int = 0
    memories_redacted: int = 0


class Erasure(Reply):
    id: str
    kind: str | None = None
    status: Literal["planned", "in_progress", "held", "completed", "withdrawn"] | str
    counts: ErasureCounts
    withdrawn: list[str] = []
    memory_ids: list[str] | None = None
    redacted_ids: list[str] | None = None
    receipt: str | None = None
    created_at: datetime
    completed_at: datetime | None


class Chat(Reply):
    run_id: str
    opening: str
    is_conversation: bool
    created_at: datetime
    updated_at: datetime
    expires_at: datetime | None


class ChatMessage(Reply):
    number: int
    role: str
    speaker: str | None
    content: str
    created_at: datetime


class RedactedMessage(ChatMessage):
    run_id: str
    after: str


class RedactedMemory(Reply):
    id: str
    before: str
    after: str


class ErasurePreview(Reply):
    counts: ErasureCounts
    memories: list[Memory]
    redacted_memories: list[RedactedMemory]
    chats: list[Chat]
    redacted_messages: list[RedactedMessage]
    has_more: bool
    seen: str


class Rejection(Reply):
    id: str
    revision: int
    memory: Memory | None
    erasure: Erasure | None = None


class Hold(Reply):
    id: str
    owner: str | None
    reason: str | None
    created_at: datetime
    released_at: datetime | None


class UserRequest(Reply):
    id: str
    type: RequestType | str
    status: RequestStatus | str
    owner: str | None
    memory_id: str | None
    content: str | None
    reason: str | None = None
    erasure_ids: list[str]
    overdue: bool
    created_at: datetime
    due_at: datetime
    closed_at: datetime | None


class RuleWarning(Reply):
    rule: str
    position: int
    message: str


class Policy(Reply):
    """Only the reply to `put_policy` has `warnings`."""

    version: int
    rules: list[dict[str, Any]]
    created_at: datetime | None
    created_by: str | None
    warnings: list[RuleWarning] = []


class PolicyImpact(Reply):
    """Its other fields depend on the kind of policy."""

    examined: int
    rules: list[dict[str, Any]]
    examples: dict[str, list[str]] = {}
    warnings: list[RuleWarning] = []


class Trial(Reply):
    outcome: Literal["stored", "review", "rejected"] | str
    reasons: list[Reason]
    sensitivity: Sensitivity | str
    kept: dict[str, Any] | None


class AuditEntry(Reply):
    id: str
    at: datetime
    principal: str | None
    via: str | None = None
    key_id: str | None
    token_id: str | None
    action: str
    record_ids: list[str]
    counts: dict[str, int]
    sequence: int | None


class Event(Reply):
    type: Literal["erased", "expired", "corrected", "purged", "withdrawn", "redacted"] | str
    id: str
    revision: int
    at: datetime
    position: str


class NewKey(Reply):
    id: str
    key: str = Field(repr=False)
    expires_at: datetime | None
    warnings: list[str] = []


class ConsoleLink(Reply):
    url: str = Field(repr=False)
    expires_at: datetime


class OidcSettings(Reply):
    issuer: str
    audience: str | None
    other_audiences: list[str] = []
    client_id: str | None
    has_client_secret: bool
    scopes: list[str]
    subject_claim: str = "sub"
    owner_claim: str
    owner_prefix: str
    role_claim: str
    admin_roles: list[str]
    agent_roles: list[str]
    groups_claim: str | None
    group_prefix: str
    shared_owners: list[str]
    redirect_uri: str
    sign_in_url: str


class Key(Reply):
    id: str
    tenant: str
    role: Role | str
    principal: str
    owners: list[str] | None
    owner_prefixes: list[str] | None
    read_owners: list[str] = []
    groups: list[str]
    clearance: Sensitivity | str
    purposes: list[str]
    console_links: bool
    read_only: bool
    is_token: bool
    expires_at: datetime | None


class Owner(Reply):
    owner: str
    memories: int


class Person(Owner):
    mentioned_in: int


class OwnerMatches(Reply):
    items: list[Person]
    has_more: bool
