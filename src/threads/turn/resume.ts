import { Command } from "@langchain/langgraph";
import type { Context } from "../../context/context.ts";
import { type ReadyRun, replay } from "../../context/ready-run.ts";
import type { Outcome } from "../../core/events.ts";
import { type GraphRequest, METADATA } from "../../core/request.ts";
import { readSettings } from "../../graph/adapters.ts";
import { causes } from "../../graph/failure.ts";
import type { Invoker } from "../../graph/invoker.ts";
import { isInvalidResume } from "../../graph/langgraph-version.ts";
import type { Run } from "../../graph/run.ts";
import type { RunSaver } from "../checkpoints/run-saver.ts";
import { questionGone } from "../conflicts.ts";
import type { Resume } from "../decide.ts";
import type { FoundThread } from "../find.ts";
import type { GivenAnswer } from "../interrupts/answers.ts";
import { type Question, resumeIdOf, withOwnId } from "../interrupts/questions.ts";
import { type OpenTurn, pendingQuestions } from "../state.ts";
import { endInCompletion, endInPause, releaseAsDropped } from "./ending.ts";
import { type EndingWithOutcome, HeldThread } from "./held-thread.ts";
import type { Stop } from "./invoke-watched.ts";
import { type Rechecked, recheck } from "./recheck.ts";

/**
 * Does all of a resume that can still refuse it with an HTTP status, and gives the rest as a run to start.
 * It gives nothing if another request wins the claim.
 */
export async function openResume(
  context: Context,
  run: Run,
  found: FoundThread,
  decision: Resume,
): Promise<ReadyRun | undefined> {
  // 1. Check the answers. For one that does not fit, a chat UI is asked again, and any other client gets an error.
  const { open, changed } = decision;
  run.request = withChoicesOf(open, run.request);
  const checked = await checkAnswers(found, decision);
  if ("outcome" in checked) return replay(checked.outcome);
  const settings = readSettings(run.model, run.request);

  // 2. Claim the thread. The same write puts the answers on record, before the graph sees them.
  const answers = [...(open.answers ?? []), ...checked.added];
  const resuming = { ...open, answers, hasFailed: undefined, starts: (open.starts ?? 0) + 1 };
  const held = await HeldThread.claim(context, run, found, { ...found.thread, open: resuming }, { settings });
  if (!held) return undefined;

  // 3. Recheck the questions. `changed` are answers that contradict those of an earlier resume, which failed. Neither
  // of the two is applied: its question gets no value, and so is asked again.
  const values = new Map(answers.map(({ callId, value }) => [callId, value]));
  for (const { callId } of changed) values.delete(callId);
  let rechecked: Rechecked | "gone" | "too late";
  try {
    rechecked = await recheck(held, decision, values);
  } catch (error) {
    // This is the run's failure, and must reach the client as any other failure of a resume does.
    return held.ready(() => Promise.reject(error));
  }
  if (typeof rechecked === "string") {
    await held.giveBack();
    if (rechecked === "gone") throw questionGone();
    return replay(found.form.sayClosedOrThrow(pendingQuestions(found.thread)));
  }

  // 4. Run the graph. 5. Release the thread, which `ready` does with the ending that it is given.
  return held.ready(async (invoker) => {
    const saver = held.openSaver({ from: decision.pause.position, isRecovery: decision.isRecovery });
    const given = await giveAnswers(held, invoker, saver, rechecked, values);
    return endingOf(held, invoker, given, [...answers, ...changed]);
  });
}

/**
 * Turns the new answers into resume values. If one does not fit its question, this throws, or gives what a chat UI is
 * told.
 */
async function checkAnswers(
  { form }: FoundThread,
  { pause, added, changed }: Resume,
): Promise<{ added: GivenAnswer[] } | { outcome: Outcome }> {
  const byCall = new Map(pause.questions.map((question) => [question.callId, question]));
  const resolved: GivenAnswer[] = [];
  for (const answer of [...added, ...changed]) {
    const question = byCall.get(answer.callId) as Question;
    const result = await form.resolve(answer, question);
    if ("problem" in result)
      return { outcome: await form.askAgainOrThrow(answer, result.problem, [question]) };
    resolved.push({ ...answer, value: result.value, at: Date.now() });
  }
  return { added: resolved.slice(0, added.length) };
}

