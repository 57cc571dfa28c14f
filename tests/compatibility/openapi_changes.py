"""What a new OpenAPI document would break in a program that was written against an old one."""

import math
import re
from dataclasses import dataclass

_REMARKS = {"title", "description", "example", "examples", "deprecated", "writeOnly", "readOnly"}
_UPPER = [("maximum", "exclusiveMaximum"), ("maxLength",), ("maxItems",), ("maxProperties",)]
_LOWER = [("minimum", "exclusiveMinimum"), ("minLength",), ("minItems",), ("minProperties",)]
_UNDERSTOOD = {
    *_REMARKS,
    *(name for names in _UPPER + _LOWER for name in names),
    *("type", "enum", "const", "default", "x-default", "items"),
    *("properties", "required", "additionalProperties"),
}


def breaking_changes(old, new):
    inputs, replies = _Schemas(old, new, is_input=True), _Schemas(old, new, is_input=False)
    found, operations = [], _operations(new)
    for address, (route, before) in _operations(old).items():
        if address not in operations:
            found.append(f"{route}: route removed")
            continue
        new_route, after = operations[address]
        if before["operationId"] != after["operationId"]:
            found.append(f"{route}: operationId changed")  # Generated clients name methods by it.
        if after.get("security") and not _all_among(before.get("security"), after["security"]):
            found.append(f"{route}: needs other credentials")
        found += inputs.changes(_parameters(route, before), _parameters(new_route, after), route)
        found += _body_changes(inputs, before, after, f"{route} body")
        for status, reply in before["responses"].items():
            if status in after["responses"]:
                later = after["responses"][status]
                found += _content_changes(replies, reply, later, f"{route} {status}")
                for header in reply.get("headers", {}).keys() - later.get("headers", {}).keys():
                    found.append(f"{route} {status}: header {header} removed")
            else:
                found.append(f"{route} {status}: status removed")
    return found


def _all_among(old_ways, new_ways):
    return bool(old_ways) and all(way in new_ways for way in old_ways)


def _operations(document):
    return {
        (method, re.sub(r"\{\w+\}", "{}", path)): (f"{method.upper()} {path}", operation)
        for path, methods in document["paths"].items()
        for method, operation in methods.items()
    }


def _parameters(route, operation):
    """As the fields of one object. Those in the path go by place, since no name is sent."""
    places = {name: place for place, name in enumerate(re.findall(r"\{(\w+)\}", route))}
    named = {
        f"{p['in']}:{places[p['name']] if p['in'] == 'path' else p['name']}": p
        for p in operation.get("parameters", [])
    }
    return {
        "properties": {name: p["schema"] for name, p in named.items()},
        "required": [name for name, p in named.items() if p.get("required")],
    }


def _body_changes(inputs, before, after, place):
    old, new = before.get("requestBody", {}), after.get("requestBody", {})
    if new.get("required") and not old.get("required"):
        yield f"{place}: newly required"
    yield from _content_changes(inputs, old, new, place)


def _content_changes(schemas, old, new, place):
    for media_type, content in old.get("content", {}).items():
        if media_type in new.get("content", {}):
            later = new["content"][media_type]
            yield from schemas.changes(content.get("schema", {}), later.get("schema", {}), place)
        else:
            yield f"{place}: {media_type} removed"


@dataclass
class _Schemas:
    """An input may come to accept more, and a reply to promise more. Neither may do the reverse."""

    old_document: dict
    new_document: dict
    is_input: bool

    @property
    def verdict(self):
        return "input narrowed" if self.is_input else "reply weakened"

    def changes(self, old, new, place, within=()):
        if (pair := (id(old), id(new))) in within:
            return []  # A schema that contains itself.
        found = []
        if self.is_input and _changed_default(_dict(old), _dict(new)):
            found.append(f"{place}: default changed")
        olds, news = _forms(old, self.old_document), _forms(new, self.new_document)
        if self.is_input:
            choices = [[(before, after) for after in news] for before in olds]
        else:
            choices = [[(before, after) for before in olds] for after in news]
        for pairs in choices:
            tried = [
                list(self._of_form(*p, place, (*within, pair))) for p in pairs if self._fit(*p)
            ]
            lone = "type changed" if len(olds) == len(news) else f"{self.verdict} (type)"
            found += min(tried, key=len, default=[f"{place}: {lone}"])
        return found

    def _inner_and_outer(self, old, new):
        """Every value that the first allows must be allowed by the second."""
        return (old, new) if self.is_input else (new, old)

    def _fit(self, old, new):
        inner, outer = self._inner_and_outer(old.get("type"), new.get("type"))
        return outer in (None, inner) or (inner, outer) == ("integer", "number")

    def _of_form(self, old, new, place, within):
        inner, outer = self._inner_and_outer(old, new)
        if _values(outer) and not _values(inner):
            yield f"{place}: {self.verdict} (enum)"
        elif _values(old) and _values(new):
            for value in _values(old):
                if value not in _values(new):
                    yield f"{place}: enum value {value} removed"
        for sign, limits in ((1, _UPPER), (-1, _LOWER)):
            for names in limits:
                if _reach(inner, sign, *names) > _reach(outer, sign, *names):
                    yield f"{place}: {self.verdict} ({names[0]})"
        # Such as a pattern or a format, of which it cannot be told whether another allows more.
        for keyword in outer.keys() - _UNDERSTOOD:
            if inner.get(keyword) != outer[keyword]:
                yield f"{place}: {self.verdict} ({keyword})"
        if "items" in outer:
            items = old.get("items", {}), new.get("items", {})
            yield from self.changes(*items, f"{place}[]", within)
        yield from self._of_fields(old, new, place, within)

    def _of_fields(self, old, new, place, within):
        inner, outer = self._inner_and_outer(old, new)
        for name, before in old.get("properties", {}).items():
            if name in new.get("properties", {}):
                yield from self.changes(before, new["properties"][name], f"{place}.{name}", within)
            else:
                yield f"{place}.{name}: removed"
        for name in {*outer.get("required", ())} - {*inner.get("required", ())}:
            if self.is_input:
                yield f"{place}.{name}: newly required"
            elif name in new.get("properties", {}):
                yield f"{place}.{name}: reply weakened (required)"
        others = old.get("additionalProperties", True), new.get("additionalProperties", True)
        limit = outer.get("additionalProperties", True)
        if limit is not True and (self.is_input or limit is not False):
            yield from self.changes(*others, f"{place}.*", within)


def _dict(schema):
    return schema if isinstance(schema, dict) else {}


def _changed_default(old, new):
    # An object's default is only its fields' defaults, and gains a member with each new field.
    before, after = (each.get("x-default", each.get("default")) for each in (old, new))
    return "$ref" not in old and before is not None and after != before


def _forms(schema, document):
    """The alternatives that a schema allows, each with its references followed."""
    if isinstance(schema, bool):
        return [{}] if schema else []
    if "$ref" in schema:
        return _forms(document["components"]["schemas"][schema["$ref"].split("/")[-1]], document)
    if alternatives := schema.get("anyOf") or schema.get("oneOf"):
        return [form for alternative in alternatives for form in _forms(alternative, document)]
    return [schema]


def _values(schema):
    return [schema["const"]] if "const" in schema else schema.get("enum")


def _reach(schema, sign, inclusive, exclusive=None):
    """How far values may go in one direction, and whether the limit itself is allowed."""
    limits = [(sign * schema[n], n == inclusive) for n in (inclusive, exclusive) if n in schema]
    return min(limits, default=(math.inf, True))
