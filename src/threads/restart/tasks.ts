import type { BaseMessage } from "@langchain/core/messages";
import { type ModelResult, promptDigest } from "./model-results.ts";

/** One execution of a node, or of a `task()`, as LangChain's callbacks have shown it. */
export interface Task {
  /** LangGraph's id, which is the same when the task starts again on resume. */
  readonly id: string;
  readonly name: string;
  /** The task that called it, or that called its subgraph. */
  readonly caller: Task | undefined;
  /** The tasks that it has called, in all of its attempts. */
  readonly callees: Task[];
  /** The tools that it has started, in all of its attempts. */
  readonly tools: ToolRun[];
  /** The model calls of its latest attempt. */
  modelCalls: ModelRun[];
  /** Results from before the pause that this attempt has not been given yet. */
  resultsToGive: ModelResult[];
  /** LangGraph numbers a task's callees through all attempts, and from zero again on resume. */
  wasRetriedAfterCalling: boolean;
  /** The error or interrupt that its latest attempt ended with. */
  lastError?: unknown;
}

export interface ToolRun {
  readonly name: string;
  readonly isRepeatable: boolean;
  /** The interrupt that it ended with, if it asked a question. */
  question?: { id?: string };
  /** It holds what the tool returned, once it has. */
  readonly outputs: unknown[];
}

export interface ModelRun {
  readonly prompt: BaseMessage[] | string;
  /** What the node took from the call. A node that reads the call as a stream takes no result. */
  result?: Pick<ModelResult, "text" | "message">;
  state: "silent" | "writing" | "ended" | "failed";
}

export function newTask(namespace: string, caller: Task | undefined): Task {
  const [name = "", id = ""] = namespace.slice(namespace.lastIndexOf("|") + 1).split(":");
  const task: Task = {
    id,
    name,
    caller,
    callees: [],
    tools: [],
    modelCalls: [],
    resultsToGive: [],
    wasRetriedAfterCalling: false,
  };
  caller?.callees.push(task);
  return task;
}

/** The namespace of the task that called this one. A subgraph's number may stand between the two. */
export function callerNamespace(namespace: string): string {
  return namespace.replace(/(?:\|\d+)*\|?[^|]*$/, "");
}

/** What a task had done when it paused. It is stored with the pause, since the task will start again from its top. */
export interface TaskNote {
  modelResults: ModelResult[];
  /** The tools that it may start before it asks again: those that ask, and those that are repeatable. */
  tools: string[];
  /** The paths of the nodes inside it that have no checkpoint, and so run again with it. */
  paths: string[];
  hasCallees: boolean;
}

/** By the task's id. */
export type TaskNotes = Record<string, TaskNote>;

/** A task that runs again when another starts again, with the names of the nodes that lead to it. */
export interface Rerun {
  task: Task;
  path: string;
}

/** The task itself, and the tasks inside it that `hasCheckpoint` does not account for. */
export function rerunsOf(task: Task, hasCheckpoint: (taskId: string) => boolean): Rerun[] {
  const reruns: Rerun[] = [{ task, path: "" }];
  for (const { task: caller, path } of reruns) {
    for (const callee of caller.callees) {
      if (!hasCheckpoint(callee.id)) reruns.push({ task: callee, path: `${path}/${callee.name}` });
    }
  }
  return reruns;
}

export function noteOf(reruns: Rerun[]): TaskNote {
  const tools = reruns.flatMap(({ task }) => task.tools).filter((tool) => tool.question || tool.isRepeatable);
  return {
    modelResults: reruns.flatMap(({ task, path }) =>
      task.modelCalls.flatMap(({ prompt, result }) =>
        result ? { ...result, path, promptDigest: promptDigest(prompt) } : [],
      ),
    ),
    tools: [...new Set(tools.map((tool) => tool.name))],
    paths: [...new Set(reruns.map(({ path }) => path))],
    hasCallees: reruns.some(({ task }) => task.callees.length > 0),
  };
}

/** The note that covers a running task, with the task that it was written for. */
export function findNote(notes: TaskNotes, task: Task): (Rerun & { note: TaskNote }) | undefined {
  const note = notes[task.id];
  if (note) return { note, task, path: "" };
  const outer = task.caller && findNote(notes, task.caller);
  const path = `${outer?.path}/${task.name}`;
  return outer?.note.paths.includes(path) ? { ...outer, path } : undefined;
}
