import { isGraphInterrupt } from "@langchain/langgraph";
import type { Progress, TaskEnd } from "../checkpoints/progress.ts";
import { noteOf, type Rerun, rerunsOf, type Task, type TaskNotes } from "./tasks.ts";

export interface Review {
  /** The tasks that will start again on resume. Each that asked comes before the tasks around it. */
  paused: TaskEnd[];
  notes: TaskNotes;
  /** It is set if one of those tasks cannot safely start again. */
  unsafeRestart: Error | undefined;
  /** What the tools that are not repeatable have returned. */
  toolOutputs: unknown[];
}

/** Joins what the tasks of one invocation did with what they stored. */
export function reviewPausedTasks(tasks: Task[], progress: Progress): Review {
  const byId = new Map(tasks.map((task) => [task.id, task]));
  const howEnded = (taskId: string) => progress.taskEnds.get(taskId)?.how;
  const hasCheckpoint = (taskId: string): boolean =>
    howEnded(taskId) === "finished" || howEnded(taskId) === "paused";
  // A caller that has finished has swallowed the interrupt, so nobody waits for its answer.
  const isAwaited = (task: Task | undefined): boolean =>
    !task || (howEnded(task.id) !== "finished" && isAwaited(task.caller));

  const paused = progress.pausedTasks().filter(({ taskId }) => isAwaited(byId.get(taskId)));
  const restarts = paused
    .flatMap(({ taskId }) => byId.get(taskId) ?? [])
    .map((task) => ({ task, reruns: rerunsOf(task, hasCheckpoint) }));
  return {
    paused,
    notes: Object.fromEntries(restarts.map(({ task, reruns }) => [task.id, noteOf(reruns)])),
    unsafeRestart: restarts.map(({ task, reruns }) => unsafeRestartOf(task, reruns)).find(Boolean),
    toolOutputs: tasks.flatMap(({ tools }) =>
      tools.flatMap((tool) => (tool.isRepeatable ? [] : tool.outputs)),
    ),
  };
}

const TOOL_NODE_FIX =
  "A `ToolNode` is safe as a node of the graph, or of a subgraph that is added as a node.";

/** Why a question must not go out, with the fix. It is undefined if the asking task can safely start again. */
function unsafeRestartOf(asking: Task, reruns: Rerun[]): Error | undefined {
  const reason = reruns.map(whyUnsafe).find(Boolean);
  if (!reason) return undefined;
  return new Error(
    `The question from the node "${asking.name}" was not sent, because that node starts again on resume, and ${reason}`,
  );
}

function whyUnsafe({ task, path }: Rerun): string | undefined {
  const { tools, modelCalls, wasRetriedAfterCalling, lastError } = task;
  const ran = tools.find((tool) => !tool.question && !tool.isRepeatable);
  if (ran) {
    return (
      `would run the tool "${ran.name}" a second time. Call the tool inside a \`task()\` or in a node of its ` +
      "own. If it is safe to repeat, give it `metadata: { repeatable: true }`. " +
      TOOL_NODE_FIX
    );
  }
  // An interrupt that passes up through nested tools is the same object each time.
  const questions = [...new Set(tools.flatMap((tool) => tool.question ?? []))];
  if (new Set(questions.map(({ id }) => id)).size < questions.length) {
    return (
      "either of its two asking tools could take the other's answer. Call each tool inside a `task()`. " +
      TOOL_NODE_FIX
    );
  }
  if (modelCalls.some(({ state, result }) => !result && (state === "writing" || state === "ended"))) {
    return (
      "a model call that it read as a stream would then give other text. Use `model.invoke`, whose tokens " +
      "stream to the client all the same, or make the call inside a `task()`."
    );
  }
  if (path !== "" && isGraphInterrupt(lastError)) {
    return "its subgraph has `checkpointer: false`, so no answer could reach the question. Leave that option out.";
  }
  if (wasRetriedAfterCalling) {
    return (
      "it was retried after it had called a task or a subgraph, so LangGraph would mix up their results. " +
      "Put the retry policy on the task or inside the subgraph, or ask in a node of its own."
    );
  }
  return undefined;
}
