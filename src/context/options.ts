import type { Callbacks } from "@langchain/core/callbacks/manager";
import type { Usage } from "../core/events.ts";
import type { Limits } from "../core/limits.ts";
import type { GraphRequest, Principal } from "../core/request.ts";
import type { Registry } from "../graph/registry.ts";
import type { Approvers } from "../graph/types.ts";
import type { Auth } from "../http/auth.ts";
import type { Cors } from "../http/cors.ts";
import type { Retention } from "../storage/records.ts";
import type { Store } from "../storage/store.ts";

export type WaitUntil = (work: Promise<unknown>) => void;

/** Each principal has its own long-term memory, or all share one, or graphs are given none. */
export type LongTermScope = "principal" | "shared" | "off";

export interface HandlerOptions {
  graphs: Registry;
  /** Required, so that no endpoint is open by accident. */
  auth: Auth;
  /** Keeps threads, responses and conversations. It is not LangGraph's `BaseStore`. */
  store?: Store;
  /** Who shares the `BaseStore` that a graph without one gets from `store`. Default: "principal". */
  longTermStore?: LongTermScope;
  /** Default: `/v1`. */
  basePath?: string;
  /** Default: off. */
  cors?: Cors;
  limits?: Partial<Limits>;
  retention?: Partial<Retention>;
  /** How long a stream may be silent. Default: 15,000. */
  heartbeatMs?: number;
  /** LangChain handlers for every run, such as a tracer. */
  callbacks?: Callbacks;
  /** Gets each error that the client may not see. Default: `console.error`. */
  onError?(error: unknown, context: { requestId: string }): unknown;
  /** Is awaited before each new turn, and not for reads, replays or answers. Throw an `ApiError` to refuse it. */
  beforeRun?(request: GraphRequest): unknown;
  /** Gets one record for each run, which never holds content, and the principal with all of its claims. */
  onRun?(record: RunRecord, principal: Principal): unknown;
  /** Gets each event at least once. If it throws, `maintain()` tries again. See `webhook`. */
  onEvent?(event: ServerEvent): unknown;
  /** Keeps the instance alive for work that outlasts a response. Default: the host's, if it passes one. */
  waitUntil?: WaitUntil;
  background?: BackgroundOptions;
}

/** Something that happened while no client was waiting. It never holds content. */
export type ServerEvent = { id: string; object: "event"; created_at: number } & (
  | {
      type: "interrupt.created" | "interrupt.closed";
      data: { id: string; model: string; principal: string; approvers: Approvers };
    }
  | {
      type: "response.completed" | "response.incomplete" | "response.failed" | "response.cancelled";
      data: { id: string };
    }
);

export interface BackgroundOptions {
  /** Hands a run to a queue, whose consumer calls `handler.runBackground(job)`. Default: `waitUntil`. */
  enqueue?(job: BackgroundJob): unknown;
  /** Only a principal's id is stored. This gives back the rest, for a run that no request is driving. */
  principal?(id: string): { id: string } | Promise<{ id: string }>;
}

/** Names a background run. It is plain JSON, and holds no content or credential. */
export interface BackgroundJob {
  responseId: string;
  principalId: string;
}

export interface RunRecord {
  requestId: string;
  /** The `id` of the response or the chat completion. */
  responseId: string;
  /** Undefined if the graph keeps no threads and the request names none. */
  threadId: string | undefined;
  api: "chat" | "responses";
  model: string;
  /** The principal's id. */
  principal: string;
  stream: boolean;
  background: boolean;
  outcome: "completed" | "incomplete" | "paused" | "replayed" | "cancelled" | "failed";
  /** Undefined if no token was streamed. */
  timeToFirstTokenMs: number | undefined;
  durationMs: number;
  /** What this run spent, so zero for a replay. */
  usage: Usage;
  /** The same tokens, by the name of the language model that the graph called. */
  usageByModel: Record<string, Usage>;
  /** How many model calls were cut off, failed or reported nothing. If any did, `usage` may be too low. */
  callsWithUnknownUsage: number;
}
