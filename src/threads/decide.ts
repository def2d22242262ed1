// What a request may do on a thread, given the thread's record and whether it is leased. Nothing here does I/O.

import type { Outcome } from "../core/events.ts";
import type { GivenAnswer } from "./interrupts/answers.ts";
import { isForAsker, isPastDeadline, type Question } from "./interrupts/questions.ts";
import type { OpenTurn, Pause, Thread } from "./state.ts";
import { recordedAnswer } from "./state.ts";

export interface NewTurn {
  action: "start";
  /** Whether the same run has been started before. */
  isTakeover: boolean;
  requestDigest(): string;
}

export interface Resume {
  action: "resume";
  open: OpenTurn;
  pause: Pause;
  /** Whether an earlier resume of this pause has failed or died. */
  isRecovery: boolean;
  /** Answers to questions that no earlier request answered. */
  added: GivenAnswer[];
  /** Answers that differ from a failed resume's. They only make the graph ask again. */
  changed: GivenAnswer[];
}

export type ConflictReason = "conflict" | "forbidden" | "pending" | "busy";

export type Decision =
  | NewTurn
  | Resume
  /** The request repeats an answer or a run, and gets the outcome that is stored under `runId`. */
  | { action: "replay"; runId: string }
  /** The request repeats the message that led to the pause. */
  | { action: "replayPause"; outcome: Outcome }
  /** The client is shown the pause as it now stands, and nothing runs. */
  | { action: "remind"; turnId: string; questions: Question[] }
  | { action: "wait" }
  | { action: "refuse"; reason: ConflictReason };

export function decideOnAnswers(thread: Thread, leased: boolean, answers: GivenAnswer[]): Decision {
  const { open } = thread;
  const pending = new Set(open?.pause?.questions.map((question) => question.callId));
  const answered = new Map(thread.answered.map((answer) => [answer.id, answer]));
  const fresh = answers.filter((answer) => pending.has(answer.callId));
  const old = answers.filter((answer) => !pending.has(answer.callId));

  if (old.some((answer) => answered.get(answer.callId)?.digest !== answer.digest)) return refuse("conflict");
  if (!open?.pause || fresh.length === 0) {
    const repeated = new Set(old.map((answer) => answer.callId));
    const latest = thread.answered.findLast((answer) => repeated.has(answer.id));
    return latest ? { action: "replay", runId: latest.runId } : refuse("conflict");
  }

  const recorded = new Map(open.answers?.map((answer) => [answer.callId, answer]));
  const added = fresh.filter((answer) => !recorded.has(answer.callId));
  const changed = fresh.filter((answer) => (recorded.get(answer.callId) ?? answer).digest !== answer.digest);
  const reason = fresh.map((answer) => brokenRule(open, answer, recorded.get(answer.callId))).find(Boolean);
  if (reason) return refuse(reason);
  if (!leased)
    return {
      action: "resume",
      open,
      pause: open.pause,
      isRecovery: open.answers !== undefined,
      added,
      changed,
    };
  if (changed.length > 0) return refuse("conflict");
  // A duplicate adds no answer, and waits for the first request's outcome. Approvers of different questions know
  // nothing of each other, so they wait too, and take turns.
  return added.every(({ via }) => via) ? { action: "wait" } : refuse("busy");
}

/** Holds an answer to the rules of a question that has approvers or a time-out. */
function brokenRule(
  { pause }: OpenTurn,
  answer: GivenAnswer,
  recorded: GivenAnswer | undefined,
): ConflictReason | undefined {
  const question = pause?.questions.find(({ callId }) => callId === answer.callId) as Question;
  if (!isForAsker(question) && !answer.via) return "forbidden";
  // A decision that is on record stands, even if the graph has failed on it.
  if (recorded)
    return question.raised?.approvers && recorded.digest !== answer.digest ? "conflict" : undefined;
  return isPastDeadline(question) && answer.via !== "timeout" ? "conflict" : undefined;
}

export interface NewMessage {
  runId: string;
  requestDigest(): string;
  /** The call ids of the questions that its history shows the user to have moved on from. */
  passedOver: ReadonlySet<string>;
}

export function decideOnMessage({ open, answered }: Thread, leased: boolean, message: NewMessage): Decision {
  // A run id comes back only if a background run is taken over, or a request with an `Idempotency-Key` is retried.
  if (answered.some((answer) => answer.id === message.runId))
    return { action: "replay", runId: message.runId };
  const isSameRun = open?.runId === message.runId;
  if (open?.pause && !(isSameRun && leased) && waitsForOthers(open))
    return { action: "remind", turnId: open.runId, questions: open.pause.questions };
  if (leased) return isSameRun ? { action: "wait" } : refuse("busy");
  const start: NewTurn = { action: "start", isTakeover: isSameRun, requestDigest: message.requestDigest };
  if (!open?.pause?.questions.length) return start;

  const { questions, isUnattended } = open.pause;
  const isPassedOver = questions.some(({ callId }) => message.passedOver.has(callId));
  if (isUnattended && !isPassedOver && !open.answers)
    return { action: "remind", turnId: open.runId, questions };

  // This holds even after a failed resume, because a late copy of the request must not drop an answer that is half
  // applied.
  if (open.requestDigest === message.requestDigest())
    return { action: "replayPause", outcome: open.pause.outcome };
  return isPassedOver || open.answers ? start : refuse("pending");
}

/** Whether other people have yet to decide, or the graph has yet to go on from an answer that no client drives. */
function waitsForOthers(open: OpenTurn): boolean {
  const { pause, answers = [], hasFailed } = open;
  const isUndecided = (question: Question): boolean =>
    !isForAsker(question) && !recordedAnswer({ open }, question.callId);
  return Boolean(pause?.questions.some(isUndecided)) || (!hasFailed && answers.some(({ via }) => via));
}

function refuse(reason: ConflictReason): Decision {
  return { action: "refuse", reason };
}
