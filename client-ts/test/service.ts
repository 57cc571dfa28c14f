/** The real server that `URL` and an admin's `KEY` name, and a wire to it on which things go wrong. */

import { Memsteward, type Options } from "memsteward";

export const url = process.env.URL!;
export const admin = new Memsteward({ url, key: process.env.KEY! });
export const { key } = await admin.request("POST /v1/keys", {
  body: { role: "agent", principal: "agent:helper" },
});

export function agent(options: Partial<Options> = {}): Memsteward {
  return new Memsteward({ url, key, retries: { firstPauseMs: 1 }, ...options });
}

export function newOwner(): string {
  return `user:${crypto.randomUUID()}`;
}

export async function all<T>(items: AsyncIterable<T>): Promise<T[]> {
  const found = [];
  for await (const item of items) found.push(item);
  return found;
}

export async function contents(owner: string): Promise<string[]> {
  return (await all(admin.listMemories(owner))).map(({ content }) => content).sort();
}

/** Each fault meets one request: a mishap, a reply to give instead, or null for none. */
export function faultyWire(...faults: ("lost reply" | "no connection" | Response | null)[]) {
  const sent: RequestInit[] = [];
  const client = agent({
    async fetch(address, request) {
      sent.push(request!);
      const fault = faults.shift();
      if (fault instanceof Response) return fault;
      if (fault === "no connection")
        throw new TypeError("failed", { cause: { code: "ECONNREFUSED" } });
      const reply = await fetch(address, request);
      if (fault !== "lost reply") return reply;
      await reply.text();
      throw new TypeError("failed", { cause: { code: "ECONNRESET" } });
    },
  });
  return { client, sent };
}

export function problem(status: number, code: string, headers = {}): Response {
  return Response.json({ status, code, detail: "Not now." }, { status, headers });
}
