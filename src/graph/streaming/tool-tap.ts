import { ToolMessage } from "@langchain/core/messages";
import { isCommand, isGraphInterrupt, isParentCommand } from "@langchain/langgraph";
import type { ToolActivity } from "../../core/events.ts";
import { isObject, parseOrUndefined } from "../../core/json.ts";
import { sliceText } from "../../core/messages.ts";
import { toolNodeCalls } from "../calls/read.ts";
import { messagesWritten } from "../content.ts";

/** The most characters of a tool's result that a client is shown. The model always gets all of it. */
const MAX_OUTPUT = 16_000;

/** A chain that is part of the graph itself, and not of a tool. */
interface Caller {
  parent: Caller | undefined;
  input: unknown;
  runningTools: Set<RunningTool>;
}

interface RunningTool {
  caller: Caller;
  /** The id of the model's call, unless code started the tool. */
  callId: string | undefined;
  /** Undefined for a hidden tool. */
  shown: ToolActivity | undefined;
}

export interface ToolStart {
  /** LangChain gives this only for a tool that is made from a function. */
  name: string | undefined;
  className: string;
  input: string;
  callId: string | undefined;
}

type Ending = Pick<ToolActivity, "status" | "output">;

/** Reports the visible tools that the graph itself starts. Nothing that runs inside a tool is reported. */
export class ToolTap {
  readonly #names: readonly string[] | "all";
  readonly #report: (activity: ToolActivity) => void;
  readonly #callers = new Map<string | undefined, Caller>();
  readonly #running = new Map<string, RunningTool>();
  #nextIsGraph = false;

  constructor(names: readonly string[] | "all", report: (activity: ToolActivity) => void) {
    this.#names = names;
    this.#report = report;
  }

  expectGraph(): void {
    this.#nextIsGraph = true;
  }

  startChain(runId: string, parentRunId: string | undefined, input: unknown): void {
    const parent = this.#callers.get(parentRunId);
    // A tool class does not pass its config on, so an agent that it runs looks like a child of its node.
    const isOwn = this.#nextIsGraph || parent?.runningTools.size === 0;
    this.#nextIsGraph = false;
    if (isOwn) this.#callers.set(runId, { parent, input, runningTools: new Set() });
  }

  start(runId: string, parentRunId: string | undefined, start: ToolStart): void {
    const { input, callId } = start;
    const caller = this.#callers.get(parentRunId);
    // A tool class does not pass its config on, so a tool that code starts while another runs for a model's call
    // counts as part of that call.
    if (!caller || (!callId && [...caller.runningTools].some((running) => running.callId))) return;

    const name = start.name ?? nameInCall(caller, callId) ?? start.className;
    const isVisible = this.#names === "all" || this.#names.includes(name);
    const shown: ToolActivity | undefined = isVisible
      ? { id: runId, name, arguments: argumentsOf(input), status: "in_progress" }
      : undefined;
    const tool = { caller, callId, shown };
    caller.runningTools.add(tool);
    this.#running.set(runId, tool);
    if (shown) this.#report(shown);
  }

  end(runId: string, output: unknown): void {
    this.#end(runId, (callId) => endingOf(output, callId));
  }

  /** A chain may be a tool, and LangChain wraps a chain's result if that is no object. */
  endChain(runId: string, output: unknown): void {
    const isWrapped = isObject(output) && Object.keys(output).join() === "output";
    this.end(runId, isWrapped ? output.output : output);
  }

  /** LangGraph also throws to ask a question and to hand over to a parent graph, and neither is a failure. */
  fail(runId: string, error: unknown): void {
    this.#end(runId, (callId) => {
      if (isParentCommand(error)) return endingOf(error.command, callId);
      return { status: isGraphInterrupt(error) ? "incomplete" : "failed" };
    });
  }

  /** Ends a chain or a tool. */
  #end(runId: string, ending: (callId: string | undefined) => Ending): void {
    this.#callers.delete(runId);
    const tool = this.#running.get(runId);
    if (!tool) return;
    this.#running.delete(runId);
    tool.caller.runningTools.delete(tool);
    if (tool.shown) this.#report({ ...tool.shown, ...ending(tool.callId) });
  }
}

/** The tool's name as the model wrote it, in the state that the tool's node was given. */
function nameInCall(caller: Caller | undefined, callId: string | undefined): string | undefined {
  if (!caller || !callId) return undefined;
  const call = toolNodeCalls(caller.input)
    .flat()
    .findLast(({ id }) => id === callId);
  return call ? String(call.name) : nameInCall(caller.parent, callId);
}

/** Clients parse arguments as a JSON object, but a tool may take plain text. */
function argumentsOf(input: string): string {
  return isObject(parseOrUndefined(input)) ? input : JSON.stringify({ input });
}

/** Shows only what the model is told: never a message's artifact, nor the rest of a `Command`'s update. */
function endingOf(output: unknown, callId: string | undefined): Ending {
  const isUpdate = [output].flat().some(isCommand);
  const result = isUpdate ? resultIn(output, callId) : output;
  if (!ToolMessage.isInstance(result)) return { status: "completed", output: cut(textOf(result)) };
  return result.status === "error" ? { status: "failed" } : { status: "completed", output: cut(result.text) };
}

function resultIn(update: unknown, callId: string | undefined): ToolMessage | undefined {
  const results = messagesWritten(update).filter((message) => ToolMessage.isInstance(message));
  return results.find((result) => result.tool_call_id === callId);
}

function textOf(result: unknown): string {
  try {
    return typeof result === "string" ? result : (JSON.stringify(result) ?? "");
  } catch {
    // A tool that code calls may return anything, and showing it must not fail the run.
    return "";
  }
}

function cut(text: string): string {
  if (text.length <= MAX_OUTPUT) return text;
  const kept = sliceText(text, 0, MAX_OUTPUT);
  return `${kept}\n[${text.length - kept.length} more characters]`;
}
