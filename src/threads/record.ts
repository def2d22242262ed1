import type { Context } from "../context/context.ts";
import type { Outcome } from "../core/events.ts";
import { announce } from "../notifications/event.ts";
import { type ClaimOptions, Lease } from "../storage/lease.ts";
import {
  decode,
  encode,
  lifetime,
  ownerLabel,
  type Retention,
  readOne,
  recordKey,
} from "../storage/records.ts";
import type { Changes, NewRecord, StoredRecord } from "../storage/store.ts";
import { pollUntilDone, WAIT } from "../storage/waiting.ts";
import { inboxChanges } from "./inbox-changes.ts";
import { joinPages, withoutPages } from "./record-pages.ts";
import { type OpenTurn, retentionOf, type Thread } from "./state.ts";

export async function readThread(
  { session }: Context,
  key: string,
): Promise<{ record: StoredRecord; thread: Thread } | undefined> {
  const lineage = await session.lineage(key);
  const record = lineage.at(-1);
  return record && { record, thread: joinPages(decodeThread(record), lineage.slice(0, -1)) };
}

/** In the stored format, an open turn's `answers` have the name `replies`. */
type StoredThread = Thread & { open?: { replies?: OpenTurn["answers"] } };

export function encodeThread(thread: Thread): string {
  const open = thread.open && { ...thread.open, answers: undefined, replies: thread.open.answers };
  return encode({ ...thread, open });
}

export function decodeThread(record: { value: string }): Thread {
  const thread = decode<StoredThread>(record);
  if (!thread.open) return thread;
  const { replies, ...open } = thread.open;
  return { ...thread, open: { ...open, answers: replies } };
}

function threadRecord(key: string, thread: Thread, retention: Retention): NewRecord {
  const own = withoutPages(thread);
  return {
    key,
    value: encodeThread(own),
    parent: own.lastPage,
    labels: [ownerLabel(thread.principalId)],
    ttlMs: lifetime(retentionOf(thread, retention)),
  };
}

/** Writes `next` and leases the thread, unless its record has changed since it was read. */
export async function claimThread(
  context: Context,
  { key, record, thread }: { key: string; record: StoredRecord | undefined; thread: Thread },
  next: Thread,
  { ttlMs, alongside = [], ...options }: ClaimOptions & { ttlMs?: number; alongside?: NewRecord[] } = {},
): Promise<Lease | undefined> {
  const own = threadRecord(key, next, context.retention);
  const changes = inboxChanges(context, thread, next);
  const lease = await Lease.claim(context, { ...own, ttlMs: ttlMs ?? own.ttlMs }, record, {
    ...options,
    changes: { ...changes, put: [...changes.put, ...alongside] },
  });
  if (lease) announce(context, changes.put);
  return lease;
}

/** All that a thread's move from `before` to `after` writes. `reply` is the graph's text, if the move ends its turn. */
export function threadChanges(
  context: Context,
  key: string,
  before: Thread,
  after: Thread,
  reply?: string,
): Required<Pick<Changes, "put" | "remove">> {
  const { put, remove } = inboxChanges(context, before, after, reply);
  return { put: [threadRecord(key, after, context.retention), ...put], remove };
}

/** Keeps a run's outcome for the requests that repeat it. */
export function outcomeRecord(key: string, runId: string, outcome: Outcome, retention: Retention): NewRecord {
  return {
    key: outcomeKey(key, runId),
    value: encode(outcome),
    group: key,
    ttlMs: lifetime(retention.replaysMs),
  };
}

export async function readOutcome(
  context: Context,
  key: string,
  runId: string,
): Promise<Outcome | undefined> {
  const record = await readOne(context, outcomeKey(key, runId));
  return record && decode<Outcome>(record);
}

export function outcomeKey(key: string, runId: string): string {
  return recordKey("reply", key, runId);
}

/**
 * Makes a move that runs no graph, once no run is on the thread. `move` gives nothing to leave the thread as
 * it is, and is called again if another request gets there first.
 */
export async function changeThread(
  context: Context,
  key: string,
  move: (thread: Thread) => Thread | undefined,
): Promise<void> {
  await pollUntilDone(async () => {
    const found = await readThread(context, key);
    const next = found && move(found.thread);
    if (!found || !next) return undefined;
    const lease = !found.record.leased && (await claimThread(context, { key, ...found }, next));
    return lease ? lease.letGo() : WAIT;
  }, context.abort.signal);
}
