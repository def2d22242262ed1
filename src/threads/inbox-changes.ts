import type { Context } from "../context/context.ts";
import { eventRecords } from "../notifications/event.ts";
import type { NewRecord } from "../storage/store.ts";
import { isWithin } from "./checkpoints/layout.ts";
import { type Entry, entryKey, entryRecord } from "./inbox-entry.ts";
import { isPastDeadline, type Question } from "./interrupts/questions.ts";
import { recordedAnswer, type Thread } from "./state.ts";

/**
 * The entries and events that must be written together with a thread's move from `before` to `after`.
 * `reply` is the graph's text, if this move ends its turn.
 */
export function inboxChanges(
  context: Context,
  before: Thread,
  after: Thread,
  reply?: string,
): { put: NewRecord[]; remove: string[] } {
  const [old, now] = [entriesIn(before), entriesIn(after)];
  for (const question of before.open?.pause?.questions ?? []) {
    const entry = old.get(question.callId);
    if (entry && !now.has(entry.id)) now.set(entry.id, closedEntry(entry, question, before, after, reply));
  }

  const changed = [...now.values()].filter((entry) => stageOf(entry) !== stageOf(old.get(entry.id)));
  const isKept = ({ approvers, closedAt }: Entry): boolean =>
    approvers !== undefined || closedAt === undefined;
  return {
    put: changed
      .filter(isKept)
      .flatMap((entry) => [entryRecord(entry, context), ...eventsOf(context, old.get(entry.id), entry)]),
    remove: changed.filter((entry) => !isKept(entry)).map(({ id }) => entryKey(id)),
  };
}

/** The entries of the questions in a thread's pause, by id. */
function entriesIn({ principalId, model, open }: Thread): Map<string, Entry> {
  const entries = new Map<string, Entry>();
  for (const { callId: id, payload, responseSchema, raised } of open?.pause?.questions ?? []) {
    if (!raised) continue;
    const { at: raisedAt, threadId, approvers, expiresAt } = raised;
    const entry: Entry = {
      id,
      model,
      threadId,
      turnId: open?.runId ?? "",
      principalId,
      approvers,
      payload,
      responseSchema,
      raisedAt,
      expiresAt,
      status: "pending",
    };
    const given = recordedAnswer({ open }, id);
    if (given) {
      const { value: resume, digest, at = raisedAt, by = principalId, via } = given;
      entry.status = via === "timeout" ? "expired" : "answered";
      entry.answer = { resume, digest, at, by: via === "timeout" ? null : by };
      entry.resume = open?.hasFailed ? "failed" : via ? "unattended" : "attended";
    }
    entries.set(id, entry);
  }
  return entries;
}

function closedEntry(entry: Entry, question: Question, before: Thread, after: Thread, reply?: string): Entry {
  const ended = { ...entry, resume: undefined, closedAt: Date.now() };
  if (entry.answer && !wasReplaced(question, before, after)) {
    const hasGoneOn = after.answered.some(({ id }) => id === entry.id);
    return hasGoneOn ? { ...ended, reply } : { ...ended, resume: "failed" };
  }
  // No decision goes on record for an answer that was not applied.
  const isExpired = entry.status === "expired" || (entry.status === "pending" && isPastDeadline(question));
  return { ...ended, answer: undefined, status: isExpired ? "expired" : "cancelled" };
}

/** Whether the question's node has asked something else in its place. */
function wasReplaced({ site }: Question, before: Thread, after: Thread): boolean {
  const old = new Set(before.open?.pause?.questions.map(({ callId }) => callId));
  return (after.open?.pause?.questions ?? []).some(
    ({ callId, isReplacement, site: { taskId } }) =>
      isReplacement && !old.has(callId) && isWithin(site, taskId),
  );
}

function stageOf(entry: Entry | undefined): string {
  return [entry?.status, entry?.resume, entry?.closedAt].join();
}

/** An answer may still turn out not to fit, so a question counts as closed only once its resume has ended. */
function eventsOf(context: Context, old: Entry | undefined, entry: Entry): NewRecord[] {
  const { id, model, principalId, approvers, raisedAt, closedAt, resume } = entry;
  if (!approvers) return [];
  const isClosed = closedAt !== undefined || resume === "failed";
  if (old && !isClosed) return [];
  const type = old ? "interrupt.closed" : "interrupt.created";
  return eventRecords(context, principalId, {
    type,
    data: { id, model, principal: principalId, approvers },
    cause: raisedAt,
  });
}
