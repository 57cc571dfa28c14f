"""Programs that were written against a release keep working, but for declared breaks."""

import json
from itertools import pairwise
from typing import Annotated, Literal

import pytest
import typer
from pydantic_settings import BaseSettings, SettingsConfigDict

from memsteward import models
from tests.compatibility import interfaces, openapi_changes
from tests.compatibility.changelog import undeclared
from tests.compatibility.places import RELEASED
from tests.compatibility.releases import Interfaces, releases_in, this_release

ADVICE = "These would break users' programs. To declare one, see docs/reference/compatibility.md."
RELEASES = releases_in(RELEASED)
OPENAPI = RELEASED / "0.1.0" / "openapi.json"  # A sample for the tests of the comparison.
MEMORIES = "paths|/v1/memories"
WRITE, VIEW = "components|schemas|MemoryWrite", "components|schemas|MemoryView"
TEXT, NULL, REMOVE = {"type": "string"}, {"type": "null"}, object()
QUERY = {"name": "extra", "in": "query", "schema": TEXT}


def test_nothing_of_the_last_release_is_broken():
    assert RELEASES[-1] == this_release(), "See docs/reference/compatibility.md."
    released = Interfaces.read(RELEASED / RELEASES[-1])
    breaks = undeclared(Interfaces.of_today().breaks_since(released))
    assert breaks == [], "\n".join([ADVICE, *breaks])


@pytest.mark.parametrize(("earlier", "release"), list(pairwise(RELEASES)))
def test_each_release_declares_its_breaks(earlier, release):
    breaks = Interfaces.read(RELEASED / release).breaks_since(Interfaces.read(RELEASED / earlier))
    assert undeclared(breaks, release=release) == []


def test_the_client_accepts_values_and_fields_that_a_later_server_adds(agent):
    memory = agent.remember("Likes tea.") | {"kind": "habit", "trust": "vouched", "mood": "calm"}
    result = models.WriteResult.model_validate(
        {"outcome": "merged", "reasons": [], "memory": memory}
    )
    assert (result.outcome, result.memory.kind, result.memory.mood) == ("merged", "habit", "calm")
    closed = [
        f"{model.__name__}.{name}"
        for model in vars(models).values()
        if isinstance(model, type) and issubclass(model, models.Reply)
        for name, field in model.model_fields.items()
        if getattr(field.annotation, "__origin__", None) is Literal
    ]
    assert closed == []


def changes_after(path, change):
    """What is reported when one place of the released document is set, changed or removed."""
    released, edited = (json.loads(OPENAPI.read_text()) for _ in range(2))
    *parents, last = path.split("|")
    holder = edited
    for name in parents:
        holder = holder[name]
    if change is REMOVE:
        del holder[last]
    else:
        holder[last] = change(holder[last]) if callable(change) else change
    return openapi_changes.breaking_changes(released, edited)


def plus(item):
    return lambda items: [*items, item]


def less(item):
    return lambda items: [other for other in items if other != item]


def limit_with(**keywords):
    return lambda parameters: [
        p | {"schema": p["schema"] | keywords} if p["name"] == "limit" else p for p in parameters
    ]


@pytest.mark.parametrize(
    ("path", "change", "reported"),
    [
        ("paths|/v1/search", REMOVE, "POST /v1/search: route removed"),
        (f"{MEMORIES}|get", REMOVE, "GET /v1/memories: route removed"),
        (f"{MEMORIES}|get|operationId", "other", "operationId changed"),
        ("paths|/healthz|get|security", [{"key": []}], "needs other credentials"),
        (f"{MEMORIES}|get|parameters", lambda all: all[1:], "query:owner: removed"),
        (f"{MEMORIES}|get|parameters", plus(QUERY | {"required": True}), "extra: newly required"),
        (f"{MEMORIES}|get|parameters", limit_with(maximum=499), "input narrowed (maximum)"),
        (f"{MEMORIES}|get|parameters", limit_with(exclusiveMinimum=1), "input narrowed (minimum)"),
        (f"{MEMORIES}|get|parameters", limit_with(default=10), "limit: default changed"),
        (f"{MEMORIES}|get|requestBody", {"required": True}, "body: newly required"),
        (f"{MEMORIES}|post|responses|202", REMOVE, "202: status removed"),
        (f"{MEMORIES}|post|responses|201|content", {}, "application/json removed"),
        (f"{WRITE}|properties|tags", REMOVE, "body.tags: removed"),
        (f"{WRITE}|required", plus("kind"), "body.kind: newly required"),
        (f"{WRITE}|properties|kind|enum", less("episode"), "enum value episode removed"),
        (f"{WRITE}|properties|owner|type", "integer", "body.owner: type changed"),
        (f"{WRITE}|properties|owner|maxLength", 255, "input narrowed (maxLength)"),
        (f"{WRITE}|properties|owner|pattern", "^user:", "input narrowed (pattern)"),
        (f"{WRITE}|properties|owner|enum", ["user:alice"], "input narrowed (enum)"),
        (f"{WRITE}|properties|tags|minItems", 1, "input narrowed (minItems)"),
        (f"{WRITE}|properties|tags|items|minLength", 2, "tags[]: input narrowed (minLength)"),
        (f"{WRITE}|properties|key|anyOf", less(NULL), "body.key: input narrowed (type)"),
        (f"{WRITE}|properties|value", TEXT, "body.value: type changed"),
        (f"{WRITE}|properties|metadata|additionalProperties", False, "metadata.*: input narrowed"),
        (f"{WRITE}|properties|metadata|additionalProperties", TEXT, "metadata.*: type changed"),
        (f"{VIEW}|properties|tags", REMOVE, "200.items[].tags: removed"),
        (f"{VIEW}|properties|trust|enum", less("stated"), "enum value stated removed"),
        (f"{VIEW}|properties|trust|enum", REMOVE, "trust: reply weakened (enum)"),
        (f"{VIEW}|properties|revision|type", "number", "revision: type changed"),
        (f"{VIEW}|properties|content", {"anyOf": [TEXT, NULL]}, "content: reply weakened (type)"),
        (f"{VIEW}|properties|created_at|format", REMOVE, "reply weakened (format)"),
        (f"{VIEW}|properties|tags|items", {}, "tags[]: type changed"),
        (f"{VIEW}|required", less("owner"), "owner: reply weakened (required)"),
        ("components|schemas|Problem|properties|code", REMOVE, "4XX.code: removed"),
    ],
)
def test_each_kind_of_break_in_the_api_is_caught(path, change, reported):
    assert reported in "\n".join(changes_after(path, change))


