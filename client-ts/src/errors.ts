/** Everything that the client throws of its own. */

import type { Schemas } from "./routes.js";

/** An error reply: RFC 9457, with more members for some codes. */
export interface Problem {
  status: number;
  code: string;
  detail: string;
  [member: string]: unknown;
}

/** The root of these errors. */
export class MemstewardError extends Error {
  override name = this.constructor.name;
}

/** No whole reply came. Unless `maybeDone` is false, the request may have been carried out. */
export class Unreachable extends MemstewardError {
  constructor(
    cause: unknown,
    readonly maybeDone = true,
  ) {
    super("memsteward did not answer.", { cause });
  }
}

/** The service refused a request. `code` is stable, and `problem` is the whole reply. */
export class ApiError extends MemstewardError {
  readonly status: number;
  readonly code: string;
  readonly detail: string;
  declare readonly problem: Problem;

  constructor(problem: Problem) {
    super(`${problem.detail} (${problem.status} ${problem.code})`);
    this.status = problem.status;
    this.code = problem.code;
    this.detail = problem.detail;
    // A conflict can show the newer memory, and loggers print whatever is enumerable.
    Object.defineProperty(this, "problem", { value: problem });
  }
}

/** The key is unknown, revoked or expired. */
export class Unauthenticated extends ApiError {}
/** The key may not act for that owner, or use that route. */
export class Forbidden extends ApiError {}
/** There is no such id, or it is erased, expired or closed to this key. */
export class NotFound extends ApiError {}
/** The request conflicts with what is stored. */
export class Conflict extends ApiError {}
/** Someone else made a change first. Read again, then retry. */
export class StaleRevision extends Conflict {}
/** The result of a repeated request has since been erased. */
export class Gone extends ApiError {}
/** The request, or a field of it, is past a limit. */
export class TooLarge extends ApiError {}
/** The request is not valid. */
export class Invalid extends ApiError {}
/** The write policy refused a memory, and nothing was kept. */
export class Rejected extends Invalid {
  get reasons(): Schemas["ReasonView"][] {
    return (this.problem.reasons ?? []) as Schemas["ReasonView"][];
  }
}
/** The key was still over its rate after the last retry. */
export class TooFast extends ApiError {}
/** The service was still unable to work after the last retry. */
export class Unavailable extends ApiError {}

const BY_CODE = new Map<string, typeof ApiError>([
  ["stale_revision", StaleRevision],
  ["policy_rejected", Rejected],
]);
const BY_STATUS: Record<number, typeof ApiError> = {
  401: Unauthenticated,
  403: Forbidden,
  404: NotFound,
  409: Conflict,
  410: Gone,
  413: TooLarge,
  422: Invalid,
  429: TooFast,
  502: Unavailable,
  503: Unavailable,
  504: Unavailable,
};

/** The error for a reply, which may be a proxy's page and not a problem. */
export function refusal(status: number, text: string): ApiError {
  let problem: Problem | null;
  try {
    problem = JSON.parse(text);
  } catch {
    return unexpectedReply(status);
  }
  if (typeof problem?.code !== "string" || typeof problem.detail !== "string") {
    return unexpectedReply(status);
  }
  return new (BY_CODE.get(problem.code) ?? BY_STATUS[status] ?? ApiError)({ ...problem, status });
}

export function unexpectedReply(status: number): ApiError {
  // A stranger's 404 says nothing of what memsteward holds, so it must not read as `NotFound`.
  const Kind = status === 404 ? ApiError : (BY_STATUS[status] ?? ApiError);
  const detail = "The reply did not come from memsteward. Check the URL, and any proxy before it.";
  return new Kind({ status, code: "unexpected_reply", detail });
}
