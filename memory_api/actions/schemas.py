from datetime import datetime
from typing import Any

from pydantic import BaseModel

from memory_api.actions.tables import ActionStatus
from memory_api.web.fields import Name, Reference, Strict


class Claim(Strict):
    tool: Name
    args: Any
    needs_approval: bool = False


class Report(Strict):
    """What is left out stays as an earlier report had it."""

    result: Any = None
    external_id: Reference | None = None


class ActionView(BaseModel):
    """An owner who cannot open the run is shown no `args`, `result` or `external_id`."""

    key: str
    tool: str
    status: ActionStatus
    args: Any = None
    result: Any = None
    external_id: str | None = None
    approved_at: datetime | None
    created_at: datetime
    updated_at: datetime
