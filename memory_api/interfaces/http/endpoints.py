"""Call a route's function and make its reply, with no event loop, so that one thread does it all.

FastAPI reads the function's signature, checks each value and describes the route. Its own caller
works out every dependency again for each request, which takes longer than a read from Postgres.
"""

from collections.abc import Callable, Mapping
from inspect import iscoroutinefunction
from typing import Any

from fastapi.dependencies.models import Dependant
from fastapi.dependencies.utils import request_params_to_args
from fastapi.exceptions import RequestValidationError, ResponseValidationError
from fastapi.routing import APIRoute
from starlette.requests import Request
from starlette.responses import Response

# Dependencies that are coroutines for FastAPI's sake, each with a plain function in its place.
StandIns = Mapping[Callable[..., Any], Callable[..., Any]]

_MISSING_BODY = {"type": "missing", "loc": ("body",), "msg": "Field required", "input": None}


class _Function:
    """A route's function, or one of its dependencies."""

    def __init__(self, dependant: Dependant, stand_ins: StandIns) -> None:
        assert dependant.call
        self.call = stand_ins.get(dependant.call, dependant.call)
        if iscoroutinefunction(self.call):
            raise TypeError(f"{self.call.__name__} runs in a thread, and so cannot be a coroutine")
        if dependant.cookie_params or len(dependant.body_params) > 1:
            raise TypeError(f"{self.call.__name__} may take one body, and no cookie")
        self._dependant = dependant
        self._needs = [(each.name, _Function(each, stand_ins)) for each in dependant.dependencies]
        self._optional = {
            field.name: field.default
            for field in dependant.query_params
            if isinstance(field.default, str | int | None)
        }
        self.query_names: set[str] = {field.alias for field in dependant.query_params}.union(
            *(function.query_names for _, function in self._needs)
        )

    def arguments(self, request: Request, reply: Response, errors: list[Any]) -> dict[str, Any]:
        """They are whole unless it adds to `errors`."""
        wanted = self._dependant
        values: dict[str, Any] = dict(self._optional)
        for name, function in self._needs:
            before = len(errors)
            arguments = function.arguments(request, reply, errors)
            if len(errors) == before:
                value = function.call(**arguments)
                if name:
                    values[name] = value
        in_query = [
            field
            for field in wanted.query_params
            if field.name not in self._optional or field.alias in request.query_params
        ]
        for fields, given in (
            (wanted.path_params, request.path_params),
            (in_query, request.query_params),
            (wanted.header_params, request.headers),
        ):
            if fields:
                found, faults = request_params_to_args(fields, given)
                values |= found
                errors += faults
        for field in wanted.body_params:
            if request.state.document is not None:
                values[field.name], faults = field.validate(request.state.document, loc=("body",))
                errors += faults
            elif field.field_info.is_required():
                errors.append(_MISSING_BODY)
            else:
                values[field.name] = field.get_default()
        if wanted.request_param_name:
            values[wanted.request_param_name] = request
        if wanted.response_param_name:
            values[wanted.response_param_name] = reply
        return values


class Endpoint:
    """The request's `state.document` is its parsed body. As for FastAPI, null is no body."""

    def __init__(self, route: APIRoute, stand_ins: StandIns) -> None:
        self._function = _Function(route.dependant, stand_ins)
        self._status = route.status_code or 200
        self._result = route.response_field
        self.query_names = self._function.query_names

    def answer(self, request: Request) -> Response:
        errors: list[Any] = []
        draft = Response(status_code=self._status)  # For the function to set a status or headers.
        draft.raw_headers.clear()
        arguments = self._function.arguments(request, draft, errors)
        if errors:
            raise RequestValidationError(errors)
        result = self._function.call(**arguments)
        if isinstance(result, Response):
            return result
        if self._result is None:
            reply = Response(status_code=draft.status_code)
        else:
            # An instance of the declared model passes as it is, without a second check.
            checked, faults = self._result.validate(result, loc=("response",))
            if faults:
                raise ResponseValidationError(faults)
            content = self._result.serialize_json(checked)
            reply = Response(content, draft.status_code, media_type="application/json")
        reply.raw_headers += draft.raw_headers
        return reply
