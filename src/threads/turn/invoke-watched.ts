import { CompiledStateGraph, isCommand, isGraphInterrupt } from "@langchain/langgraph";
import { type Runnable, withCheckpointer } from "../../graph/compiled.ts";
import type { Invoker } from "../../graph/invoker.ts";
import { at } from "../checkpoints/layout.ts";
import type { RunSaver } from "../checkpoints/run-saver.ts";
import { type Question, toQuestions } from "../interrupts/questions.ts";
import { type Review, reviewPausedTasks } from "../restart/review.ts";
import type { TaskNotes } from "../restart/tasks.ts";
import { ASKING_TASKS, giveToolsTasks } from "../restart/tool-node.ts";
import { TaskWatcher, type WatcherOptions } from "../restart/watcher.ts";

/** How the graph is invoked on a thread. */
export interface Start extends Partial<Pick<WatcherOptions, "blocks">> {
  input: unknown;
  /** The checkpoint to branch off, if later ones exist. */
  forkAt?: string;
  /** In a resume, the questions that the graph must reach again, and what their tasks had done. */
  waiting?: Question[];
  notes?: TaskNotes;
}

/** Where an invocation stopped: at the graph's end, at questions, or at an error. */
export interface Stop extends Pick<Review, "notes" | "toolOutputs"> {
  saver: RunSaver;
  output?: unknown;
  /** `isUnsafeRestart` says that the graph has asked a question in a task that could not safely start again. */
  failure?: { error: unknown; isUnsafeRestart?: boolean };
  questions: Question[];
  /** The questions that have been answered, whose tasks may not have finished. */
  answeredBefore?: Question[];
}

/** Invokes the graph on a thread's checkpoints, and follows what its tasks do. */
export async function invokeWatched(
  invoker: Invoker,
  graph: Runnable,
  saver: RunSaver,
  { input, forkAt, waiting = [], notes = {}, blocks }: Start,
): Promise<Stop> {
  const { isResume, request } = invoker.run;
  const watcher = new TaskWatcher({
    notes,
    blocks,
    keepsResults: isResume,
    signal: request.signal,
    onTaskEnd: (taskId, output) => saver.structuredResponses.noteOutput(taskId, output),
  });
  const sites = waiting.map(({ site }) => site);
  saver.expectQuestions(sites);
  const { configurable } = at(saver.key, undefined, forkAt);
  const onThread = {
    configurable: { ...configurable, [ASKING_TASKS]: sites.map((site) => site.taskId) },
    watcher,
    waitForLeftovers: () => watcher.work.waitForLeftovers(() => saver.isBusy, request.signal),
  };

  let result: Pick<Stop, "output" | "failure">;
  let hasFinished = false;
  try {
    const { output, isPaused } = await withCheckpointer(graph, saver, (copy) =>
      withCommandIntact(copy, input, () => invoker.invoke(giveToolsTasks(copy), input, onThread)),
    );
    hasFinished = !isPaused;
    result = { output };
  } catch (error) {
    // A dry run's saver stops the graph with an interrupt.
    result = saver.isDryRun && isGraphInterrupt(error) ? {} : { failure: { error } };
  }

  const { paused, unsafeRestart, ...review } = reviewPausedTasks(watcher.tasks, saver.progress);
  if (hasFinished) return { ...review, ...result, saver, questions: [] };
  if (unsafeRestart && !saver.isDryRun) result.failure = { error: unsafeRestart, isUnsafeRestart: true };
  if (paused.length === 0 && !saver.isDryRun) {
    result.failure ??= { error: new Error("The graph stopped at a static breakpoint. Use `interrupt()`.") };
  }
  return { ...review, ...result, saver, questions: toQuestions(paused, waiting) };
}

/**
 * Older agents know a `Command` by `instanceof`. In a CommonJS project they have another copy of that class, and
 * would take a resume for new input. While `invoke` runs, our copy of such an agent hands its graph the real command.
 */
async function withCommandIntact<Result>(
  copy: Runnable,
  input: unknown,
  invoke: () => Promise<Result>,
): Promise<Result> {
  const graph = copy.graph as Runnable | undefined;
  if (!graph || !isCommand(input) || graph instanceof CompiledStateGraph) return invoke();
  const original = graph.invoke;
  graph.invoke = (_state, config) => original.call(graph, input, config);
  try {
    return await invoke();
  } finally {
    graph.invoke = original;
  }
}
