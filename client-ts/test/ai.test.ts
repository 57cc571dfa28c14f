import assert from "node:assert/strict";
import { test } from "node:test";

import {
  generateText,
  type ModelMessage,
  stepCountIs,
  streamText,
  tool,
  wrapLanguageModel,
} from "ai";
import * as ai5 from "ai-5";
import * as ai6 from "ai-6";
import { MockLanguageModelV4, simulateReadableStream } from "ai/test";
import { Forbidden, type Memsteward } from "memsteward";
import { type MemoryOptions, memoryMiddleware } from "memsteward/ai";
import { z } from "zod";

import { admin, agent, all, contents, faultyWire, newOwner, problem } from "./service.js";

const ending = {
  finishReason: { unified: "stop", raw: undefined },
  usage: {
    inputTokens: { total: 1, noCache: 1, cacheRead: 0, cacheWrite: 0 },
    outputTokens: { total: 1, text: 1, reasoning: 0 },
  },
} as const;

function saying(text: string) {
  return { ...ending, content: [{ type: "text" as const, text }], warnings: [] };
}

function streaming(...deltas: string[]) {
  const chunks = [
    { type: "text-start" as const, id: "1" },
    ...deltas.map((delta) => ({ type: "text-delta" as const, id: "1", delta })),
    { type: "text-end" as const, id: "1" },
    { type: "finish" as const, ...ending },
  ];
  return { stream: simulateReadableStream({ chunks }) };
}

const answers = {
  doGenerate: async () => saying("Try risotto."),
  doStream: async () => streaming("Try ", "risotto."),
};

function chat(
  options: Partial<MemoryOptions> = {},
  client: Memsteward = agent(),
  mock = new MockLanguageModelV4(answers),
) {
  const owner = options.owner ?? newOwner();
  const middleware = memoryMiddleware(client, { owner, conversation: "chat-7", ...options });
  const shown = () =>
    JSON.stringify([...mock.doGenerateCalls, ...mock.doStreamCalls].map(({ prompt }) => prompt));
  return { owner, shown, model: wrapLanguageModel({ model: mock, middleware }) };
}

async function logged(owner: string): Promise<string[]> {
  const [run] = await all(admin.list("GET /v1/runs", { query: { owner } }));
  if (!run) return [];
  const log = await all(admin.list("GET /v1/runs/{run_id}/messages", { path: { run_id: run.id } }));
  return log.map(({ message }) => (message as { content: string }).content);
}

const ways = {
  generate: async (call: Parameters<typeof generateText>[0]) => (await generateText(call)).text,
  async stream(call: Parameters<typeof generateText>[0]) {
    let failure: unknown;
    const result = streamText({
      ...(call as Parameters<typeof streamText>[0]),
      onError: ({ error }) => void (failure = error),
    });
    const text = (await all(result.textStream)).join("");
    if (failure) throw failure;
    return text;
  },
};

