"""Sentences and shorthands for tests of conversations."""

from memory_api.core.ids import Ref

DIET, HOME, ASKED = "I'm vegetarian.", "I live in Berlin.", "Any ideas for tonight?"
BOTH = f"{DIET} {HOME} {ASKED}"


def reply(text):
    return {"role": "assistant", "content": text}


def logged(api, run_id):
    """The content of each message of a run."""
    return [item["message"].get("content") for item in api.items(f"/v1/runs/{run_id}/messages")]


def part_of(service, memory):
    statement = "SELECT part_of FROM memories WHERE space = %s AND id = %s"
    return service.sql(statement, Ref.parse(memory["id"], "mem"))[0][0]
