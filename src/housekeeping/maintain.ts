import { isJob } from "../background/job-records.ts";
import { redispatch } from "../background/jobs.ts";
import type { Context } from "../context/context.ts";
import { redeliver } from "../notifications/event.ts";
import { toFound } from "../responses/responses.ts";
import { kindOf } from "../storage/records.ts";
import type { StoredRecord } from "../storage/store.ts";
import { expireThread } from "../threads/erase.ts";
import { eraseOwnCheckpoints } from "./erase-thread.ts";
import { attendToEntry } from "./inbox-entries.ts";

export interface MaintainOptions {
  /** After this long it starts no further batch. Default: 20,000. */
  budgetMs?: number;
}

export interface MaintainResult {
  /** Expired threads, responses, conversations and replays. */
  removed: number;
  /** Background runs and resumes that were set going, time-outs included. */
  continued: number;
  /** Whether it had to stop early, with more perhaps left. */
  more: boolean;
}

/** A batch is small, because each record is read whole. */
const BATCH = 25;

/** The most records that one call may continue or fail to remove, since each batch must read past them. */
const MAX_STAYING = 1000;

export async function maintain(
  context: Context,
  { budgetMs = 20_000 }: MaintainOptions,
): Promise<MaintainResult> {
  if (typeof budgetMs !== "number" || !(budgetMs > 0))
    throw new RangeError("`maintain` takes a `budgetMs` that is a positive number.");
  const deadline = Date.now() + budgetMs;
  const { session } = context;
  const result = { removed: 0, continued: 0, more: false };
  // A record that was seen and not removed comes first in the next batch too, so each batch reads past these.
  const staying = new Set<string>();
  // An error on one record is reported, and does not stop the round.
  const report = (error: unknown): undefined => void context.report(error);

  do {
    const expired = await session.expired(BATCH + staying.size);
    const batch = expired.filter(({ key }) => !staying.has(key)).slice(0, BATCH);
    if (batch.length === 0) return result;

    const toRemove: string[] = [];
    const attend = async (record: StoredRecord): Promise<void> => {
      const done = await attendTo(context, record).catch(report);
      if (done === "remove") toRemove.push(record.key);
      else if (done) result[done]++;
      if (done === undefined || done === "continued") staying.add(record.key);
    };
    await Promise.all(batch.map(attend));
    const removed = toRemove.length > 0 ? await session.removeExpired(toRemove) : 0;
    result.removed += removed;
    // The store skips a record that another transaction has locked, and does not say which.
    if (removed < toRemove.length) for (const key of toRemove) staying.add(key);
  } while (Date.now() < deadline && staying.size < MAX_STAYING);
  return { ...result, more: true };
}

/** Does what an expired thread, job, question or event needs. For any other record it gives "remove". */
async function attendTo(
  context: Context,
  record: StoredRecord,
): Promise<"remove" | "removed" | "continued" | undefined> {
  const kind = kindOf(record.key);
  if (kind === "interrupt") return attendToEntry(context, record);
  if (kind === "notification") return void (await redeliver(context, record));
  if (kind === "thread") {
    const isErased = await expireThread(context, record, (erasing) =>
      eraseOwnCheckpoints(context.as({ principal: { id: erasing.thread.principalId } }), erasing),
    );
    return isErased ? "removed" : undefined;
  }

  const found = kind === "response" ? toFound(record) : undefined;
  if (!isJob(found)) return "remove";
  await redispatch(context.as({ principal: { id: found.job.principalId } }), found);
  return "continued";
}
