import type { Checkpoint } from "@langchain/langgraph";
import type { Outcome } from "../core/events.ts";
import { lastAnswerId } from "../graph/answer.ts";
import type { Carried } from "../graph/invoker.ts";
import type { Retention } from "../storage/records.ts";
import type { Position } from "./checkpoints/layout.ts";
import type { Handover } from "./checkpoints/storing/thread-saver.ts";
import { type Exchange, type Linked, type Received, receivedOf } from "./history/exchange.ts";
import type { GivenAnswer } from "./interrupts/answers.ts";
import { isForAsker, type Question } from "./interrupts/questions.ts";
import type { TaskNotes } from "./restart/tasks.ts";

/**
 * A thread's record, its states and every move between them. Nothing here does I/O.
 *
 *   idle       no `open` turn
 *   started    `open`, without a `pause`. It is running if it is leased, and was abandoned if not.
 *   paused     `open.pause` has questions
 *   withdrawn  `open.pause` has none left, and the next turn drops it
 *   resuming   `open.answers`. Without a lease, either the graph `hasFailed` or its process has died.
 */
export interface Thread {
  principalId: string;
  model: string;
  /** Whether a client ever chose its id. */
  named: boolean;
  /** Whether its checkpoints are in the graph's own checkpointer. */
  ownCheckpointer: boolean;
  /** The current branch, oldest first. */
  turns: ClosedTurn[];
  /** The turns that edits left behind, oldest first. A chat UI lets its user go back to them. */
  shelved: Linked<ClosedTurn>[];
  open?: OpenTurn;
  answered: ReplayEntry[];
  /** Names the retention that applies if a graph with `threads` can find the thread again without its id. */
  keptFor?: "conversationsMs" | "responsesMs";
  /** How many replies its runs have sent. A thread from 0.1.0 has no count. */
  uses?: number;
  /** The ids of the runs, among those counted in `uses`, whose stored reply has been deleted. */
  forgotten?: string[];
  /** In a copy, how many turns came from the original. Only the last of those has its checkpoint here. */
  copiedTurns?: number;
  /** The pages from which its older `turns` were read. */
  pages?: TurnPage[];
  /** Set only if the record was read without its pages, whose turns are then missing from `turns`. */
  lastPage?: string;
  handover?: Handover;
  /** Whether there is nothing left to shrink. A thread from 0.1.0 gets this when a run first tries to, even in vain. */
  isCompact?: boolean;
}

/** Closed turns that have a record of their own. */
export interface TurnPage {
  key: string;
  turns: ClosedTurn[];
}

/** Where a turn left the graph. */
export interface TurnEnd {
  checkpointId: string;
  /** This and `structuredVersion` let the next turn tell its own answer from the one that this turn left. */
  messageId?: string;
  structuredVersion?: string | number;
  /** In a dropped turn, the tasks that had finished since that checkpoint. Their results are part of the state. */
  keptTaskIds?: string[];
}

export interface ClosedTurn extends Exchange {
  end: TurnEnd;
  /** The run that started it, unless it was dropped. */
  runId?: string;
  /** Whether it ended on an answer from the inbox or a time-out, so that its client has not seen the outcome. */
  isUnattended?: boolean;
  /** Results for the graph's own calls, if the turn was dropped while they were open. */
  closers: { callId: string; name?: string; content: string; failed: boolean }[];
}

/** What is known of a turn only once it is over. */
export type TurnResult = Omit<ClosedTurn, keyof Received>;

export interface OpenTurn extends Received {
  /** The run that started it. */
  runId: string;
  /** How many closed turns it builds on. */
  after: number;
  /** The digest of the request that started it. Only a pause needs it, so the turn's first pause sets it. */
  requestDigest?: string;
  settings: string | undefined;
  user: string | undefined;
  serverTools?: string[];
  /** The call ids of all its questions so far. */
  asked: string[];
  pause?: Pause;
  /** Answers to the pause, recorded before the graph sees them, in the same write that takes the lease. */
  answers?: GivenAnswer[];
  /** Whether a tool ran in the resume that failed. Its node may not have finished, so no checkpoint shows it. */
  hasRunTool?: boolean;
  /** Whether the graph itself failed in the last resume. A resume whose process died has no such mark. */
  hasFailed?: boolean;
  /** How often a resume of this pause has been started. */
  starts?: number;
  carried?: Carried;
}

