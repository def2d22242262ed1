import type { Context } from "../context/context.ts";
import type { Run } from "../graph/run.ts";
import { copyCheckpoints } from "./checkpoints/storing/copy.ts";
import type { FoundThread } from "./find.ts";
import { graphFor } from "./graph.ts";
import { continuationOf } from "./history/continuation.ts";
import { claimThread, threadChanges } from "./record.ts";

/**
 * Fills a new thread with the branch of `source` that the request builds on, since a thread takes one turn at a
 * time and that one is in use. If another request has made the new thread meanwhile, it does nothing.
 */
export async function copyThread(
  context: Context,
  run: Run,
  source: FoundThread,
  target: FoundThread,
): Promise<void> {
  const { ownSaver } = await graphFor(context, run);
  const { branch: turns } = continuationOf(source.thread, run.messages);
  const empty = { ...target.thread, ownCheckpointer: Boolean(ownSaver), isCompact: true };
  const lease = await claimThread(context, target, empty);
  if (!lease) return;
  try {
    await copyCheckpoints(context.session, { from: source.key, to: lease, turns, ownSaver });
    const copy = { ...empty, turns, copiedTurns: turns.length };
    await lease.release(threadChanges(context, target.key, empty, copy));
  } catch (error) {
    await lease.letGo();
    throw error;
  }
}
