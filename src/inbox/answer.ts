import type { Context } from "../context/context.ts";
import { ApiError } from "../core/errors.ts";
import { digest, randomId } from "../core/ids.ts";
import { canonicalJson } from "../core/json.ts";
import { isOutageOrLeaseLost, publicError } from "../graph/failure.ts";
import { blankOptions } from "../openai/blank-options.ts";
import { finishRun, runFailed } from "../run/finish.ts";
import { newRun } from "../run/new-run.ts";
import { openOnThread } from "../run/open.ts";
import { AnswerRefused, notAnApprover, stateConflict } from "../threads/conflicts.ts";
import type { Entry } from "../threads/inbox-entry.ts";
import type { GivenAnswer } from "../threads/interrupts/answers.ts";
import { mayAnswer } from "../threads/interrupts/approvers.ts";
import { threadKey } from "../threads/keys.ts";
import { changeThread } from "../threads/record.ts";
import { recordedAnswer, withdrawn } from "../threads/state.ts";
import { findEntry, isAsker } from "./list.ts";

/** Answers a question from the inbox, runs its graph to the next stop, and gives the entry as it then is. */
export async function answerEntry(context: Context, id: string, resume: unknown): Promise<Entry> {
  const entry = await findEntry(context, id);
  if (!mayAnswer(context.principal, entry.principalId, entry.approvers)) throw notAnApprover();
  const { status, answer, approvers, closedAt } = entry;
  const isRepeat = status === "answered" && canonicalJson(answer?.resume) === canonicalJson(resume);
  if (status !== "pending" && !isRepeat) throw stateConflict();
  if (closedAt !== undefined) {
    // The pause was dropped before the graph had gone on from this answer, and a success would say that it has.
    if (entry.resume) throw stateConflict();
    return entry;
  }

  // An approver's answer has a digest of its own, so that nothing the asker sends can pass for its repeat.
  const own = digest(approvers === "asker" ? "resume" : "approver", resume);
  try {
    await resumeAsAsker(context, entry, {
      value: resume,
      digest: answer?.digest ?? own,
      by: context.principal.id,
      via: "inbox",
    });
  } catch (error) {
    throw isAsker(context, entry) ? error : await forApprover(context, id, error);
  }
  return findEntry(context, id);
}

/** An error from the graph or its factories was written for the asker, so an approver learns only what came of it. */
async function forApprover(context: Context, id: string, error: unknown): Promise<unknown> {
  const known = publicError(error);
  if (!known || known instanceof AnswerRefused || isOutageOrLeaseLost(known)) return error;
  const { status } = await findEntry(context, id);
  const told = status === "pending" ? notApplied(context) : runFailed(context);
  return Object.assign(told, { cause: known.cause ?? known });
}

function notApplied({ requestId }: Context): ApiError {
  const message = `The graph did not take the answer, so its question stays pending. The server's log has the details, under ${requestId}.`;
  return Object.assign(stateConflict(), { message });
}

/** Withdraws a question for its asker. The whole pause is dropped, so its other questions are cancelled too. */
export async function cancelEntry(context: Context, id: string): Promise<Entry> {
  const entry = await findEntry(context, id);
  if (!isAsker(context, entry)) throw notTheAsker();
  if (entry.status === "cancelled") return entry;
  if (entry.status !== "pending") throw stateConflict();
  await withdraw(context, entry);

  // A question that was past its deadline is dropped too, and goes on record as expired.
  const after = await findEntry(context, id);
  if (after.answer || after.status === "pending") throw stateConflict();
  return after;
}

/** Drops the pause, unless the question has been answered or closed meanwhile. */
export function withdraw(context: Context, { id, principalId, model, threadId }: Entry): Promise<void> {
  return changeThread(context, threadKey(principalId, model, threadId), (thread) => {
    const isPending = thread.open?.pause?.questions.some(({ callId }) => callId === id);
    return isPending && !recordedAnswer(thread, id) ? withdrawn(thread) : undefined;
  });
}

function notTheAsker(): ApiError {
  return new ApiError(403, "Only the asker can cancel a question. An approver answers it.", {
    code: "not_the_asker",
  });
}

/**
 * Gives an answer to its thread by the same way as a conversation does. The graph goes on as the asker,
 * with none of the approver's claims or headers.
 */
export async function resumeAsAsker(
  context: Context,
  { id: callId, principalId, model, threadId }: Entry,
  answer: Omit<GivenAnswer, "callId" | "param">,
): Promise<void> {
  const asker = await context
    .as({ principal: { id: principalId }, signal: context.abort.signal })
    .withClaims();
  const run = newRun(asker, blankOptions(model, context.limits), { id: randomId(), messages: [] });
  const approver = context.principal.id === principalId ? undefined : context.principal;
  const answers = [{ ...answer, callId, param: "resume" }];
  const ready = await openOnThread(asker, run, { threadId, named: false, form: "inbox", answers, approver });
  await finishRun(asker, run, ready, { end: async () => {} });
}
