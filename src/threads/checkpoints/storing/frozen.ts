import { BaseMessage } from "@langchain/core/messages";
import { type BaseCheckpointSaver, Send } from "@langchain/langgraph";
import { randomId } from "../../../core/ids.ts";
import { isObject } from "../../../core/json.ts";

export type Serializer = BaseCheckpointSaver["serde"];

/**
 * A value as JSON text, so that no node can change it. Each list of messages is cut out of that text, and
 * stands in its place as an array with the text of each message.
 */
export type Frozen = (string | string[])[];

/** A step's `Send`s, with the state that each carries and its messages, go this deep. */
const MAX_DEPTH = 4;

const decoder = new TextDecoder();

export async function freeze(serde: Serializer, value: unknown): Promise<Frozen> {
  const placeholder = randomId();
  const lists: Promise<string[]>[] = [];

  function withoutLists(each: unknown, depth: number): unknown {
    if (isMessageList(each)) {
      const texts = each.map((message) => knownTextOf(message, () => toJson(serde, message)));
      return placeholder + (lists.push(Promise.all(texts)) - 1);
    }
    if (depth === MAX_DEPTH) return each;
    if (Array.isArray(each)) return each.map((item) => withoutLists(item, depth + 1));
    if (!isContainer(each)) return each;
    const fields = Object.entries(each).map(([name, field]) => [name, withoutLists(field, depth + 1)]);
    return Object.setPrototypeOf(Object.fromEntries(fields), Object.getPrototypeOf(each));
  }

  // The array around the value keeps the serializer from giving bytes back as they are.
  const [json, ...texts] = await Promise.all([toJson(serde, [withoutLists(value, 0)]), ...lists]);
  const pieces = json.split(new RegExp(`"${placeholder}(\\d+)"`));
  return pieces.map((piece, index) => (index % 2 === 0 ? piece : (texts[Number(piece)] as string[])));
}

/** Gives a fresh copy of the value. */
export async function thaw(serde: Serializer, frozen: Frozen): Promise<unknown> {
  const [start, texts] = frozen;
  if (start === "[" && Array.isArray(texts)) return thawList(serde, texts);
  const json = frozen.map((piece) => (typeof piece === "string" ? piece : `[${piece.join()}]`)).join("");
  return (await serde.loadsTyped("json", json))[0];
}

/** For a value that is only a list of messages. Reading them one at a time keeps few copies of a large one alive. */
async function thawList(serde: Serializer, texts: string[]): Promise<object[]> {
  const messages: object[] = [];
  for (const text of texts) {
    const message = await serde.loadsTyped("json", text);
    noteText(message, text);
    messages.push(message);
  }
  return messages;
}

/** A message's text changes when it is first read back, as its undefined fields go. This gives the text that stays. */
export async function settledText(serde: Serializer, json: string): Promise<string> {
  try {
    const settled = await toJson(serde, await serde.loadsTyped("json", json));
    // Of two equal texts, this keeps the one that is in memory already.
    return settled === json ? json : settled;
  } catch {
    // A message of a class that LangChain does not know cannot be read back. That shows when it is next needed.
    return json;
  }
}

async function toJson(serde: Serializer, value: unknown): Promise<string> {
  return decoder.decode((await serde.dumpsTyped(value))[1]);
}

function isMessageList(value: unknown): value is object[] {
  const isMessage = (item: unknown): boolean =>
    BaseMessage.isInstance(item) || (isObject(item) && typeof item.role === "string");
  return Array.isArray(value) && value.length > 0 && value.every(isMessage);
}

function isContainer(value: unknown): value is object {
  if (!isObject(value)) return false;
  const isPlain = Object.getPrototypeOf(value) === Object.prototype;
  return isPlain || value instanceof Send || value.lg_name === "DeltaSnapshot";
}

// Each step writes the whole list of messages, nearly all of them unchanged. A node may change one in place, so
// its identity proves nothing. Comparing its fields does, and copies no string, however large.

const knownTexts = new WeakMap<object, { text: string; fields: unknown[] }>();

/** Gives the message's JSON text, and calls `toJson` only if the message is new or has changed. */
async function knownTextOf(message: object, toJson: () => Promise<string>): Promise<string> {
  const fields = fieldsOf(message);
  const noted = knownTexts.get(message);
  if (
    fields.length === noted?.fields.length &&
    fields.every((field, index) => field === noted.fields[index])
  ) {
    return noted.text;
  }
  const text = await toJson();
  knownTexts.set(message, { text, fields });
  return text;
}

function noteText(message: object, text: string): void {
  knownTexts.set(message, { text, fields: fieldsOf(message) });
}

/** Every key and plain value in the object, at any depth. What cannot be looked into counts as always new. */
function fieldsOf(object: object, fields: unknown[] = [], ancestors: object[] = []): unknown[] {
  const entries = Object.entries(object);
  fields.push(Object.getPrototypeOf(object), entries.length);
  ancestors.push(object);
  for (const [key, value] of entries) {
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
