import type { RunnableConfig } from "@langchain/core/runnables";
import type { Checkpoint, CheckpointTuple, Interrupt } from "@langchain/langgraph";
import { randomId } from "../../core/ids.ts";
import {
  ERROR,
  INTERRUPT,
  isResult,
  namespaceOf,
  type Position,
  RESUME,
  RETURN,
  ROOT,
  runsInside,
  type Site,
} from "./layout.ts";

/** How a task ended, read from what it wrote. */
export interface TaskEnd extends Site {
  how: "finished" | "paused" | "failed";
  checkpointId: string;
  /** Its own question, or those that passed through it from the tasks inside it. */
  interrupts: Interrupt[];
}

export function readTaskEnd(config: RunnableConfig, taskId: string, writes: [string, unknown][]): TaskEnd {
  const written = (name: string): unknown[] =>
    [writes.findLast(([channel]) => channel === name)?.[1] ?? []].flat();
  const hasResult = writes.some(([channel]) => isResult(channel));
  const ending = written(ERROR).length > 0 && !hasResult ? "failed" : "finished";
  return {
    taskId,
    namespace: namespaceOf(config),
    answers: written(RESUME).length,
    how: written(INTERRUPT).length > 0 ? "paused" : ending,
    checkpointId: config.configurable?.checkpoint_id,
    interrupts: written(INTERRUPT) as Interrupt[],
  };
}

/** Where a run's graph stands, from the checkpoints that it reads and writes. Nothing here does I/O. */
export class Progress {
  /** The root graph's checkpoint, as it was first read. */
  start: Checkpoint | undefined;
  /** The root graph's checkpoint, as it was last read or written. */
  head: Checkpoint | undefined;
  /** Checkpoint ids, by namespace. */
  readonly heads = new Map<string, string>();
  /** The tasks that have ended since the graph was last invoked, by id and in the order of their ends. */
  readonly taskEnds = new Map<string, TaskEnd>();
  /** The namespaces in use since the root's last checkpoint. The subgraphs of earlier steps are over. */
  readonly #active = new Set<string>();
  /** The checkpoint's id for each `task()` that has returned. */
  readonly #returned = new Map<string, string>();

  /** Where the next run is to go on. */
  position(): Position {
    const heads = this.#activeHeads();
    const ids = new Set(Object.values(heads));
    const returned = [...this.#returned].flatMap(([taskId, id]) => (ids.has(id) ? taskId : []));
    return { leg: randomId(), heads, returned };
  }

  /** The tasks that will start again on resume: those that asked, and after them the tasks around those. */
  pausedTasks(): TaskEnd[] {
    const heads = this.#activeHeads();
    return [...this.taskEnds.values()].filter(
      ({ how, namespace, checkpointId }) => how === "paused" && heads[namespace] === checkpointId,
    );
  }

  /**
   * Whether the task has failed unnoticed, inside tasks that have paused. It starts again with them, and still has
   * its answers.
   */
  failedInsidePause({ namespace, taskId }: Site): boolean {
    const around = [...this.taskEnds.values()].filter((end) => runsInside(namespace, end.taskId));
    const hasFailed = this.taskEnds.get(taskId)?.how === "failed";
    return hasFailed && around.length > 0 && around.every(({ how }) => how === "paused");
  }

  /** Whether the task has finished without the answer to a question that it, or a task inside it, had asked. */
  skipsQuestion(end: TaskEnd, sites: Site[]): boolean {
    if (end.how !== "finished") return false;
    return sites.some((site) =>
      site.taskId === end.taskId
        ? end.answers <= site.answers
        : runsInside(site.namespace, end.taskId) && !this.taskEnds.has(site.taskId),
    );
  }

  /** Whether a new checkpoint in this namespace would leave behind a task that had asked, and has not run again. */
  leavesQuestion(namespace: string, sites: Site[]): boolean {
    return sites.some(
      (site) => !this.taskEnds.has(site.taskId) && (namespace === ROOT || namespace === site.namespace),
    );
  }

  read({ checkpoint, config, pendingWrites = [] }: CheckpointTuple): void {
    if (namespaceOf(config) === ROOT) this.start ??= checkpoint;
    for (const [taskId, channel] of pendingWrites) {
      if (channel === RETURN) this.#returned.set(taskId, checkpoint.id);
    }
  }

  standsAt(namespace: string, checkpoint: Checkpoint): void {
    this.heads.set(namespace, checkpoint.id);
    this.#active.add(namespace);
    if (namespace === ROOT) this.head = checkpoint;
  }

  saved(namespace: string, checkpoint: Checkpoint): void {
    if (namespace === ROOT) this.#active.clear();
    this.standsAt(namespace, checkpoint);
  }

  taskEnded(end: TaskEnd, writes: [string, unknown][]): void {
    this.taskEnds.set(end.taskId, end);
    if (writes.some(([channel]) => channel === RETURN)) this.#returned.set(end.taskId, end.checkpointId);
  }

  #activeHeads(): Record<string, string> {
    return Object.fromEntries([...this.heads].filter(([namespace]) => this.#active.has(namespace)));
  }
}
