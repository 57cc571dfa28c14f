"""The list of all tables and record types, which erasure, export and backups work from.

To add a table:

1. Declare it in this package, in the module of its subject, with its `Rules` (see `base`).
2. List it in `TABLES`.
3. Create it, with its row-level security policy, in a migration in `alembic/versions`.
4. If its rules name an export type, add that to `EXPORTERS` in `governance.export`.
5. Put its queries in `store.queries`.

To add a record type (something with an id that expires and is erased whole, as `CacheEntry` is):

6. Derive its table from `Record` and `Sealed`, and give it `lifecycle_indexes`.
7. Name it in `NodeType` and in `RECORD_TABLES`. `NodeType` is in `retention.cascade`, where
   `effect` says what becomes of it when its source is erased, corrected or expires.
8. Give its ids a `Prefix` in `core.ids`, and name it in `erasure.expiry`, for the audit log.
9. If retention rules apply to it, add it to `governance.retention.deadlines`.
10. For a receipt to count it, name it in `ErasureCounts`, `erasure.plan` and
    `queries.erasure_scope`, and add its reader to `queries.readable`.

Tests fail for a table whose rules, migration, policy or exporter is missing.
"""

from sqlalchemy.orm import configure_mappers

from memory_api.store.tables.audit import AuditEntry, FeedEvent, FeedHead, KnownPrefix
from memory_api.store.tables.base import Record, Row, Sealed
from memory_api.store.tables.conversations import ContextAsker, KnownMessage
from memory_api.store.tables.deployment import AppliedEntry, Deployment, ScrubTask
from memory_api.store.tables.erasure import (
    Cutoff,
    ErasedOrigin,
    Erasure,
    ErasureTarget,
    Guard,
    RedactionTask,
    RepeatedOrigin,
)
from memory_api.store.tables.governance import (
    HeldCopy,
    Hold,
    PolicyVersion,
    RequestNote,
    UserRequest,
)
from memory_api.store.tables.identity import (
    ApiKey,
    IdempotencyRecord,
    ProviderRow,
    SignIn,
    TenantRow,
)
from memory_api.store.tables.index import Chunk, IndexVersion, ReindexTask
from memory_api.store.tables.keys import DeploymentKey, RecordKey, TenantKey
from memory_api.store.tables.lineage import Edge
from memory_api.store.tables.memories import CacheEntry, Memory, Revision
from memory_api.store.tables.owners import Owner
from memory_api.store.tables.runs import (
    Action,
    Context,
    LostGrant,
    PromotionMark,
    Run,
    RunRecord,
    Snapshot,
    Step,
)
from retention.cascade import NodeType

# A table comes after those that it refers to.
TABLES: tuple[type[Row], ...] = (
    Deployment,
    DeploymentKey,
    AppliedEntry,
    ScrubTask,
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
    RepeatedOrigin,
    LostGrant,
    Owner,
    Memory,
    Revision,
    Chunk,
    IndexVersion,
    ReindexTask,
    CacheEntry,
    Run,
    Step,
    Snapshot,
    Action,
    RunRecord,
    PromotionMark,
    KnownMessage,
    Context,
    ContextAsker,
    UserRequest,
    RequestNote,
    HeldCopy,
    Guard,
    Edge,
    RecordKey,
)

TABLE_NAMES = [table.__table__.fullname for table in TABLES]
SEALED_TABLES = tuple(table for table in TABLES if issubclass(table, Sealed))

RECORD_TABLES: dict[NodeType, type[Record]] = {
    "memory": Memory,
    "cache": CacheEntry,
    "context": Context,
    "request": RequestNote,
    "run": Run,
}


def table_of(node_type: NodeType) -> type[Record]:
    return RECORD_TABLES["memory" if node_type in ("summary", "revision") else node_type]


# No row is tracked. Without the ORM's descriptors, a column is read as quickly as any attribute.
configure_mappers()
for _table in TABLES:
    for _column in _table.c:
        type.__delattr__(_table, _column.name)
