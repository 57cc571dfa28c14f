import { Connection, type Options } from "./connection.js";
import type { Call } from "./encoding.js";
import { Unreachable, unexpectedReply } from "./errors.js";
import type {
  Arguments,
  Body,
  CallOptions,
  Item,
  ListRoute,
  Query,
  Reply,
  Route,
  Schemas,
} from "./routes.js";

export type Memory = Schemas["MemoryView"];
export type Hit = Schemas["SearchResults"]["results"][number];
export type Erasure = Schemas["ErasureView"];
/** The result of a single write, which throws `Rejected` instead of lacking a memory. */
export type Written = Schemas["WriteResult"] & { memory: Memory };

/** A request's body, less the fields that a method takes as arguments. */
type Fields<R extends Route, Given extends keyof Body<R> = never> = Omit<Body<R>, Given> &
  CallOptions;
type Filters<R extends Route> = Omit<NonNullable<Query<R>>, "owner"> & CallOptions;
type Owners = string | string[];

const TEXT_ROUTES: Route[] = ["GET /metrics", "GET /v1/export"];

/** The client. Everyday calls have methods, and `request` and `list` reach every route. */
export class Memsteward {
  readonly #connection: Connection;

  constructor(options: Options) {
    this.#connection = new Connection(options);
  }

