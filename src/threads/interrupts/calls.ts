// How questions and their answers stand in a client's history: as calls to the interrupt tool, and their results.

import { digest } from "../../core/ids.ts";
import { isObject, parseOrUndefined } from "../../core/json.ts";
import {
  type Content,
  endingResults,
  type Message,
  type ToolCall,
  type ToolResult,
} from "../../core/messages.ts";
import { CALL_ID_PREFIX, INTERRUPT_TOOL } from "../../core/request.ts";
import { withoutMarkers } from "./marker.ts";

const INTACT_ID = new RegExp(`^${CALL_ID_PREFIX}[0-9a-f]{27}$`);

const CALL_ID_LENGTH = 40;

export function callIdOf(interruptId: string, payload: unknown): string {
  return (CALL_ID_PREFIX + digest(interruptId, payload)).slice(0, CALL_ID_LENGTH);
}

export function isInterruptCall(call: ToolCall): boolean {
  return call.name === INTERRUPT_TOOL;
}

export function interruptCallsIn(messages: Message[]): ToolCall[] {
  const calls: ToolCall[] = [];
  for (const message of messages) {
    if (message.role !== "assistant") continue;
    for (const call of message.calls) if (isInterruptCall(call)) calls.push(call);
  }
  return calls;
}

/** Tells which messages are results of interrupt calls, whether or not the calls were replayed. */
export function interruptResultTest(messages: Message[]): (message: Message) => boolean {
  const ids = new Set(interruptCallsIn(messages).map((call) => call.id));
  return (message) =>
    message.role === "tool" && (ids.has(message.callId) || message.callId.startsWith(CALL_ID_PREFIX));
}

/** The answers to interrupts that the request ends in. */
export function endingInterruptResults(messages: Message[]): ToolResult[] {
  const results = endingResults(messages);
  return results.length > 0 ? results.filter(interruptResultTest(messages)) : results;
}

/**
 * Gives interrupt calls and their results back the ids that we sent, which some clients and gateways rewrite.
 * An id is a digest of the call's `interrupt_id` and `payload`, so a call in which either changed names nothing.
 */
export function withInterruptIdsRestored(messages: Message[]): Message[] {
  if (interruptCallsIn(messages).every(({ id }) => INTACT_ID.test(id))) return messages;

  // A client that numbers its calls may use one id many times, so a result belongs to the latest call with it.
  const originalIds = new Map<string, string>();
  const restore = (call: ToolCall): ToolCall => {
    const id = originalIdOf(call);
    originalIds.set(call.id, id);
    return { ...call, id };
  };
  return messages.map((message) => {
    if (message.role === "assistant") return { ...message, calls: message.calls.map(restore) };
    if (message.role !== "tool") return message;
    return { ...message, callId: originalIds.get(message.callId) ?? message.callId };
  });
}

function originalIdOf(call: ToolCall): string {
  if (!isInterruptCall(call) || INTACT_ID.test(call.id)) return call.id;
  const args = parsedArguments(call);
  return isObject(args) && typeof args.interrupt_id === "string"
    ? callIdOf(args.interrupt_id, args.payload)
    : call.id;
}

/** Clients parse a call's arguments and write them again, so only their value can be compared. */
export function parsedArguments(call: ToolCall): unknown {
  return parseOrUndefined(call.arguments || "{}");
}

/** The conversation as a graph sees it: without interrupt calls, their results, or markers. */
export function visibleToGraph(history: Message[]): Message[] {
  const messages = withInterruptIdsRestored(history);
  const isInterruptResult = interruptResultTest(messages);
  const visible: Message[] = [];
  for (const message of messages) {
    if (message.role === "assistant") {
      const content = withoutMarkers(message.content);
      const asks = message.calls.some(isInterruptCall);
      const calls = asks ? message.calls.filter((call) => !isInterruptCall(call)) : message.calls;
      if (content === "" && calls.length === 0) continue;
      visible.push(asks || content !== message.content ? { ...message, content, calls } : message);
    } else if (!isInterruptResult(message)) {
      // A UI's prompt for a title quotes the conversation, markers and all.
      const content = unmarked(message.content);
      visible.push(content === message.content ? message : { ...message, content });
    }
  }
  return visible;
}

function unmarked(content: Content): Content {
  if (typeof content === "string") return withoutMarkers(content);
  return content.map((part) => (part.type === "text" ? { ...part, text: withoutMarkers(part.text) } : part));
}
