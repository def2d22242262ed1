import type { BaseCheckpointSaver, CheckpointMetadata, CheckpointTuple } from "@langchain/langgraph";
import { addressOf, namespaceOf, ROOT, spansTurns } from "../layout.ts";
import { needsAncestors } from "./tuples.ts";

/**
 * Marks the checkpoints of a subgraph that remembers between turns, because a checkpointer cannot list its
 * namespaces.
 */
export const SPANS_TURNS = { spansTurns: true };

/** A checkpoint that has not been stored, or one task's writes on a checkpoint. Their values are `Frozen`. */
export type Unsent = UnsentCheckpoint | UnsentWrites;

export interface UnsentCheckpoint {
  tuple: CheckpointTuple;
  /** The channels that have changed since the tuple's parent. */
  changed: string[];
}

export interface UnsentWrites {
  config: CheckpointTuple["config"];
  writes: [string, unknown][];
  taskId: string;
  taskPath?: string;
}

/** Adds a checkpoint, and takes out what it makes needless: its parent, and the subgraphs of a step that is over. */
export function withCheckpoint(unsent: Unsent[], added: UnsentCheckpoint): Unsent[] {
  const { tuple } = added;
  const namespace = namespaceOf(tuple.config);
  const isOver = (each: Unsent): boolean => {
    const other = namespaceOf(configOf(each));
    return namespace === ROOT && other !== ROOT && !spansTurns(other);
  };
  const isOnParent = (each: Unsent): boolean =>
    tuple.parentConfig !== undefined && addressOf(configOf(each)) === addressOf(tuple.parentConfig);

  const needed = unsent.filter((each) => !isOver(each));
  if (needsAncestors(tuple)) return [...needed, added];
  const parent = needed.filter(isCheckpoint).find(isOnParent);
  // Once the root has moved on, nobody reads the results that led there. A subgraph's still show what an answer caused.
  if (!parent) return [...needed.filter((each) => namespace !== ROOT || !isOnParent(each)), added];
  const merged = {
    tuple: { ...tuple, parentConfig: parent.tuple.parentConfig },
    changed: [...new Set([...parent.changed, ...added.changed])],
  };
  return [...needed.filter((each) => !isOnParent(each)), merged];
}

/** The writes that store a whole checkpoint, with its pending writes. */
export function asUnsent({ pendingWrites = [], ...tuple }: CheckpointTuple): Unsent[] {
  const taskIds = [...new Set(pendingWrites.map(([id]) => id))];
  return [
    { tuple, changed: Object.keys(tuple.checkpoint.channel_versions) },
    ...taskIds.map((taskId, index) => ({
      config: tuple.config,
      writes: pendingWrites.flatMap(([id, ...write]) => (id === taskId ? [write] : [])),
      taskId,
      // Writes are read back in the order of their tasks' paths.
      taskPath: String(index).padStart(9, "0"),
    })),
  ];
}

export async function writeTo(saver: BaseCheckpointSaver, unsent: Unsent): Promise<void> {
  if (!isCheckpoint(unsent))
    return saver.putWrites(unsent.config, unsent.writes, unsent.taskId, unsent.taskPath);

  const { config, parentConfig, checkpoint, metadata } = unsent.tuple;
  const parent = parentConfig ?? { configurable: { ...config.configurable, checkpoint_id: undefined } };
  // A channel that has become empty needs no row to say so.
  const versions = Object.entries(checkpoint.channel_versions).filter(
    ([channel]) => unsent.changed.includes(channel) && channel in checkpoint.channel_values,
  );
  const marked = spansTurns(namespaceOf(config)) ? { ...metadata, ...SPANS_TURNS } : metadata;
  await saver.put(parent, checkpoint, marked as CheckpointMetadata, Object.fromEntries(versions));
}

export function isCheckpoint(unsent: Unsent): unsent is UnsentCheckpoint {
  return "tuple" in unsent;
}

export function configOf(unsent: Unsent): CheckpointTuple["config"] {
  return isCheckpoint(unsent) ? unsent.tuple.config : unsent.config;
}