@pytest.mark.parametrize(
    ("path", "change"),
    [
        ("paths|/v1/new", {"get": {"operationId": "new", "responses": {}}}),
        (f"{MEMORIES}|get|parameters", plus(QUERY)),
        (f"{MEMORIES}|get|parameters", limit_with(maximum=501, type="number")),
        (f"{MEMORIES}|get|description", "Other words."),
        (f"{WRITE}|properties|mood", TEXT),
        (f"{WRITE}|properties|kind|enum", plus("habit")),
        (f"{WRITE}|properties|owner", {"anyOf": [TEXT, NULL]}),
        (f"{WRITE}|required", []),
        (f"{VIEW}|properties|mood", TEXT),
        (f"{VIEW}|properties|kind|enum", plus("habit")),
        (f"{VIEW}|properties|key", TEXT),
    ],
)
@pytest.mark.slow
def test_an_addition_to_the_api_is_no_break(path, change):
    assert changes_after(path, change) == []


@pytest.mark.parametrize(
    ("later", "reported"),
    [
        (lambda owner, limit=10, extra=None, *, tag=None: None, None),
        (lambda owner="", limit=10, tag=None: None, None),
        (lambda owner, limit=10: None, "find tag: removed"),
        (lambda name="", limit=10, *, tag=None: None, "find owner: removed"),
        (lambda owner, *, limit=10, tag=None: None, "find limit: no longer in place 2"),
        (lambda owner, /, limit=10, *, tag=None: None, "find owner: no longer by name"),
        (lambda owner, limit=5, *, tag=None: None, "find limit: no longer 10 by default"),
        (lambda owner, limit=10, *, tag: None, "find tag: no longer optional"),
        (lambda owner, limit=10, *, tag=None, extra: None, "find extra: newly required"),
    ],
)
def test_a_break_in_a_signature_is_caught(later, reported):
    old = {"find": interfaces.of_function(lambda owner, limit=10, *, tag=None: None)}
    found = interfaces.breaking_changes(old, {"find": interfaces.of_function(later)})
    assert found == ([reported] if reported else [])


def test_a_break_in_a_command_is_caught():
    before, after = typer.Typer(add_completion=False), typer.Typer(add_completion=False)
    before.command("sweep")(lambda: None)
    after.command("scrub")(lambda: None)

    @before.command("load")
    def old(file: str, json: bool = False, order: Literal["dmy", "mdy"] = "dmy"): ...

    @after.command("load")
    def new(
        owner: Annotated[str, typer.Option()], json: str = "", order: Literal["dmy"] = "dmy"
    ): ...

    both = (interfaces.of_command(typer.main.get_command(app), "m") for app in (before, after))
    assert interfaces.breaking_changes(*both) == [
        "m sweep: removed",
        "m load argument 1: removed",
        "m load --json: no longer False by default, a flag",
        "m load --no-json: removed",
        "m load --order: no longer takes mdy",
        "m load --owner: newly required",
    ]


def test_a_break_in_a_tool_is_caught():
    kind = {"enum": ["fact", "episode"], "default": "fact"}
    before = {"properties": {"content": TEXT, "kind": kind}, "required": ["content"]}
    after = {"properties": {"text": TEXT, "kind": kind | {"enum": ["fact"]}}, "required": ["text"]}
    both = ({"keep": interfaces.of_tool(schema)} for schema in (before, after))
    assert interfaces.breaking_changes(*both) == [
        "keep content: removed",
        "keep kind: no longer takes episode",
        "keep text: newly required",
    ]


def test_a_renamed_setting_is_caught():
    class Before(BaseSettings):
        model_config = SettingsConfigDict(env_prefix="M_")
        pool_size: int = 1

    class After(BaseSettings):
        model_config = Before.model_config
        connections: int = 1

    both = map(interfaces.of_settings, (Before, After))
    assert interfaces.breaking_changes(*both) == ["settings M_POOL_SIZE: removed"]