  /** Call any route: `request("GET /v1/runs/{run_id}", { path: { run_id } })`. */
  async request<R extends Route>(route: R, ...[input]: Arguments<R>): Promise<Reply<R>> {
    return (await this.#call(route, (input ?? {}) as Call)).value as Reply<R>;
  }

  /** Every item of a list. Each page is fetched when it is needed. */
  async *list<R extends ListRoute>(route: R, ...[input]: Arguments<R>): AsyncGenerator<Item<R>> {
    let call = { ...(input as Call | undefined), idempotencyKey: undefined };
    for (;;) {
      const { value } = await this.#call(route, call);
      const page = value as { items: Item<R>[]; next_cursor: string | null };
      yield* page.items;
      if (page.next_cursor === null) return;
      call = { ...call, query: { ...call.query, cursor: page.next_cursor } };
    }
  }

  /** Keep a chat. Send its new messages, its last few turns or all of it. */
  addMessages(
    owner: string,
    conversation: string,
    messages: unknown[],
    fields: Fields<"POST /v1/conversations", "owner" | "conversation" | "messages"> = {},
  ) {
    return this.request(
      "POST /v1/conversations",
      inBody({ ...fields, owner, conversation, messages }),
    );
  }

  /** Text to show a model, within a budget of tokens. */
  context(
    owners: Owners,
    query?: string,
    fields: Fields<"POST /v1/context", "owners" | "query"> = {},
  ) {
    return this.request("POST /v1/context", inBody({ ...fields, owners: [owners].flat(), query }));
  }

  /** Pinned memories, then current lasting statements, for a system prompt. */
  profile(owner: string, filters: Filters<"GET /v1/profile"> = {}) {
    return this.request("GET /v1/profile", inQuery(owner, filters));
  }

  /** The memories that best answer the query, or without one the newest. */
  async recall(
    owners: Owners,
    query?: string,
    fields: Fields<"POST /v1/search", "owners" | "query"> = {},
  ): Promise<Hit[]> {
    const input = inBody({ ...fields, owners: [owners].flat(), query });
    return (await this.request("POST /v1/search", input)).results;
  }

  /** Write one memory. Throws `Rejected`; `outcome` tells whether it waits for review. */
  remember(
    owner: string,
    content: string,
    fields: Fields<"POST /v1/memories", "owner" | "content"> = {},
  ) {
    return this.request(
      "POST /v1/memories",
      inBody({ ...fields, owner, content }),
    ) as Promise<Written>;
  }

  /** Write one batch, in order. A rejected item throws nothing, and has no `memory`. */
  async rememberMany(memories: Schemas["MemoryWrite"][], options: CallOptions = {}) {
    return (await this.request("POST /v1/memories/batch", { ...options, body: { memories } }))
      .results;
  }

  getMemory(id: string, options: CallOptions = {}): Promise<Memory> {
    return this.request("GET /v1/memories/{memory_id}", { ...options, path: { memory_id: id } });
  }

  /** Newest first. `limit` is the size of a page. */
  listMemories(
    owner: string,
    filters: Omit<Filters<"GET /v1/memories">, "namespace"> & { namespace?: string[] } = {},
  ): AsyncGenerator<Memory> {
    const namespace = filters.namespace && JSON.stringify(filters.namespace);
    return this.list("GET /v1/memories", inQuery(owner, { ...filters, namespace }));
  }

  /** Make the next revision. What is left out stays as it is. */
  correct(
    id: string,
    expectedRevision: number,
    changes: Fields<"PATCH /v1/memories/{memory_id}", "expected_revision">,
  ) {
    const input = {
      ...inBody({ ...changes, expected_revision: expectedRevision }),
      path: { memory_id: id },
    };
    return this.request("PATCH /v1/memories/{memory_id}", input) as Promise<Written>;
  }

  /** A memory's revisions, newest first. */
  history(id: string, options: CallOptions = {}): AsyncGenerator<Memory> {
    return this.list("GET /v1/memories/{memory_id}/history", {
      ...options,
      path: { memory_id: id },
    });
  }

  /** Erase these memories, and all that was made from them. A token may only withdraw some. */
  forget(...ids: string[]): Promise<Erasure> {
    return this.erase({ memory_ids: ids });
  }

  /** Erase exactly one target, and all that was made from it. */
  erase(target: Fields<"POST /v1/erasures">): Promise<Erasure> {
    return this.request("POST /v1/erasures", inBody(target));
  }

  /** A short-lived, narrower key to hand to a model's tool or a subagent. */
  createToken(owners: Owners, fields: Fields<"POST /v1/tokens", "owners"> = {}) {
    return this.request("POST /v1/tokens", inBody({ ...fields, owners: [owners].flat() }));
  }

  /** Call the tool only if `mayAct`, which is true for one claim of a key at most. */
  async claimAction(
    runId: string,
    key: string,
    claim: Fields<"PUT /v1/runs/{run_id}/actions/{key}", "claimant">,
  ) {
    // By the claimant, the service tells a retry whose grant was lost from a rival's claim.
    const call = {
      ...inBody({ ...claim, claimant: crypto.randomUUID() }),
      path: { run_id: runId, key },
    };
    const { status, value } = await this.#call("PUT /v1/runs/{run_id}/actions/{key}", call);
    return { mayAct: status === 201, action: value as Schemas["ActionView"] };
  }

  /** All that is kept for an owner, as a stream. The last record has the type `end`. */
  async *export(
    owner: string,
    filters: Pick<Filters<"GET /v1/export">, "held" | "signal"> = {},
  ): AsyncGenerator<{ type: string; [field: string]: unknown }> {
    const call = inQuery(owner, filters);
    const reply = await this.#connection.exchange("GET /v1/export", call, async (opened) => opened);
    let last: { type: string } | undefined;
    for await (const line of linesOf(reply, call.signal)) {
      yield (last = parsed(reply.status, line) as { type: string });
    }
    if (last?.type !== "end") throw new Unreachable(new Error("The export broke off."));
  }

  async #call(route: Route, call: Call): Promise<{ status: number; value: unknown }> {
    const read = async (reply: Response) => ({ status: reply.status, text: await reply.text() });
    const { status, text } = await this.#connection.exchange(route, call, read);
    if (status === 204) return { status, value: undefined };
    return { status, value: TEXT_ROUTES.includes(route) ? text : parsed(status, text) };
  }
}

function inBody<T extends CallOptions>({ signal, idempotencyKey, ...body }: T) {
  return { signal, idempotencyKey, body };
}

function inQuery<T extends CallOptions>(owner: string, { signal, idempotencyKey, ...filters }: T) {
  // A list without an owner has the memories of every owner that the key reaches.
  if (typeof owner !== "string") throw new TypeError("owner: must be a string");
  return { signal, query: { ...filters, owner } };
}

function parsed(status: number, text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw unexpectedReply(status); // The parser's own error would quote the text.
  }
}

/** The whole lines of a body. */
async function* linesOf(reply: Response, signal: AbortSignal | undefined): AsyncGenerator<string> {
  const reader = reply.body?.pipeThrough(new TextDecoderStream(), { signal }).getReader();
  let unfinished = "";
  try {
    for (let chunk; (chunk = await reader?.read()) && !chunk.done;) {
      const lines = chunk.value.split("\n");
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop() ?? "";
      yield* lines;
    }
  } catch (fault) {
    signal?.throwIfAborted();
    throw new Unreachable(fault);
  } finally {
    await reader?.cancel().catch(() => {}); // If the stream has failed, that is thrown above.
  }
}