export interface Pause {
  /** It is empty once the pause has been withdrawn. The next turn then drops it. */
  questions: Question[];
  /** Whether it followed an answer from the inbox or a time-out, so that its client has not seen it. */
  isUnattended?: boolean;
  position: Position;
  outcome: Outcome;
  /** What the paused tasks had done. A pause from 0.1.0 has neither this nor `earlier`. */
  notes?: TaskNotes;
  /** The questions that the paused tasks had asked before, oldest first. They take those answers again. */
  earlier?: Question[];
}

/**
 * Leads from an answer's call id, or from the id of a run that may be started again, to the run whose outcome is
 * replayed.
 */
export interface ReplayEntry {
  id: string;
  digest: string;
  runId: string;
  at: number;
}

export function newThread(principalId: string, model: string): Thread {
  return {
    principalId,
    model,
    named: false,
    ownCheckpointer: false,
    turns: [],
    shelved: [],
    answered: [],
    uses: 0,
  };
}

/** The questions that the asker can answer now. */
export function pendingQuestions({ open }: Thread): Question[] {
  return open?.pause && !open.answers ? open.pause.questions.filter(isForAsker) : [];
}

const MAX_SHELVED = 100;

/** Every turn, with the shelved ones first. A turn goes by the id of its last checkpoint. */
export function allTurns({ turns, shelved }: Thread): Linked<ClosedTurn>[] {
  const linked = turns.map((turn, index) => ({
    turn,
    id: turn.end.checkpointId,
    parent: turns[index - 1]?.end.checkpointId,
  }));
  return [...shelved, ...linked];
}

/** Makes `turns` the current branch, and shelves the rest. */
export function onBranch(thread: Thread, turns: ClosedTurn[]): Thread {
  const kept = new Set(turns);
  const shelved = allTurns(thread).filter(({ turn }) => !kept.has(turn));
  return { ...thread, turns, shelved: shelved.slice(-MAX_SHELVED) };
}

/**
 * Pauses the open turn. The turns that an edit replaces are shelved only here or in `withTurnClosed`, so that a run
 * that fails without a trace leaves them in place.
 */
export function withTurnPaused(thread: Thread, open: OpenTurn, pause: Pause): Thread {
  const asked = [...new Set([...open.asked, ...pause.questions.map((question) => question.callId)])];
  return {
    ...onBranch(thread, thread.turns.slice(0, open.after)),
    open: {
      ...open,
      asked,
      pause,
      answers: undefined,
      hasRunTool: undefined,
      hasFailed: undefined,
      starts: undefined,
    },
  };
}

export function withTurnClosed(thread: Thread, open: OpenTurn, result: TurnResult): Thread {
  const turn = {
    ...result,
    ...receivedOf(open),
    replies: [...result.replies, ...open.asked],
  };
  return { ...onBranch(thread, [...thread.turns.slice(0, open.after), turn]), open: undefined };
}

/** Closes a pause's questions without a graph. Their answers are then refused, and the next message goes on. */
export function withdrawn(thread: Thread): Thread {
  const { open } = thread;
  if (!open?.pause) return thread;
  const outcome = { ...open.pause.outcome, streamed: [], steps: undefined, answer: { text: "" } };
  return {
    ...thread,
    open: { ...open, pause: { ...open.pause, questions: [], outcome }, answers: undefined },
  };
}

/** For a thread that has outlived a store in memory. With its inbox gone, nobody could end a wait for approvers. */
export function withoutInbox(thread: Thread): Thread {
  return thread.open?.pause?.questions.every(isForAsker) ? thread : withdrawn(thread);
}

export function withAnswered(thread: Thread, answers: ReplayEntry[], { replaysMs }: Retention): Thread {
  const oldest = Date.now() - replaysMs;
  return { ...thread, answered: [...thread.answered.filter((answer) => answer.at > oldest), ...answers] };
}

export function retentionOf(thread: Thread, retention: Retention): number {
  if (thread.open?.pause?.questions.length) return retention.pausesMs;
  const usual = retention[thread.named ? "namedThreadsMs" : (thread.keptFor ?? "serverThreadsMs")];
  // The asker may come back for the outcome long after the decision.
  return thread.turns.at(-1)?.isUnattended ? Math.max(usual, retention.interruptsMs) : usual;
}

export function isFoundByHistory({ keptFor }: Thread): boolean {
  return keptFor === "responsesMs";
}

export function turnEnd(checkpoint: Checkpoint, state: unknown): TurnEnd {
  return {
    checkpointId: checkpoint.id,
    messageId: lastAnswerId(state),
    structuredVersion: checkpoint.channel_versions.structuredResponse,
  };
}

/** The answer that a resume has put on record for a question. */
export function recordedAnswer({ open }: Pick<Thread, "open">, callId: string): GivenAnswer | undefined {
  return open?.answers?.find((answer) => answer.callId === callId);
}
