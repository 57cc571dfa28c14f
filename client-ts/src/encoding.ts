/** Turn a call into an address and a body, refusing what would arrive as something else. */

import type { CallOptions } from "./routes.js";

export interface Call extends CallOptions {
  path?: Record<string, unknown> | undefined;
  query?: Record<string, unknown> | undefined;
  body?: unknown;
}

export function address(template: string, { path = {}, query = {} }: Call): string {
  const filled = template.replace(/\{(\w+)\}/g, (_, name: string) => {
    const value = String(path[name] ?? "");
    // `fetch` takes these for steps in the path, even when they are escaped.
    if (["", ".", ".."].includes(value)) {
      throw new TypeError(`${name}: must not be empty, "." or "..".`);
    }
    return encodeURIComponent(value);
  });
  const pairs = Object.entries(query)
    .filter(([, value]) => value !== undefined && value !== null)
    .map(([name, value]) => `${encodeURIComponent(name)}=${encodeURIComponent(inQuery(value))}`);
  return pairs.length ? `${filled}?${pairs.join("&")}` : filled;
}

function inQuery(value: unknown): string {
  if (value instanceof Date) return value.toISOString();
  return typeof value === "object" ? json(value) : String(value);
}

/** `JSON.stringify` alone would send `null` or `{}` for these, and a bad expiry would mean none. */
export function json(body: unknown): string {
  return JSON.stringify(body, function (this: Record<string, unknown>, name, value: unknown) {
    const given = this[name];
    const number = given instanceof Date ? given.getTime() : value;
    if (typeof number === "number" && !Number.isFinite(number)) {
      throw new TypeError("NaN, Infinity or an invalid Date cannot be sent as JSON.");
    }
    if (value instanceof Map || value instanceof Set) {
      throw new TypeError("A Map or a Set cannot be sent as JSON.");
    }
    return value;
  });
}
