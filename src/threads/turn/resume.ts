import { Command } from "@langchain/langgraph";
import type { Context } from "../../context/context.ts";
import { type ReadyRun, replay } from "../../context/ready-run.ts";
import type { Outcome } from "../../core/events.ts";
import type { GraphRequest } from "../../core/request.ts";
import { METADATA } from "../../core/request.ts";
import { readSettings } from "../../graph/adapters.ts";
import { causes } from "../../graph/failure.ts";
import type { GraphRun } from "../../graph/invoke.ts";
import { isInvalidResume } from "../../graph/langgraph-version.ts";
import type { Run } from "../../graph/run.ts";
import type { TurnSaver } from "../checkpoints/turn-saver.ts";
import { questionGone } from "../conflicts.ts";
import type { Resume } from "../decide.ts";
import type { FoundThread } from "../find.ts";
import type { GivenAnswer } from "../interrupts/answers.ts";
import { type Question, resumeIdOf, withOwnId } from "../interrupts/questions.ts";
import type { OpenTurn } from "../state.ts";
import { pendingQuestions } from "../state.ts";
import { endInAnswer, endInPause, releaseAsDropped } from "./ending.ts";
import type { Stop } from "./invoke.ts";
import { type Rechecked, recheck } from "./recheck.ts";
import { Turn } from "./turn.ts";

/**
 * Takes a pause through its five steps: check the answers, claim the thread, recheck the questions, run the graph,
 * and release the thread. It gives nothing if another request wins the claim.
 */
export async function openResume(
  context: Context,
  run: Run,
  found: FoundThread,
  decision: Resume,
): Promise<ReadyRun | undefined> {
  const { open, pause, changed } = decision;
  const checked = await checkAnswers(found, decision);
  if ("outcome" in checked) return replay(checked.outcome);
  run.request = withChoicesOf(open, run.request);
  const settings = readSettings(run.model, run.request);

  // The answers are recorded in the write that takes the lease, before the graph sees them.
  const answers = [...(open.answers ?? []), ...checked.added];
  const resuming = { ...open, answers, hasFailed: undefined, starts: (open.starts ?? 0) + 1 };
  const turn = await Turn.claim(context, run, found, { ...found.thread, open: resuming }, { settings });
  if (!turn) return undefined;

  // An answer that differs from a failed resume's is never applied. It only has its question asked again.
  const values = new Map(answers.map(({ callId, value }) => [callId, value]));
  for (const { callId } of changed) values.delete(callId);
  let rechecked: Rechecked | "gone" | "too late";
  try {
    rechecked = await recheck(turn, decision, values);
  } catch (error) {
    // This is the run's failure, and must reach the client as any other failure of a resume does.
    return turn.ready(() => Promise.reject(error));
  }
  if (typeof rechecked === "string") {
    await turn.release({ thread: found.thread });
    if (rechecked === "gone") throw questionGone();
    return replay(found.form.conflict(pendingQuestions(found.thread)));
  }

  return turn.ready(async (graphRun) => {
    const saver = turn.openSaver({ from: pause.position, isRecovery: open.answers !== undefined });
    const { stop, refused } = await giveAnswers(turn, graphRun, saver, rechecked, values);
    if (stop.failure) {
      // Any other failure keeps the pause, but going on from this one would repeat the unsafe work.
      if (stop.failure.isRefusal) await releaseAsDropped(turn, stop);
      throw stop.failure.error;
    }

    const stillAsked = new Set([...stop.questions, ...refused].map((question) => question.callId));
    const latest = new Map([...answers, ...changed].map(({ callId, digest }) => [callId, digest]));
    const repeatables = [...latest].flatMap(([id, digest]) => (stillAsked.has(id) ? [] : { id, digest }));
    if (stop.questions.length === 0) return endInAnswer(turn, graphRun, stop, repeatables);

    const ending = await endInPause(turn, graphRun, stop, repeatables);
    const invalid = answers.find(({ callId }) => callId === refused[0]?.callId);
    if (!invalid) return ending;
    try {
      const { answer } = await found.form.invalid(
        invalid,
        "the graph's own schema refused it",
        stop.questions,
      );
      return { ...ending, outcome: { ...ending.outcome, answer } };
    } catch (error) {
      // The other answers have been applied, so the new pause stands although this request fails.
      await turn.release(ending);
      throw error;
    }
  });
}

/** Throws what `openResume` would throw, as far as that shows without the graph. */
export async function checkResume(
  { model, request }: Run,
  found: FoundThread,
  decision: Resume,
): Promise<void> {
  if ("added" in (await checkAnswers(found, decision)))
    readSettings(model, withChoicesOf(decision.open, request));
}

/** Turns the new answers into resume values. If one does not fit its question, this throws, or gives what a chat UI is told. */
async function checkAnswers(
  { form }: FoundThread,
  { pause, added, changed }: Resume,
): Promise<{ added: GivenAnswer[] } | { outcome: Outcome }> {
  const byCall = new Map(pause.questions.map((question) => [question.callId, question]));
  const resolved: GivenAnswer[] = [];
  for (const answer of [...added, ...changed]) {
    const question = byCall.get(answer.callId) as Question;
    const result = await form.resolve(answer, question);
    if ("problem" in result) return { outcome: await form.invalid(answer, result.problem, [question]) };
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

/** Gives each answer to the question that it was written for. `refused` are those whose own schema refused it. */
async function giveAnswers(
  turn: Turn,
  graphRun: GraphRun,
  saver: TurnSaver,
  rechecked: Rechecked,
  values: ReadonlyMap<string, unknown>,
): Promise<{ stop: Stop; refused: Question[] }> {
  const { waiting, earlier, outdated, notes } = rechecked;
  const isOutdated = ({ site }: Question): boolean =>
    outdated.some((each) => each.site.taskId === site.taskId);
  const toAnswer = waiting.filter((question) => values.has(question.callId) && !isOutdated(question));
  // A bare value would answer every parallel interrupt.
  const byId = Object.fromEntries(
    toAnswer.map((question) => [resumeIdOf(question), values.get(question.callId)]),
  );
  const input = toAnswer.length > 0 ? new Command({ resume: byId }) : null;
  const stop = await turn.invoke(graphRun, saver, { input, waiting, notes });
  const endOf = ({ site }: Question) => saver.progress.taskEnds.get(site.taskId);

  if (!stop.failure) {
    if (!toAnswer.every(endOf)) throw questionGone();
    const asked = stop.questions.map((question) => withOwnId(question, [...earlier, ...waiting]));
    const questions = asked.map((question) => ({
      ...question,
      isReplacement:
        isOutdated(question) || waiting.find(({ callId }) => callId === question.callId)?.isReplacement,
    }));
    return { stop: { ...stop, questions, earlier: [...earlier, ...toAnswer] }, refused: [] };
  }

  const refused = toAnswer.filter((question) => endOf(question)?.how === "failed");
  if (refused.length === 0 || ![...causes(stop.failure.error)].some(isInvalidResume))
    return { stop, refused: [] };
  // The graph goes on with the other answers, and asks the refused questions again.
  const others = new Map([...values].filter(([callId]) => !refused.some((each) => each.callId === callId)));
  const unfinished = waiting.filter((question) => endOf(question)?.how !== "finished");
  const next = await giveAnswers(turn, graphRun, saver, { ...rechecked, waiting: unfinished }, others);
  return { stop: next.stop, refused: [...refused, ...next.refused] };
}
