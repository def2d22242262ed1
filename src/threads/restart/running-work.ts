import { isGraphBubbleUp } from "@langchain/langgraph";
import { sleep } from "../../core/async.ts";
import type { Task } from "./tasks.ts";

const CHECK_MS = 5;

/** A stream that a node has left never ends, so a model call that is silent for this long is not waited for. */
const MODEL_SILENCE_MS = 1000;

/** One of LangChain's runs: a node's attempt, a tool, a model call, or any other chain. */
export interface Work {
  readonly kind: "node" | "tool" | "model" | "chain";
  readonly parent: Work | undefined;
  /** The innermost task that it is part of. */
  readonly task: Task | undefined;
  state: "running" | "done" | "stopped";
  lastSeenAt: number;
  /** Whether it is a graph in which a node has failed, and which may be waiting to retry that node. */
  mayRetry: boolean;
}

/**
 * Knows what is still running. LangGraph does not always wait for work that may hold an approved action,
 * and unless that work's result is stored, it runs again.
 */
export class RunningWork {
  /** Ended work stays here, because work that was not awaited can start after its parent has ended. */
  readonly #byRunId = new Map<string | undefined, Work>();
  readonly #running = new Set<Work>();
  readonly #failing = new Set<Work>();

  get(runId: string | undefined): Work | undefined {
    return this.#byRunId.get(runId);
  }

  start(runId: string, fields: Pick<Work, "kind" | "parent" | "task">): void {
    const work: Work = { ...fields, state: "running", lastSeenAt: Date.now(), mayRetry: false };
    this.#byRunId.set(runId, work);
    this.#running.add(work);
  }

  end(runId: string, error?: unknown): Work | undefined {
    const work = this.#byRunId.get(runId);
    if (!work || !this.#running.delete(work)) return undefined;
    work.state = error === undefined ? "done" : "stopped";
    if (work.kind === "node" && work.parent && isFailure(error)) work.parent.mayRetry = true;
    return work;
  }

  /** LangGraph aborts a failed node's neighbours and drops their results, so the failure is held until they end. */
  async waitForNeighbours(failed: Work, signal: AbortSignal): Promise<void> {
    // A node that is waiting for a failed `task()` of its own will never end first.
    const isNeighbour = ({ kind, parent, task }: Work): boolean =>
      kind === "node" && parent === failed.parent && ![...this.#failing].some((each) => isInside(each, task));
    this.#failing.add(failed);
    while (!signal.aborted && [...this.#running].some(isNeighbour)) await sleep(CHECK_MS);
    this.#failing.delete(failed);
  }

  /** Under `Promise.all`, one interrupt or error ends a node while the rest of its work goes on. */
  async waitForLeftovers(isSaving: () => boolean, signal: AbortSignal): Promise<void> {
    while (this.#leftovers().length > 0) {
      await sleep(CHECK_MS, signal);
      if (!isSaving() && !this.#leftovers().some(isActive)) return;
    }
  }

  #leftovers(): Work[] {
    return [...this.#running].filter((work) => !isAbandoned(work));
  }
}

/** Whether the error is neither LangGraph's own signal, such as an interrupt, nor an abort. */
export function isFailure(error: unknown): boolean {
  const isAbort =
    error instanceof Error && (error.name === "AbortError" || error.message.startsWith("Abort"));
  return error !== undefined && !isAbort && !isGraphBubbleUp(error);
}

function isInside({ task: inner }: Work, outer: Task | undefined): boolean {
  for (let task = inner?.caller; task; task = task.caller) if (task === outer) return true;
  return false;
}

/** A node that has finished has no use for the work that it left running. */
function isAbandoned({ parent }: Work): boolean {
  return parent !== undefined && ((parent.kind === "node" && parent.state === "done") || isAbandoned(parent));
}

function isActive({ kind, lastSeenAt, mayRetry }: Work): boolean {
  if (kind === "model") return Date.now() - lastSeenAt < MODEL_SILENCE_MS;
  return kind !== "chain" || mayRetry;
}
