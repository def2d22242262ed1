import type { RunnableConfig } from "@langchain/core/runnables";
import { type BaseCheckpointSaver, type Checkpoint, type CheckpointTuple, START } from "@langchain/langgraph";
import type { Compiled } from "../../graph/compiled.ts";

/**
 * Where a run takes up a thread's checkpoints. LangGraph would take the one with the highest id, but ids
 * come from each process's clock, so that one may be from before the last answer.
 */
export interface Position {
  /** Marks each checkpoint that is written from here on, so that those of a failed run can be found. */
  leg: string;
  /** A checkpoint's id for each namespace, or null to start without one. */
  heads: Record<string, string | null>;
  /** The ids of the `task()` calls that had finished on those checkpoints. */
  returned?: string[];
}

/** Where a question was asked. */
export interface Site {
  /** The namespace of the graph or subgraph that holds the task. */
  namespace: string;
  taskId: string;
  /** How many answers the task had taken before this question. */
  answers: number;
}

/** What a task has written on a checkpoint, ahead of the next one. */
export type PendingWrite = NonNullable<CheckpointTuple["pendingWrites"]>[number];

export type SaverArgs<Method extends "list" | "put" | "putWrites" | "getDeltaChannelHistory"> = Parameters<
  BaseCheckpointSaver[Method]
>;

/** The root graph's namespace. */
export const ROOT = "";

/** Channels in which LangGraph keeps a task's question, its answers, its failure and what it returned. */
export const INTERRUPT = "__interrupt__";
export const RESUME = "__resume__";
export const ERROR = "__error__";
export const RETURN = "__return__";

/** LangGraph applies a write with this task id to the state as soon as it has read the checkpoint. */
export const NO_TASK = "00000000-0000-0000-0000-000000000000";

/** A task has finished once it has written to such a channel. */
export function isResult(channel: string): boolean {
  return channel !== INTERRUPT && channel !== RESUME && channel !== ERROR;
}

/** LangGraph stores no result for a node that took an answer and returned nothing, and would run it again. */
export function withResult(writes: [string, unknown][]): [string, unknown][] {
  return writes.some(([channel]) => isResult(channel)) ? writes : [...writes, ["__no_writes__", null]];
}

/** LangGraph also writes each answer under its interrupt's id, which is no UUID. Nothing ever reads that. */
export function isTaskId(id: string): boolean {
  return id.includes("-");
}

/** A subgraph with `checkpointer: true` has one namespace for all turns. Any other's namespace names a task. */
export function spansTurns(namespace: string): boolean {
  return namespace !== ROOT && !namespace.includes(":");
}

/** A subgraph's namespace holds the ids of the tasks that it runs in. */
export function runsInside(namespace: string, taskId: string): boolean {
  return namespace.includes(taskId);
}

/** Whether the site is in this task, or in a subgraph that runs inside it. */
export function isWithin(site: Site, taskId: string): boolean {
  return site.taskId === taskId || runsInside(site.namespace, taskId);
}

export function namespaceOf({ configurable }: RunnableConfig): string {
  return configurable?.checkpoint_ns ?? ROOT;
}

export function at(
  threadKey: string,
  namespace?: string,
  checkpointId?: string | null,
): { configurable: Record<string, string> } {
  return {
    configurable: {
      thread_id: threadKey,
      ...(namespace !== undefined && { checkpoint_ns: namespace }),
      ...(checkpointId && { checkpoint_id: checkpointId }),
    },
  };
}

/** What is added to the metadata of each checkpoint that a run writes. */
export interface Marks {
  leg: string;
  /** The id of the run that started the checkpoint's turn. */
  turn: string;
  /** Whether that turn had made a `structuredResponse` by then. */
  structured: boolean;
}

export function marksOf({ metadata }: CheckpointTuple): Marks {
  return metadata as unknown as Marks;
}

/** The checkpoints that have these marks, newest first. */
export async function listMarked(
  saver: BaseCheckpointSaver,
  where: ReturnType<typeof at>,
  filter: Partial<Marks>,
  limit?: number,
): Promise<CheckpointTuple[]> {
  const tuples: CheckpointTuple[] = [];
  for await (const tuple of saver.list(where, { filter, limit })) tuples.push(tuple);
  return tuples;
}

/** A task keeps every answer that it has ever taken. This shows it only those from before each site's question. */
export function withoutLaterAnswers(tuple: CheckpointTuple, sites: Site[]): CheckpointTuple {
  const pendingWrites = tuple.pendingWrites?.map((write): PendingWrite => {
    const [taskId, channel, answers] = write;
    const limits = channel === RESUME ? sites.filter((site) => site.taskId === taskId) : [];
    if (limits.length === 0) return write;
    return [
      taskId,
      channel,
      (answers as unknown[]).slice(0, Math.min(...limits.map((site) => site.answers))),
    ];
  });
  return { ...tuple, pendingWrites };
}

/**
 * In a resume, LangGraph takes any subgraph that has a checkpoint to be resuming too. One that remembers
 * between turns would then ignore its input and return its old state, unless this very step had started it.
 */
export function startUnlessResuming({ configurable = {} }: RunnableConfig, head: CheckpointTuple): void {
  const parents = Object.entries(configurable.checkpoint_map ?? {});
  const wasStartedByThisStep = parents.every(([namespace, id]) => head.metadata?.parents[namespace] === id);
  if (!wasStartedByThisStep) configurable.__pregel_resuming = false;
}

/** The channel that holds the `Send`s of the next step. */
const SENDS = "__pregel_tasks";

/** The channels whose values start nodes. */
export function triggersOf(graph: Compiled): Set<string> {
  return new Set([SENDS, ...Object.values(graph.nodes).flatMap((node) => node.triggers)]);
}

/** Whether the graph is sure to end at this checkpoint, because nothing in it could start a node. */
export function isFinal({ channel_values: values }: Checkpoint, graph: Compiled): boolean {
  const isEmptyList = (value: unknown): boolean => Array.isArray(value) && value.flat().length === 0;
  return [...triggersOf(graph)].every(
    (channel) => !(channel in values) || (channel !== START && isEmptyList(values[channel])),
  );
}

/** Names one checkpoint among a thread's. */
export function addressOf(config: CheckpointTuple["config"]): string {
  return `${config.configurable?.checkpoint_id} ${namespaceOf(config)}`;
}
