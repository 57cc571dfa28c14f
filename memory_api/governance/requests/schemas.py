"""The bodies and replies of the routes for users' requests."""

from datetime import datetime
from typing import Annotated
from uuid import UUID

from pydantic import BaseModel, Field

from memory_api.core.validation import Name, RecordId, Reference, Strict
from memory_api.store.tables.governance import RequestStatus, RequestType

Content = Annotated[str, Field(min_length=1)]


class NewRequest(Strict):
    type: RequestType
    owner: Name | None = Field(default=None, description="For whom an admin files it.")
    memory_id: RecordId | None = None
    content: Content | None = Field(
        default=None, description="The right text, for a correction. Otherwise a note to the admin."
    )


class RequestCompletion(Strict):
    content: Content | None = Field(default=None, description="Replaces a correction's wording.")
    expected_revision: int | None = Field(
        default=None, ge=1, description="The newest revision, if the memory has changed since."
    )
    seen: str | None = Field(
        default=None, max_length=100, description="A preview's, to erase no more than it showed."
    )


class RequestDecline(Strict):
    reason: Reference | None = Field(default=None, description="The requester sees it.")


class RequestView(BaseModel):
    id: UUID
    type: RequestType
    status: RequestStatus
    owner: str | None = Field(description="Who asked, for as long as anything is kept for them.")
    memory_id: str | None
    content: str | None = Field(description="Only while the request is open.")
    reason: str | None = Field(description="Why it was declined.")
    erasure_ids: list[UUID] = Field(description="The erasures that it began.")
    overdue: bool
    created_at: datetime
    due_at: datetime
    closed_at: datetime | None
