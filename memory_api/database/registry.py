"""Every table. Erasure, export, backups and the walls all work from this list."""

from sqlalchemy.orm import configure_mappers

from memory_api.actions.tables import Action
from memory_api.audit.tables import AuditEntry
from memory_api.cache.tables import CacheEntry
from memory_api.console.tables import SignIn
from memory_api.contexts.tables import Context
from memory_api.database.columns import Record, Row
from memory_api.database.tables import Deployment
from memory_api.erasure.tables import Cutoff, ErasedOrigin, Erasure, ErasureTarget
from memory_api.events.tables import FeedEvent, FeedHead, KnownPrefix
from memory_api.governance.tables import PolicyVersion
from memory_api.holds.tables import HeldCopy, Hold
from memory_api.idempotency.tables import IdempotencyRecord
from memory_api.identity.tables import ApiKey, TenantRow
from memory_api.ledger.tables import LedgerMark
from memory_api.lineage.tables import Edge
from memory_api.memories.tables import Memory, Revision
from memory_api.oidc.tables import ProviderRow
from memory_api.owners.tables import Owner
from memory_api.promotion.tables import PromotionMark
from memory_api.recall.tables import Block, Chunk, PackingTask
from memory_api.redaction.tables import RedactionTask
from memory_api.reindexing.tables import ReindexTask
from memory_api.requests.tables import RequestNote, UserRequest
from memory_api.run_records.tables import RunRecord
from memory_api.runs.tables import Run, Snapshot, Step
from memory_api.scrubbing.tables import Remains
from memory_api.sealing.tables import DeploymentKey, RecordKey, TenantKey
from retention.cascade import NodeType

# A table comes after those that it refers to.
TABLES: tuple[type[Row], ...] = (
    Deployment,
    DeploymentKey,
    LedgerMark,
    Remains,
    TenantRow,
    TenantKey,
    ApiKey,
    SignIn,
    ProviderRow,
    PolicyVersion,
    AuditEntry,
    FeedEvent,
    FeedHead,
    KnownPrefix,
    IdempotencyRecord,
    Hold,
    Erasure,
    ErasureTarget,
    RedactionTask,
    Cutoff,
    ErasedOrigin,
    Owner,
    Memory,
    Revision,
    Chunk,
    Block,
    PackingTask,
    ReindexTask,
    CacheEntry,
    Run,
    Step,
    Snapshot,
    Action,
    RunRecord,
    PromotionMark,
    Context,
    UserRequest,
    RequestNote,
    HeldCopy,
    Edge,
    RecordKey,
)

RECORD_TABLES: dict[NodeType, type[Record]] = {
    "memory": Memory,
    "cache": CacheEntry,
    "context": Context,
    "request": RequestNote,
    "run": Run,
}


def table_of(node_type: NodeType) -> type[Record]:
    return RECORD_TABLES["memory" if node_type in ("summary", "revision") else node_type]


# Rows made by `Row.new` cannot be read until SQLAlchemy has set up their attributes.
configure_mappers()
