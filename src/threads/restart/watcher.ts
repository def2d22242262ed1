import { BaseCallbackHandler } from "@langchain/core/callbacks/base";
import type { Serialized } from "@langchain/core/load/serializable";
import type { BaseMessage } from "@langchain/core/messages";
import type { LLMResult } from "@langchain/core/outputs";
import { GraphInterrupt, isGraphInterrupt } from "@langchain/langgraph";
import type { JsonObject } from "../../core/json.ts";
import { isNodeRun } from "../../graph/attempts.ts";
import { chooseResult, interceptResult, type ModelResult } from "./model-results.ts";
import { isFailure, RunningWork } from "./running-work.ts";
import {
  callerNamespace,
  findNote,
  type ModelRun,
  newTask,
  type Task,
  type TaskNotes,
  type ToolRun,
} from "./tasks.ts";

export interface WatcherOptions {
  /** What the paused tasks had done, if this is a resume. */
  notes: TaskNotes;
  /** In a recheck, a task may not start a node or a tool that it had not started before its question. */
  blocks: { nodes: boolean; tools: boolean } | undefined;
  /** Whether a failed node waits for the nodes beside it, whose results a later request will need. */
  keepsResults: boolean;
  signal: AbortSignal;
  onTaskEnd(taskId: string, output: unknown): void;
}

/** Follows what each task of a graph does, and gives a task that starts again the model results that it had. */
export class TaskWatcher extends BaseCallbackHandler {
  readonly name = "langgraph-openai-edge-tasks";
  override readonly awaitHandlers = true;
  /** Throwing is how a callback keeps a node or a tool from starting. */
  override readonly raiseError = true;
  readonly work = new RunningWork();
  /** By LangGraph's namespace for the task. */
  readonly #tasks = new Map<unknown, Task>();
  readonly #tools = new Map<string, ToolRun>();
  readonly #modelCalls = new Map<string, { call: ModelRun; earlier?: ModelResult; source?: ModelResult[] }>();
  readonly #options: WatcherOptions;

  constructor(options: WatcherOptions) {
    super();
    this.#options = options;
  }

  get tasks(): Task[] {
    return [...this.#tasks.values()];
  }

  /** Whether a model call's result will be replaced by one that the client has had already. */
  isRepeat(runId: string): boolean {
    return this.#modelCalls.get(runId)?.earlier !== undefined;
  }

  // LangChain's declaration puts `parentRunId` last, but its callback manager passes it fourth.
  override handleChainStart(
    _chain: unknown,
    _input: unknown,
    runId: string,
    parentRunId?: string,
    tags?: string[],
    metadata?: JsonObject,
  ): void {
    const parent = this.work.get(parentRunId);
    if (!isNodeRun(tags)) {
      this.work.start(runId, { kind: "chain", parent, task: parent?.task });
      return;
    }
    const task = this.#startAttempt(String(metadata?.langgraph_checkpoint_ns), parent?.task);
    this.work.start(runId, { kind: "node", parent, task });
  }

  override handleChainEnd(output: unknown, runId: string): void {
    const work = this.work.end(runId);
    if (work?.kind === "node" && work.task) this.#options.onTaskEnd(work.task.id, output);
  }

  override async handleChainError(error: unknown, runId: string): Promise<void> {
    const work = this.work.end(runId, error);
    if (work?.kind !== "node" || !work.task) return;
    work.task.lastError = error;
    if (this.#options.keepsResults && isFailure(error))
      await this.work.waitForNeighbours(work, this.#options.signal);
  }

  override handleToolStart(
    serialized: Serialized,
    _input: string,
    runId: string,
    parentRunId?: string,
    _tags?: string[],
    metadata?: JsonObject,
    name = String(serialized.id.at(-1)),
  ): void {
    const task = this.#tasks.get(metadata?.langgraph_checkpoint_ns);
    const tool: ToolRun = { name, isRepeatable: metadata?.repeatable === true, outputs: [] };
    if (task && this.#options.blocks?.tools && !tool.isRepeatable) {
      if (!findNote(this.#options.notes, task)?.note.tools.includes(name)) throw notAsked(`tool "${name}"`);
    }
    task?.tools.push(tool);
    this.#tools.set(runId, tool);
    this.work.start(runId, { kind: "tool", parent: this.work.get(parentRunId), task });
  }

  override handleToolEnd(output: unknown, runId: string): void {
    this.#tools.get(runId)?.outputs.push(output);
    this.work.end(runId);
  }

  override handleToolError(error: unknown, runId: string): void {
    const tool = this.#tools.get(runId);
    if (tool && isGraphInterrupt(error)) tool.question = error.interrupts[0];
    this.work.end(runId, error);
  }

  override handleChatModelStart(
    _model: unknown,
    [prompt = []]: BaseMessage[][] | string[],
    runId: string,
    parentRunId?: string,
    _params?: JsonObject,
    _tags?: string[],
    metadata?: JsonObject,
  ): void {
    const task = this.#tasks.get(metadata?.langgraph_checkpoint_ns);
    const call: ModelRun = { prompt, state: "silent" };
    task?.modelCalls.push(call);
    this.work.start(runId, { kind: "model", parent: this.work.get(parentRunId), task });

    const found = task && findNote(this.#options.notes, task);
    const source = found?.task.resultsToGive;
    const earlier = found && chooseResult(found.task.resultsToGive, found.path, prompt);
    if (earlier) source?.splice(source.indexOf(earlier), 1);
    this.#modelCalls.set(runId, { call, earlier, source });
  }

  /** This is called for models that complete text instead of a chat. */
  override handleLLMStart = this.handleChatModelStart;

  override handleLLMNewToken(_token: string, _indexes: unknown, runId: string): void {
    const [work, started] = [this.work.get(runId), this.#modelCalls.get(runId)];
    if (work) work.lastSeenAt = Date.now();
    if (started) started.call.state = "writing";
  }

  override handleLLMEnd({ generations }: LLMResult, runId: string): void {
    const [started, generation] = [this.#modelCalls.get(runId), generations[0]?.[0]];
    this.work.end(runId);
    if (!started || !generation) return;
    started.call.state = "ended";
    interceptResult(generation, started.call, started.earlier);
  }

  override handleLLMError(error: unknown, runId: string): void {
    const started = this.#modelCalls.get(runId);
    this.work.end(runId, error);
    if (!started) return;
    started.call.state = "failed";
    // A fallback or a retry of the call gets the result instead.
    if (started.earlier) started.source?.unshift(started.earlier);
  }

  #startAttempt(namespace: string, enclosing: Task | undefined): Task {
    const retried = this.#tasks.get(namespace);
    const task = retried ?? newTask(namespace, this.#tasks.get(callerNamespace(namespace)) ?? enclosing);
    this.#tasks.set(namespace, task);

    const { notes, blocks } = this.#options;
    if (blocks?.nodes && !findNote(notes, task)) throw notAsked(`node "${task.name}"`);
    // A retry would call its tasks and subgraphs anew, and apply the answer to results that nobody saw.
    if (retried && notes[task.id]?.hasCallees) throw task.lastError;

    task.wasRetriedAfterCalling = task.callees.length > 0;
    task.modelCalls = [];
    task.resultsToGive = [...(notes[task.id]?.modelResults ?? [])];
    return task;
  }
}

/** An interrupt without a question stops its task, and is not taken for a tool's error. LangChain logs the message. */
function notAsked(what: string): Error {
  const message = `The ${what} was kept from starting while a question was rechecked.`;
  return Object.assign(new GraphInterrupt([]), { message });
}
