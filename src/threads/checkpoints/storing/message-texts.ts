// A message as JSON text, and back. Every turn reads all of a thread's messages and every step writes them, so
// on a long thread this is most of the server's work.

import {
  AIMessage,
  AIMessageChunk,
  HumanMessage,
  SystemMessage,
  ToolMessage,
} from "@langchain/core/messages";
import type { BaseCheckpointSaver } from "@langchain/langgraph";

export type Serializer = BaseCheckpointSaver["serde"];

/**
 * A node may change a message in place, so its identity proves nothing. Comparing its fields does, and copies no
 * string.
 */
const known = new WeakMap<object, { text: string; fields: unknown[] }>();

const decoder = new TextDecoder();

export async function toJson(serde: Serializer, value: unknown): Promise<string> {
  return decoder.decode((await serde.dumpsTyped(value))[1]);
}

/** Gives the message's text. It is serialized only if it is new or has changed. */
export function writeMessage(serde: Serializer, message: object): string | Promise<string> {
  const fields = fieldsOf(message);
  const noted = known.get(message);
  if (
    fields.length === noted?.fields.length &&
    fields.every((field, index) => field === noted.fields[index])
  ) {
    return noted.text;
  }
  return toJson(serde, message).then((text) => {
    known.set(message, { text, fields });
    return text;
  });
}

/** Reading messages one at a time keeps few copies of a large one alive. */
export async function readMessages(serde: Serializer, texts: string[]): Promise<object[]> {
  const messages: object[] = [];
  for (const text of texts) {
    const message = await readMessage(serde, text);
    known.set(message, { text, fields: fieldsOf(message) });
    messages.push(message);
  }
  return messages;
}

/** A message's text changes when it is first read back, as its undefined fields go. This gives the text that stays. */
export async function settledText(serde: Serializer, text: string): Promise<string> {
  try {
    const settled = await toJson(serde, await readMessage(serde, text));
    // Of two equal texts, this keeps the one that is in memory already.
    return settled === text ? text : settled;
  } catch {
    // A message of a class that LangChain does not know cannot be read back. That shows when it is next needed.
    return text;
  }
}

function readMessage(serde: Serializer, text: string): object | Promise<object> {
  return ordinaryMessage(text) ?? serde.loadsTyped("json", text);
}

const CLASSES = { AIMessage, AIMessageChunk, HumanMessage, SystemMessage, ToolMessage };

const OPENING = new RegExp(
  String.raw`^\{"lc":1,"type":"constructor","id":\["langchain_core","messages","(${Object.keys(CLASSES).join("|")})"\],`,
);

/** These keys mark a value inside a message that is more than its JSON, such as a `Map` or another message. */
const SPECIAL_KEY = /"(?:lc|__lc_escaped__|__proto__)":/;

/** The serializer renames other fields on the way to a constructor. */
const FIELDS = new Set([
  "id",
  "name",
  "content",
  "additional_kwargs",
  "response_metadata",
  "usage_metadata",
  "tool_calls",
  "invalid_tool_calls",
  "tool_call_chunks",
  "tool_call_id",
  "status",
  "artifact",
  "metadata",
]);

/** Gives what the serializer would, much faster, if the text is a standard message that holds only JSON. */
function ordinaryMessage(text: string): object | undefined {
  const [opening, name] = OPENING.exec(text) ?? [];
  if (!opening || SPECIAL_KEY.test(text.slice(opening.length))) return undefined;
  const { kwargs } = JSON.parse(text);
  const isOrdinary = Object.keys(kwargs).every((field) => FIELDS.has(field));
  return isOrdinary ? new CLASSES[name as keyof typeof CLASSES](kwargs) : undefined;
}

/** Every key and plain value in the object, at any depth. What cannot be looked into counts as always new. */
function fieldsOf(object: object, fields: unknown[] = [], ancestors: object[] = []): unknown[] {
  const keys = Object.keys(object);
  fields.push(Object.getPrototypeOf(object), keys.length);
  ancestors.push(object);
  for (const key of keys) {
    const value = (object as Record<string, unknown>)[key];
    fields.push(key);
    if (typeof value !== "object" || value === null) fields.push(value);
    else if (isPlain(value) && !ancestors.includes(value)) fieldsOf(value, fields, ancestors);
    else fields.push(Symbol());
  }
  ancestors.pop();
  return fields;
}

function isPlain(value: object): boolean {
  return Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype;
}
