import { invalidValue, quote } from "./errors.ts";
import { measureJson } from "./json.ts";
import type { GivenApproval } from "./native-approvals.ts";

/** A conversation, free of either API's shape and of LangChain's. */
export type Message = PromptMessage | AssistantMessage | ToolResult;

export interface PromptMessage {
  role: "system" | "user";
  content: Content;
  name?: string;
  /** On a thread, a system message's place among the system messages. */
  slot?: number;
}

export interface AssistantMessage {
  role: "assistant";
  content: string;
  calls: ToolCall[];
  /** Reasoning that the client has handed back. A thinking model needs it beside its calls' results. */
  reasoning?: string;
  name?: string;
}

export interface ToolResult {
  role: "tool";
  content: Content;
  callId: string;
  /** Set if this stands for a native approval's answer, and not for a call's result. */
  approval?: GivenApproval;
  /** Where the request holds it, for errors. */
  params: { callId: string; content: string };
}

export interface ToolCall {
  id: string;
  name: string;
  /** JSON, unless the model got it wrong. */
  arguments: string;
}

export type Content = string | Part[];

export type Part =
  | { type: "text"; text: string }
  | { type: "image"; url?: string; fileId?: string; detail?: string }
  | { type: "file"; url?: string; fileId?: string; data?: string; filename?: string }
  | { type: "audio"; data: string; format: string };

/** One API wraps plain text in a part where the other does not; graphs get a string from both. */
export function toContent(parts: Part[]): Content {
  const [first] = parts;
  if (!first) return "";
  return parts.length === 1 && first.type === "text" ? first.text : parts;
}

export function textOf(content: Content): string {
  if (typeof content === "string") return content;
  return content.map((part) => (part.type === "text" ? part.text : "")).join("");
}

/** A slice without the half of a surrogate pair that the cut may leave, which not every database stores. */
export function sliceText(text: string, start: number, end?: number): string {
  return text.slice(start, end).replace(start === 0 ? /\p{Cs}$/u : /^\p{Cs}|\p{Cs}$/gu, "");
}

/** The results that follow the last thing that anybody said. */
export function endingResults(messages: Message[]): ToolResult[] {
  const lastSpoken = messages.findLastIndex(({ role }) => role === "user" || role === "assistant");
  return messages.slice(lastSpoken + 1).filter((message) => message.role === "tool");
}

/** Refuses what no model could answer. `openCalls` are calls that a thread remembers. */
export function checkConversation(messages: Message[], param: string, openCalls: string[] = []): void {
  if (messages.length === 0) throw invalidValue(param, `'${param}' holds no message to answer.`);
  const calls = new Set(openCalls);
  for (const message of messages) {
    if (message.role === "assistant") for (const call of message.calls) calls.add(call.id);
  }
  for (const message of messages) {
    if (message.role === "tool" && !calls.has(message.callId)) {
      throw invalidValue(message.params.callId, `No tool call has the id ${quote(message.callId)}.`);
    }
  }
}

/** Arguments are JSON inside strings, so the body's own count has missed their values. */
export function checkArguments(messages: Message[], param: string, limit: number): void {
  let values = 0;
  for (const message of messages) {
    if (message.role !== "assistant") continue;
    for (const call of message.calls) values += measureJson(call.arguments).values;
  }
  if (values > limit) {
    throw invalidValue(param, `The tool calls in '${param}' hold more than ${limit} JSON values.`);
  }
}

/** What a model is told of a call that nobody answered. */
export const NOT_COMPLETED = "This call was not completed, and has no result.";

/**
 * Puts exactly one result right after each call, since providers refuse any other order. Clients leave
 * a result out when their user interrupts, and may send one late or twice. A result whose call is not
 * among the messages stays where it is, because a thread may remember that call.
 */
export function withEveryResult(messages: Message[]): Message[] {
  if (!messages.some(makesCalls)) return messages;
  const callers = callersOfResults(messages);
  const results = new Map<number, ToolResult[]>();
  for (const [index, caller] of callers) append(results, caller, messages[index] as ToolResult);

  return messages.flatMap((message, index) => {
    if (callers.has(index)) return [];
    return makesCalls(message) ? withResults(message, results.get(index) ?? []) : message;
  });
}

function makesCalls(message: Message): message is AssistantMessage {
  return message.role === "assistant" && message.calls.length > 0;
}

/**
 * The index of the message that each result answers, by the result's own index. Some models use the same
 * ids in every turn, so that is the nearest earlier message with such a call, or else the first later one.
 */
function callersOfResults(messages: Message[]): Map<number, number> {
  const nearest = new Map<string, number>();
  for (const [index, message] of messages.entries()) {
    if (makesCalls(message)) for (const { id } of message.calls) if (!nearest.has(id)) nearest.set(id, index);
  }

  const callers = new Map<number, number>();
  for (const [index, message] of messages.entries()) {
    if (makesCalls(message)) for (const { id } of message.calls) nearest.set(id, index);
    const caller = message.role === "tool" ? nearest.get(message.callId) : undefined;
    if (caller !== undefined) callers.set(index, caller);
  }
  return callers;
}

function withResults(message: AssistantMessage, sent: ToolResult[]): Message[] {
  const calls = distinct(message.calls);
  const open = new Map<string, ToolCall[]>();
  for (const call of calls) append(open, call.id, call);

  // Of results that are repeated, the last is the one that the client stands by.
  const kept = sent.toReversed().filter(({ callId }) => open.get(callId)?.pop());
  const closed = [...open.values()].flat().map(notCompleted);
  const caller = calls.length === message.calls.length ? message : { ...message, calls };
  return [caller, ...kept.reverse(), ...closed];
}

/** A client may send a call again beside its result, although the stored history holds it already. */
function distinct(calls: ToolCall[]): ToolCall[] {
  if (calls.length === 1) return calls;
  return [...new Map(calls.map((call) => [`${call.id} ${call.name} ${call.arguments}`, call])).values()];
}

function notCompleted({ id }: ToolCall): ToolResult {
  return { role: "tool", content: NOT_COMPLETED, callId: id, params: { callId: "", content: "" } };
}

function append<Key, Value>(lists: Map<Key, Value[]>, key: Key, value: Value): void {
  const list = lists.get(key);
  if (list) list.push(value);
  else lists.set(key, [value]);
}
