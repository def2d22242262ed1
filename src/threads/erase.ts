import type { BaseCheckpointSaver } from "@langchain/langgraph";
import type { Context } from "../context/context.ts";
import type { ThreadRun } from "../core/events.ts";
import { readOne } from "../storage/records.ts";
import type { StoredRecord } from "../storage/store.ts";
import { pollUntilDone, WAIT } from "../storage/waiting.ts";
import { eraseReplies } from "./inbox-entry.ts";
import { threadKey } from "./keys.ts";
import { changeThread, claimThread, decodeThread, outcomeKey } from "./record.ts";
import { newThread, type Thread, withdrawn } from "./state.ts";

/** A thread that is to be erased. It has no record if the store does not know it. */
export interface Erasing {
  key: string;
  record: StoredRecord | undefined;
  thread: Thread;
}

/** Erases the thread's checkpoints from the checkpointer that its graph was compiled with. */
export type EraseOwn = (erasing: Erasing) => Promise<void>;

/** Erases one of the principal's threads, and stops a run that is on it. */
export async function deleteThread(
  context: Context,
  model: string,
  threadId: string,
  eraseOwn?: EraseOwn,
): Promise<void> {
  // After a restart, a store in memory has forgotten a thread whose graph's own checkpointer may still hold it.
  const forgotten = { ...newThread(context.principal.id, model), ownCheckpointer: !context.durable };
  await deleteThreadAt(context, threadKey(context.principal.id, model, threadId), eraseOwn, forgotten);
}

/** Erases the thread under this key, and stops a run that is on it. `assumed` stands in for a missing record. */
export async function deleteThreadAt(
  context: Context,
  key: string,
  eraseOwn?: EraseOwn,
  assumed?: Thread,
): Promise<void> {
  await pollUntilDone(async () => {
    const record = await readOne(context, key);
    const thread = record ? decodeThread(record) : assumed;
    return !thread || (await erase(context, { key, record, thread }, { eraseOwn, steal: true })) || WAIT;
  });
  await eraseReplies(context, key);
}

/** Erases an expired thread, unless it has been used since its record was read. */
export function expireThread(context: Context, record: StoredRecord, eraseOwn: EraseOwn): Promise<boolean> {
  return erase(context, { key: record.key, record, thread: decodeThread(record) }, { eraseOwn });
}

async function erase(
  context: Context,
  erasing: Erasing,
  { eraseOwn, steal }: { eraseOwn?: EraseOwn; steal?: boolean },
): Promise<boolean> {
  const { key, record, thread } = erasing;
  // The record is emptied and expired first, so that housekeeping finishes the job if this process cannot.
  const emptied = { ...newThread(thread.principalId, thread.model), ownCheckpointer: thread.ownCheckpointer };
  const lease = await claimThread(context, erasing, emptied, { steal, ttlMs: 0 });
  if (!lease) return false;
  try {
    const checkpoints = { records: [], write: (saver: BaseCheckpointSaver) => saver.deleteThread(key) };
    if (thread.ownCheckpointer) {
      await lease.commit({}, checkpoints);
      await eraseOwn?.(erasing);
    }
    await lease.release({ remove: [key] }, checkpoints);
    return true;
  } catch (error) {
    // A thread that had no record is left with none, or housekeeping would fail on it in every round.
    await lease.letGo(record ? undefined : { remove: [key] });
    throw error;
  }
}

/**
 * Takes from a thread what it keeps for runs whose stored replies are being deleted: their pause and their replays.
 * A thread that the server made is erased once no reply is left that used it.
 */
export async function forgetRuns(
  context: Context,
  { model, threadId }: { model: string; threadId: string },
  runs: ThreadRun[],
  { isStillUsed, eraseOwn }: { isStillUsed: boolean; eraseOwn: EraseOwn },
): Promise<void> {
  const key = threadKey(context.principal.id, model, threadId);
  const record = await readOne(context, key);
  const runIds = runs.flatMap(({ runId }) => runId ?? []);
  const turnIds = new Set(runs.map(({ turnId }) => turnId));

  function forget(thread: Thread): Thread {
    const { open, named, forgotten = [] } = thread;
    const isAsked = open?.pause?.isUnattended
      ? turnIds.has(open.runId)
      : runIds.includes(open?.pause?.outcome.origin ?? "");
    const next = isAsked && !open?.answers ? withdrawn(thread) : thread;
    return isStillUsed || named ? next : { ...next, forgotten: [...new Set([...forgotten, ...runIds])] };
  }

  if (record) {
    const thread = forget(decodeThread(record));
    const isInOtherHands = record.leased && (thread.open?.answers || !turnIds.has(thread.open?.runId ?? ""));
    const isUnused = (thread.forgotten?.length ?? -1) >= (thread.uses ?? Number.POSITIVE_INFINITY);
    if (isUnused && !thread.named && !isInOtherHands) return deleteThread(context, model, threadId, eraseOwn);
    // A run that is on the thread has taken its pause, and must not hold up the deletion.
    if (!record.leased) await changeThread(context, key, forget);
    await context.session.commit({ remove: runIds.map((runId) => outcomeKey(key, runId)) });
  }
  await eraseReplies(context, key, ({ turnId }) => turnIds.has(turnId));
}
