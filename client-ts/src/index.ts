export { type Erasure, type Hit, type Memory, Memsteward, type Written } from "./client.js";
export type { Options, Retries } from "./connection.js";
export {
  ApiError,
  Conflict,
  Forbidden,
  Gone,
  Invalid,
  MemstewardError,
  NotFound,
  type Problem,
  Rejected,
  StaleRevision,
  TooFast,
  TooLarge,
  Unauthenticated,
  Unavailable,
  Unreachable,
} from "./errors.js";
export type {
  Body,
  CallOptions,
  Input,
  Item,
  ListRoute,
  Query,
  Reply,
  Route,
  Schemas,
} from "./routes.js";
