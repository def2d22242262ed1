import type { Context } from "../context/context.ts";
import { deferredDigest } from "../core/ids.ts";
import type { Run } from "../graph/run.ts";
import type { StoredRecord } from "../storage/store.ts";
import { loadMirror } from "./checkpoints/mirror.ts";
import { type Decision, decideOnAnswers, decideOnMessage } from "./decide.ts";
import { graphFor } from "./graph.ts";
import { madeAnyOf } from "./history/client-calls.ts";
import { holdsOpenTurn, questionsPassedOver } from "./history/continuation.ts";
import { threadOfHistory } from "./history/signposts.ts";
import { type Form, formWithApprovers } from "./interrupts/forms.ts";
import { conversationThreadId, madeThreadId, threadKey } from "./keys.ts";
import { decodeThread, readThread } from "./record.ts";
import type { ThreadRequest } from "./request.ts";
import { newThread, type Thread, withoutInbox } from "./state.ts";

/** A thread as a request has read it, and what the request is to do there. */
export interface FoundThread {
  id: string;
  key: string;
  /** It is undefined for a new thread. */
  record: StoredRecord | undefined;
  thread: Thread;
  form: Form;
  decision: Decision;
  /** Set on a new thread if the request builds on this other one, which is in use. */
  source?: FoundThread;
}

/**
 * Finds the thread that a request belongs on, and decides what it is to do there. In this order, that is the thread
 * that it names or answers, its conversation's, the run's own if it was started before, an earlier one that it goes
 * on from, or a new one.
 */
export async function findThread(
  context: Context,
  run: Run,
  wanted: ThreadRequest,
  { isFirstTry }: { isFirstTry: boolean },
): Promise<FoundThread> {
  const { model, request } = run;
  // With the `threads` feature, a client need not name its thread.
  const findsItsThread = model.features.includes("threads") && !wanted.named;
  const { conversationId, threadId: continuedId } = run.continues ?? {};
  const retention = conversationId ? "conversationsMs" : "responsesMs";
  const keptFor: Thread["keptFor"] = findsItsThread ? retention : undefined;

  async function read(id: string, mayExist = true): Promise<FoundThread> {
    const key = threadKey(request.principal.id, model.id, id);
    const { record, thread: stored } = mayExist ? await load(context, run, key) : {};
    const known = stored ?? newThread(request.principal.id, model.id);
    const thread = { ...known, named: known.named || wanted.named, keptFor: known.keptFor ?? keptFor };
    const decision = decide(run, wanted, thread, record?.leased ?? false);
    const form = formWithApprovers(run, wanted, id);
    return { id, key, record, thread, decision, form };
  }

  const { threadId } = wanted;
  if (threadId !== undefined && (wanted.named || wanted.answers.length > 0)) return read(threadId);
  if (findsItsThread && conversationId) return read(conversationThreadId(conversationId));

  // A run's own thread exists only if the run has been started before, so a first try saves the read.
  const own = await read(madeThreadId(run.id), run.background || !isFirstTry);
  if (own.record) return own;
  // The thread is that of the response that is continued, or the one that the history matches, or else the one that
  // an old question in the history names.
  const earlierId = (findsItsThread && (continuedId ?? (await threadOfHistory(context, run)))) || threadId;
  if (earlierId === undefined) return own;

  // This client cannot name a thread, so rather than being held up by another branch, it gets a new one.
  const earlier = await read(earlierId);
  const { decision, thread } = earlier;
  if (!findsItsThread) return decision.action === "refuse" ? own : earlier;
  const hasPause = Boolean(thread.open?.pause?.questions.length);
  const isPausedElsewhere = hasPause && decision.action !== "replay" && !holdsOpenTurn(thread, run.messages);
  return decision.action === "refuse" || isPausedElsewhere ? { ...own, source: earlier } : earlier;
}

/**
 * Takes a text answer out of the request if the graph has already gone on from it and called the client's
 * tools. The request then brings those tools' results, and is a new turn.
 */
export async function withoutPastAnswer(
  context: Context,
  run: Run,
  wanted: ThreadRequest,
): Promise<ThreadRequest> {
  if (!wanted.laterCalls?.length) return wanted;
  const { thread } = await findThread(context, run, wanted, { isFirstTry: true });
  if (!madeAnyOf(thread.turns, wanted.laterCalls)) return wanted;
  return { ...wanted, threadId: undefined, answers: [], laterCalls: undefined };
}

async function load(
  context: Context,
  run: Run,
  key: string,
): Promise<{ record?: StoredRecord; thread?: Thread }> {
  const stored = await readThread(context, key);
  if (stored || context.durable) return stored ?? {};
  const { ownSaver } = await graphFor(context, run);
  const mirror = ownSaver && (await loadMirror(ownSaver, key));
  return { thread: mirror && withoutInbox(decodeThread(mirror)) };
}

function decide(
  { id, messages, request }: Run,
  { answers }: ThreadRequest,
  thread: Thread,
  leased: boolean,
): Decision {
  if (answers.length > 0) return decideOnAnswers(thread, leased, answers);
  const passedOver = questionsPassedOver(thread, messages);
  const requestDigest = deferredDigest({ ...request.body, stream: undefined, stream_options: undefined });
  return decideOnMessage(thread, leased, { runId: id, requestDigest, passedOver });
}