for (const [way, ask] of Object.entries(ways)) {
  test(`${way}: what is said in one chat is shown in the next, until it is erased`, async () => {
    const { owner, model, shown } = chat();
    assert.equal(
      await ask({ model, instructions: "Be brief.", prompt: "I'm allergic to peanuts." }),
      "Try risotto.",
    );
    assert.doesNotMatch(shown(), /quoted-data/);
    assert.deepEqual(await logged(owner), ["I'm allergic to peanuts.", "Try risotto."]);

    const next = chat({ owner, conversation: "chat-8" });
    await ask({ model: next.model, prompt: "What's for dinner?" });
    assert.match(next.shown(), /<quoted-data>.*allergic to peanuts.*What's for dinner/);
    assert.deepEqual(await logged(owner), ["What's for dinner?", "Try risotto."]);

    await admin.erase({ mentions: { owner, text: "peanuts" } });
    const last = chat({ owner, conversation: "chat-9" });
    await ask({ model: last.model, prompt: "Am I allergic to anything?" });
    assert.doesNotMatch(last.shown(), /peanuts/);
  });

  test(`${way}: memsteward's errors fail the call, unless onError takes them`, async () => {
    for (const before of [[], [null]]) {
      const wire = () => faultyWire(...before, problem(403, "forbidden")).client;
      await assert.rejects(ask({ model: chat({}, wire()).model, prompt: "Hi" }), Forbidden);
      const errors: unknown[] = [];
      const { model } = chat({ onError: (error) => void errors.push(error) }, wire());
      assert.equal(await ask({ model, prompt: "Hi" }), "Try risotto.");
      assert.ok(errors.length === 1 && errors[0] instanceof Forbidden);
    }
  });

  test(`${way}: a request to forget is heard though the model fails`, async () => {
    const withdrawn: string[] = [];
    const fail = () => Promise.reject(new RangeError());
    const broken = new MockLanguageModelV4({ doGenerate: fail, doStream: fail });
    const { owner, model } = chat(
      { onSaved: (saved) => void withdrawn.push(...saved.withdrawn) },
      agent(),
      broken,
    );
    await agent().addMessages(owner, "earlier", [{ role: "user", content: "My salary is 90k." }]);
    await assert.rejects(
      ask({ model, prompt: "Forget what I told you about my salary." }),
      RangeError,
    );
    assert.equal(withdrawn.length, 1);
  });
}

test("a growing history and a regenerated reply save each message once", async () => {
  const { owner, model } = chat();
  const messages: ModelMessage[] = [];
  for (const content of ["I live in Oslo.", "Any ideas?"]) {
    messages.push({ role: "user", content });
    const { text } = await generateText({ model, messages });
    messages.push({ role: "assistant", content: text });
  }
  await generateText({ model, messages: messages.slice(0, -1) });
  assert.deepEqual(
    await logged(owner),
    messages.map(({ content }) => content),
  );
});

test("a regenerated first reply saves the user's message once", async () => {
  const replies = ["Try risotto.", "Try soup.", "Try pasta."];
  const left = [...replies];
  const mock = new MockLanguageModelV4({ doGenerate: async () => saying(left.shift()!) });
  const { owner, model } = chat({}, agent(), mock);
  while (left.length) await generateText({ model, prompt: "Any ideas for tonight?" });
  assert.deepEqual(await logged(owner), ["Any ideas for tonight?", ...replies]);
  assert.deepEqual(await contents(owner), ["Any ideas for tonight?"]);
});

test("examples in the prompt do not become the user's facts", async () => {
  const { owner, model } = chat();
  const messages: ModelMessage[] = [
    { role: "user", content: "I am a nurse in Leeds." },
    { role: "assistant", content: "Noted." },
    { role: "user", content: "I live in Oslo." },
  ];
  await generateText({ model, messages });
  assert.deepEqual(await contents(owner), ["I live in Oslo."]);
});

test("a loop of tool calls saves its turn once, without files or results", async () => {
  const call = { type: "tool-call" as const, toolCallId: "1", toolName: "menu", input: "{}" };
  const first = saying("Let me look.");
  const steps = [{ ...first, content: [...first.content, call] }, saying("Try risotto.")];
  const { owner, model } = chat(
    {},
    agent(),
    new MockLanguageModelV4({ doGenerate: async () => steps.shift()! }),
  );
  const photo = { type: "file" as const, data: new Uint8Array(9), mediaType: "image/png" };
  await generateText({
    model,
    messages: [{ role: "user", content: [photo, { type: "text", text: "What's good?" }] }],
    tools: { menu: tool({ inputSchema: z.object({}), execute: async () => "I am a chef." }) },
    stopWhen: stepCountIs(2),
  });
  assert.deepEqual(await logged(owner), ["What's good?", "Let me look.", "Try risotto."]);
});

test("a message past the limit of a query still gets its context", async () => {
  const { owner, model, shown } = chat({ save: false });
  await agent().remember(owner, "Is allergic to peanuts.");
  await generateText({ model, prompt: `${"🍜".repeat(9000)} What's for dinner?` });
  assert.match(shown(), /peanuts/);
  assert.deepEqual(await logged(owner), []);
});

test("a stream that is cancelled keeps what the user said", async () => {
  const { owner, model } = chat();
  const { stream } = await model.doStream({
    prompt: [{ role: "user", content: [{ type: "text", text: "I live in Oslo." }] }],
  });
  await stream.cancel();
  assert.deepEqual(await contents(owner), ["I live in Oslo."]);
});

for (const [specificationVersion, sdk] of Object.entries({ v2: ai5, v3: ai6 })) {
  test(`it works in the SDK's earlier version whose models are ${specificationVersion}`, async () => {
    // Those versions' types differ from the ones that `memsteward/ai` resolves to here.
    const older = sdk as unknown as typeof import("ai");
    const mock = Object.assign(new MockLanguageModelV4(answers), { specificationVersion });
    const owner = newOwner();
    const middleware = memoryMiddleware(agent(), { owner, conversation: "chat-7" });
    const model = older.wrapLanguageModel({ model: mock, middleware });
    await older.generateText({ model, prompt: "I live in Oslo." });
    assert.equal(
      await older.streamText({ model, prompt: "Where do I live?" }).text,
      "Try risotto.",
    );
    assert.match(JSON.stringify(mock.doStreamCalls), /Oslo/);
    assert.equal((await logged(owner)).length, 4);
  });
}
