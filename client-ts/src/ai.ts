/** Middleware for the Vercel AI SDK. Only its types are imported. */

import type { LanguageModelMiddleware } from "ai";

import type { Memsteward } from "./client.js";
import type { Body, Reply } from "./routes.js";

export interface MemoryOptions {
  /** Whose memory it is. Take it from your own sign-in, never from the model or the browser. */
  owner: string;
  /** The chat's name, among that owner's chats. */
  conversation: string;
  /** More fields for the context, such as `max_tokens` or `owners`. `false` adds none. */
  context?: Omit<Body<"POST /v1/context">, "query"> | false;
  /** More fields for the saved turn, such as `timezone` or `tags`. `false` saves none. */
  save?: Omit<Body<"POST /v1/conversations">, "owner" | "conversation" | "messages"> | false;
  /** Gets what the turn made of memory, and the ids of what the user asked to forget. */
  onSaved?: (result: Reply<"POST /v1/conversations">) => void | Promise<void>;
  /** Takes memsteward's errors, so that the call goes on. Without it, they fail the call. */
  onError?: (error: unknown) => void | Promise<void>;
}

type Wrapped = Parameters<NonNullable<LanguageModelMiddleware["wrapStream"]>>[0];
type Params = Wrapped["params"];
type Prompt = Params["prompt"];
type Stream = Awaited<ReturnType<Wrapped["doStream"]>>["stream"];

// At four bytes each, twice this fits the server's default limit on a query.
const QUERY_END_CHARACTERS = 2000;

/** Shows the model a context with the user's latest message, and saves the turn with its reply. */
export function memoryMiddleware(
  client: Memsteward,
  options: MemoryOptions,
): LanguageModelMiddleware {
  const { owner, conversation, context = {}, save = {}, onSaved, onError = rethrow } = options;
  for (const [name, value] of Object.entries({ owner, conversation })) {
    if (typeof value !== "string" || !value) throw new TypeError(`${name}: must be a name`);
  }

  async function withContext(params: Params): Promise<Params> {
    const { prompt, abortSignal: signal } = params;
    const index = prompt.findLastIndex(({ role }) => role === "user");
    const latest = prompt[index];
    if (!context || latest?.role !== "user") return params;
    try {
      const query = asQuery(textOf(latest.content));
      const found = await client.context(context.owners ?? owner, query, { ...context, signal });
      if (!found.memory_ids.length) return params;
      // Here it has no more authority than the user, and earlier messages stay in a prompt cache.
      const content = [{ type: "text" as const, text: found.text }, ...latest.content];
      return { ...params, prompt: prompt.with(index, { ...latest, content }) };
    } catch (error) {
      signal?.throwIfAborted();
      await onError(error);
      return params;
    }
  }

  async function saveTurn({ prompt }: Params, reply: string): Promise<void> {
    const messages = [...latestTurn(prompt), { role: "assistant", content: reply }];
    const said = messages.filter(({ content }) => content.trim());
    if (!save || !said.length) return;
    // A first turn has no reply before it, by which the server could know it again.
    const fields = { from_start: messages[0]?.role === "user", ...save };
    const result = await client.addMessages(owner, conversation, said, fields).catch(onError);
    if (result) await onSaved?.(result);
  }

  /** What the user said counts even if the model fails, as it may be a request to forget. */
  async function answered<T>(params: Params, ask: (params: Params) => PromiseLike<T>): Promise<T> {
    const shown = await withContext(params);
    try {
      return await ask(shown);
    } catch (error) {
      await Promise.allSettled([saveTurn(params, "")]);
      throw error;
    }
  }

  return {
    specificationVersion: "v3", // Version 6 of the SDK asks for this, and the others ignore it.
    async wrapGenerate({ model, params }) {
      const result = await answered(params, (shown) => model.doGenerate(shown));
      await saveTurn(params, textOf(result.content, ""));
      return result;
    },
    async wrapStream({ model, params }) {
      const result = await answered(params, (shown) => model.doStream(shown));
      return { ...result, stream: saving(result.stream, (reply) => saveTurn(params, reply)) };
    },
  };
}

/** Passes the stream on, and saves its text once: before `finish`, or when it ends without one. */
function saving(stream: Stream, save: (reply: string) => Promise<void>): Stream {
  const reader = stream.getReader();
  let reply = "";
  let saved: Promise<void> | undefined;
  const saveOnce = () => (saved ??= save(reply));
  return new ReadableStream({
    async pull(controller) {
      const { done, value } = await reader.read().catch(async (error: unknown) => {
        await Promise.allSettled([saveOnce()]);
        throw error;
      });
      if (value?.type === "text-delta") reply += value.delta;
      if (!saved && (done || value.type === "finish")) {
        await saveOnce().catch((error: unknown) => controller.enqueue({ type: "error", error }));
      }
      if (done) controller.close();
      else controller.enqueue(value);
    },
    async cancel(reason) {
      await Promise.allSettled([saveOnce(), reader.cancel(reason)]);
    },
  });
}

/**
 * The user's latest messages and what has followed them. Earlier ones were saved in their own turn,
 * or are examples that nobody said. The reply before them lets the server know a repeated turn.
 */
function latestTurn(prompt: Prompt): { role: string; content: string }[] {
  const chat = prompt.filter((message) => message.role === "user" || message.role === "assistant");
  const latest = chat.findLastIndex(({ role }) => role === "user");
  const before = chat.findLastIndex(({ role }, index) => role === "assistant" && index < latest);
  return chat
    .slice(Math.max(before, 0))
    .map(({ role, content }) => ({ role, content: textOf(content, role === "user" ? "\n" : "") }));
}

function textOf(parts: readonly { type: string; text?: string }[], separator = "\n"): string {
  return parts.flatMap((part) => (part.type === "text" ? [part.text] : [])).join(separator);
}

/** A long message keeps both ends, since the request may stand before or after what was pasted. */
function asQuery(text: string): string | undefined {
  const characters = Array.from(text.trim());
  const excess = characters.length - 2 * QUERY_END_CHARACTERS;
  if (excess > 0) characters.splice(QUERY_END_CHARACTERS, excess, "\n");
  return characters.join("") || undefined;
}

function rethrow(error: unknown): never {
  throw error;
}
