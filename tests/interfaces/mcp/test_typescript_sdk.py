import sys

import pytest

from tests.harness.node import run_node
from tests.harness.service import CHECKOUT

PROGRAM = """
import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const { URL: url, KEY, OVER, PYTHON, PYTHONPATH } = process.env;
const env = { MEMSTEWARD_URL: url, MEMSTEWARD_KEY: KEY, PYTHONPATH };
const requestInit = { headers: { Authorization: `Bearer ${KEY}` } };
const client = new Client({ name: "test", version: "1" });
const faults = [];
client.onerror = (error) => faults.push(error);
await client.connect(
  OVER === "stdio"
    ? new StdioClientTransport({ command: PYTHON, args: ["-m", "memory_api", "mcp"], env })
    : new StreamableHTTPClientTransport(new URL(`${url}/mcp`), { requestInit }),
);
const call = (name, given) => client.callTool({ name, arguments: given });

for (const { name, inputSchema } of (await client.listTools()).tools) {
  const nulls = Object.fromEntries(Object.keys(inputSchema.properties).map((n) => [n, null]));
  const { id } = (await call("remember", { content: `Likes ${name}.` })).structuredContent;
  const needed = { content: "Prefers aisle seats.", query: "seats", memory_id: id };
  const given = (inputSchema.required ?? []).map((n) => [n, needed[n]]);
  const result = await call(name, { ...nulls, ...Object.fromEntries(given) });
  assert.ok(!result.isError, JSON.stringify(result));
}
assert.ok((await call("recall", { query: "seats", owner: "user:bob" })).isError);
console.log((await call("recall", { query: "seats" })).content[0].text);
assert.deepEqual(faults, []);
await client.close();
"""


@pytest.mark.slow
@pytest.mark.parametrize("over", ["http", "stdio"])
def test_its_client_calls_every_tool_with_null_for_what_is_optional(alice, over):
    output = run_node(PROGRAM, alice, OVER=over, PYTHON=sys.executable, PYTHONPATH=str(CHECKOUT))
    assert "Prefers aisle seats." in output
