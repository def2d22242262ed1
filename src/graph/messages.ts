import {
  AIMessage,
  type BaseMessage,
  type ContentBlock,
  HumanMessage,
  type InvalidToolCall,
  SystemMessage,
  ToolMessage,
} from "@langchain/core/messages";
import { randomId } from "../core/ids.ts";
import { isObject, looksSerialized, parseOrUndefined } from "../core/json.ts";
import {
  type AssistantMessage,
  type Content,
  type Message,
  type Part,
  type PromptMessage,
  withEveryResult,
} from "../core/messages.ts";

/** Ids tell the client's messages from the graph's, however middleware copies and rewrites them. */
export const INPUT_ID_PREFIX = "input-";

export const SYSTEM_ID_PREFIX = `${INPUT_ID_PREFIX}system-`;

export function toLangChain(messages: Message[]): BaseMessage[] {
  const prefix = `${INPUT_ID_PREFIX}${randomId().slice(0, 12)}-`;
  const toolNames = new Map<string, string>();

  return withEveryResult(messages).map((message, index) => {
    const id = prefix + index;
    switch (message.role) {
      case "system":
        // A thread's state replaces the message with the same id, so a changed prompt stands once.
        return new SystemMessage({
          id: message.slot === undefined ? id : SYSTEM_ID_PREFIX + message.slot,
          content: toBlocks(message.content),
          name: message.name,
        });
      case "user":
        return toHumanMessage(message, id);
      case "assistant":
        for (const call of message.calls) toolNames.set(call.id, call.name);
        return toAiMessage(message, id);
      default:
        return new ToolMessage({
          id,
          content: toBlocks(message.content),
          tool_call_id: message.callId,
          name: toolNames.get(message.callId),
        });
    }
  });
}

function toAiMessage({ content, calls, name, reasoning }: AssistantMessage, id: string): AIMessage {
  const invalid: InvalidToolCall[] = [];
  const toolCalls = calls.map((call) => {
    const parsed = call.arguments.trim() === "" ? {} : parseOrUndefined(call.arguments);
    const args = looksSerialized(parsed) ? undefined : parsed;
    if (!isObject(args)) {
      const error = "The arguments are not a JSON object.";
      invalid.push({ type: "invalid_tool_call", id: call.id, name: call.name, args: call.arguments, error });
    }
    // A bad call stays a call too, or a provider would refuse its result as matching none.
    return { type: "tool_call" as const, id: call.id, name: call.name, args: isObject(args) ? args : {} };
  });
  return new AIMessage({
    id,
    content,
    name,
    tool_calls: toolCalls,
    invalid_tool_calls: invalid,
    additional_kwargs: reasoning ? { reasoning_content: reasoning } : {},
  });
}

/**
 * LangChain has two shapes of content block. Anthropic's integration sends a file in the older one twice.
 * The newer one applies to a whole message, and other integrations silently drop audio and URLs from it.
 * So only a message with a file, and with all of its content inline, gets the newer shape.
 */
function toHumanMessage({ content, name }: PromptMessage, id: string): HumanMessage {
  const message = new HumanMessage({ id, content: toBlocks(content), name });
  const hasOnlyInlineFiles =
    typeof content !== "string" && content.some((part) => part.type === "file") && content.every(isInline);
  return hasOnlyInlineFiles ? new HumanMessage({ id, contentBlocks: message.contentBlocks, name }) : message;
}

function isInline(part: Part): boolean {
  if (part.type === "image") return part.url?.startsWith("data:") ?? false;
  return part.type === "file" ? Boolean(part.data) : part.type === "text";
}

function toBlocks(content: Content): string | ContentBlock[] {
  return typeof content === "string" ? content : content.map(toBlock);
}

/** These are the block shapes that the OpenAI, Anthropic and Google integrations all accept. */
function toBlock(part: Part): ContentBlock {
  switch (part.type) {
    case "text":
      return part;
    case "audio":
      return { type: "audio", source_type: "base64", data: part.data, mime_type: `audio/${part.format}` };
    case "image": {
      if (!part.url) return { type: "image", source_type: "id", id: part.fileId };
      const detail = part.detail && part.detail !== "auto" ? { detail: part.detail } : undefined;
      return { type: "image_url", image_url: { url: part.url, ...detail } };
    }
    case "file":
      return {
        type: "file",
        ...fileSource(part),
        ...(part.filename && { metadata: { filename: part.filename } }),
      };
  }
}

function fileSource({ data, url, fileId }: Part & { type: "file" }): object {
  if (!data) return url ? { source_type: "url", url } : { source_type: "id", id: fileId };
  const [header = "", mimeType] = /^data:([^;,]*)[^,]*,/.exec(data.slice(0, 256)) ?? [];
  // Bare base64 means a PDF to OpenAI.
  return { source_type: "base64", mime_type: mimeType || "application/pdf", data: data.slice(header.length) };
}
