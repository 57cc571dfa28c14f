"""What mem0's clients send. An option that would have no effect here is refused."""

import ast
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from memory_api.core.errors import Invalid
from memory_api.core.validation import (
    LongList,
    Name,
    RecordId,
    Strict,
    Timezone,
    parse_time,
    validated,
)
from memory_api.interfaces.mem0.names import SCOPE_IDS, WILDCARD

_NO_EXTRACTION = "memories are the user's own words, and no prompt shapes them"
_NO_CATEGORIES = "memories get no categories, so use metadata"
# Each is refused unless it is off.
_UNSUPPORTED = {
    **dict.fromkeys(("custom_instructions", "agent_custom_instructions"), _NO_EXTRACTION),
    **dict.fromkeys(("includes", "excludes", "structured_data_schema"), _NO_EXTRACTION),
    **dict.fromkeys(("categories", "custom_categories"), _NO_CATEGORIES),
    "expiration_date": "the retention policy sets when memories expire",
    "show_expired": "an expired memory is destroyed",
    "enable_graph": "there is no graph",
    "immutable": "confirm a memory to have changes to it reviewed",
}


def unsupported(what: str, why: str) -> Invalid:
    return Invalid(f"{what}: is not supported by memsteward: {why}.", code="unsupported")


def _moment(given: Any) -> datetime:
    if type(given) not in (int, float):
        return parse_time(given)
    with suppress(ValueError, OverflowError, OSError):
        return datetime.fromtimestamp(given, UTC)
    raise ValueError("must be a Unix time in seconds")


def _literal(name: str) -> str:
    if name == WILDCARD:
        raise ValueError("must be one id, and no wildcard")
    return name


Moment = Annotated[datetime, BeforeValidator(_moment)]
Id = Annotated[Name, AfterValidator(_literal)]


class _Options(Strict):
    # These say who calls, or ask for the only form of reply that there is.
    source: Name | None = None
    version: Literal["v2", "v3"] | None = None
    output_format: Literal["v1.1"] | None = None

    @model_validator(mode="before")
    @classmethod
    def _supported(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        for name, why in _UNSUPPORTED.items():
            if given.get(name):
                raise unsupported(name, why)
        return {n: value for n, value in given.items() if not (value is None or n in _UNSUPPORTED)}


class _Scoped(_Options):
    """The ids may stand at the top, or in `filters`."""

    user_id: Id

    @model_validator(mode="before")
    @classmethod
    def _with_filters(cls, given: Any) -> Any:
        if not isinstance(given, dict) or given.get("filters") is None:
            return given
        merged = dict(given)
        for name, value in _ids(merged.pop("filters")):
            if merged.get(name) not in (None, value):
                raise Invalid.field(name, "is given twice, with different values")
            merged[name] = value
        return merged


def _ids(filters: Any) -> list[tuple[str, Any]]:
    if isinstance(filters, dict) and filters.keys() == {"AND"} and type(filters["AND"]) is list:
        return [pair for part in filters["AND"] for pair in _ids(part)]
    if not isinstance(filters, dict) or filters.keys() - {"user_id", *SCOPE_IDS}:
        raise Invalid.field("filters", f"takes only user_id, {', '.join(SCOPE_IDS)} here")
    return list(filters.items())


class Addition(_Scoped):
    messages: list[Any]
    agent_id: Id | None = None
    app_id: Id | None = None
    run_id: Id | None = None
    metadata: dict[str, Any] = {}
    timestamp: Moment | None = None
    timezone: Timezone | None = None
    infer: bool = True
    async_mode: bool = True  # Either way, a message is stored before the reply.


class Clearing(_Scoped):
    agent_id: Name | None = None
    app_id: Name | None = None
    run_id: Name | None = None

    @classmethod
    def of_query(cls, query: dict[str, Any]) -> "Clearing":
        """The Python client puts a dict in the query as its `repr`."""
        if query["filters"] is None:
            return validated(cls, query)
        try:
            filters = ast.literal_eval(query["filters"])
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            raise Invalid.field("filters", "cannot be read: give user_id beside it") from None
        # A None here is a variable that was not set, and must not widen the deletion.
        for name in (name for name, value in _ids(filters) if value is None):
            raise Invalid.field(f"filters.{name}", "must be a string")
        return validated(cls, {**query, "filters": filters})


class Selection(_Options):
    filters: dict[str, Any]
    latest_only: bool = False
    fields: list[Name] | None = Field(default=None, max_length=100)


class Listing(Selection):
    start_date: Moment | None = None
    end_date: str | None = None


class Search(Selection):
    query: str
    metadata: dict[str, Any] = {}
    top_k: int = Field(default=10, ge=1)
    threshold: float | None = Field(default=None, ge=0, le=1)
    rerank: bool = False
    reference_date: Moment | None = None
    keyword_search: bool = True  # Every search weighs words and meaning.


class Update(_Options):
    text: str | None = None
    metadata: dict[str, Any] | None = None
    timestamp: Moment | None = None


class _Named(Strict):
    memory_id: RecordId


class Batch(Strict):
    memories: LongList[_Named] = Field(min_length=1)
