import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { type TestContext, test } from "node:test";

import { ApiError, NotFound, TooFast, Unavailable, Unreachable } from "memsteward";

import { agent, all, contents, faultyWire, newOwner, problem } from "./service.js";

async function standIn(t: TestContext, listener: RequestListener) {
  const server = createServer(listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close().closeAllConnections());
  return { server, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
}

test("a write whose reply is lost is made once", async () => {
  const owner = newOwner();
  const { client, sent } = faultyWire(
    "lost reply",
    problem(503, "unavailable"),
    problem(429, "rate_limited"),
  );
  assert.equal((await client.remember(owner, "Likes tea.")).outcome, "stored");
  assert.equal(sent.length, 4);
  assert.equal(
    new Set(sent.map(({ headers }) => new Headers(headers).get("Idempotency-Key"))).size,
    1,
  );
  assert.deepEqual(await contents(owner), ["Likes tea."]);
});

test("the caller's own idempotency key holds across calls", async () => {
  const [owner, idempotencyKey] = [newOwner(), crypto.randomUUID()];
  await agent().remember(owner, "Likes tea.", { idempotencyKey });
  assert.equal((await agent().remember(owner, "Likes tea.", { idempotencyKey })).outcome, "stored");
  assert.equal((await agent().remember(owner, "Likes tea.")).outcome, "duplicate");
});

test("a correction is sent again only if it surely was not made", async () => {
  const { memory } = await agent().remember(newOwner(), "Likes tea.");
  const refused = faultyWire("no connection", problem(429, "rate_limited"));
  const { revision } = (
    await refused.client.correct(memory.id, memory.revision, { content: "Likes milk." })
  ).memory;

  const { client, sent } = faultyWire("lost reply");
  await assert.rejects(client.correct(memory.id, revision, { content: "Likes rum." }), {
    maybeDone: true,
  });
  assert.equal(sent.length, 1);
});

test("a deletion whose reply is lost counts as done", async () => {
  const run = await agent().request("POST /v1/runs", {
    body: { owner: newOwner(), task: "Help." },
  });
  const { client } = faultyWire("lost reply");
  const remove = () => client.request("DELETE /v1/runs/{run_id}", { path: { run_id: run.id } });
  await remove();
  await assert.rejects(remove(), NotFound);
});

test("a lost grant is repeated to its claimant and to no other", async () => {
  const run = await agent().request("POST /v1/runs", {
    body: { owner: newOwner(), task: "Refund." },
  });
  const { client } = faultyWire("lost reply");
  const claim = () =>
    client.claimAction(run.id, "refund-7", { tool: "refund", args: { amount: 40 } });
  assert.deepEqual([(await claim()).mayAct, (await claim()).mayAct], [true, false]);
});

test("retries end after five attempts, or at a long Retry-After", async () => {
  const down = faultyWire(
    ...Array.from({ length: 9 }, () => new Response("Bad gateway", { status: 502 })),
  );
  await assert.rejects(down.client.recall(newOwner()), Unavailable);
  assert.equal(down.sent.length, 5);
  for (const asked of ["31", new Date(Date.now() + 3_600_000).toUTCString()]) {
    const { client, sent } = faultyWire(problem(429, "rate_limited", { "Retry-After": asked }));
    await assert.rejects(client.recall(newOwner()), TooFast);
    assert.equal(sent.length, 1);
  }
});

test("a signal ends the pause before a retry", async () => {
  const stop = new AbortController();
  const client = agent({
    async fetch() {
      setTimeout(() => stop.abort(new RangeError()), 10);
      return problem(429, "rate_limited", { "Retry-After": "30" });
    },
  });
  await assert.rejects(client.recall(newOwner(), "tea", { signal: stop.signal }), RangeError);
});

test("a silent server may have acted, and a closed port has not", async (t) => {
  const { server, url } = await standIn(t, () => {});
  const options = { url, retries: { attempts: 1 } };
  const silent = agent({ ...options, timeoutMs: 50 }).recall(newOwner());
  await assert.rejects(silent, { name: "Unreachable", maybeDone: true });
  server.close().closeAllConnections();
  await once(server, "close");
  await assert.rejects(agent(options).recall(newOwner()), {
    name: "Unreachable",
    maybeDone: false,
  });
});

test("a stranger's page or redirect is no reply of memsteward's", async (t) => {
  for (const status of [200, 307, 404]) {
    const paths: unknown[] = [];
    const { url } = await standIn(t, (request, reply) => {
      paths.push(request.url);
      reply.writeHead(status, { Location: "/elsewhere" }).end("<html>");
    });
    await assert.rejects(
      agent({ url: `${url}/memory/` }).getMemory("mem_1"),
      (error) => error?.constructor === ApiError && (error as ApiError).code === "unexpected_reply",
    );
    assert.deepEqual(paths, ["/memory/v1/memories/mem_1"]);
  }
});

test("an export that breaks off throws", async () => {
  const { client } = faultyWire(new Response('{"type": "memory"}\n{"type": "mem'));
  await assert.rejects(all(client.export(newOwner())), Unreachable);
});
