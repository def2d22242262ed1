import type { BaseCheckpointSaver, CheckpointTuple } from "@langchain/langgraph";
import type { Lease } from "../../../storage/lease.ts";
import type { StoreSession } from "../../../storage/store.ts";
import type { ClosedTurn } from "../../state.ts";
import { at, namespaceOf, ROOT } from "../layout.ts";
import { lastingSubgraphCheckpoints } from "./shrink-old-threads.ts";
import { ThreadSaver } from "./thread-saver.ts";
import { needsAncestors } from "./tuples.ts";
import { asUnsent, writeTo } from "./unsent.ts";

interface Copying {
  /** The key of the thread to read. */
  from: string;
  to: Lease;
  turns: ClosedTurn[];
  ownSaver: BaseCheckpointSaver | undefined;
}

/** Copies the checkpoints from which a turn that follows `turns` can start. */
export async function copyCheckpoints(
  session: StoreSession,
  { from, to, turns, ownSaver }: Copying,
): Promise<void> {
  const needed = await neededAfter(turns, ownSaver ?? new ThreadSaver(session, from), from);
  const moved = (config: CheckpointTuple["config"]) =>
    at(to.key, namespaceOf(config), config.configurable?.checkpoint_id);
  const copies = needed.map((tuple) => ({
    ...tuple,
    config: moved(tuple.config),
    parentConfig: needsAncestors(tuple) && tuple.parentConfig ? moved(tuple.parentConfig) : undefined,
  }));

  if (ownSaver) {
    for (const unsent of copies.flatMap(asUnsent)) await writeTo(ownSaver, unsent);
    return;
  }
  const outbox = new ThreadSaver(session, to.key).writeUnder(to);
  for (const tuple of copies) await outbox.adopt(tuple);
  await outbox.send((batch) => to.commit({}, batch));
}

/** The checkpoints that the next turn needs, oldest first, with the ancestors from which a delta channel is rebuilt. */
async function neededAfter(
  turns: ClosedTurn[],
  reader: BaseCheckpointSaver,
  key: string,
): Promise<CheckpointTuple[]> {
  const endId = turns.at(-1)?.end.checkpointId;
  const end = endId && (await reader.getTuple(at(key, ROOT, endId)));
  if (!end) return [];
  const needed = [end];
  const turnIds = turns.map((turn) => turn.runId);
  for await (const tuple of lastingSubgraphCheckpoints(() => reader, key, turnIds)) needed.push(tuple);
  if (!needed.some(needsAncestors)) return needed;

  const withAncestors = new Set(needed.map(({ checkpoint }) => checkpoint.id));
  const found: CheckpointTuple[] = [];
  for (const namespace of new Set(needed.map(({ config }) => namespaceOf(config)))) {
    const byId = new Map<unknown, CheckpointTuple>();
    for await (const tuple of reader.list(at(key, namespace))) byId.set(tuple.checkpoint.id, tuple);
    // A set's iterator also visits what is added to it on the way.
    for (const id of withAncestors) {
      const tuple = byId.get(id);
      if (!tuple) continue;
      found.push(tuple);
      if (needsAncestors(tuple)) withAncestors.add(tuple.parentConfig?.configurable?.checkpoint_id);
    }
  }
  return found.reverse();
}
