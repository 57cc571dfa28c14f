"""The npm package `mem0ai`, unchanged, against a real server."""

import re

import pytest

from tests.harness.examples import code_blocks
from tests.harness.mem0 import quiet
from tests.harness.node import run_node

pytestmark = pytest.mark.slow

LIFE = """
import assert from "node:assert/strict";
import { MemoryClient, MemoryNotFoundError, ValidationError } from "mem0ai";

const mem0 = new MemoryClient({ apiKey: process.env.KEY, host: `${process.env.URL}/mem0` });
await mem0.ping();
assert.ok(mem0.organizationId && mem0.projectId);

const userId = "user:alice", filters = { user_id: userId };
const add = async (content, options) =>
  (await mem0.add([{ role: "user", content }], { userId, ...options })).results[0].id;
const texts = (reply) => reply.results.map((result) => result.memory);
const city = await add("I live in Berlin.", { agentId: "guide", metadata: { seen_on: "web" } });
await add("I'm vegetarian.", { runId: "r 1&2" });
const pet = await add("I have a dog called Rex.");

const found = await mem0.search("Where does she live?", { filters, topK: 1, threshold: 0.2 });
assert.deepEqual(texts(found), ["I live in Berlin."]);
const inRuns = await mem0.getAll({ filters: { userId, runId: "*" } });
assert.deepEqual(texts(inRuns), ["I'm vegetarian."]);
const page = await mem0.getAll({ filters, page: 2, pageSize: 2 });
assert.deepEqual([page.count, page.results.length, page.next], [3, 1, null]);

await mem0.update(city, { text: "I live in Bonn." });
const { memory, agentId, metadata } = await mem0.get(city);
assert.deepEqual([memory, agentId, metadata], ["I live in Bonn.", "guide", { seen_on: "web" }]);
assert.equal((await mem0.history(city))[1].oldMemory, "I live in Berlin.");
await mem0.delete(city);
await assert.rejects(mem0.get(city), MemoryNotFoundError);

await assert.rejects(mem0.deleteAll({ runId: "r 1&2" }), ValidationError);
await assert.rejects(mem0.deleteAll({ filters }), ValidationError);
await assert.rejects(mem0.users(), /not supported/);
await mem0.deleteAll({ userId, runId: "r 1&2" });
assert.deepEqual(texts(await mem0.getAll({ filters })), ["I have a dog called Rex."]);
await mem0.batchDelete([pet]);
await mem0.deleteUsers({ userId });
"""


@pytest.mark.parametrize("holder", ["agent", "user", "token"])
def test_each_kind_of_key_takes_memories_through_their_life(admin, agent, alice, holder):
    run_node(LIFE, {"agent": agent, "user": alice, "token": agent.token()}[holder], **quiet())
    assert admin.items("/v1/memories") == admin.items("/v1/runs") == []


def test_the_guide_prints_what_it_says(agent):
    (program,) = code_blocks("how-to/mem0.md", "js")
    output = run_node(program, MEMSTEWARD_URL=agent.url, MEMSTEWARD_KEY=agent.key, **quiet())
    assert output.splitlines() == re.findall(r"^// (.*)", program, re.MULTILINE) != []
