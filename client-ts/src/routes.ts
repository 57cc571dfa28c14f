/** The types of each route's request and reply, taken from the OpenAPI document. */

import type { components, paths } from "./openapi.js";

export type Schemas = components["schemas"];

type Method = "get" | "post" | "put" | "patch" | "delete";

/** A method and a path, such as `"GET /v1/memories/{memory_id}"`. */
export type Route = {
  [P in keyof paths]: {
    [M in Method]: paths[P][M] extends undefined ? never : `${Uppercase<M>} ${P}`;
  }[Method];
}[keyof paths];

type Operation<R extends Route> = R extends `${infer M} ${infer P extends keyof paths}`
  ? paths[P][Lowercase<M> & Method]
  : never;

type Json<Message> = Message extends { content: { "application/json": infer Value } }
  ? Value
  : Message extends { content: object }
    ? string
    : undefined;

type Parameters<R extends Route> = Operation<R> extends { parameters: infer All } ? All : never;

type BodyPart<R extends Route> =
  Operation<R> extends { requestBody: infer Message }
    ? { body: Json<Message> }
    : Operation<R> extends { requestBody?: infer Message }
      ? { body?: Json<Message> }
      : never;

export interface CallOptions {
  /** Ends the call, with the signal's reason, and any retries. */
  signal?: AbortSignal | undefined;
  /** For a POST. By default each call gets a random one, which its retries share. */
  idempotencyKey?: string | undefined;
}

/** What a route takes: its `path` parameters, its `query` and its `body`. */
export type Input<R extends Route> = Omit<Parameters<R>, "header" | "cookie"> &
  BodyPart<R> &
  CallOptions;

export type Body<R extends Route> =
  Operation<R> extends { requestBody?: infer Message } ? NonNullable<Json<Message>> : never;

export type Query<R extends Route> = Parameters<R> extends { query?: infer Q } ? Q : never;

export type Reply<R extends Route> =
  Operation<R> extends { responses: infer All }
    ? Json<All[keyof All & (200 | 201 | 202 | 204)]>
    : never;

/** A route that gives its reply a page at a time. */
export type ListRoute = {
  [R in Route]: Reply<R> extends { items: unknown[]; next_cursor: string | null } ? R : never;
}[Route];

export type Item<R extends Route> = Reply<R> extends { items: (infer Each)[] } ? Each : never;

/** The input may be left out where all of it is optional. */
export type Arguments<R extends Route> =
  {} extends Input<R> ? [input?: Input<R>] : [input: Input<R>];
