import type { Context } from "../context/context.ts";
import { digest } from "../core/ids.ts";
import type { JsonObject } from "../core/json.ts";
import type { Approvers } from "../graph/types.ts";
import { decode, encode, lifetime, ownerLabel, type Retention, recordKey } from "../storage/records.ts";
import type { NewRecord } from "../storage/store.ts";
import { threadKey } from "./keys.ts";

export const STATUSES = ["pending", "answered", "cancelled", "expired"] as const;

export type Status = (typeof STATUSES)[number];

/**
 * A question as the inbox shows it. Its thread's record is the truth, and every write of that record
 * carries the entries that it changes. An entry outlives its thread, as the record of a decision.
 */
export interface Entry {
  id: string;
  model: string;
  threadId: string;
  /** The id of the run that started its turn. */
  turnId: string;
  principalId: string;
  /** An entry without approvers is in nobody's inbox, and only serves a time-out. */
  approvers: Approvers | undefined;
  payload: unknown;
  responseSchema: JsonObject | undefined;
  status: Status;
  /** These times are in milliseconds. */
  raisedAt: number;
  expiresAt: number | undefined;
  answer?: { resume: unknown; by: string | null; at: number; digest: string };
  /**
   * It is set until the graph has gone on from the answer. Housekeeping continues a resume that is
   * "unattended", while only the same answer continues one that is "attended" or "failed".
   */
  resume?: "unattended" | "attended" | "failed";
  /** When the question left its thread's pause. */
  closedAt?: number;
  reply?: string;
}

export interface Filter {
  status?: Status | undefined;
  model?: string | undefined;
}

export function entryKey(id: string): string {
  return recordKey("interrupt", id);
}

/** The record expires when housekeeping next has something to do for the entry. */
export function entryRecord(
  entry: Entry,
  { retention, leaseMs }: { retention: Retention; leaseMs: number },
): NewRecord {
  const labels = [ownerLabel(entry.principalId), ...listLabels(entry)];
  if (entry.reply !== undefined)
    labels.push(repliesLabel(threadKey(entry.principalId, entry.model, entry.threadId)));
  const dueInMs = entry.resume === "unattended" ? leaseMs : dueAt(entry, retention) - Date.now();
  return { key: entryKey(entry.id), value: encode(entry), labels, ttlMs: lifetime(Math.max(0, dueInMs)) };
}

function dueAt(
  { status, expiresAt, closedAt, reply }: Entry,
  { interruptsMs, replaysMs }: Retention,
): number {
  if (closedAt !== undefined)
    return closedAt + (reply === undefined ? interruptsMs : Math.min(interruptsMs, replaysMs));
  return (status === "pending" ? expiresAt : undefined) ?? Number.POSITIVE_INFINITY;
}

/** The label of a thread's entries that hold a reply, which must go when the thread does. */
function repliesLabel(threadKey: string): string {
  return `replies:${threadKey}`;
}

/** An entry has a label for each of its readers under each filter, so that no list reads past other entries. */
function listLabels({ approvers, principalId, status, model }: Entry): string[] {
  if (!approvers) return [];
  const filters: Filter[] = [{}, { status }, { model }, { status, model }];
  return filters.flatMap((filter) => labelsFor(principalId, approvers === "asker" ? [] : approvers, filter));
}

/** The labels of the entries that this principal has asked, or that are for one of these groups. */
export function labelsFor(
  principalId: string,
  groups: readonly string[],
  { status, model }: Filter,
): string[] {
  const readers = [["principal", principalId], ...groups.map((group) => ["group", group])];
  return readers.map((reader) => `inbox:${digest(reader, status, model)}`);
}

/** Takes the graph's text out of a thread's closed questions. Their decisions stay. */
export async function eraseReplies(
  context: Context,
  threadKey: string,
  isChosen: (entry: Entry) => boolean = () => true,
): Promise<void> {
  const records = await context.session.labelled([repliesLabel(threadKey)]);
  for (const entry of records.map((record) => decode<Entry>(record))) {
    if (isChosen(entry)) await eraseReply(context, entry);
  }
}

export async function eraseReply(context: Context, entry: Entry): Promise<void> {
  const record = entryRecord({ ...entry, reply: undefined }, context);
  await context.session.commit({ put: [record] }, { key: record.key });
}
