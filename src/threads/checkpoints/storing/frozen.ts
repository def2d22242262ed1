import { BaseMessage } from "@langchain/core/messages";
import { Send } from "@langchain/langgraph";
import { randomId } from "../../../core/ids.ts";
import { isObject } from "../../../core/json.ts";
import { readMessages, type Serializer, toJson, writeMessage } from "./message-texts.ts";

/**
 * A value as JSON text, so that no node can change it. Each list of messages is cut out of that text, and
 * stands in its place as an array with the text of each message.
 */
export type Frozen = (string | string[])[];

/** A step's `Send`s, with the state that each carries and its messages, go this deep. */
const MAX_DEPTH = 4;

export async function freeze(serde: Serializer, value: unknown): Promise<Frozen> {
  // Most channels only say that a node is due.
  if (value === null) return ["[null]"];
  const textsOf = (messages: object[]): Promise<string[]> =>
    Promise.all(messages.map((message) => writeMessage(serde, message)));
  if (isMessageList(value)) return ["[", await textsOf(value), "]"];

  const placeholder = randomId();
  const lists: Promise<string[]>[] = [];

  function withoutLists(each: unknown, depth: number): unknown {
    if (isMessageList(each)) return `${placeholder}${lists.push(textsOf(each)) - 1}${placeholder}`;
    if (depth === MAX_DEPTH) return each;
    if (Array.isArray(each)) return each.map((item) => withoutLists(item, depth + 1));
    if (!isContainer(each)) return each;
    const fields = Object.entries(each).map(([name, field]) => [name, withoutLists(field, depth + 1)]);
    return Object.setPrototypeOf(Object.fromEntries(fields), Object.getPrototypeOf(each));
  }

  // The array around the value keeps the serializer from giving bytes back as they are.
  const [json, ...texts] = await Promise.all([toJson(serde, [withoutLists(value, 0)]), ...lists]);
  const pieces = json
    .replaceAll(`"${placeholder}`, placeholder)
    .replaceAll(`${placeholder}"`, placeholder)
    .split(placeholder);
  return pieces.map((piece, index) => (index % 2 === 0 ? piece : (texts[Number(piece)] as string[])));
}

/** Gives a fresh copy of the value. */
export async function thaw(serde: Serializer, frozen: Frozen): Promise<unknown> {
  const [start, texts] = frozen;
  if (start === "[" && Array.isArray(texts)) return readMessages(serde, texts);
  const json = frozen.map((piece) => (typeof piece === "string" ? piece : `[${piece.join()}]`)).join("");
  return (await serde.loadsTyped("json", json))[0];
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
