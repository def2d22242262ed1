import type { Context } from "../context/context.ts";
import { resumeAsAsker } from "../inbox/answer.ts";
import { timeOut, tryOr } from "../inbox/timeouts.ts";
import { decode, readOne } from "../storage/records.ts";
import type { StoredRecord } from "../storage/store.ts";
import { type Entry, eraseReply } from "../threads/inbox-entry.ts";
import { threadKey } from "../threads/keys.ts";
import { changeThread, decodeThread } from "../threads/record.ts";
import { recordedAnswer, type Thread } from "../threads/state.ts";

/** A resume that has been cut short this often may be what kills its process, so it is marked as failed. */
const MAX_STARTS = 5;

/**
 * Does what an entry whose record has expired is due for. It gives "remove" if the record has only to be
 * removed, and "continued" if it has set a resume going.
 */
export async function attendToEntry(
  context: Context,
  record: StoredRecord,
): Promise<"remove" | "continued" | undefined> {
  const entry = decode<Entry>(record);
  if (entry.closedAt !== undefined) {
    if (entry.reply === undefined) return "remove";
    await eraseReply(context, entry);
    return undefined;
  }

  const key = threadKey(entry.principalId, entry.model, entry.threadId);
  const stored = await readOne(context, key);
  if (!stored) return "remove";
  if (stored.leased) return undefined;
  // Each entry gets a context of its own, or a whole round's work would listen to one abort signal.
  const asker = context.as({ principal: { id: entry.principalId } });
  context.hold(
    entry.answer ? continueResume(asker, key, entry, decodeThread(stored)) : timeOut(asker, entry),
  );
  return "continued";
}

async function continueResume(context: Context, key: string, entry: Entry, { open }: Thread): Promise<void> {
  const answer = recordedAnswer({ open }, entry.id);
  if (!answer || open?.hasFailed) return;
  const giveUp = (): Promise<void> =>
    changeThread(context, key, (thread) =>
      thread.open && recordedAnswer(thread, entry.id)
        ? { ...thread, open: { ...thread.open, hasFailed: true } }
        : undefined,
    );
  const resume = async (): Promise<void> => {
    if ((open?.starts ?? 0) >= MAX_STARTS)
      throw new Error(`The resume of ${entry.id} was cut short ${MAX_STARTS} times.`);
    await resumeAsAsker(context, entry, answer);
  };
  await tryOr(context, resume, giveUp);
}
