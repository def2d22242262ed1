// What becomes of a turn once its graph has stopped: it pauses, closes or fails.

import type { Outcome } from "../../core/events.ts";
import type { Earlier } from "../../graph/answer.ts";
import type { GraphRun } from "../../graph/invoke.ts";
import type { Run } from "../../graph/run.ts";
import type { NewRecord } from "../../storage/store.ts";
import type { Replied } from "../history/exchange.ts";
import { repliedWith } from "../history/exchange.ts";
import { signpostRecord } from "../history/signposts.ts";
import { raise } from "../interrupts/approvers.ts";
import { outcomeRecord } from "../record.ts";
import type { Answered, Thread } from "../state.ts";
import { isFoundByHistory, turnEnd, withAnswered, withTurnClosed, withTurnPaused } from "../state.ts";
import { dropTurn } from "./drop.ts";
import type { Stop } from "./invoke.ts";
import type { Ending, Turn } from "./turn.ts";

/** An answer, or a run that may be started again. A request that repeats it will get this run's outcome. */
export type Repeatable = Pick<Answered, "id" | "digest">;

type Replying = Ending & { outcome: Outcome };

/** The ending of a turn whose graph has stopped at questions. */
export async function endInPause(
  turn: Turn,
  graphRun: GraphRun,
  stop: Stop,
  repeatables: Repeatable[],
  requestDigest = turn.thread.open.requestDigest,
): Promise<Replying> {
  const { run, found, thread } = turn;
  const { saver, notes, earlier = [] } = stop;
  const questions = await raise(run, found.id, stop.questions, thread.open.pause?.questions);
  const outcome = { ...graphRun.outcome(await found.form.ask(questions)), ...sourceOf(turn), paused: true };
  // Chat puts the question into one message with what was streamed.
  const text = run.dialect.joinsText ? found.form.beforeAsking(outcome.streamed) : "";
  if (text !== "") await graphRun.append(text);

  const pause = {
    questions,
    isUnattended: isUnattended(turn),
    outcome,
    position: saver.progress.position(),
    notes,
    earlier: earlier.filter(({ site }) => site.taskId in notes || saver.progress.failedInsidePause(site)),
  };
  const next = withTurnPaused(thread, { ...thread.open, requestDigest, carried: graphRun.carried }, pause);
  // A signpost knows a question's call by its id alone.
  const replied = isFoundByHistory(thread) ? { ...repliedWith(outcome, true), callDigests: [] } : undefined;
  return replying(turn, next, outcome, repeatables, replied);
}

/** The ending of a turn whose graph has run to its end. */
export async function endInAnswer(
  turn: Turn,
  graphRun: GraphRun,
  { saver, output }: Stop,
  repeatables: Repeatable[],
  earlier?: Earlier,
): Promise<Replying> {
  const { thread } = turn;
  const { head } = saver.progress;
  if (!head) throw new Error("The graph ran without writing a checkpoint.");

  const before = thread.turns[thread.open.after - 1]?.end;
  const end = turnEnd(head, output);
  const answer = await graphRun.answer(output, {
    ...earlier,
    messageId: before?.messageId,
    structuredResponse:
      before && (before.structuredVersion === end.structuredVersion || !saver.structuredResponses.wasMade),
  });
  const outcome = { ...graphRun.outcome(answer), ...sourceOf(turn) };
  const replied = repliedWith(outcome, isFoundByHistory(thread));
  const result = { runId: thread.open.runId, end, ...replied, closers: [], isUnattended: isUnattended(turn) };
  const next = withTurnClosed(thread, thread.open, result);
  return { ...replying(turn, next, outcome, repeatables, replied), reply: answer.text };
}

/** Closes a turn that has failed where its graph stopped, with only what had finished. */
export async function releaseAsDropped(turn: Turn, { saver, toolOutputs }: Stop): Promise<void> {
  const { run, found, thread } = turn;
  await saver.close();
  const result = await dropTurn(
    turn.graph,
    turn.checkpoints,
    found.key,
    saver.progress.position(),
    toolOutputs,
  );
  if (!result) return;

  // A failed turn adds nothing to its conversation, so no later history will hold its messages.
  const isUnrecorded = !run.isResume && run.continues?.conversationId !== undefined;
  const open = isUnrecorded ? { ...thread.open, inputs: [], others: [] } : thread.open;
  await turn.release({ thread: withTurnClosed(thread, open, result), records: signposts(turn) });
}

/** Adds what lets a later request find this reply: its outcome for repeats, and its signpost. */
function replying(
  turn: Turn,
  next: Thread,
  outcome: Outcome,
  repeatables: Repeatable[],
  replied: Replied | undefined,
): Replying {
  const { context, run, found } = turn;
  const answered = repeatables.map((each) => ({ ...each, runId: run.id, at: Date.now() }));
  const replays = answered.length > 0 ? [outcomeRecord(found.key, run.id, outcome, context.retention)] : [];
  const uses = next.uses === undefined ? undefined : next.uses + Number(hasClient(run));
  return {
    thread: { ...withAnswered(next, answered, context.retention), uses },
    records: [...replays, ...signposts(turn, replied)],
    outcome,
  };
}

function signposts({ run, found, thread }: Turn, replied?: Replied): NewRecord[] {
  if (!hasClient(run) || !isFoundByHistory(thread)) return [];
  return [signpostRecord(run, found, thread.turns.slice(0, thread.open.after), replied)];
}

function sourceOf({ run, found, thread }: Turn): Pick<Outcome, "origin" | "thread"> {
  return { origin: run.id, thread: { id: found.id, turnId: thread.open.runId, runId: run.id } };
}

function isUnattended({ thread }: Turn): true | undefined {
  return thread.open.answers?.some(({ via }) => via) || undefined;
}

/** A run from the inbox or a time-out has no messages, and sends no reply. */
function hasClient({ messages }: Run): boolean {
  return messages.length > 0;
}
