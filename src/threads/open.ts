import type { Context } from "../context/context.ts";
import { type ReadyRun, replay } from "../context/ready-run.ts";
import { follow } from "../core/async.ts";
import type { Outcome } from "../core/events.ts";
import { keepsThreads } from "../graph/registry.ts";
import type { Run } from "../graph/run.ts";
import { pollUntilDone, WAIT } from "../storage/waiting.ts";
import { interruptPending, notAnApprover, threadBusy } from "./conflicts.ts";
import { copyThread } from "./copy.ts";
import type { ConflictReason } from "./decide.ts";
import { type FoundThread, findThread, withoutPastAnswer } from "./find.ts";
import { said, waitingNotice } from "./interrupts/forms.ts";
import { readOutcome } from "./record.ts";
import type { ThreadRequest } from "./request.ts";
import { pendingQuestions } from "./state.ts";
import { checkNewTurn, openNewTurn } from "./turn/new-turn.ts";
import { checkResume, openResume } from "./turn/resume.ts";

/** How often a request that has lost a race for the lease reads again at once, before it starts to wait. */
const QUICK_TRIES = 3;

/**
 * Takes a run to the point where it holds its thread's lease, or needs none. It reads, decides, and claims
 * only if nothing has changed since, so a request that is refused or replayed blocks nobody.
 */
export async function openThread(context: Context, run: Run, sent: ThreadRequest): Promise<ReadyRun> {
  const wanted = await withoutPastAnswer(context, run, sent);
  run.isResume = wanted.answers.length > 0;
  // An approval that was given must not be cut short by a closed tab.
  if (run.background || !run.isResume) follow(run.abort, run.callerSignal);

  let tries = 0;
  let key: string | undefined;
  async function tryToOpen(): Promise<ReadyRun | typeof WAIT> {
    const found = await findThread(context, run, wanted, { isFirstTry: tries++ === 0 });
    if (keepsThreads(run.model)) run.threadId = found.id;
    key = found.key;
    if (found.decision.action === "wait") return WAIT;
    return (await act(context, run, found)) ?? (tries < QUICK_TRIES ? tryToOpen() : WAIT);
  }

  const ready = await tryToOpen();
  if (ready !== WAIT) return ready;
  // A duplicate waits only once its response has started, so that a stream can send heartbeats.
  return async (output) => (await pollUntilDone(tryToOpen, run.callerSignal, key))(output);
}

/** Throws what `openThread` would throw now, as far as that shows without the graph. */
export async function checkThread(context: Context, run: Run, sent: ThreadRequest): Promise<void> {
  const wanted = await withoutPastAnswer(context, run, sent);
  const found = await findThread(context, run, wanted, { isFirstTry: true });
  const { decision } = found;
  if (decision.action === "refuse") conflictOutcome(found, decision.reason);
  if (decision.action === "resume") await checkResume(run, found, decision);
  if (decision.action !== "start") return;
  checkNewTurn(run, found.source ?? found);
  await context.admit(run);
}

/** Gives nothing if the thread must be read again, after a lost race or a copy. */
async function act(context: Context, run: Run, found: FoundThread): Promise<ReadyRun | undefined> {
  const { decision } = found;
  switch (decision.action) {
    case "start":
      if (!found.source) return openNewTurn(context, run, found, decision);
      await copyThread(context, run, found.source, found);
      return undefined;
    case "resume":
      return openResume(context, run, found, decision);
    case "replay":
      return replay(
        (await readOutcome(context, found.key, decision.runId)) ?? conflictOutcome(found, "conflict"),
      );
    case "replayPause":
      return replay(decision.outcome);
    case "remind": {
      const pending = pendingQuestions(found.thread);
      const answer =
        pending.length > 0 ? await found.form.ask(pending) : waitingNotice(decision.questions, found.id);
      const thread = { id: found.id, turnId: decision.turnId };
      return replay({ ...said(answer), thread, paused: true });
    }
    case "refuse":
      return replay(conflictOutcome(found, decision.reason));
  }
}

/** Throws the conflict as an error. Only for a chat UI, which is told in words, does it give an outcome. */
function conflictOutcome({ id, thread, form }: FoundThread, reason: ConflictReason): Outcome {
  if (reason === "busy") throw threadBusy();
  if (reason === "forbidden") throw notAnApprover();
  if (reason === "pending") throw interruptPending(pendingQuestions(thread), id);
  return form.sayClosedOrThrow(pendingQuestions(thread));
}
