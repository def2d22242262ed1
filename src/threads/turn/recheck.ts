import { canonicalJson } from "../../core/json.ts";
import { Invoker } from "../../graph/invoker.ts";
import { type FailedResume, readFailedResume } from "../checkpoints/failed-resume.ts";
import { isWithin, runsInside } from "../checkpoints/layout.ts";
import type { Resume } from "../decide.ts";
import { isToolApproval } from "../interrupts/approval-middleware.ts";
import { asksTheSame, type Question } from "../interrupts/questions.ts";
import type { TaskNotes } from "../restart/tasks.ts";
import type { Pause } from "../state.ts";
import type { HeldThread } from "./held-thread.ts";
import { invokeWatched, type Stop } from "./invoke-watched.ts";

/** A pause's questions, sorted by what a resume is to do with them. */
export interface Rechecked {
  /** The questions whose tasks have not finished, and will ask again unless they are given an answer. */
  waiting: Question[];
  /** The questions that those tasks had asked before, whose answers still stand. */
  earlier: Question[];
  /** Those of `waiting` whose answers must not be applied, because their tasks now ask something else. */
  outdated: Question[];
  notes: TaskNotes | undefined;
}

/**
 * Decides whether a resume's answers still hold. It gives "too late" for one that would replace an answer that was
 * acted on.
 */
export async function recheck(
  held: HeldThread,
  { open, pause, changed, isRecovery }: Resume,
  values: ReadonlyMap<string, unknown>,
): Promise<Rechecked | "gone" | "too late"> {
  const failed = isRecovery
    ? await readFailedResume(held.checkpoints, held.found.key, pause.position)
    : undefined;
  const isTooLate = ({ callId, site }: Question): boolean | undefined =>
    changed.some((answer) => answer.callId === callId) && (open.hasRunTool || failed?.wasActedOn(site));
  return pause.questions.some(isTooLate) ? "too late" : compareQuestions(held, pause, { values, failed });
}

/**
 * `interrupt()` hands over its answer without a look at its payload, which may have changed since the person
 * saw it. So the paused tasks first run without the answers, storing nothing, to show what they would ask now.
 * It gives "gone" if the graph no longer reaches one of the questions.
 */
async function compareQuestions(
  held: HeldThread,
  pause: Pause,
  { values, failed }: { values: ReadonlyMap<string, unknown>; failed: FailedResume | undefined },
): Promise<Rechecked | "gone"> {
  const isUnfinished = ({ site }: Question): boolean => !failed?.hasFinished(site);
  const waiting = pause.questions.filter(isUnfinished);
  const earlier = pause.earlier?.filter(isUnfinished) ?? [];
  const { position, notes } = pause;
  const isAnswered = ({ callId }: Question): boolean => values.has(callId);
  const givesAnswers = waiting.some(isAnswered) || earlier.length > 0;
  if (held.run.model.definition.recheckQuestions === false || !givesAnswers) {
    return { waiting, earlier, outdated: [], notes };
  }

  async function askAgain(withoutAnswersTo: Question[]): Promise<Stop> {
    // A pause from 0.1.0 has no notes on what its tasks may start. The approval middleware starts no tool.
    const hasNotes = notes !== undefined;
    const blocks = {
      nodes: hasNotes,
      tools: hasNotes || waiting.every(({ payload }) => isToolApproval(payload)),
    };
    const saver = held.openSaver({ from: position, isRecovery: failed !== undefined, isDryRun: true });
    // This invoker has no `emit`, so the client sees nothing of it.
    const unseen = new Invoker(held.run, held.graphContext);
    const stop = await invokeWatched(unseen, held.graph, saver, {
      input: null,
      waiting: withoutAnswersTo,
      notes,
      blocks,
    });
    if (stop.failure) throw stop.failure.error;
    return stop;
  }

  // A task that asks several questions takes its earlier answers again too, so each is rechecked in turn.
  for (const [index, question] of earlier.entries()) {
    const now = askedInPlaceOf(question, await askAgain([...earlier.slice(index), ...waiting]));
    if (!now) return "gone";
    if (asksTheSame(now, question)) continue;
    const isAffected = ({ site }: Question): boolean => isWithin(site, question.site.taskId);
    const others = waiting.filter((each) => !isAffected(each));
    // The other answers have not been rechecked, so their questions are asked again as well.
    const outdated = [question, ...others];
    return {
      waiting: outdated,
      earlier: earlier.filter((each, at) => at < index || !isAffected(each)),
      outdated,
      notes,
    };
  }

  const asked = await askAgain(waiting);
  const outdated: Question[] = [];
  for (const question of waiting) {
    const now = askedInPlaceOf(question, asked);
    if (!now) return "gone";
    if (asksTheSame(now, question) || !isAnswered(question)) continue;
    if (question.isReplacement) throw neverTheSame(question, now);
    outdated.push(question);
  }
  return { waiting, earlier, outdated, notes: asked.notes };
}

/** What the question's task asks now, or else what a task around it now asks before calling it. */
function askedInPlaceOf({ site }: Question, { questions: asked }: Stop): Question | undefined {
  return (
    asked.find((each) => each.site.taskId === site.taskId) ??
    asked.find((each) => runsInside(site.namespace, each.site.taskId))
  );
}

function neverTheSame(shown: Question, now: Question): Error {
  return new Error(
    `A node asks something else each time that it starts: ${differingField(shown.payload, now.payload)} has ` +
      "changed twice in a row, so the answer was not applied. Compute a value that varies, such as a timestamp, " +
      "inside a `task()` or in an earlier node. `recheckQuestions: false` turns this check off.",
  );
}

function differingField(shown: unknown, now: unknown, path = "payload"): string {
  if (typeof shown !== "object" || typeof now !== "object" || !shown || !now) return path;
  const [before, after] = [shown, now] as [Record<string, unknown>, Record<string, unknown>];
  const key = Object.keys({ ...before, ...after }).find(
    (each) => canonicalJson(before[each]) !== canonicalJson(after[each]),
  );
  return key === undefined ? path : differingField(before[key], after[key], `${path}.${key}`);
}
