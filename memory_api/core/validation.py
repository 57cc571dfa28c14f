"""Field types and size checks that request schemas share."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache
from typing import Annotated, Any, TypeVar
from zoneinfo import available_timezones

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from memory_api.core.errors import Invalid, TooLarge, field_path
from memory_api.core.json_text import deeper_than, to_json

_Item = TypeVar("_Item")

_RFC_3339 = re.compile(
    r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,12})?)?(Z|[+-]\d\d:?\d\d)?)?", re.ASCII
)
_MOST_FIELDS = 100
_CENTURY_IN_SECONDS = 100 * 366 * 86_400
Seconds = Annotated[float, Field(gt=0, le=_CENTURY_IN_SECONDS)]
Name = Annotated[str, Field(min_length=1, max_length=256)]
Reference = Annotated[str, Field(min_length=1, max_length=2048)]
# For a list that may be long: its first fault is reported, not an error for each of millions.
LongList = Annotated[list[_Item], Field(fail_fast=True)]

_Schema = TypeVar("_Schema", bound=BaseModel)
_MOST_ERRORS = 20

RecordId = Annotated[str, Field(max_length=128)]
RecordIds = Annotated[list[RecordId], Field(max_length=1000)]


class Strict(BaseModel):
    """A request: an unknown field or a value of the wrong type is refused, never ignored."""

    model_config = ConfigDict(extra="forbid", strict=True, hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _limit_fields(cls, given: Any) -> Any:
        """Refuse a flood of fields: pydantic would make an error of each, at 100 times its size."""
        if isinstance(given, dict) and len(given) > _MOST_FIELDS:
            raise ValueError("has too many unknown fields")
        return given


def parse_time(value: Any) -> datetime:
    """A time without an offset, or a bare date, is UTC."""
    try:
        if isinstance(value, str) and _RFC_3339.fullmatch(value.upper()):
            value = datetime.fromisoformat(value.upper())
        if isinstance(value, datetime):
            return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        pass  # Their messages repeat the input.
    raise ValueError("must be an RFC 3339 time, such as 2026-03-01T10:00:00Z")


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("must not contain U+0000")
    return text


def _known_zone(name: str) -> str:
    if name not in zone_names():
        raise ValueError("must be the IANA name of a time zone, such as Europe/Lisbon")
    return name


zone_names = cache(available_timezones)

Timezone = Annotated[str, Field(max_length=64), AfterValidator(_known_zone)]
Time = Annotated[datetime, BeforeValidator(parse_time)]
# Kept in the clear, in a column that cannot hold NUL.
Label = Annotated[Name, AfterValidator(_without_nul)]


def check_size(field: str, text: str, limit: int) -> None:
    if len(text.encode()) > limit:
        cause = f"must be at most {limit} bytes"
        raise TooLarge(f"{field}: {cause}", errors=[{"field": field, "cause": cause}])


def check_json(field: str, value: Any, *, max_bytes: int, max_depth: int) -> None:
    if deeper_than(value, max_depth):
        raise Invalid.field(field, f"must be nested at most {max_depth} levels deep")
    check_size(field, to_json(value), max_bytes)


def check_count(field: str, count: int, limit: int) -> None:
    if count > limit:
        raise Invalid.field(field, f"must be at most {limit}")


def invalid(faults: Sequence[Any], *, skip: int = 0) -> Invalid:
    """A problem from pydantic's errors, less the first `skip` parts of each location."""
    errors = [
        {
            "field": field_path(fault["loc"][skip:]),
            "cause": "unknown field"
            if fault["type"] == "extra_forbidden"
            else fault["msg"].removeprefix("Value error, "),
        }
        for fault in faults[:_MOST_ERRORS]
    ]
    return Invalid("; ".join(f"{e['field']}: {e['cause']}" for e in errors), errors=errors)


def validated(schema: type[_Schema], fields: Any) -> _Schema:
    """Validate input that does not come through FastAPI, with the same checks and errors."""
    try:
        return schema.model_validate(fields)
    except ValidationError as error:
        raise invalid(error.errors()) from None
