"""Plant words wherever text can go, erase them, and look for them on every route and page."""

import json
import re
from urllib.parse import quote

import pytest

from tests.harness import runs
from tests.harness.api import ALICE, ok
from tests.harness.apps import openapi_document
from tests.harness.checks import ORDER, derived_from
from tests.harness.console import Visitor
from tests.harness.everywhere import crawled, everything_shown
from tests.harness.mcp import over_mcp
from tests.harness.retention import cache
from tests.harness.runs import said, url

pytestmark = pytest.mark.slow

FACT = "Karl hides the marzipan."
WORDS = re.compile(r"karl\b|marzipan")
NAMED = {FACT: FACT}
ERASURES = {
    "id": lambda api, memory: api.erase(memory_ids=[memory["id"]]),
    "mention": lambda api, _: api.erase(mentions={"owner": ALICE, "text": "Karl"}),
    "purge": lambda api, m: ok(api.change(m, content="Has news.", value=None, purge_history=True)),
    "owner": lambda api, _: api.erase(owner=ALICE),
}


def plant_memories(admin, alice):
    described = {"metadata": NAMED, "tags": [FACT], "key": FACT}
    provenance = {"ref": FACT, "speaker": FACT, "episode": FACT}
    memory = admin.remember(FACT, value=NAMED, **described, provenance=provenance)
    tea = admin.remember("Likes tea.")
    told = admin.remember(f"The ferry was late. {FACT}", kind="episode", metadata=NAMED)
    for source in (memory, told):
        admin.remember(f"Mind this. {FACT}", **derived_from(source))
        admin.summarize(source, tea)
    admin.remember(f"{ORDER['content']} {FACT}", **derived_from(memory, source="tool"))
    cache(admin, value=NAMED, derived_from=[memory["id"]])
    cache(admin, quote(FACT), value=NAMED)
    ok(alice.post("/v1/requests", json={"type": "correction", "content": FACT}))
    return memory


def plant_runs(admin):
    schema = {"description": FACT, "properties": {FACT: {"enum": [FACT]}}, "required": [FACT]}
    fields = {"task": FACT, "state": NAMED, "metadata": NAMED, "state_schema": schema}
    run = runs.start(admin, external_id=FACT, **fields)
    runs.finish(admin, runs.start(admin, parent_id=run["id"], **fields))
    function = {"name": "note", "arguments": json.dumps(NAMED)}
    messages = [
        {**said(FACT), "name": FACT},
        said([{"type": "text", "text": FACT}], "system"),
        {
            "role": "assistant",
            "tool_calls": [{"id": "1", "type": "function", "function": function}],
        },
        {"role": "tool", "tool_call_id": "1", "content": json.dumps(NAMED)},
    ]
    run = runs.step(admin, run, messages=messages, patch=runs.put(f"/{FACT} Yes", NAMED))
    ok(runs.claim(admin, run, FACT, args=NAMED), 201)
    ok(
        admin.post(
            url(run, "actions", FACT, "confirm"), json={"result": NAMED, "external_id": FACT}
        )
    )
    ok(admin.post(url(run, "records"), json={"put": [{"name": f"a/{FACT}/b", "value": NAMED}]}))
    runs.context(admin, run, query=FACT), runs.context(admin, query=FACT)


def plant_chats(admin):
    messages = [
        {**said(f"I am a baker. {FACT} Any ideas?"), "name": FACT},
        said(f"Noted. {FACT}", "assistant"),
    ]
    described = {"metadata": NAMED, "tags": [FACT], "assistant": True}
    ok(admin.chat(*messages, conversation=FACT, **described))
    ok(admin.chat(said(FACT), conversation="later"))


def every_get(api, names):
    """Each route with each id that any reply gives. `names` keeps them for the next look."""
    replies = {}
    while True:
        before = len(replies)
        for path, item in openapi_document()["paths"].items():
            if "get" not in item:
                continue
            takes = {each["name"] for each in item["get"].get("parameters", ())}
            params = dict.fromkeys(takes & {"owner"}, ALICE)
            addresses = [path]
            for name in re.findall(r"{(\w+)}", path):
                fitting = names.get(name, names["id"])
                addresses = [a.replace(f"{{{name}}}", v) for a in addresses for v in fitting]
            for address in set(addresses) - replies.keys():
                reply = api.get(address, params=params)
                assert reply.status_code < 500, address
                replies[address] = reply.text
                for name, prefix in (("memory", "mem"), ("run", "run"), ("context", "ctx")):
                    names[f"{name}_id"].update(re.findall(rf'"({prefix}_\w{{30,}})"', reply.text))
                if path in ("/v1/requests", "/v1/events") or "request_id" in takes:
                    names["id"].update(re.findall(r'"([0-9a-f-]{36})"', reply.text))
        if len(replies) == before:
            return replies


def places_with_words(admin, names):
    with admin.user() as alice, Visitor(admin.url) as visitor:
        shown = everything_shown(admin, alice, "Who hides sweets?")
        visitor.sign_in(admin.key)
        shown |= crawled(visitor, "/console/admin")
        for name, api in (("admin", admin), ("user", alice)):
            shown |= {f"{name} {a}": text for a, text in every_get(api, names).items()}
    recall = {"query": "Who hides sweets?", "owner": ALICE}
    shown["mcp"] = str(over_mcp(admin, lambda client: client.call_tool("recall", recall)))
    return {
        place: text[max(0, found.start() - 80) : found.end() + 40]
        for place, text in shown.items()
        if (found := WORDS.search(text.lower()))
    }


@pytest.mark.parametrize("how", ERASURES)
def test_no_route_page_or_tool_shows_erased_words(admin, alice, how):
    memory = plant_memories(admin, alice)
    plant_runs(admin)
    plant_chats(admin)
    names = {name: set() for name in ("memory_id", "run_id", "context_id", "id")}
    names["key"] = {"answer", quote(FACT)}
    before = " ".join(places_with_words(admin, names))
    for place in ("/records", "/actions/", "/v1/contexts/", "/v1/cache/", "/admin/runs/", "mcp"):
        assert place in before

    if erasure_id := ERASURES[how](admin, memory).get("id"):
        names["id"].add(erasure_id)
    assert places_with_words(admin, names) == {}
