/** Send a call until it is answered, where sending it again is safe. All of the I/O is here. */

import { address, type Call, json } from "./encoding.js";
import { NotFound, refusal, TooFast, Unavailable, Unreachable } from "./errors.js";
import type { Route } from "./routes.js";

/** Pauses double from `firstPauseMs`, with jitter. None is longer than `longestPauseMs`. */
export interface Retries {
  /** 5 by default, the first included. */
  attempts?: number;
  /** 500 by default. */
  firstPauseMs?: number;
  /** 30,000 by default. */
  longestPauseMs?: number;
}

export interface Options {
  url: string;
  key: string;
  /** For each attempt. 60,000 by default. */
  timeoutMs?: number;
  retries?: Retries;
  headers?: Record<string, string>;
  fetch?: typeof fetch;
}

const NEVER_SENT = ["ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN", "UND_ERR_CONNECT_TIMEOUT"];
// A repeat would meet its own revision, make another version, or lose the erasure's receipt.
const UNREPEATABLE = /^(PATCH |PUT \/v1\/policies\/|DELETE \/v1\/memories\/)/;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export class Connection {
  readonly #base: string;
  readonly #headers: Headers;
  readonly #options: Omit<Options, "url" | "key" | "headers">;

  constructor({ url, key, headers, ...options }: Options) {
    // Both are checked here because `fetch` would quote them in its own errors.
    if (!URL.canParse(url) || !/^https?:\/\/[^/@?#]+(\/[^?#]*)?$/i.test(url)) {
      throw new TypeError("url: must begin with http:// or https://, and have no login or query");
    }
    if (typeof key !== "string" || !/^[ -~]+$/.test(key.trim())) {
      throw new TypeError("key: must be a key or token that memsteward issued");
    }
    this.#base = url.replace(/\/+$/, "");
    this.#headers = new Headers(headers);
    this.#headers.set("Authorization", `Bearer ${key.trim()}`);
    this.#options = options;
  }

  /** `read` takes a successful reply. It is part of the attempt, since a body can break off. */
  async exchange<T>(route: Route, call: Call, read: (reply: Response) => Promise<T>): Promise<T> {
    const {
      attempts = 5,
      firstPauseMs = 500,
      longestPauseMs = 30_000,
    } = this.#options.retries ?? {};
    const { timeoutMs = 60_000, fetch: send = fetch } = this.#options;
    const [url, request] = this.#prepare(route, call);
    const isRepeatable = !UNREPEATABLE.test(route) || call.query?.dry_run === true;
    let maybeDone = false;
    for (let attempt = 1; ; attempt++) {
      const timeout = new AbortController();
      const timer = setTimeout(() => timeout.abort(), Math.min(timeoutMs, LONGEST_TIMER_MS));
      const signal = call.signal ? AbortSignal.any([call.signal, timeout.signal]) : timeout.signal;
      let error: Error;
      let askedMs = 0;
      try {
        const reply = await send(url, { ...request, signal });
        if (reply.ok) return await read(reply);
        error = refusal(reply.status, await reply.text());
        askedMs = retryAfterMs(reply);
      } catch (fault) {
        call.signal?.throwIfAborted();
        maybeDone ||= !wasNeverSent(fault);
        error = new Unreachable(fault, maybeDone);
      } finally {
        clearTimeout(timer);
      }
      if (maybeDone && request.method === "DELETE" && error instanceof NotFound) {
        return read(new Response(null, { status: 204 })); // The lost attempt deleted it.
      }
      // A database may go away just as it commits. Only a rate limit is a sure refusal.
      maybeDone ||= error instanceof Unavailable;
      const mayPass = [Unreachable, TooFast, Unavailable].some((kind) => error instanceof kind);
      const isSafe = isRepeatable || !maybeDone;
      if (!(mayPass && isSafe && attempt < attempts && askedMs <= longestPauseMs)) throw error;
      const backoffMs = Math.min(firstPauseMs * 2 ** Math.min(attempt - 1, 32), longestPauseMs);
      await pause(Math.max(askedMs, backoffMs * (0.5 + Math.random() / 2)), call.signal);
    }
  }

  #prepare(route: Route, call: Call): [string, RequestInit] {
    const [method, template] = route.split(" ") as [string, string];
    const headers = new Headers(this.#headers);
    const body = call.body === undefined ? null : json(call.body);
    if (body !== null) headers.set("Content-Type", "application/json");
    if (method === "POST")
      headers.set("Idempotency-Key", call.idempotencyKey ?? crypto.randomUUID());
    // A redirect would carry the body elsewhere, or turn a write into a read.
    return [this.#base + address(template, call), { method, headers, body, redirect: "manual" }];
  }
}

function wasNeverSent(fault: unknown): boolean {
  const { cause } = Object(fault) as { cause?: { code?: string } };
  return NEVER_SENT.includes(cause?.code ?? "");
}

/** The header gives seconds or a date. One that gives neither asks for nothing. */
function retryAfterMs(reply: Response): number {
  const header = reply.headers.get("Retry-After")?.trim() ?? "";
  return /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now() || 0;
}

function pause(milliseconds: number, signal: AbortSignal | undefined): Promise<void> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const stop = () => {
      clearTimeout(timer);
      reject(signal?.reason);
    };
    const timer = setTimeout(() => {
      signal?.removeEventListener("abort", stop);
      resolve();
    }, milliseconds);
    signal?.addEventListener("abort", stop, { once: true });
  });
}
