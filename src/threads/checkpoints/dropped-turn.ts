import type { CheckpointTuple } from "@langchain/langgraph";
import type { Compiled } from "../../graph/compiled.ts";
import { isResult, NO_TASK, type PendingWrite, RETURN, triggersOf } from "./layout.ts";

export function finishedTaskIds({ pendingWrites = [] }: CheckpointTuple): string[] {
  return [...new Set(pendingWrites.filter(([, channel]) => isResult(channel)).map(([taskId]) => taskId))];
}

/** What the `task()` calls of the checkpoint's step have returned. */
export function returnedValues({ pendingWrites = [] }: CheckpointTuple): unknown[] {
  return pendingWrites.filter(([, channel]) => channel === RETURN).map(([, , value]) => value);
}

/**
 * A dropped turn's last checkpoint, as the next turn must find it. The results of the tasks in `keptTaskIds`
 * are part of its state, and no node is due: LangGraph would still run a deferred node, or one that
 * joins branches of which some had finished.
 */
export function asDropped(tuple: CheckpointTuple, graph: Compiled, keptTaskIds: string[]): CheckpointTuple {
  const { checkpoint, pendingWrites = [] } = tuple;
  const triggers = triggersOf(graph);
  const withoutTriggers = <Value>(byChannel: Record<string, Value>): Record<string, Value> =>
    Object.fromEntries(Object.entries(byChannel).filter(([channel]) => !triggers.has(channel)));

  const results = pendingWrites
    .filter(
      ([taskId, channel]) => keptTaskIds.includes(taskId) && isResult(channel) && !triggers.has(channel),
    )
    .map(([, channel, value]): PendingWrite => [NO_TASK, channel, value]);
  return {
    ...tuple,
    pendingWrites: [...pendingWrites, ...results],
    checkpoint: {
      ...checkpoint,
      channel_values: withoutTriggers(checkpoint.channel_values),
      // A saver may store values by their version, and would bring back one whose version stayed.
      channel_versions: withoutTriggers(checkpoint.channel_versions),
      versions_seen: {},
    },
  };
}
