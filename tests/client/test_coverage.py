"""The client against the OpenAPI document. A new route needs a method in `operations/`."""

import inspect
import re
from typing import get_args, get_type_hints

import pytest

from memsteward import fields, models
from memsteward.binding import listing, operation
from memsteward.operations import Operations, api
from memsteward.operations.policies import PolicyKind
from tests.harness.api import ALICE
from tests.harness.apps import openapi_document

DOCUMENT = openapi_document()
SCHEMAS = DOCUMENT["components"]["schemas"]
ROUTES = {
    (method.upper(), re.sub(r"\{\w+\}", "x", path)): route
    for path, methods in DOCUMENT["paths"].items()
    for method, route in methods.items()
}


def calls():
    """The first call of each method, with every one of its arguments given."""
    for name, member in inspect.getmembers(Operations):
        if isinstance(member, operation | listing):
            method = getattr(api, name)
            parameters = inspect.signature(method).parameters.values()
            named = [p.name for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
            for kind in get_args(PolicyKind):
                yield next(method(**{name: kind if name == "kind" else "x" for name in named}))


def test_the_client_has_a_method_for_every_route_and_no_other():
    assert {(call.method, call.path) for call in calls()} == set(ROUTES)


def test_the_client_can_send_every_query_parameter_and_no_other():
    sent = {route: set() for route in ROUTES}
    for call in calls():
        sent[call.method, call.path] |= set(call.query)
    assert sent == {
        address: {p["name"] for p in route.get("parameters", []) if p["in"] == "query"} - {"cursor"}
        for address, route in ROUTES.items()
    }


@pytest.mark.parametrize(
    ("typed", "schema", "apart"),
    [
        (fields.NewMemory, "MemoryWrite", ""),
        (fields.MemoryChange, "MemoryChange", "expected_revision"),
        (fields.ProvenanceFields, "ProvenanceIn", ""),
        (fields.Sample, "Sample", "content"),
        (fields.Filter, "SearchFilter", ""),
        (fields.SearchFields, "SearchRequest", "owners query run_id"),
        (fields.RunFields, "RunRequest", "owner task"),
        (fields.StepFields, "StepRequest", "expected_revision lease"),
        (fields.ConversationFields, "ConversationRequest", "owner conversation messages"),
        (fields.Candidate, "Candidate", ""),
        (fields.RecordPut, "RecordPut", ""),
        (fields.ErasureTarget, "ErasureRequest", "dry_run"),
        (fields.KeyFields, "KeyRequest", "role principal"),
        (fields.OidcFields, "OidcSettings", "issuer"),
    ],
)
def test_typed_arguments_are_the_fields_of_their_request(typed, schema, apart):
    assert {*get_type_hints(typed), *apart.split()} == set(SCHEMAS[schema]["properties"])


def test_every_reply_model_is_part_of_one_that_the_service_declares():
    declared = [set(schema.get("properties", ())) for schema in SCHEMAS.values()]
    replies = set(models.Reply.__subclasses__()) - {models.Claim}
    assert [m for m in replies if not any(set(m.model_fields) <= names for names in declared)] == []


def test_an_admin_governs_through_the_client(connect, admin, alice):
    client, user = connect(admin), connect(alice)
    client.check_ready()
    rules = "rules: [{name: short, match: {kinds: [episode]}, max_age: P1D}]"
    memory = user.remember(ALICE, "Likes tea.\u2028And jazz.").memory
    assert client.preview_policy("retention", rules).rules[0]["matches"] == 0
    policy = client.put_policy("retention", rules, confirm=True)
    assert client.put_policy("retention", policy).rules == client.get_policy("retention").rules
    assert len(list(client.list_policy_versions("retention"))) == 2
    idle = "rules: [{name: idle, max_age: P1Y, max_idle: P2Y}]"
    assert client.preview_policy("retention", idle).warnings[0].rule == "idle"
    assert client.put_policy("retention", idle).warnings[0].position == 1
    assert client.try_write("Mail alice@example.org.").sensitivity == "personal"

    exported = list(user.export(ALICE))
    assert [line["content"] for line in exported if line["type"] == "memory"] == [memory.content]
    assert exported[-1]["type"] == "end"

    hold = client.place_hold(ALICE, "A dispute.", confirm=True)
    assert [h.id for h in client.list_holds()] == [hold.id]
    client.release_hold(hold.id)
    request = user.file_request("erasure", memory_id=memory.id)
    assert client.get_erasure(request.erasure_ids[0]).counts.memories == 1
    assert [(e.type, e.id) for e in client.list_events()] == [("erased", memory.id)]
    assert ALICE in {entry.principal for entry in client.list_audit_entries(record_id=memory.id)}

    settings = client.set_oidc_settings("https://id.example.com", audience="memory")
    assert client.get_oidc_settings() == settings
    client.remove_oidc_settings()

    made = client.create_key("agent", "agent:new", owners=[ALICE])
    assert made.key not in repr(made)
    client.revoke_key(made.id)
