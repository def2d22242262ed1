import { AIMessage, ToolMessage } from "@langchain/core/messages";
import { canonicalJson, isObject, parseOrUndefined } from "../core/json.ts";
import { messagesIn } from "./answer.ts";
import { compiledOf, type Runnable } from "./compiled.ts";

/**
 * An agent's `structuredResponse` is never checkpointed, so a run that goes on from after it was made
 * ends without it. This reads it back from the messages that came with it.
 */
export function lostStructuredResponse(graph: Runnable, output: unknown): unknown {
  const mayBeLost = compiledOf(graph).channels.structuredResponse && isObject(output);
  if (!mayBeLost || output.structuredResponse !== undefined) return undefined;
  const [last, result, asking] = messagesIn(output).slice(-3).reverse();
  if (!AIMessage.isInstance(last) || last.tool_calls?.length) return undefined;

  // With `providerStrategy` it is the last message.
  const written = parseOrUndefined(last.text);
  if (isObject(written)) return written;

  // With `toolStrategy` a filler follows a call whose result repeats its arguments.
  if (!ToolMessage.isInstance(result) || !AIMessage.isInstance(asking)) return undefined;
  const args = asking.tool_calls?.find(({ id }) => id === result.tool_call_id)?.args;
  return args && canonicalJson(args) === canonicalJson(parseOrUndefined(result.text)) ? args : undefined;
}
