import type { Context } from "../context/context.ts";
import type { ServerEvent } from "../context/options.ts";
import { sleep } from "../core/async.ts";
import { digest, unixNow } from "../core/ids.ts";
import { decode, encode, kindOf, ownerLabel, recordKey } from "../storage/records.ts";
import type { NewRecord } from "../storage/store.ts";

/** An event that `onEvent` has not taken yet. Its record expires when the next try is due. */
interface Undelivered {
  event: ServerEvent;
  principalId: string;
  /** How often housekeeping has tried it. */
  tries: number;
}

const FIRST_BACKOFF_MS = 10_000;
const LONGEST_BACKOFF_MS = 60 * 60 * 1000;

/** After this long, a hook that has not settled counts as failed. */
const HOOK_PATIENCE_MS = 30_000;

/** How long housekeeping waits for one try before it goes on beside it. */
const TURN_MS = 100;

/**
 * The record to add to the write that causes an event, or none if nobody listens. Writing it twice for one
 * `cause` gives one event.
 */
export function eventRecords(
  { service }: Context,
  principalId: string,
  { cause, ...fields }: Pick<ServerEvent, "type" | "data"> & { cause?: unknown },
): NewRecord[] {
  if (!service.onEvent) return [];
  const id = `evt_${digest(fields.type, fields.data.id, cause)}`;
  const event = { id, object: "event", created_at: unixNow(), ...fields } as ServerEvent;
  return [toRecord({ event, principalId, tries: 0 }, 0)];
}

/** Delivers the events among records that have just been stored. No reply waits for it. */
export function announce(context: Context, stored: NewRecord[] = []): void {
  for (const record of stored) {
    if (kindOf(record.key) === "notification") context.hold(deliver(context, record));
  }
}

/**
 * Tries an event again for housekeeping. A quick hook gets one event at a time, and a receiver that hangs does not
 * hold up the time-outs and resumes that are due after it.
 */
export async function redeliver(context: Context, record: { key: string; value: string }): Promise<void> {
  const attempt = deliverOrPutOff(context, record);
  context.hold(attempt);
  const turn = new AbortController();
  await Promise.race([Promise.allSettled([attempt]), sleep(TURN_MS, turn.signal)]);
  turn.abort();
}

async function deliverOrPutOff(context: Context, record: { key: string; value: string }): Promise<void> {
  if (await deliver(context, record)) return;
  const undelivered = decode<Undelivered>(record);
  const backoffMs = Math.min(FIRST_BACKOFF_MS * 2 ** undelivered.tries, LONGEST_BACKOFF_MS);
  const put = [toRecord({ ...undelivered, tries: undelivered.tries + 1 }, backoffMs)];
  await context.session.commit({ put }, { key: record.key });
}

async function deliver(context: Context, record: { key: string; value: string }): Promise<boolean> {
  const { event } = decode<Undelivered>(record);
  let timer: ReturnType<typeof setTimeout> | undefined;
  const tooSlow = new Promise((_resolve, reject) => {
    timer = setTimeout(() => reject(new Error(`It took over ${HOOK_PATIENCE_MS} ms.`)), HOOK_PATIENCE_MS);
  });
  try {
    await Promise.race([context.service.onEvent?.(event), tooSlow]);
  } catch (cause) {
    context.report(
      new Error(`\`onEvent\` failed for ${event.id}. \`maintain()\` will try it again.`, { cause }),
    );
    return false;
  } finally {
    clearTimeout(timer);
  }
  await context.session.commit({ remove: [record.key] });
  return true;
}

function toRecord(undelivered: Undelivered, ttlMs: number): NewRecord {
  const { event, principalId } = undelivered;
  return {
    key: recordKey("notification", event.id),
    value: encode(undelivered),
    ttlMs,
    labels: [ownerLabel(principalId)],
  };
}
