"""The requests and replies of reading, replacing and trying policies."""

from datetime import datetime
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import BaseModel, ConfigDict, Field

from memory_api.core.validation import Name
from memory_api.memory.schemas import MemoryFields, ReasonView
from policies.access import Role, Sensitivity

PolicyKind = Literal["write", "retention"]
Examples = Annotated[
    dict[str, list[str]], Field(description="By rule, the ids of up to three memories it matches.")
]


class PolicyStamp(BaseModel):
    """What the server adds to a policy. A PUT passes these over."""

    version: int = Field(description="0 is the shipped default.")
    created_at: datetime | None
    created_by: UUID | None = Field(description="The id of the admin's key.")


class PolicyView(PolicyStamp):
    model_config = ConfigDict(extra="allow")

    rules: list[dict[str, Any]]


class RuleWarning(BaseModel):
    """A rule that is accepted, but may not do what was meant."""

    rule: str
    position: int = Field(description="Counted from 1.")
    message: str


class SavedPolicy(PolicyView):
    warnings: list[RuleWarning]


class RuleImpact(BaseModel):
    name: str
    matches: int = Field(default=0, description="Stored records that the rule would touch.")


class RetentionRuleImpact(RuleImpact):
    expire_at_once: int = 0
    archive_at_once: int = 0
    review_at_once: int = 0


class RetentionImpact(BaseModel):
    dry_run: Literal[True] = True
    rules: list[RetentionRuleImpact]
    examples: Examples = {}
    warnings: list[RuleWarning] = []
    examined: int = 0
    expire_at_once: int = Field(
        default=0, description="Each record once, however many rules expire it."
    )
    derived_at_once: int = Field(default=0, description="Further records that would go with those.")
    archive_at_once: int = Field(default=0, description="Memories that would leave search now.")
    expire_within_a_day: int = Field(
        default=0,
        description="Memories, revisions and runs that the policy in force would keep for longer.",
    )
    short_lived_rules: list[str] = Field(
        default=[], description="Those that give memories a life under a day."
    )
    would_destroy: bool = Field(default=False, description="Whether a PUT needs `confirm`.")


class WriteImpact(BaseModel):
    """What would become of the stored memories if they were written again."""

    dry_run: Literal[True] = True
    rules: list[RuleImpact]
    examples: Examples = {}
    warnings: list[RuleWarning] = []
    examined: int
    outcomes: dict[str, int]


class Sample(MemoryFields):
    """A write to try out."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"content": "Mail me at alice@example.org."}]}
    )

    owner: Name = "user:sample"
    role: Role = "agent"
    promoted: bool = False
    rewords_user: bool = False
    from_other_owner: bool = False
    policy: dict[str, Any] | str | None = Field(
        default=None,
        description="A proposed policy, as an object or as YAML text. Else the one in force.",
    )


class TrialResult(BaseModel):
    outcome: Literal["stored", "review", "rejected"]
    reasons: list[ReasonView]
    sensitivity: Sensitivity
    kept: dict[str, Any] | None = Field(description="The fields after redaction, if any are kept.")
