import { isGraphBubbleUp } from "@langchain/langgraph";

/** One run of a graph, a node, a chain, a tool or a model. */
interface Attempt {
  readonly parent: Attempt | undefined;
  readonly isNode: boolean;
  state: "running" | "finished" | "failed";
}

/** Knows which work has failed, so that what it wrote is kept out of the answer that a retry or a fallback gives. */
export class Attempts {
  /** On a thread, a subgraph that is retried goes on after its finished nodes, so their work stands. */
  keepsFinishedNodes = false;
  readonly #byRunId = new Map<string | undefined, Attempt>();

  start(runId: string, parentRunId: string | undefined, tags?: string[]): void {
    this.#byRunId.set(runId, {
      parent: this.#byRunId.get(parentRunId),
      isNode: isNodeRun(tags),
      state: "running",
    });
  }

  isNode(runId: string): boolean {
    return this.#byRunId.get(runId)?.isNode ?? false;
  }

  finish(runId: string): void {
    const attempt = this.#byRunId.get(runId);
    if (attempt) attempt.state = "finished";
  }

  /** LangGraph also throws to pause and to hand over to a parent graph, and neither is a failure. */
  fail(runId: string, error: unknown): void {
    const attempt = this.#byRunId.get(runId);
    if (attempt) attempt.state = isGraphBubbleUp(error) ? "finished" : "failed";
  }

  /** Whether the run failed, or is part of one that did. */
  hasFailed(runId: string | undefined): boolean {
    for (let each = this.#byRunId.get(runId); each; each = each.parent) {
      if (each.state === "failed") return true;
      if (this.keepsFinishedNodes && each.isNode && each.state === "finished") return false;
    }
    return false;
  }
}

/** Whether the run with these tags is a node's own, and not that of a chain inside it. */
export function isNodeRun(tags: string[] = []): boolean {
  return tags.some((tag) => tag.startsWith("graph:step:"));
}
