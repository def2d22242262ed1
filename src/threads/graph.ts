import { type BaseCheckpointSaver, MemorySaver } from "@langchain/langgraph";
import type { Context } from "../context/context.ts";
import { METADATA } from "../core/request.ts";
import { resolveGraph } from "../graph/adapters.ts";
import { ownCheckpointer, type Runnable } from "../graph/compiled.ts";
import { keepsThreads, type Model } from "../graph/registry.ts";
import type { Run } from "../graph/run.ts";

export interface ThreadGraph {
  graph: Runnable;
  /** The checkpointer that the graph was compiled with, if its threads are kept there. */
  ownSaver: BaseCheckpointSaver | undefined;
}

const resolved = new WeakMap<Run, ThreadGraph & { variant: string }>();

/**
 * Gives a run its graph. A factory is called once, unless its graph's checkpointer was needed to find a
 * pause, and that pause turns out to have other settings, other server tools or another user.
 */
export async function graphFor({ service }: Context, run: Run): Promise<ThreadGraph> {
  const { model, request } = run;
  const variant = JSON.stringify([request.metadata[METADATA.settings], request.user, request.serverTools]);
  const known = resolved.get(run);
  if (known?.variant === variant) return known;

  const graph = await resolveGraph(model, request);
  checkPausesCanBeKept(model, graph, service.hasStore);
  // A background run's private thread is kept in the store, whatever the graph was compiled with.
  const ownSaver = keepsThreads(model) ? ownCheckpointer(graph) : undefined;
  resolved.set(run, { graph, ownSaver, variant });
  return { graph, ownSaver };
}

/** Throws unless the graph's pauses, and the leases on them, have somewhere to be kept. */
export function checkPausesCanBeKept(model: Model, graph: Runnable, hasStore: boolean): void {
  if (hasStore || !keepsThreads(model)) return;
  const own = ownCheckpointer(graph);
  if (own instanceof MemorySaver) return;
  const [feature, kept] = model.features.includes("interrupts")
    ? ["interrupts", "pauses"]
    : ["threads", "state"];
  const lack = own
    ? "its checkpointer cannot stop two instances from running one approval"
    : `nowhere to keep its ${kept}`;
  throw new TypeError(
    `The model "${model.id}" has ${feature}, but ${lack}. ` +
      "Give `createHandler` a `store`: `postgresStore(...)`, or `memoryStore()` for one process.",
  );
}
