"""Work described without I/O, so that it is written once for sync and async callers.

A plan is a generator. It yields each effect that it needs, and a driver sends back the effect's
result or throws in its error. Plans call each other with `yield from`.
"""

import json
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any, Generic, TypeAlias, TypeVar
from urllib.parse import quote
from uuid import UUID

import httpx
from pydantic import BaseModel

T = TypeVar("T")
Model = TypeVar("Model", bound=BaseModel)

_JSON = "application/json"


@dataclass(frozen=True)
class Call:
    """A request to the API. Its result is a successful reply, retries included."""

    method: str
    path: str
    body: Any = None
    query: Mapping[str, Any] = field(default_factory=dict)
    idempotency_key: str | None = None
    repeatable: bool = True
    """Whether it may be sent again when it is not known what became of it."""
    streamed: bool = False
    media_type: str = _JSON
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)

    def content(self) -> bytes | None:
        if self.body is None:
            return None
        if self.media_type != _JSON:
            return str(self.body).encode()
        text = json.dumps(self.body, separators=(",", ":"), allow_nan=False, default=_as_json)
        return text.encode()

    def parameters(self) -> dict[str, Any]:
        given = {name: value for name, value in self.query.items() if value is not None}
        return {n: v.isoformat() if isinstance(v, date) else v for n, v in given.items()}


@dataclass(frozen=True)
class Invoke:
    """Call the application's own function. An async driver awaits what it returns, if it can."""

    function: Callable[[], Any]


@dataclass(frozen=True)
class Send:
    """One attempt at a call. Its result is the reply, whatever its status."""

    call: Call


@dataclass(frozen=True)
class Pause:
    seconds: float


Effect: TypeAlias = Call | Invoke | Send | Pause
Plan: TypeAlias = Generator[Effect, Any, T]


@dataclass(frozen=True)
class Pages(Generic[T]):
    """A list that comes a page at a time."""

    call: Call
    parse: Callable[[Any], T]

    def page(self) -> "Plan[tuple[list[T], Pages[T] | None]]":
        """The first page's items, and the rest of the list if there is more."""
        page = (yield self.call).json()
        items = [self.parse(item) for item in page["items"]]
        if page["next_cursor"] is None:
            return items, None
        query = {**self.call.query, "cursor": page["next_cursor"]}
        return items, replace(self, call=replace(self.call, query=query))

    def whole(self) -> Plan[list[T]]:
        found, rest = yield from self.page()
        while rest:
            items, rest = yield from rest.page()
            found += items
        return found


@dataclass(frozen=True)
class Lines(Generic[T]):
    """A list that comes as one stream of JSON Lines."""

    call: Call
    parse: Callable[[Any], T]

    def opened(self) -> Plan[httpx.Response]:
        reply: httpx.Response = yield replace(self.call, streamed=True)
        return reply

    def whole(self) -> Plan[list[T]]:
        reply = yield self.call
        return [self.parse(json.loads(line)) for line in reply.content.splitlines()]


def fetch(model: type[Model], call: Call) -> Plan[Model]:
    return model.model_validate((yield call).json())


def pages(model: type[Model], path: str, page_size: int | None, **query: Any) -> Pages[Model]:
    return Pages(Call("GET", path, query={"limit": page_size, **query}), model.model_validate)


def path(template: str, *parts: str | UUID) -> str:
    """Fill each `{}`, so that no id or key can lead to another route."""
    if "" in parts:
        raise ValueError("An id or key must not be empty.")
    # Dots are escaped too, or a key such as ".." would be resolved as a step up.
    return template.format(*(quote(str(part), safe="").replace(".", "%2E") for part in parts))


def given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def in_query(labels: Sequence[str] | None) -> str | None:
    """A namespace, as a query string carries it."""
    return None if labels is None else json.dumps(list(labels), ensure_ascii=False)


def _as_json(value: Any) -> Any:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, UUID):
        return str(value)
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"A value of type {type(value).__name__} cannot be sent as JSON.")
