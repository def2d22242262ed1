// Digests are stored, so they must never change. LangChain's `sha256` is not the standard's, and might.
import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex } from "@noble/hashes/utils.js";
import { canonicalJson } from "./json.ts";

const PIECE_LENGTH = 2 ** 16;

const utf8 = new TextEncoder();

/** 32 unguessable hex digits. */
export function randomId(): string {
  return crypto.randomUUID().replaceAll("-", "");
}

/** 32 hex digits. JSON keeps the parts apart, and escapes the lone surrogates that UTF-8 would merge. */
export function digest(...parts: unknown[]): string {
  return deferredDigest(...parts)();
}

/** Reads the parts now, so that later changes to them don't count, and puts off the costly hashing until asked. */
export function deferredDigest(...parts: unknown[]): () => string {
  // Long strings are set aside and hashed in pieces, since a copy of a whole body can fill the heap.
  const long: string[] = [];
  let mark: string | undefined;
  const json = canonicalJson(parts, (text) => {
    if (text.length <= PIECE_LENGTH) return text;
    long.push(text);
    mark ??= randomId();
    return mark;
  });

  return () => {
    const hash = sha256.create();
    for (const [index, between] of (mark ? json.split(mark) : [json]).entries()) {
      hash.update(utf8.encode(between));
      for (const piece of piecesOf(long[index] ?? ""))
        hash.update(utf8.encode(JSON.stringify(piece).slice(1, -1)));
    }
    return bytesToHex(hash.digest()).slice(0, 32);
  };
}

function* piecesOf(text: string): Generator<string> {
  for (let start = 0, end = 0; start < text.length; start = end) {
    end = start + PIECE_LENGTH;
    // JSON would escape each half of a surrogate pair that was split.
    if ((text.codePointAt(end - 1) ?? 0) > 0xffff) end++;
    yield text.slice(start, end);
  }
}

/** What names one reply, in every frame of it and in every replay. */
export interface ReplyStamp {
  id: string;
  /** Unix seconds. */
  created: number;
}

/** What each API puts before a stamp's id. */
export const REPLY_ID_PREFIX = { chat: "chatcmpl-", responses: "resp_" } as const;

export function newStamp(): ReplyStamp {
  return { id: randomId(), created: unixNow() };
}

export function unixNow(): number {
  return Math.floor(Date.now() / 1000);
}
