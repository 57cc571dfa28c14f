"""Requests and replies for runs, steps, leases and actions."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from memory_api.core.validation import Name, RecordId, Reference, Seconds, Strict
from memory_api.store.tables.runs import ActionStatus, RunStatus

Count = Annotated[int, Field(ge=0, le=10**12)]
LeaseId = Annotated[str, Field(max_length=256)]


class Budget(Strict):
    """The step that passes a cap is kept, and the run becomes `exhausted`."""

    steps: Count | None = None
    tokens: Count | None = None
    errors: Count | None = None
    seconds: Seconds | None = None


class RunRequest(Strict):
    owner: Name
    task: str
    state: Any = {}
    state_schema: Any = None
    budget: Budget | None = None
    parent_id: RecordId | None = None
    readers: list[Name] = Field(default=[], max_length=100, description="Principals or groups.")
    external_id: Reference | None = None
    metadata: dict[str, Any] = {}


class StepUsage(Strict):
    """What this step adds."""

    tokens: Count = 0
    errors: Count = 0
    seconds: float = Field(default=0, ge=0, le=10**9)


class StepRequest(Strict):
    expected_revision: int = Field(ge=0)
    messages: list[Any] = Field(
        default=[],
        description="In the form of OpenAI, Anthropic, Gemini, LangChain or the Vercel AI SDK.",
    )
    patch: list[Any] = Field(default=[], description="RFC 6902, against the state.")
    usage: StepUsage = StepUsage()
    lease: LeaseId | None = None


class LeaseRequest(Strict):
    ttl_seconds: Seconds
    lease: LeaseId | None = Field(default=None, description="The lease to renew.")


class FinishRequest(Strict):
    status: Literal["succeeded", "failed"]
    score: float | None = Field(default=None, ge=0, le=1)
    promote: bool = Field(default=False, description="Also promote, as with no candidates.")
    episodes: bool = Field(default=False, description="Also promote, with `episodes`.")
    lease: LeaseId | None = Field(default=None, description="If given, no other may be in force.")


class ActionClaim(Strict):
    tool: Name
    args: Any
    needs_approval: bool = False
    claimant: Name | None = Field(
        default=None,
        description="A random value for one claim and its retries. If a 201 is lost on its way, "
        "the retry gets it again, for as long as the action is only `attempted`.",
    )


class ActionReport(Strict):
    """What is left out stays as an earlier report had it."""

    result: Any = None
    external_id: Reference | None = None


class ActionView(BaseModel):
    """An owner who cannot open the run is shown no `result` or `external_id`."""

    key: str
    tool: str
    status: ActionStatus
    args: Any = None
    result: Any = None
    external_id: str | None = None
    approved_at: datetime | None
    created_at: datetime
    updated_at: datetime


class Usage(BaseModel):
    steps: int
    tokens: int
    errors: int
    seconds: float = Field(description="From the start to the last step, or as reported if more.")


class RunView(BaseModel):
    id: str
    owner: str
    revision: int
    status: RunStatus
    task: str
    state: Any
    state_schema: Any
    usage: Usage
    budget: dict[str, int | float]
    message_count: int
    obligations: list[ActionView] | None = Field(
        description="The oldest 100 open actions. Null at an earlier revision."
    )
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


class ChildView(BaseModel):
    id: str
    status: RunStatus
    score: float | None
    result: Any = Field(description="The child's last state. Null while it is running.")


class MessageView(BaseModel):
    number: int
    message: Any


class LeaseView(BaseModel):
    lease: str
    expires_at: datetime
