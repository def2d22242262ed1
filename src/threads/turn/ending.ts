// What becomes of a turn once its graph has stopped: it pauses, closes or fails.

import type { Outcome } from "../../core/events.ts";
import type { Baseline } from "../../graph/answer.ts";
import type { Invoker } from "../../graph/invoker.ts";
import type { Run } from "../../graph/run.ts";
import type { NewRecord } from "../../storage/store.ts";
import { type Replied, repliedWith } from "../history/exchange.ts";
import { signpostRecord } from "../history/signposts.ts";
import { withApprovers } from "../interrupts/approvers.ts";
import { outcomeRecord } from "../record.ts";
import {
  isFoundByHistory,
  type ReplayEntry,
  type Thread,
  turnEnd,
  withAnswered,
  withTurnClosed,
  withTurnPaused,
} from "../state.ts";
import { dropTurn } from "./drop.ts";
import type { EndingWithOutcome, HeldThread } from "./held-thread.ts";
import type { Stop } from "./invoke-watched.ts";

/** A later request that brings this id and digest again gets this run's outcome. */
export type ReplayKey = Pick<ReplayEntry, "id" | "digest">;

/** The ending of a turn whose graph has stopped at questions. */
export async function endInPause(
  held: HeldThread,
  invoker: Invoker,
  stop: Stop,
  replayKeys: ReplayKey[],
  requestDigest = held.thread.open.requestDigest,
): Promise<EndingWithOutcome> {
  const { run, found, thread } = held;
  const { saver, notes, answeredBefore = [] } = stop;
  const questions = await withApprovers(run, found.id, stop.questions, thread.open.pause?.questions);
  const outcome = { ...invoker.outcome(await found.form.ask(questions)), ...sourceOf(held), paused: true };
  // Chat puts the question into one message with what was streamed.
  const text = run.dialect.joinsText ? found.form.beforeAsking(outcome.streamed) : "";
  if (text !== "") await invoker.append(text);

  const pause = {
    questions,
    isUnattended: isUnattended(held),
    outcome,
    position: saver.progress.position(),
    notes,
    earlier: answeredBefore.filter(
      ({ site }) => site.taskId in notes || saver.progress.failedInsidePause(site),
    ),
  };
  const next = withTurnPaused(thread, { ...thread.open, requestDigest, carried: invoker.carried }, pause);
  // A signpost knows a question's call by its id alone.
  const replied = isFoundByHistory(thread) ? { ...repliedWith(outcome, true), callDigests: [] } : undefined;
  return replying(held, next, outcome, replayKeys, replied);
}

/** The ending of a turn whose graph has run to its end. */
export async function endInCompletion(
  held: HeldThread,
  invoker: Invoker,
  { saver, output }: Stop,
  replayKeys: ReplayKey[],
  baseline?: Baseline,
): Promise<EndingWithOutcome> {
  const { thread } = held;
  const { head } = saver.progress;
  if (!head) throw new Error("The graph ran without writing a checkpoint.");

  const before = thread.turns[thread.open.after - 1]?.end;
  const end = turnEnd(head, output);
  const answer = await invoker.answer(output, {
    ...baseline,
    messageId: before?.messageId,
    structuredResponse:
      before && (before.structuredVersion === end.structuredVersion || !saver.structuredResponses.wasMade),
  });
  const outcome = { ...invoker.outcome(answer), ...sourceOf(held) };
  const replied = repliedWith(outcome, isFoundByHistory(thread));
  const result = { runId: thread.open.runId, end, ...replied, closers: [], isUnattended: isUnattended(held) };
  const next = withTurnClosed(thread, thread.open, result);
  return { ...replying(held, next, outcome, replayKeys, replied), finalText: answer.text };
}

/** Closes a turn that has failed where its graph stopped, with only what had finished. */
export async function releaseAsDropped(held: HeldThread, { saver, toolOutputs }: Stop): Promise<void> {
  const { run, found, thread } = held;
  await saver.close();
  const result = await dropTurn(
    held.graph,
    held.checkpoints,
    found.key,
    saver.progress.position(),
    toolOutputs,
  );
  if (!result) return;

  // A failed turn adds nothing to its conversation, so no later history will hold its messages.
  const isUnrecorded = !run.isResume && run.continues?.conversationId !== undefined;
  const open = isUnrecorded ? { ...thread.open, inputs: [], others: [] } : thread.open;
  await held.release({ thread: withTurnClosed(thread, open, result), records: signposts(held) });
}

/** Adds what lets a later request find this reply: its outcome for repeats, and its signpost. */
function replying(
  held: HeldThread,
  next: Thread,
  outcome: Outcome,
  replayKeys: ReplayKey[],
  replied: Replied | undefined,
): EndingWithOutcome {
  const { context, run, found } = held;
  const answered = replayKeys.map((each) => ({ ...each, runId: run.id, at: Date.now() }));
  const replays = answered.length > 0 ? [outcomeRecord(found.key, run.id, outcome, context.retention)] : [];
  const uses = next.uses === undefined ? undefined : next.uses + Number(hasClient(run));
  return {
    thread: { ...withAnswered(next, answered, context.retention), uses },
    records: [...replays, ...signposts(held, replied)],
    outcome,
  };
}

function signposts({ run, found, thread }: HeldThread, replied?: Replied): NewRecord[] {
  if (!hasClient(run) || !isFoundByHistory(thread)) return [];
  return [signpostRecord(run, found, thread.turns.slice(0, thread.open.after), replied)];
}

function sourceOf({ run, found, thread }: HeldThread): Pick<Outcome, "origin" | "thread"> {
  return { origin: run.id, thread: { id: found.id, turnId: thread.open.runId, runId: run.id } };
}

function isUnattended({ thread }: HeldThread): true | undefined {
  return thread.open.answers?.some(({ via }) => via) || undefined;
}

/** A run from the inbox or a time-out has no messages, and sends no reply. */
function hasClient({ messages }: Run): boolean {
  return messages.length > 0;
}
