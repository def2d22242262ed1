import {
  type AssistantMessage,
  type Content,
  type Message,
  type Part,
  textOf,
  toContent,
} from "../../core/messages.ts";
import type { FunctionName } from "../tools.ts";
import { ApprovalItems } from "./approval-items.ts";
import type { ResponsesRequest } from "./decode.ts";
import { type ContentPart, failedAttemptsIn, type Item, type ReasoningItem } from "./items.ts";
import { graphNames } from "./namespaces.ts";

/** The conversation that a request stands for: its instructions, its stored history, then its input. */
export function itemsToMessages(
  { instructions, namespaced }: ResponsesRequest,
  history: Item[],
  input: (Item | undefined)[],
): Message[] {
  const messages: Message[] = instructions ? [{ role: "system", content: instructions }] : [];
  const conversation = {
    messages,
    graphName: graphNames(namespaced),
    approvals: new ApprovalItems(messages),
  };
  for (const item of history) addItem(conversation, item);
  const failed = failedAttemptsIn(input);
  input.forEach((item, index) => {
    if (item && !failed.has(item)) addItem(conversation, item, index);
  });
  conversation.approvals.checkEnding();
  // Providers refuse a turn that holds nothing but reasoning.
  return messages.filter((message) => message.role !== "assistant" || !isEmpty(message));
}

interface Conversation {
  messages: Message[];
  graphName(sent: FunctionName): string;
  approvals: ApprovalItems;
}

/** `index` is the item's place in `input`. An item of the stored history has none. */
function addItem({ messages, graphName, approvals }: Conversation, item: Item, index?: number): void {
  if (item.type === "mcp_call") return;
  if (item.type === "function_call") {
    const call = { id: item.call_id, name: graphName(item), arguments: item.arguments };
    const last = messages.at(-1);
    (last?.role === "assistant" ? last : openMessage(messages)).calls.push(call);
  } else if (item.type === "function_call_output") {
    const content = typeof item.output === "string" ? item.output : contentOf(item.output);
    if (approvals.takeReason(item.call_id, textOf(content))) return;
    const param = paramAt(index);
    const params = { callId: `${param}.call_id`, content: `${param}.output` };
    messages.push({ role: "tool", content, callId: item.call_id, params });
  } else if (item.type === "mcp_approval_request") {
    approvals.addRequest(item.id ?? "");
  } else if (item.type === "mcp_approval_response") {
    approvals.addResponse(item, paramAt(index));
  } else if (item.type === "reasoning") {
    const text = reasoningText(item);
    if (text === "") return;
    const message = openMessage(messages);
    message.reasoning = joined(message.reasoning, text);
  } else if (item.role === "assistant") {
    const text = textOf(contentOf(item.content));
    if (text === "") return;
    const message = openMessage(messages);
    message.content = joined(message.content, text);
  } else {
    messages.push({ role: item.role === "user" ? "user" : "system", content: contentOf(item.content) });
  }
}

/**
 * The assistant message that further text or reasoning belongs to. That is the last one if it has only
 * reasoning so far, or if it has calls, because providers want a call's results right after it.
 */
function openMessage(messages: Message[]): AssistantMessage {
  const last = messages.at(-1);
  if (last?.role === "assistant" && (last.content === "" || last.calls.length > 0)) return last;
  const message: AssistantMessage = { role: "assistant", content: "", calls: [] };
  messages.push(message);
  return message;
}

function paramAt(index: number | undefined): string {
  return index === undefined ? "input" : `input[${index}]`;
}

function isEmpty({ content, calls }: AssistantMessage): boolean {
  return content === "" && calls.length === 0;
}

function joined(before: string | undefined, text: string): string {
  return before ? `${before}\n\n${text}` : text;
}

function reasoningText({ content, summary }: ReasoningItem): string {
  return (content?.length ? content : summary).map(({ text }) => text).join("\n\n");
}

function contentOf(parts: ContentPart[]): Content {
  return toContent(parts.map(toPart));
}

function toPart(part: ContentPart): Part {
  switch (part.type) {
    case "input_image":
      return { type: "image", url: part.image_url, fileId: part.file_id, detail: part.detail };
    case "input_file":
      return {
        type: "file",
        url: part.file_url,
        fileId: part.file_id,
        data: part.file_data,
        filename: part.filename,
      };
    case "refusal":
      return { type: "text", text: part.refusal };
    default:
      return { type: "text", text: part.text };
  }
}
