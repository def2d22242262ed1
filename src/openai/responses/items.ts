/** Items in the full form that the API lists them in. Decoding fills in what clients leave out. */
export type Item =
  | MessageItem
  | CallItem
  | CallOutputItem
  | ReasoningItem
  | McpCallItem
  | ApprovalRequestItem
  | ApprovalResponseItem;

export type Identified<Kind extends Item = Item> = Kind & { id: string };

export type ItemStatus = "in_progress" | "completed" | "incomplete";

export interface MessageItem {
  type: "message";
  role: "user" | "system" | "developer" | "assistant";
  status: ItemStatus;
  content: ContentPart[];
}

export interface CallItem {
  type: "function_call";
  status: ItemStatus;
  call_id: string;
  name: string;
  namespace?: string;
  arguments: string;
}

export interface CallOutputItem {
  type: "function_call_output";
  status: ItemStatus;
  call_id: string;
  output: string | ContentPart[];
}

export interface ReasoningItem {
  type: "reasoning";
  summary: { type: "summary_text"; text: string }[];
  content?: { type: "reasoning_text"; text: string }[];
}

/** A call to one of the graph's visible tools. It is only for show, and no part of a graph's input. */
export interface McpCallItem {
  type: "mcp_call";
  status: ItemStatus | "failed";
  server_label: string;
  name: string;
  arguments: string;
  output: string | null;
  error: { type: "mcp_tool_execution_error"; content: string } | null;
  approval_request_id: string | null;
}

export interface ApprovalRequestItem {
  type: "mcp_approval_request";
  /** An item that is replayed keeps this, because it holds the token. */
  id?: string;
  server_label: string;
  name: string;
  arguments: string;
}

export interface ApprovalResponseItem {
  type: "mcp_approval_response";
  approval_request_id: string;
  /** OpenAI's schema requires the same id under this name too. */
  request_id: string;
  approve: boolean;
  reason: string | null;
}

export interface ItemReference {
  type: "item_reference";
  id: string;
}

/** An entry of `input`. A skipped one stays as `undefined`, so that errors give the client's indexes. */
export type InputEntry = Item | ItemReference | undefined;

export interface OutputText {
  type: "output_text";
  text: string;
  annotations: object[];
  logprobs: never[];
}

export type ContentPart =
  | { type: "input_text"; text: string }
  | OutputText
  | { type: "refusal"; refusal: string }
  | { type: "input_image"; image_url?: string; file_id?: string; detail: string }
  | { type: "input_file"; file_data?: string; file_url?: string; file_id?: string; filename?: string };

const ID_PREFIXES = {
  message: "msg",
  function_call: "fc",
  function_call_output: "fco",
  reasoning: "rs",
  mcp_call: "mcp",
  mcp_approval_request: "mcpr",
  mcp_approval_response: "mcpa",
} as const;

/**
 * An item's id holds its owner's, so that the id alone finds the record that keeps the item.
 * An approval request's id also ends in the token that finds its pause.
 */
export function itemId(type: Item["type"], ownerId: string, place: string | number, token?: string): string {
  return `${ID_PREFIXES[type]}_${ownerId}_${place}${token ? `_${token}` : ""}`;
}

export function tokenOfItem(id: string): string {
  return id.split("_").slice(3).join("_");
}

export function ownerOfItem(id: string): string | undefined {
  return id.split("_")[1];
}

/** Clients repeat and omit ids, and paging needs them unique, so input items get ids of ours. */
export function identify(items: (Item | undefined)[], ownerId: string): Identified[] {
  return items
    .filter((item) => item !== undefined)
    .map((item, index) => {
      const token = item.type === "mcp_approval_request" ? tokenOfItem(item.id ?? "") : undefined;
      return { ...item, id: itemId(item.type, ownerId, `i${index}`, token) };
    });
}

/** Whether the item shows how the graph worked, and not what it said or asked. */
export function isAside(item: Item): item is ReasoningItem | McpCallItem {
  return item.type === "reasoning" || item.type === "mcp_call";
}

export function outputText(text: string): OutputText {
  return { type: "output_text", text, annotations: [], logprobs: [] };
}

export function inputText(text: string): ContentPart {
  return { type: "input_text", text };
}

export function messageItem(role: MessageItem["role"], content: string | ContentPart[]): MessageItem {
  const toPart = role === "assistant" ? outputText : inputText;
  return {
    type: "message",
    role,
    status: "completed",
    content: typeof content === "string" ? [toPart(content)] : content,
  };
}

/**
 * The text of attempts that a retry or a fallback replaced. Such a message is `incomplete`, and more output always
 * follows it. A message that was truncated or stopped is the last, and does not count.
 */
export function failedAttemptsIn(items: (Item | undefined)[]): Set<Item> {
  const failed = new Set<Item>();
  let incomplete: Item | undefined;
  for (const item of items) {
    if (!item || isAside(item)) continue;
    const isReply = item.type === "message" && item.role === "assistant";
    const isOutput = isReply || item.type === "function_call" || item.type === "mcp_approval_request";
    if (incomplete && isOutput) failed.add(incomplete);
    incomplete = isReply && item.status === "incomplete" ? item : undefined;
  }
  return failed;
}

export function withoutFailedAttempts<Entry extends Item>(items: Entry[]): Entry[] {
  const failed = failedAttemptsIn(items);
  return items.filter((item) => !failed.has(item));
}