/** A resume runs with the settings, the server tools and the user of the request that began its turn. */
function withChoicesOf({ settings, user, serverTools = [] }: OpenTurn, request: GraphRequest): GraphRequest {
  const { [METADATA.settings]: _, ...metadata } = request.metadata;
  if (settings !== undefined) metadata[METADATA.settings] = settings;
  return { ...request, metadata, user, serverTools };
}

/** Gives each answer to the question that it was written for. `misfits` are the questions whose own schema refused it. */
async function giveAnswers(
  held: HeldThread,
  invoker: Invoker,
  saver: RunSaver,
  rechecked: Rechecked,
  values: ReadonlyMap<string, unknown>,
): Promise<{ stop: Stop; misfits: Question[] }> {
  const { waiting, earlier, outdated, notes } = rechecked;
  const isOutdated = ({ site }: Question): boolean =>
    outdated.some((each) => each.site.taskId === site.taskId);
  const toAnswer = waiting.filter((question) => values.has(question.callId) && !isOutdated(question));
  // A bare value would answer every parallel interrupt.
  const byId = Object.fromEntries(
    toAnswer.map((question) => [resumeIdOf(question), values.get(question.callId)]),
  );
  const input = toAnswer.length > 0 ? new Command({ resume: byId }) : null;
  const stop = await held.invoke(invoker, saver, { input, waiting, notes });
  const endOf = ({ site }: Question) => saver.progress.taskEnds.get(site.taskId);

  if (!stop.failure) {
    if (!toAnswer.every(endOf)) throw questionGone();
    const questions = stop.questions
      .map((asked) => withOwnId(asked, [...earlier, ...waiting]))
      .map((question) => ({
        ...question,
        isReplacement:
          isOutdated(question) || waiting.find(({ callId }) => callId === question.callId)?.isReplacement,
      }));
    return { stop: { ...stop, questions, answeredBefore: [...earlier, ...toAnswer] }, misfits: [] };
  }

  const misfits = toAnswer.filter((question) => endOf(question)?.how === "failed");
  if (misfits.length === 0 || ![...causes(stop.failure.error)].some(isInvalidResume))
    return { stop, misfits: [] };
  // The graph goes on with the other answers, and asks the misfits again.
  const others = new Map([...values].filter(([callId]) => !misfits.some((each) => each.callId === callId)));
  const unfinished = waiting.filter((question) => endOf(question)?.how !== "finished");
  const next = await giveAnswers(held, invoker, saver, { ...rechecked, waiting: unfinished }, others);
  return { stop: next.stop, misfits: [...misfits, ...next.misfits] };
}

/** `answers` are in the order in which they were given, so a changed one stands after the one on record. */
async function endingOf(
  held: HeldThread,
  invoker: Invoker,
  { stop, misfits }: { stop: Stop; misfits: Question[] },
  answers: GivenAnswer[],
): Promise<EndingWithOutcome> {
  if (stop.failure) {
    // Any other failure keeps the pause, but going on from this one would repeat the unsafe work.
    if (stop.failure.isUnsafeRestart) await releaseAsDropped(held, stop);
    throw stop.failure.error;
  }
  const stillAsked = new Set([...stop.questions, ...misfits].map((question) => question.callId));
  const digests = new Map(answers.map(({ callId, digest }) => [callId, digest]));
  const replayKeys = [...digests].flatMap(([id, digest]) => (stillAsked.has(id) ? [] : { id, digest }));
  if (stop.questions.length === 0) return endInCompletion(held, invoker, stop, replayKeys);

  const ending = await endInPause(held, invoker, stop, replayKeys);
  const misfit = answers.find(({ callId }) => callId === misfits[0]?.callId);
  if (!misfit) return ending;
  try {
    const { answer } = await held.found.form.askAgainOrThrow(
      misfit,
      "the graph's own schema refused it",
      stop.questions,
    );
    return { ...ending, outcome: { ...ending.outcome, answer } };
  } catch (error) {
    // The other answers have been applied, so the new pause stands although this request fails.
    await held.release(ending);
    throw error;
  }
}

/** Throws what `openResume` would throw, as far as that shows without the graph. */
export async function checkResume(run: Run, found: FoundThread, decision: Resume): Promise<void> {
  run.request = withChoicesOf(decision.open, run.request);
  if ("added" in (await checkAnswers(found, decision))) readSettings(run.model, run.request);
}
