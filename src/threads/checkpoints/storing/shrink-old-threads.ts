import type { BaseCheckpointSaver, CheckpointTuple } from "@langchain/langgraph";
import type { Lease } from "../../../storage/lease.ts";
import type { StoreSession } from "../../../storage/store.ts";
import { allTurns, type Thread } from "../../state.ts";
import { at, listMarked, namespaceOf, ROOT, spansTurns } from "../layout.ts";
import { type Handover, ThreadSaver } from "./thread-saver.ts";
import { needsAncestors } from "./tuples.ts";
import { SPANS_TURNS } from "./unsent.ts";

/** A request is waiting, so a thread that takes longer than this to read stays as it is. */
const BUDGET_MS = 20_000;

/**
 * 0.1.0 kept every checkpoint, each with all of its messages. This replaces them, in one write, with only those
 * from which a run can still start. It gives nothing if it has left the thread as it was.
 */
export async function shrink(
  session: StoreSession,
  lease: Lease,
  thread: Thread,
): Promise<Handover | undefined> {
  const { key } = lease;
  const giveUpAt = Date.now() + BUDGET_MS;
  const writer = new ThreadSaver(session, key);
  const outbox = writer.writeUnder(lease);
  for await (const tuple of neededCheckpoints(() => new ThreadSaver(session, key), key, thread)) {
    if (!tuple || needsAncestors(tuple) || Date.now() > giveUpAt) return undefined;
    await outbox.adopt({ ...tuple, parentConfig: undefined });
  }
  await outbox.send(async (batch) => {
    if (!batch) return;
    await lease.commit(
      {},
      {
        records: batch.records,
        async write(saver) {
          await saver.deleteThread(key);
          await batch.write(saver);
        },
      },
    );
  });
  return writer.handOver({});
}

/** Each read takes a new reader, because a reader keeps in memory all that it has read. */
async function* neededCheckpoints(
  reader: () => ThreadSaver,
  key: string,
  thread: Thread,
): AsyncGenerator<CheckpointTuple | undefined> {
  const oldestFirst = allTurns(thread).sort((a, b) => a.id.localeCompare(b.id));
  for (const { id } of oldestFirst) yield reader().getTuple(at(key, ROOT, id));
  for (const [namespace, id] of Object.entries(thread.open?.pause?.position.heads ?? {})) {
    if (id) yield reader().getTuple(at(key, namespace, id));
  }
  yield* lastingSubgraphCheckpoints(reader, key, [
    ...oldestFirst.map(({ turn }) => turn.runId),
    thread.open?.runId,
  ]);
}

/** A subgraph that remembers between turns goes on from its last checkpoint in one of these turns. */
export async function* lastingSubgraphCheckpoints(
  reader: () => BaseCheckpointSaver,
  key: string,
  turnIds: (string | undefined)[],
): AsyncGenerator<CheckpointTuple> {
  const namespaces = new Set<string>();
  // 0.1.0 and a graph's own checkpointer lack the mark, but keep each namespace's first checkpoint.
  for (const filter of [SPANS_TURNS, { step: -1 }]) {
    for await (const { config } of reader().list(at(key), { filter })) namespaces.add(namespaceOf(config));
  }
  for (const namespace of [...namespaces].filter(spansTurns)) {
    for (const turn of turnIds) if (turn) yield* await listMarked(reader(), at(key, namespace), { turn }, 1);
  }
}
