import type { AIMessage, AIMessageChunk, BaseMessage } from "@langchain/core/messages";
import { randomId } from "../../core/ids.ts";
import { isObject, isSameJson, type JsonObject, objectsIn } from "../../core/json.ts";
import type { ToolCall } from "../../core/messages.ts";
import { messagesIn } from "../content.ts";

/**
 * A message's calls as a client gets them, in the order in which they were written. Parsing rounds long
 * numbers, so the model's own text is used, unless the graph has changed the arguments since.
 */
export function callsOf(message: BaseMessage, writtenInRun: ToolCall[]): ToolCall[] {
  const { tool_calls: valid = [] } = message as AIMessage;
  const written = [...(rawCalls(message) ?? []), ...writtenInRun];
  const taken = new Set<string>();
  const placed = parsedCalls(message).map((call, index) => {
    const isSame = ({ id, arguments: text }: ToolCall): boolean =>
      id === call.id && (index < valid.length ? isSameJson(text, call.arguments) : text === call.arguments);
    return { call, place: written.findLastIndex(isSame) };
  });
  // Calls that the graph has added or changed have no place in the model's text, and keep the one that they have.
  const inOrder = placed.filter(({ place }) => place !== -1).sort((a, b) => a.place - b.place);
  return placed
    .map((each) => (each.place === -1 ? each : (inOrder.shift() ?? each)))
    .map(({ call, place }) => ({
      id: claimId(call.id, taken),
      name: call.name,
      arguments: (written[place] ?? call).arguments,
    }));
}

/** The calls as LangChain has parsed them, the valid ones first. A missing id is empty. */
export function parsedCalls(message: BaseMessage): ToolCall[] {
  const { tool_calls: valid = [], invalid_tool_calls: invalid = [] } = message as AIMessage;
  return [...valid, ...invalid].map(({ id, name, args }) => toCall(id, name, args ?? {}));
}

/** The calls as the provider sent them, if the integration has kept that. */
export function rawCalls(message: BaseMessage): ToolCall[] | undefined {
  const { tool_call_chunks: chunks = [] } = message as AIMessageChunk;
  if (chunks.length > 0) return chunks.map(({ id, name, args }) => toCall(id, name, args));

  const fromChat = objectsIn(message.additional_kwargs.tool_calls).flatMap(({ id, function: called }) =>
    isObject(called) ? toCall(id, called.name, called.arguments) : [],
  );
  const fromResponses = objectsIn((message.response_metadata as { output?: unknown }).output)
    .filter((item) => item.type === "function_call")
    .map((item) => toCall(item.call_id, item.name, item.arguments));
  const calls = [...fromChat, ...fromResponses];
  // Custom and hosted tools have shapes of their own, which only the integration reads.
  return calls.length === parsedCalls(message).length ? calls : undefined;
}

/** The calls in a tool node's input, message by message. It is given the messages, or else the one call that was sent to it. */
export function toolNodeCalls(input: unknown): JsonObject[][] {
  if (isObject(input) && isObject(input.lg_tool_call)) return [[input.lg_tool_call]];
  const messages = objectsIn(Array.isArray(input) ? input : messagesIn(input));
  return messages.filter(({ tool_calls }) => tool_calls).map(({ tool_calls }) => objectsIn(tool_calls));
}

/** Some providers give no id, or the same one to several calls. Then a result could not name its call. */
export function claimId(id: string | undefined, taken: Set<string>): string {
  const own = id && !taken.has(id) ? id : `call_${randomId()}`;
  taken.add(own);
  return own;
}

/** A few servers send an object where the API has its JSON. */
export function argumentsText(args: unknown): string {
  if (args === undefined || args === null) return "";
  return typeof args === "string" ? args : JSON.stringify(args);
}

function toCall(id: unknown, name: unknown, args: unknown): ToolCall {
  return { id: String(id ?? ""), name: String(name ?? ""), arguments: argumentsText(args) };
}
