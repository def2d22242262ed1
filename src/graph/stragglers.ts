import { isGraphBubbleUp } from "@langchain/langgraph";
import { sleep } from "../core/time.ts";

const CHECK_MS = 5;

/** A node may have given up on work that never ends. */
const PATIENCE_MS = 60_000;

/** A run of a chain or a tool. */
interface TracedRun {
  parent: TracedRun | undefined;
  isNode: boolean;
  /** Whether it is a graph in which a node has failed, and so may be waiting to retry. */
  mayRetry: boolean;
  /** Whether it is a node that has finished, and so has no use for what it left running. */
  isDone: boolean;
}

/**
 * Under `Promise.all`, one subgraph's interrupt or error ends its node while another subgraph goes on,
 * perhaps with an approved action. Unless that is waited for and stored, it would run again.
 */
export class Stragglers {
  /** Those that have ended too, since work that was not awaited can start after its parent's end. */
  readonly #runs = new Map<string | undefined, TracedRun>();
  readonly #open = new Set<TracedRun>();

  start(runId: string, parentRunId: string | undefined, tags: string[] = []): void {
    const isNode = tags.some((tag) => tag.startsWith("graph:step:"));
    const run = { parent: this.#runs.get(parentRunId), isNode, mayRetry: false, isDone: false };
    this.#runs.set(runId, run);
    this.#open.add(run);
  }

  end(runId: string, error?: unknown): void {
    const run = this.#runs.get(runId);
    if (!run || !this.#open.delete(run) || !run.isNode) return;
    run.isDone = error === undefined;
    if (run.parent && !run.isDone && !isGraphBubbleUp(error) && !isAbort(error)) run.parent.mayRetry = true;
  }

  /** A stream that a node has left stays open for good, so this waits only while it sees work. */
  async settle(isSaving: () => boolean, signal: AbortSignal): Promise<void> {
    const giveUpAt = Date.now() + PATIENCE_MS;
    while (this.#wanted().length > 0 && Date.now() < giveUpAt) {
      await sleep(CHECK_MS, signal);
      if (!isSaving() && !this.#wanted().some((run) => run.isNode || run.mayRetry)) return;
    }
  }

  #wanted(): TracedRun[] {
    return [...this.#open].filter((run) => !isAbandoned(run));
  }
}

function isAbandoned({ parent }: TracedRun): boolean {
  return parent !== undefined && (parent.isDone || isAbandoned(parent));
}

function isAbort(error: unknown): boolean {
  return error instanceof Error && (error.name === "AbortError" || error.message.startsWith("Abort"));
}
