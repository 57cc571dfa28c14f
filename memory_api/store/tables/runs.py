"""Runs with their steps, snapshots, actions, records, promotions and contexts."""

from datetime import datetime
from typing import Any, ClassVar, Literal, NotRequired, TypedDict
from uuid import UUID

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY
from sqlmodel import Field, SQLModel

from memory_api.core.ids import Ref
from memory_api.store.tables.base import (
    OnErasure,
    Record,
    RowSecurity,
    Rules,
    Sealed,
    SpaceRow,
    bigint,
    column,
    json,
    lifecycle_indexes,
    moment,
    partial_index,
    text,
    texts,
)
from policies.access import Sensitivity
from retention.shapes import Shape

RunStatus = Literal["running", "exhausted", "succeeded", "failed"]

ActionStatus = Literal["awaiting_approval", "attempted", "confirmed", "completed", "failed"]

IS_OPEN = "status NOT IN ('completed', 'failed')"


class Progress(SQLModel):
    """A run's totals. Each step keeps them as they were just after it."""

    status: RunStatus = text(default="running")
    message_count: int = bigint(default=0)
    patch_count: int = bigint(default=0)
    tokens: int = bigint(default=0)
    errors: int = bigint(default=0)
    seconds: float = 0.0

    def progress(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in Progress.model_fields}


class Conversation(TypedDict):
    """What a run keeps besides, if it is a conversation's."""

    before: int  # How many messages its earlier runs had.
    clearance: Sensitivity  # Its maker's.
    contexts: dict[str, int]  # For each `ContextAsker.asker`, the last context that it has read.
    last_said: NotRequired[int]  # The number of the latest message of a user.


class Run(Progress, Record, Sealed, table=True):
    """An agent's run. The payload holds `task`, `metadata`, `external_id` and `state_schema`."""

    __tablename__ = "runs"
    __table_args__ = (
        *lifecycle_indexes("runs"),
        sa.Index("runs_listing", "tenant_id", "id"),
        partial_index("runs_external", "space", "external_hash", where="external_hash IS NOT NULL"),
    )
    rules: ClassVar[Rules] = Rules(
        RowSecurity.SPACE, OnErasure.WITH_RECORD, export="run", rebuilt=("told_secrets",)
    )
    shape: ClassVar[Shape] = {"external_id": "fixed", "state_schema": "schema"}

    maker: str = text()  # A concealed name, as are the readers.
    readers: list[str] = texts()
    external_hash: bytes | None = None
    parent_space: UUID | None = None
    parent_id: int | None = bigint(default=None)
    budget: dict[str, float] = json()
    revision: int = bigint(default=0)
    action_count: int = bigint(default=0)
    record_count: int = bigint(default=0)  # Of all that were ever put.
    has_token_records: bool = False  # Then a model may have written any message in them.
    reported_seconds: float = 0.0
    score: float | None = None
    lease: UUID | None = None
    lease_until: datetime | None = moment(default=None)
    updated_at: datetime = moment()
    finished_at: datetime | None = moment(default=None)
    guards: list[int] | None = column(ARRAY(sa.BigInteger), default=None)  # Ids of `Guard`s.
    # By the id of a memory: how far the run had come when it was withdrawn, as a `Reached`.
    withdrawals: dict[str, list[int]] | None = json(default=None)
    only_by_tokens: bool = False  # No key has written to it, so a token may delete it.
    conversation: dict[str, Any] | None = json(default=None)  # A `Conversation`.
    told_secrets: bytes | None = None  # Keyed hashes of them, so backups leave it out.

    @property
    def first_message(self) -> int:
        return 1 + (int(self.conversation["before"]) if self.conversation else 0)

    @property
    def public_id(self) -> str:
        return self.ref.public("run")

    @property
    def parent(self) -> Ref | None:
        if self.parent_space is None or self.parent_id is None:
            return None
        return Ref(self.parent_space, self.parent_id)


class RunPart(Sealed):
    """A sealed row that goes with its run. `shape` tells words from structure in its payload."""

    shape: ClassVar[Shape] = "data"

    record_id: int = bigint(primary_key=True)

    @classmethod
    def address(cls, run: Run) -> dict[str, Any]:
        return {"space": run.space, "tenant_id": run.tenant_id, "record_id": run.id}


