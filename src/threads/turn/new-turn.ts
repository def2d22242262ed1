import type { BaseCheckpointSaver } from "@langchain/langgraph";
import type { Context } from "../../context/context.ts";
import type { ReadyRun } from "../../context/ready-run.ts";
import { checkConversation } from "../../core/messages.ts";
import { METADATA } from "../../core/request.ts";
import { inputFor, readSettings } from "../../graph/adapters.ts";
import { messagesIn } from "../../graph/content.ts";
import { isOutageOrLeaseLost } from "../../graph/failure.ts";
import { keepsThreads } from "../../graph/registry.ts";
import type { Run } from "../../graph/run.ts";
import { at, type Position, ROOT } from "../checkpoints/layout.ts";
import { ThreadSaver } from "../checkpoints/storing/thread-saver.ts";
import type { NewTurn } from "../decide.ts";
import type { FoundThread } from "../find.ts";
import { graphFor, type ThreadGraph } from "../graph.ts";
import { asOnlyTurn, type Continuation, continuationOf } from "../history/continuation.ts";
import { withSystemMessagesPlaced } from "../history/rearrange-state.ts";
import { signpostRecord } from "../history/signposts.ts";
import { isFoundByHistory, type OpenTurn, onBranch, type Thread, withTurnClosed } from "../state.ts";
import { dropTurn, stateAfter, viewAfter, withClosers } from "./drop.ts";
import { endInCompletion, endInPause, releaseAsDropped } from "./ending.ts";
import { HeldThread } from "./held-thread.ts";

/** Prepares a turn for a new message, and claims the thread for it. It gives nothing if that claim fails. */
export async function openNewTurn(
  context: Context,
  run: Run,
  found: FoundThread,
  { isTakeover, requestDigest }: NewTurn,
): Promise<ReadyRun | undefined> {
  const { model, request } = run;
  const settings = readSettings(model, request);
  // The process that began the turn has asked `beforeRun` already.
  if (!isTakeover) await context.admit(run);
  const { graph, ownSaver } = await graphFor(context, run);
  // Few turns read a checkpoint before the claim, so the reader is made only when one does.
  const reader = (): BaseCheckpointSaver =>
    ownSaver ?? new ThreadSaver(context.session, found.key, found.thread.handover);
  const before = await withoutPause(found, { graph, ownSaver }, reader);

  const { unseen, branch, closers, rearrangement, received } = joinThread(run, before);
  const base = branch.at(-1);
  let input = withClosers(await inputFor(run, unseen), closers);
  if (base && rearrangement) {
    const readState = (): Promise<unknown> => stateAfter(graph, reader(), found.key, base);
    input = await withSystemMessagesPlaced(input, rearrangement, graph, readState);
  }

  const open: OpenTurn = {
    ...received,
    after: branch.length,
    runId: run.id,
    settings: request.metadata[METADATA.settings],
    user: request.user,
    serverTools: request.serverTools.length > 0 ? request.serverTools : undefined,
    asked: [],
  };
  const thread = !base || before.turns.includes(base) ? before : onBranch(before, branch);
  // If the client stops this turn, its history must still lead back to the earlier ones.
  const alongside = base && isFoundByHistory(thread) ? [signpostRecord(run, found, branch)] : [];
  const held = await HeldThread.claim(context, run, found, { ...thread, open }, { settings, alongside });

  // An abandoned turn leaves checkpoints after the last closed one's, as another branch does.
  const hasLaterWork = before.open || base !== before.turns.at(-1) || branch.length === before.copiedTurns;
  const forkAt = hasLaterWork ? base?.end.checkpointId : undefined;
  const from: Position = { leg: run.id, heads: forkAt ? {} : { [ROOT]: base?.end.checkpointId ?? null } };
  return held?.ready(async (invoker) => {
    const saver = held.openSaver({ from, isRecovery: isTakeover, view: base && viewAfter(graph, base) });
    const hasBegun = await saver.reached(ROOT);
    const stop = await held.invoke(invoker, saver, hasBegun ? { input: null } : { input, forkAt });
    if (stop.failure) {
      const { error, isUnsafeRestart } = stop.failure;
      // A new turn that fails is forgotten, unless the next one must know what its tools have done.
      if (stop.toolOutputs.length > 0 && !isUnsafeRestart && !isOutageOrLeaseLost(error)) {
        await releaseAsDropped(held, stop).catch((unkept) => context.report(unkept));
      }
      throw error;
    }

    // A run that may be started again must then find its outcome, and not run a second turn.
    const replayKeys = run.mayRestart ? [{ id: run.id, digest: "" }] : [];
    if (stop.questions.length > 0) return endInPause(held, invoker, stop, replayKeys, requestDigest());
    const state = isTakeover ? undefined : messagesIn(saver.progress.start?.channel_values);
    return endInCompletion(held, invoker, stop, replayKeys, { input: messagesIn(input), state });
  });
}

/** Throws what `openNewTurn` would throw, as far as that shows without the graph. */
export function checkNewTurn(run: Run, { thread }: FoundThread): void {
  readSettings(run.model, run.request);
  joinThread(run, thread);
}

/** Finds where the request's messages join the thread, and which of them the graph is to get. */
function joinThread({ model, messages, dialect }: Run, thread: Thread): Continuation {
  let continuation = keepsThreads(model) ? continuationOf(thread, messages) : asOnlyTurn(messages);
  const isBeforeCopy =
    continuation.branch.length > 0 && continuation.branch.length < (thread.copiedTurns ?? 0);
  if (isBeforeCopy) continuation = continuationOf({ ...thread, turns: [], shelved: [] }, messages);
  const { branch, unseen } = continuation;
  // A history that ends in our reply has nothing new, and asks the graph to go on from there.
  const onlyGoesOn =
    branch.length > 0 && unseen.length === 0 && messages.some(({ role }) => role === "assistant");
  if (!onlyGoesOn) checkConversation(unseen, dialect.messagesParam, branch.at(-1)?.clientCalls);
  return continuation;
}

/** The thread with its paused turn dropped, and without turns whose checkpoints are gone. */
async function withoutPause(
  { thread, key }: FoundThread,
  { graph, ownSaver }: ThreadGraph,
  reader: () => BaseCheckpointSaver,
): Promise<Thread> {
  const forgotten = { ...thread, turns: [], shelved: [], open: undefined };

  if (thread.open?.pause) {
    const result = await dropTurn(graph, reader(), key, thread.open.pause.position);
    return result ? withTurnClosed(thread, thread.open, result) : forgotten;
  }
  // A graph's own checkpointer can be emptied without the store knowing, as a MemorySaver is by a restart.
  const last = thread.turns.at(-1);
  const isGone = ownSaver && last && !(await ownSaver.getTuple(at(key, ROOT, last.end.checkpointId)));
  return isGone ? forgotten : thread;
}
