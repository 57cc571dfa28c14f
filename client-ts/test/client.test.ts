import assert from "node:assert/strict";
import { test } from "node:test";
import { inspect } from "node:util";

import {
  Forbidden,
  Invalid,
  Memsteward,
  NotFound,
  Rejected,
  StaleRevision,
  Unauthenticated,
} from "memsteward";

import { admin, agent, all, contents, key, newOwner, url } from "./service.js";

const client = agent();

test("a memory is written, found, corrected and erased", async () => {
  const owner = newOwner();
  const { memory } = await client.remember(owner, "Prefers aisle seats.", { kind: "preference" });
  assert.equal((await client.recall(owner, "Where does she sit?"))[0]?.memory.id, memory.id);
  assert.match((await client.context(owner, "Book a seat")).text, /Prefers aisle seats/);
  assert.deepEqual((await client.profile(owner, { max_tokens: 200 })).memory_ids, [memory.id]);

  await client.correct(memory.id, memory.revision, { content: "Prefers window seats." });
  await assert.rejects(
    client.correct(memory.id, memory.revision, { content: "Stands." }),
    StaleRevision,
  );
  assert.equal((await all(client.history(memory.id))).length, 2);

  assert.equal((await client.forget(memory.id)).status, "completed");
  await assert.rejects(client.getMemory(memory.id), NotFound);
});

test("a list goes through all of its pages", async () => {
  const owner = newOwner();
  const notes = ["One.", "Two.", "Three."];
  await client.rememberMany(notes.map((content) => ({ owner, content, namespace: ["a", "b"] })));
  await client.remember(owner, "Elsewhere.");
  const found = await all(client.listMemories(owner, { limit: 2, namespace: ["a", "b"] }));
  assert.deepEqual(found.map(({ content }) => content).sort(), notes.sort());
});

test("a missing owner does not list everyone's memories", () => {
  assert.throws(() => client.listMemories(undefined as never), TypeError);
});

test("names stay names in a path and in a query", async () => {
  const owner = `${newOwner()} +&owner=#é`;
  for (const key of ["../../keys", "a/b?c=d#e", "%2E%2E", "..."]) {
    await client.request("PUT /v1/cache/{key}", { path: { key }, body: { owner, value: key } });
    const cached = await client.request("GET /v1/cache/{key}", { path: { key }, query: { owner } });
    assert.equal(cached.value, key);
  }
  for (const id of ["", ".", ".."]) await assert.rejects(client.getMemory(id), TypeError);
});

test("a value that JSON would change is refused", async () => {
  const owner = newOwner();
  await assert.rejects(client.remember(owner, "Brief.", { ttl_seconds: NaN }), TypeError);
  for (const value of [new Date(NaN), new Map([[1, 2]])]) {
    await assert.rejects(client.remember(owner, "Odd.", { value }), TypeError);
  }
  assert.deepEqual(await contents(owner), []);
});

test("each refusal has its own error", async () => {
  const owner = newOwner();
  await assert.rejects(agent({ key: "unknown" }).recall(owner), Unauthenticated);
  await assert.rejects(client.request("GET /v1/keys"), Forbidden);
  await assert.rejects(client.remember(owner, ""), Invalid);
  const card = ["4111", "1111", "1111", "1111"].join(" ");
  const error = await client.remember(owner, card).catch((error: unknown) => error);
  assert.ok(error instanceof Rejected);
  assert.deepEqual([error.name, error.status, error.code], ["Rejected", 422, "policy_rejected"]);
  assert.ok(error.reasons.length);
});

test("the key shows in no error and no printed client", () => {
  assert.doesNotMatch(inspect(client, { depth: 9, showHidden: true }), new RegExp(key));
  for (const options of [
    { url, key: `${key}\nX: y` },
    { url: `http://me:${key}@localhost`, key },
    { url: "localhost:8750", key },
    { url, key: undefined as never },
  ]) {
    assert.throws(
      () => new Memsteward(options),
      (error) => error instanceof TypeError && !error.message.includes(key),
    );
  }
});

test("an export is a stream of records", async () => {
  const owner = newOwner();
  const text = `Likes tea.\u2028And ${"jazz 🎷 ".repeat(9000)}.`;
  await client.remember(owner, text, { index: false });
  const records = await all(admin.export(owner));
  assert.equal(records.find(({ type }) => type === "memory")?.content, text);
  assert.equal(records.at(-1)?.type, "end");
});

test("a token only withdraws what a user said", async () => {
  const owner = newOwner();
  const { results } = await client.addMessages(owner, "chat", [
    { role: "user", content: "I live in Oslo." },
  ]);
  const token = agent({ key: (await client.createToken(owner)).key });
  assert.equal((await token.forget(results[0]!.memory!.id)).status, "withdrawn");
});

/** Never called: the compiler checks it. */
export async function wrongCallsDoNotCompile() {
  // @ts-expect-error An unknown route.
  await client.request("GET /v1/nothing");
  // @ts-expect-error A missing path parameter.
  await client.request("GET /v1/runs/{run_id}");
  // @ts-expect-error A missing field.
  await client.request("POST /v1/runs", { body: { owner: "user:alice" } });
  // @ts-expect-error An unknown choice.
  await client.remember("user:alice", "Hi.", { kind: "rumour" });
  // @ts-expect-error An unknown field.
  await client.recall("user:alice", "Hi.", { top_k: 3 });
  // @ts-expect-error Not a list.
  client.list("GET /v1/whoami");
  // @ts-expect-error A reply's unknown field.
  (await client.request("GET /v1/whoami")).secret;
  await admin.request("PUT /v1/policies/write", { body: { shipped: "strict" } });
}