def belongs_to_run(table: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(
        ["space", "record_id"], ["runs.space", "runs.id"], f"{table}_run"
    )


class Step(Progress, RunPart, table=True):
    """A step, with `messages` and `patch` as payload. Revisions count from 1, without gaps."""

    __tablename__ = "run_steps"
    __table_args__ = (
        belongs_to_run("run_steps"),
        partial_index(
            "run_steps_messages", "space", "record_id", "message_count", where="new_messages > 0"
        ),
        partial_index("run_steps_patches", "space", "record_id", "patch_count", where="has_patch"),
    )
    rules: ClassVar[Rules] = Rules(RowSecurity.SPACE, OnErasure.WITH_RECORD, export="run_step")
    shape: ClassVar[Shape] = {"messages": "message", "patch": "patch"}

    revision: int = bigint(primary_key=True)
    new_messages: int
    has_patch: bool
    by_token: bool  # A token is in a model's hands, whatever roles its messages claim.
    created_at: datetime = moment()

    @property
    def first_message(self) -> int:
        return self.message_count - self.new_messages + 1


class Snapshot(RunPart, table=True):
    """A copy of a run's `state`, as payload, after its first `patch_count` patches."""

    __tablename__ = "run_snapshots"
    __table_args__ = (belongs_to_run("run_snapshots"),)
    rules: ClassVar[Rules] = Rules(RowSecurity.SPACE, OnErasure.WITH_RECORD, export="run_state")

    patch_count: int = bigint(primary_key=True)


class Action(RunPart, table=True):
    """A tool call. The payload holds `key`, `tool`, `args`, `result` and `external_id`."""

    __tablename__ = "run_actions"
    __table_args__ = (
        belongs_to_run("run_actions"),
        sa.Index("run_actions_key", "space", "record_id", "key_hash", unique=True),
        partial_index("run_actions_open", "space", "record_id", "number", where=IS_OPEN),
    )
    rules: ClassVar[Rules] = Rules(
        RowSecurity.SPACE, OnErasure.WITH_RECORD, export="run_action", rebuilt=("fingerprint",)
    )
    shape: ClassVar[Shape] = {"key": "fixed", "tool": "fixed"}

    number: int = bigint(primary_key=True)
    key_hash: bytes
    fingerprint: bytes | None  # A keyed hash of the call as claimed, so backups leave it out.
    claimant_hash: bytes | None = None  # Of the claim that was told to act.
    status: ActionStatus = text()
    needs_approval: bool = False
    approved_at: datetime | None = moment(default=None)
    created_at: datetime = moment()
    updated_at: datetime = moment()


class LostGrant(SpaceRow, table=True):
    """An action that the ledger knows to be spent, and that this database may have forgotten."""

    __tablename__ = "lost_grants"
    rules: ClassVar[Rules] = Rules(RowSecurity.TENANT, OnErasure.KEPT, export=None)

    grant_hash: bytes = Field(primary_key=True)
    has_failed: bool


class RunRecord(RunPart, table=True):
    """A run's `name` and `value` pair. Both are sealed, so order is kept in `position`."""

    __tablename__ = "run_records"
    __table_args__ = (
        belongs_to_run("run_records"),
        sa.Index("run_records_name", "space", "record_id", "name_hashes", unique=True),
        sa.Index("run_records_order", "space", "record_id", "position", "number"),
    )
    rules: ClassVar[Rules] = Rules(RowSecurity.SPACE, OnErasure.WITH_RECORD, export="run_record")
    shape: ClassVar[Shape] = {"name": "fixed", "value": "marked"}

    number: int = bigint(primary_key=True)  # Each put takes the next one.
    name_hashes: bytes  # See `queries.run_records`.
    position: int = bigint()
    by_token: bool = False
    created_at: datetime = moment()


class PromotionMark(SpaceRow, table=True):
    """A revision at which a run was promoted, so that its origins can be found again."""

    __tablename__ = "promotion_marks"
    __table_args__ = (belongs_to_run("promotion_marks"),)
    rules: ClassVar[Rules] = Rules(RowSecurity.SPACE, OnErasure.WITH_RECORD, export=None)

    record_id: int = bigint(primary_key=True)
    revision: int = bigint(primary_key=True)
    # The messages that it looked through: none, if it had candidates.
    examined_after: int = bigint(primary_key=True)
    examined_through: int = bigint(primary_key=True)
    with_episodes: bool = Field(default=False, primary_key=True)


class Context(Record, Sealed, table=True):
    """A context built for a prompt. The payload holds its `text`, `tokens` and `memory_ids`.

    It lives in its run's space, or else in that of the first memory that it shows.
    """

    __tablename__ = "contexts"
    __table_args__ = (
        *lifecycle_indexes("contexts"),
        partial_index("contexts_of_run", "space", "run_id", "id", where="run_id IS NOT NULL"),
    )
    rules: ClassVar[Rules] = Rules(RowSecurity.SPACE, OnErasure.WITH_RECORD, export="context")

    run_id: int | None = bigint()
    run_revision: int | None

    @property
    def run(self) -> Ref | None:
        return None if self.run_id is None else Ref(self.space, self.run_id)
