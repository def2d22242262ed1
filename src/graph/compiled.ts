import { AsyncLocalStorage } from "node:async_hooks";
import { AsyncLocalStorageProviderSingleton } from "@langchain/core/singletons";
import type {
  BaseChannel,
  BaseCheckpointSaver,
  LangGraphRunnableConfig,
  StateSnapshot,
} from "@langchain/langgraph";

// Bundlers for Workers pick LangGraph's browser build, which leaves this out. Without it
// `interrupt()` throws, and model calls never reach our callbacks.
AsyncLocalStorageProviderSingleton.initializeGlobalInstance(new AsyncLocalStorage());

/** The part of LangGraph's public surface that we use. */
export interface Compiled {
  nodes: Record<string, { bound: unknown; triggers: string[] }>;
  channels: Record<string, BaseChannel | undefined>;
  checkpointer?: BaseCheckpointSaver | boolean;
  /** What `withConfig` has set. */
  config?: object;
  interruptBefore?: string[] | "*";
  interruptAfter?: string[] | "*";
  getSubgraphs(namespace?: string, recurse?: boolean): Iterable<[string, Compiled]>;
  withConfig(config: object): Compiled;
  getState(config: LangGraphRunnableConfig): Promise<StateSnapshot>;
}

/** A compiled graph, or an agent that wraps one. An agent must be invoked itself, or it skips its defaults. */
export interface Runnable {
  graph?: Compiled;
  checkpointer?: BaseCheckpointSaver | boolean;
  store?: unknown;
  invoke(input: unknown, config?: object): Promise<unknown>;
  withConfig(config: object): Runnable;
}

export function compiledOf(runnable: Runnable): Compiled {
  return runnable.graph ?? (runnable as unknown as Compiled);
}

export function ownCheckpointer(runnable: Runnable): BaseCheckpointSaver | undefined {
  return typeof runnable.checkpointer === "object" ? runnable.checkpointer : undefined;
}

/** The graph itself, and the subgraphs that it declares at any depth. */
export function graphsWithin(runnable: Runnable): Compiled[] {
  const root = compiledOf(runnable);
  return [root, ...Array.from(root.getSubgraphs(undefined, true), ([, subgraph]) => subgraph)];
}

const threadNeeds = new WeakMap<Runnable, boolean>();

/** A graph that was compiled with a checkpointer, or has a subgraph that was, cannot run without a thread. */
export function needsThread(runnable: Runnable): boolean {
  const needs = threadNeeds.get(runnable) ?? graphsWithin(runnable).some((graph) => graph.checkpointer);
  threadNeeds.set(runnable, needs);
  return needs;
}

const MAX_IDLE_COPIES = 16;

/** Copies are reused, because copying an agent builds it again. */
const idleCopies = new WeakMap<Runnable, Runnable[]>();

/** Lends `use` the graph with another checkpointer. The user's graph is never changed. */
export async function withCheckpointer<Result>(
  runnable: Runnable,
  checkpointer: BaseCheckpointSaver,
  use: (copy: Runnable) => Promise<Result>,
): Promise<Result> {
  const idle = idleCopies.get(runnable) ?? [];
  idleCopies.set(runnable, idle);
  const copy = idle.pop() ?? runnable.withConfig({});
  copy.store = runnable.store;
  copy.checkpointer = checkpointer;
  try {
    return await use(copy);
  } finally {
    copy.checkpointer = undefined;
    if (idle.length < MAX_IDLE_COPIES) idle.push(copy);
  }
}

const hasStoreWithin = new WeakMap<Runnable, boolean>();

/**
 * Whether the graph or one of its subgraphs has a long-term store. A store in a run's config would take
 * the place of each of theirs.
 */
export function hasOwnStore(runnable: Runnable): boolean {
  if (runnable.store) return true;
  const has =
    hasStoreWithin.get(runnable) ??
    graphsWithin(runnable).some((graph) => holdsStore(graph) || holdsStore(graph.config));
  hasStoreWithin.set(runnable, has);
  return has;
}

function holdsStore(holder: object | undefined): boolean {
  return Boolean(holder && "store" in holder && holder.store);
}
