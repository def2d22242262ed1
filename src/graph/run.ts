import type { Callbacks } from "@langchain/core/callbacks/manager";
import type { BaseStore } from "@langchain/langgraph";
import type { Usage } from "../core/events.ts";
import type { Limits } from "../core/limits.ts";
import type { Message } from "../core/messages.ts";
import type { Dialect, GraphRequest } from "../core/request.ts";
import type { Model } from "./registry.ts";

/** What a run's models have used. It grows as they report, so that a failed run's usage is known too. */
export interface Spending {
  readonly usage: Usage;
  readonly usageByModel: Map<string, Usage>;
  /** The model calls that began and have given no final report. */
  callsWithUnknownUsage: number;
}

export interface Continues {
  conversationId?: string | undefined;
  /** The thread of the response that it continues. */
  threadId?: string | undefined;
}

/**
 * One request's work on one graph. It is passed on, never copied, because the fields that are not read-only change as
 * it goes.
 */
export interface Run extends Spending {
  /** A process that takes the run over gets the same id. */
  readonly id: string;
  readonly requestId: string;
  readonly model: Model;
  readonly messages: Message[];
  readonly dialect: Dialect;
  /** Whether the client declared the interrupt tool, which `request.tools` leaves out. */
  readonly takesInterrupts: boolean;
  readonly background: boolean;
  /** Whether the run can be started again under the same id, and must then go on from where it was. */
  readonly mayRestart: boolean;
  readonly limits: Limits;
  readonly callbacks: Callbacks | undefined;
  /** What the graph finds in `config.configurable` about its caller. */
  readonly configurable: Record<string, unknown>;
  /** The graph gets this unless it has a long-term store of its own. */
  readonly longTermStore: BaseStore | undefined;
  /** Aborts when the client disconnects, or when a background run is cancelled or taken over. */
  readonly callerSignal: AbortSignal;
  /** Stops the graph. Its signal is `request.signal`. */
  readonly abort: AbortController;
  /** A resume puts back the settings, the server tools and the user of the request that paused. */
  request: GraphRequest;
  /** The thread's id as clients know it. It is undefined if the graph keeps no threads and the request names none. */
  threadId: string | undefined;
  /** What a Responses request goes on from, by which a graph with `threads` finds its thread. */
  continues?: Continues;
  /** Whether `beforeRun` has let the run start. */
  isAdmitted: boolean;
  /** Whether the request answers an interrupt. This is known once its thread is opened. */
  isResume: boolean;
  hasInvokedGraph: boolean;
  hasStartedTool: boolean;
}
