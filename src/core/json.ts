import { DEFAULT_LIMITS, type Limits } from "./limits.ts";

export type JsonObject = Record<string, unknown>;

const QUOTE = 0x22;
const COMMA = 0x2c;
const BACKSLASH = 0x5c;
const OPEN_ARRAY = 0x5b;
const CLOSE_ARRAY = 0x5d;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/**
 * `JSON.parse` for a client's text. Past a limit it throws a RangeError before parsing, since the
 * parse itself is what would exhaust the heap.
 */
export function parseJson(text: string, { jsonDepth, jsonValues }: Limits = DEFAULT_LIMITS): unknown {
  const { depth, values } = measureJson(text);
  if (depth > jsonDepth) throw new RangeError(`nests deeper than ${jsonDepth} levels`);
  if (values > jsonValues) throw new RangeError(`holds more than ${jsonValues} values`);
  return JSON.parse(text);
}

/** The size of what `text` would parse to. An empty array or object counts as two values. */
export function measureJson(text: string): { depth: number; values: number } {
  let level = 0;
  let depth = 0;
  let values = 1;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) at = closingQuote(text, at);
    else if (code === COMMA) values++;
    else if (code === CLOSE_ARRAY || code === CLOSE_OBJECT) level--;
    else if (code === OPEN_ARRAY || code === OPEN_OBJECT) {
      values++;
      depth = Math.max(depth, ++level);
    }
  }
  return { depth, values };
}

function closingQuote(text: string, opening: number): number {
  for (let at = text.indexOf('"', opening + 1); at !== -1; at = text.indexOf('"', at + 1)) {
    let escapes = 0;
    while (text.charCodeAt(at - 1 - escapes) === BACKSLASH) escapes++;
    if (escapes % 2 === 0) return at;
  }
  return text.length;
}

export function parseOrUndefined(text: string): unknown {
  try {
    return parseJson(text);
  } catch {
    return undefined;
  }
}

/** JSON in which equal values give equal text, whatever the order of their keys. */
export function canonicalJson(value: unknown, replaceText?: (text: string) => string): string {
  return JSON.stringify(value, (_key, member: unknown) => {
    if (replaceText && typeof member === "string") return replaceText(member);
    return isObject(member)
      ? Object.fromEntries(Object.entries(member).sort(([a], [b]) => (a < b ? -1 : 1)))
      : member;
  });
}

/** Whether both texts are JSON for one value. */
export function isSameJson(a: string, b: string): boolean {
  const value = parseOrUndefined(a);
  return value !== undefined && canonicalJson(value) === canonicalJson(parseOrUndefined(b));
}

/** Whether a checkpointer would take part of the value for a serialized class, and fail to read it back. */
export function looksSerialized(value: unknown): boolean {
  if (isObject(value) && (value.lc === 1 || value.lc === 2) && typeof value.type === "string") return true;
  return typeof value === "object" && value !== null && Object.values(value).some(looksSerialized);
}

/** Checkpointers and schemas copy objects by assignment, which loses this key or makes it a prototype. */
export function hasProtoKey(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  return Object.hasOwn(value, "__proto__") || Object.values(value).some(hasProtoKey);
}

export function objectsIn(list: unknown): JsonObject[] {
  return Array.isArray(list) ? list.filter(isObject) : [];
}
