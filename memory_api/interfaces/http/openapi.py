"""Add to the OpenAPI document what `ApiRoute` does for every route, and fit it for generators."""

import json
import re
from typing import Any

from fastapi import FastAPI

from memory_api.interfaces.http.problems import MEDIA_TYPE, ProblemReply

_PROBLEM = {
    "description": "A problem (RFC 9457) with a stable `code`.",
    "content": {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}},
}
_IDEMPOTENCY_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "For 24 hours, a repeat gives the first result and changes nothing.",
    "schema": {"type": "string", "minLength": 1, "maxLength": 256},
}


def install(app: FastAPI) -> None:
    generated = app.openapi

    def document() -> dict[str, Any]:
        return app.openapi_schema or _completed(generated())

    app.openapi = document  # type: ignore[method-assign]


def _completed(document: dict[str, Any]) -> dict[str, Any]:
    components = document["components"]
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    components["schemas"]["Problem"] = ProblemReply.model_json_schema()
    for unused in ("HTTPValidationError", "ValidationError"):
        components["schemas"].pop(unused, None)
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            operation["responses"].pop("422", None)
            operation["responses"].update({"4XX": _PROBLEM, "5XX": _PROBLEM})
            if path.startswith("/v1/"):
                operation["security"] = [{"key": []}]
                if method == "post":
                    operation.setdefault("parameters", []).append(_IDEMPOTENCY_KEY)
    for name in _request_schemas(document):
        for field in components["schemas"][name].get("properties", {}).values():
            _describe_default(field)
    return document


def _request_schemas(document: dict[str, Any]) -> set[str]:
    """The names of those that a request's body can hold, at any depth."""
    operations = (each for path in document["paths"].values() for each in path.values())
    found: set[str] = set()
    parts = [operation.get("requestBody") for operation in operations]
    while new := set(re.findall(r'"#/components/schemas/([^"]+)"', json.dumps(parts))) - found:
        found |= new
        parts = [document["components"]["schemas"][name] for name in new]
    return found


def _describe_default(field: dict[str, Any]) -> None:
    """Generators take a field with a `default` to be always there, and make callers send it."""
    if "default" in field:
        field["x-default"] = default = field.pop("default")
        if default not in ("", [], {}) and "$ref" not in field:
            said = f"Default: `{json.dumps(default)}`."
            field["description"] = f"{field.get('description', '')} {said}".lstrip()
