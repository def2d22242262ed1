import { type Message, NOT_COMPLETED } from "../../core/messages.ts";
import { interruptCallsIn, visibleToGraph, withInterruptIdsRestored } from "../interrupts/calls.ts";
import { allTurns, type ClosedTurn, type Thread } from "../state.ts";
import { withoutAsides } from "./asides.ts";
import { lateResults, resultFinder, withCallRestated } from "./client-calls.ts";
import type { Exchange, Linked, Received } from "./exchange.ts";
import { type Match, matchHistory } from "./fork-point.ts";
import { resultDigest, type Segment, segmentsOf } from "./segments.ts";
import { planSystemMessages, type Rearrangement } from "./system-messages.ts";

/** Where a request joins a thread, and what it adds. */
export interface Continuation {
  /** The turns that it builds on. */
  branch: ClosedTurn[];
  /** The messages that the graph is to get. */
  unseen: Message[];
  /** Results for the calls that the last of those turns left open, and that `unseen` does not answer. */
  closers: ClosedTurn["closers"];
  /** Set if the system messages in the graph's state must move or go. */
  rearrangement: Rearrangement | undefined;
  /** What the new turn is to remember of the request. */
  received: Received;
}

/** Each turn stores the list of unanswered calls again, so it must not grow with the thread. */
const MAX_UNANSWERED = 16;

export function continuationOf(thread: Thread, history: Message[]): Continuation {
  const messages = withoutAsides(thread, withInterruptIdsRestored(history));
  const segments = segmentsOf(messages);
  const match = matchHistory(allTurns(thread), segments);
  const { branch, matched } = match;
  const base = branch.at(-1);
  const joint = segments[matched] as Segment;
  const added = segments.slice(matched + 1);
  const from = base ? (added[0]?.from ?? messages.length) : 0;

  const results = base ? resultFinder(joint)(base) : new Map<string, never>();
  const late = lateResults(messages, from, branch);
  const answering = new Set(results.values());
  for (const result of answering) late.delete(result);
  const isOnlyNew = matched === 0 && joint.replies === 0;
  // A result whose call neither the request nor the thread has is passed on, to be refused by name.
  const strays = base && isOnlyNew ? joint.results.filter((result) => !answering.has(result)) : [];
  const systems = planSystemMessages(messages, from, match, isOnlyNew);

  const unseen = visibleToGraph([
    ...[...results].map(([callId, result]) => ({ ...result, callId })),
    ...strays,
    ...[...late].flatMap(([result, call]) => withCallRestated(result, call)),
    ...systems.earlier,
    ...systems.added.filter((message) => message.role !== "tool" || !late.has(message)),
  ]);

  const closed = base?.clientCalls.filter((id) => !results.has(id)) ?? [];
  const settled = new Set([...results.keys(), ...[...late.values()].map((call) => call.id)]);
  const unanswered = [...(base?.unanswered ?? []), ...closed].filter((id) => !settled.has(id));
  const others = [
    ...[...answering, ...late.keys()].map(resultDigest),
    ...(base ? added : segments).flatMap((segment) => [...segment.others]),
  ];
  return {
    branch,
    unseen,
    closers: [
      ...(base?.closers ?? []),
      ...closed.map((callId) => ({ callId, content: NOT_COMPLETED, failed: true })),
    ],
    rearrangement: systems.rearrangement,
    received: {
      ...systems.record,
      inputs: added.map(({ user }) => user),
      others,
      partial: partialOf(match),
      unanswered: unanswered.length > 0 ? unanswered.slice(-MAX_UNANSWERED) : undefined,
    },
  };
}

/** A background run's private thread has no other turn, so nothing needs to be recognised later. */
export function asOnlyTurn(history: Message[]): Continuation {
  const received = { inputs: [], systems: [], preamble: 0 };
  return { branch: [], unseen: visibleToGraph(history), closers: [], rearrangement: undefined, received };
}

function partialOf({ matched, users }: Match<unknown>): Received["partial"] {
  if (matched === users) return undefined;
  return matched === 0 ? "none" : "some";
}

/** The ids of the questions that a history shows the user to have moved on from. */
export function questionsPassedOver(thread: Thread, history: Message[]): Set<string> {
  const pending = thread.open?.pause?.questions;
  if (!pending) return new Set();
  const messages = withInterruptIdsRestored(history);
  const lastUser = messages.findLastIndex(({ role }) => role === "user");
  const replayed = interruptCallsIn(messages.slice(0, lastUser + 1)).map((call) => call.id);
  const isLeftOut =
    !thread.open?.pause?.isUnattended && movesOnFromOpenTurn(thread, withoutAsides(thread, messages));
  const leftOut = isLeftOut ? pending.map(({ callId }) => callId) : [];
  return new Set([...replayed, ...leftOut]);
}

export function holdsOpenTurn({ open }: Thread, history: Message[]): boolean {
  const users = new Set(segmentsOf(history).map(({ user }) => user));
  return Boolean(open?.inputs.every((input) => users.has(input)));
}

/** Whether the history holds the open turn's user message, no question after it, and then a new message. */
function movesOnFromOpenTurn(thread: Thread, messages: Message[]): boolean {
  const { open, turns } = thread;
  if (!open) return false;
  const turn: Exchange = { ...open, replies: [], clientCalls: [] };
  const link: Linked<Exchange> = { turn, id: open.runId, parent: turns[open.after - 1]?.end.checkpointId };
  const segments = segmentsOf(messages);
  const { branch, matched } = matchHistory([...allTurns(thread), link], segments);
  const isFollowed = matched > 0 && matched < segments.length - 1;
  return branch.at(-1) === turn && isFollowed && segments[matched]?.asked.size === 0;
}
