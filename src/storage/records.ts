// How a record is named, written and read, whatever it holds.

import { digest } from "../core/ids.ts";
import type { StoredRecord, StoreSession } from "./store.ts";

export type RecordKind =
  | "thread"
  | "turns"
  | "signpost"
  | "message"
  | "reply"
  | "once"
  | "response"
  | "events"
  | "conversation"
  | "item"
  | "namespace"
  | "memory"
  | "interrupt"
  | "notification";

/** A key is a digest, so a client's text never reaches the store, and one principal's ids miss another's records. */
export function recordKey(kind: RecordKind, scope: string, ...parts: (string | number)[]): string {
  return `${kind}:${digest(scope, ...parts)}`;
}

export function kindOf(key: string): RecordKind {
  return key.slice(0, key.indexOf(":")) as RecordKind;
}

/**
 * The version of everything stored. A change to any stored shape raises it, so that an older release refuses what it
 * would misread. Format 2 adds only optional fields and new kinds of record, so format 1 needs no migration.
 */
const FORMAT = 2;

/** JSON escapes NUL and lone surrogates, which a database's text would refuse or mangle. */
export function encode(data: unknown): string {
  return JSON.stringify({ format: FORMAT, data });
}

export function decode<Data>(record: { value: string }): Data {
  const { format, data } = JSON.parse(record.value) as { format: number; data: Data };
  if (!(format <= FORMAT)) {
    throw new Error(
      `A stored record has format ${format}, which a later version wrote. Upgrade langgraph-openai-edge.`,
    );
  }
  return data;
}

const OPENING = `{"format":${FORMAT},"data":`;

/** Like `encode`, for an object that is JSON text already. */
export function encodeJson(json: string): string {
  return `${OPENING}${json}}`;
}

/** Gives that text again, with no parsing and no copy. A record may also hold it as a string. */
export function decodeJson(record: { value: string }): string {
  return record.value.startsWith(`${OPENING}{`) ? record.value.slice(OPENING.length, -1) : decode(record);
}

export async function readOne(
  { session }: { session: StoreSession },
  key: string,
): Promise<StoredRecord | undefined> {
  return (await session.read([key]))[0];
}

/** Whether the record is past its lifetime, and is still there only because housekeeping has not yet come. */
export function hasExpired({ ttlMs, leased }: StoredRecord): boolean {
  return ttlMs !== undefined && ttlMs <= 0 && !leased;
}
/** Each of a principal's records that is in no group has this label, by which `deletePrincipal` finds it. */
export function ownerLabel(principalId: string): string {
  return `owner:${digest(principalId)}`;
}

/** The label that the records of 0.1.0 have in place of an `ownerLabel`, until they are next written. */
export const UNOWNED = "unowned";

const DAY_MS = 24 * 60 * 60 * 1000;

/** How long things are kept, in milliseconds since they last changed. `Infinity` keeps them. */
export interface Retention {
  responsesMs: number;
  conversationsMs: number;
  /** Threads that wait for an answer. */
  pausesMs: number;
  /** Finished threads whose id a client chose. */
  namedThreadsMs: number;
  /** Finished threads whose id the server made. */
  serverThreadsMs: number;
  /** The output that a repeated answer or `Idempotency-Key` gets. */
  replaysMs: number;
  /** Closed questions in the inbox, which are its audit trail. */
  interruptsMs: number;
}

export const DEFAULT_RETENTION: Retention = {
  responsesMs: 30 * DAY_MS,
  conversationsMs: Number.POSITIVE_INFINITY,
  pausesMs: Number.POSITIVE_INFINITY,
  namedThreadsMs: Number.POSITIVE_INFINITY,
  serverThreadsMs: DAY_MS,
  replaysMs: DAY_MS,
  interruptsMs: 30 * DAY_MS,
};

/** A retention as a record's `ttlMs`. */
export function lifetime(ms: number): number | undefined {
  return Number.isFinite(ms) ? Math.ceil(ms) : undefined;
}
