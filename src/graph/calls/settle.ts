import { AIMessage, type AIMessageChunk, type BaseMessage } from "@langchain/core/messages";
import { isObject, type JsonObject, objectsIn, parseOrUndefined } from "../../core/json.ts";
import type { ToolCall } from "../../core/messages.ts";
import { incompleteOf, marksOf } from "../content.ts";
import { CallAssembler } from "./assembler.ts";
import { claimId, parsedCalls, rawCalls } from "./read.ts";

/** A call of a finished message. It has no `args` if it was cut off or is malformed, and then must not run. */
export interface SettledCall extends ToolCall {
  args: JsonObject | undefined;
}

/** The calls that a model wrote, judged alike whether its message came whole or as `streamed` deltas. */
export function settleCalls(
  message: BaseMessage,
  streamed: CallAssembler | undefined,
  takenIds: Set<string>,
): SettledCall[] {
  const written = writtenCalls(message, streamed, takenIds);
  const calls = written ?? withOwnIds(parsedCalls(message), takenIds);
  const { invalid_tool_calls: refused = [] } = message as AIMessage;
  const marks = marksOf(message);
  // Gemini and Ollama send a call only once it is whole.
  const mayBeCut = incompleteOf(marks) !== undefined && !marks.finishReason && !marks.done_reason;

  return calls.map((call, index) => {
    const isBlank = call.arguments.trim() === "";
    // Only its text can show that the last call is whole, and Anthropic gives that only in a stream.
    if (mayBeCut && index === calls.length - 1 && (isBlank || !written || marks.stop_reason)) {
      // The brace was the parser's, and would make the call look whole to a client.
      const text = written ? call.arguments : call.arguments.replace(/}$/, "");
      return { ...call, arguments: text, args: undefined };
    }
    if (isBlank) return { ...call, arguments: "{}", args: {} };
    const args = parseOrUndefined(call.arguments);
    const isRefused = !written && refused.some((each) => each.args === call.arguments);
    return { ...call, args: isObject(args) && !isRefused ? args : undefined };
  });
}

function writtenCalls(
  message: BaseMessage,
  streamed: CallAssembler | undefined,
  takenIds: Set<string>,
): ToolCall[] | undefined {
  const { tool_call_chunks: joined = [] } = message as AIMessageChunk;
  // A custom tool's input is free text, which LangChain wraps in an object.
  if (joined.some((chunk) => "isCustomTool" in chunk)) return undefined;
  if (streamed?.hasSeen(joined)) return streamed.calls;
  if (joined.length === 0) {
    const raw = rawCalls(message);
    return raw && withOwnIds(raw, takenIds);
  }
  const assembler = new CallAssembler(takenIds);
  for (const chunk of joined) assembler.add(chunk);
  return assembler.calls;
}

function withOwnIds(calls: ToolCall[], takenIds: Set<string>): ToolCall[] {
  return calls.map((call) => ({ ...call, id: claimId(call.id, takenIds) }));
}

/** The fields in which LangChain's graphs look for a message's calls. */
export function callFields(
  calls: SettledCall[],
): Required<Pick<AIMessage, "tool_calls" | "invalid_tool_calls">> {
  const error = "The arguments were cut off, or are not a JSON object.";
  return {
    tool_calls: calls.flatMap(({ id, name, args }) => (args ? { type: "tool_call", id, name, args } : [])),
    invalid_tool_calls: calls.flatMap(({ id, name, args, arguments: text }) =>
      args ? [] : { type: "invalid_tool_call", id, name, args: text, error },
    ),
  };
}

/** A copy of the message with these calls, also in the places from which integrations send calls back. */
export function withCalls(message: BaseMessage, calls: SettledCall[]): AIMessage {
  const { id, name, content, usage_metadata } = message as AIMessage;
  const metadata: JsonObject = { ...message.response_metadata };
  if (Array.isArray(metadata.output))
    metadata.output = withIds(metadata.output, "function_call", "call_id", calls);
  // The constructor would read the old calls out of their standard blocks again.
  const blocks = Array.isArray(content) && content.filter((block) => !CALL_BLOCKS.includes(block.type));
  const copy = new AIMessage({
    id,
    name,
    content: blocks ? withIds(blocks, "tool_use", "id", calls) : content,
    response_metadata: metadata,
    usage_metadata,
    ...callFields(calls),
  });

  // Passed to the constructor beside no valid call, these would make it log a warning.
  copy.additional_kwargs = { ...message.additional_kwargs };
  const sent = objectsIn(message.additional_kwargs.tool_calls);
  if (sent.length > 0) {
    copy.additional_kwargs.tool_calls = calls.map((call, index) => ({
      ...sent[index],
      id: call.id,
      type: "function",
      function: { name: call.name, arguments: call.arguments },
    }));
  }
  return copy;
}

const CALL_BLOCKS = ["tool_call", "tool_call_chunk", "invalid_tool_call"];

/** Gives the entries of one type the ids of `calls`, in order. */
function withIds<Entry>(entries: Entry[], type: string, field: string, calls: ToolCall[]): Entry[] {
  const ids = calls.map((call) => call.id);
  return entries.map((entry) =>
    isObject(entry) && entry.type === type ? { ...entry, [field]: ids.shift() ?? entry[field] } : entry,
  );
}
