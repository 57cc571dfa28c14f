"""The request and the reply of adding to a conversation."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from memory_api.core.validation import Label, Name, Reference, Strict, Time, Timezone
from memory_api.memory.schemas import WriteResult
from policies.access import Sensitivity

MOST_MESSAGES = 10_000

_EXAMPLE: dict[str, Any] = {
    "owner": "user:alice",
    "conversation": "chat-7",
    "messages": [{"role": "user", "content": "I'm vegetarian. Any ideas for tonight?"}],
}


class ConversationRequest(Strict):
    """The labels, `tags` and `metadata` go on each memory that this call makes."""

    model_config = ConfigDict(json_schema_extra={"examples": [_EXAMPLE]})

    owner: Name
    conversation: Reference = Field(description="Its name, among this owner's conversations.")
    messages: list[Any] = Field(
        min_length=1,
        max_length=MOST_MESSAGES,
        description="The new messages, the last few turns or the whole history.",
    )
    observed_at: Time | None = Field(default=None, description="When the new ones were said.")
    timezone: Timezone | None = Field(default=None, description="The owner's, from now on.")
    readers: list[Name] = Field(default=[], max_length=100)
    purposes: list[Label] = Field(default=[], max_length=100)
    sensitivity: Sensitivity = "normal"
    tags: list[Label] = Field(default=[], max_length=100)
    metadata: dict[str, Any] = {}
    episodes: bool = Field(default=True, description="False keeps only lasting statements.")
    assistant: bool = Field(default=False, description="Keep the assistant's messages too.")
    from_start: bool = Field(
        default=False,
        description="Nothing came before these messages. So if the first repeats the user's latest,"
        " it is being answered again.",
    )


class ConversationResult(BaseModel):
    run_id: str
    results: list[WriteResult] = Field(description="One for each memory of the new messages.")
    withdrawn: list[str] = Field(description="The memories that the user asked to forget.")
