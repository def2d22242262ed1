// Finds a thread for a client that sends nothing but messages. Each turn leaves a signpost, labelled by the
// user messages that led to it. A request reads those under its own label, and takes the one whose replies it holds.

import type { Context } from "../../context/context.ts";
import { withoutSpace } from "../../core/closing-events.ts";
import { digest } from "../../core/ids.ts";
import type { Message } from "../../core/messages.ts";
import type { Run } from "../../graph/run.ts";
import { decode, encode, recordKey } from "../../storage/records.ts";
import type { NewRecord } from "../../storage/store.ts";
import type { ClosedTurn } from "../state.ts";
import { callDigest, holds, type Print, type Replied } from "./exchange.ts";
import { type Segment, segmentsOf } from "./segments.ts";

interface Signpost {
  threadId: string;
  /** How many messages the turn's request had. A later turn under the same user messages has more. */
  depth: number;
  /** Some of the replies before this turn. */
  earlier: Print[];
  /** The turn's own reply. One that was stopped has none, since nobody knows how much of it arrived. */
  reply?: { forms: Print[]; callIds: string[]; callDigests: string[] };
}

/** Of chats that began with the very same messages, only the newest are looked at. */
const MAX_CANDIDATES = 100;

const EARLIER_TURNS = 8;

/** Gives the id of the one thread that the run's history took place on. It costs one round trip at most. */
export async function threadOfHistory(context: Context, run: Run): Promise<string | undefined> {
  const segments = segmentsOf(run.messages);
  // A history with no reply at all can only go on from a first turn that failed.
  const lastReplied = segments.findLastIndex(({ replies }) => replies > 0);
  const replied = lastReplied === -1 && segments.length > 2 ? 1 : lastReplied;
  const last = segments[replied];
  if (!last) return undefined;

  const label = labelOf(run, segments.slice(0, replied + 1));
  const records = await context.session.labelled([label], { limit: MAX_CANDIDATES, descending: true });
  const [allText, lastText] = [repliesIn(run.messages), repliesIn(run.messages.slice(last.from))];
  const callIds = new Set([...last.calls.map(({ id }) => id), ...last.asked]);
  const callDigests = new Set(last.calls.map(callDigest));

  const matches = records
    .map((record) => decode<Signpost>(record))
    .filter(({ earlier }) => earlier.every((print) => holds(allText, print)))
    .filter(({ reply }) => !reply || reply.forms.some((print) => holds(lastText, print)))
    .filter(({ reply }) => !reply || reply.callDigests.every((each) => callDigests.has(each)));
  const strengths: ((signpost: Signpost) => number | boolean | undefined)[] = [
    ({ reply }) => reply !== undefined,
    ({ depth }) => depth,
    ({ reply }) => reply?.callIds.every((id) => callIds.has(id)),
    ({ reply }) => reply?.forms.some(([, length]) => length === lastText.length),
  ];
  const threadIds = new Set(strengths.reduce(strongest, matches).map(({ threadId }) => threadId));
  return threadIds.size === 1 ? [...threadIds][0] : undefined;
}

/** The signpost of a run that builds on `branch`. It is written again when the run has replied. */
export function signpostRecord(
  run: Run,
  { id: threadId, key }: { id: string; key: string },
  branch: ClosedTurn[],
  replied?: Replied,
): NewRecord {
  const allText = repliesIn(run.messages);
  const prints = branch.slice(-EARLIER_TURNS).flatMap((turn) => turn.prints ?? []);
  const signpost: Signpost = {
    threadId,
    depth: run.messages.filter(({ role }) => role !== "system").length,
    earlier: prints.filter((print) => holds(allText, print)),
  };
  if (replied) {
    const { prints: forms = [], clientCalls: callIds, callDigests = [] } = replied;
    signpost.reply = { forms, callIds, callDigests };
  }
  return {
    key: recordKey("signpost", key, run.id),
    value: encode(signpost),
    group: key,
    labels: [labelOf(run, segmentsOf(run.messages))],
  };
}

function labelOf({ request: { principal, model, user } }: Run, segments: Segment[]): string {
  return `history:${digest(
    principal.id,
    model,
    user,
    segments.map((segment) => segment.user),
  )}`;
}

function repliesIn(messages: Message[]): string {
  return withoutSpace(
    messages.map((message) => (message.role === "assistant" ? message.content : "")).join(""),
  );
}

function strongest(
  signposts: Signpost[],
  strengthOf: (signpost: Signpost) => number | boolean | undefined,
): Signpost[] {
  const strengths = signposts.map((signpost) => Number(strengthOf(signpost) ?? 0));
  const best = Math.max(...strengths);
  return signposts.filter((_signpost, index) => strengths[index] === best);
}
