import { withoutSpace } from "../../core/closing-events.ts";
import { digest } from "../../core/ids.ts";
import type { AssistantMessage, Content, Message, ToolCall, ToolResult } from "../../core/messages.ts";
import { interruptResultTest, isInterruptCall } from "../interrupts/calls.ts";
import { replyDigest } from "./exchange.ts";

/** A user message and all that follows it, up to the next one. A history's first segment has no user message. */
export interface Segment {
  /** The index of its first message. */
  from: number;
  /** The digest of the person's words. */
  user: string;
  /** The digest of the whole user message, which is what 0.1.0 stored. */
  wholeUser: string;
  /** The digests of its replies and tool results, in order. */
  others: Set<string>;
  /** The ids of its interrupt calls. */
  asked: Set<string>;
  /** Its replies' text, without white space. */
  text: string;
  /** How many replies it has. Assistant messages in a row are one reply. */
  replies: number;
  /** The calls of its last reply that has any, and the results that follow them. */
  calls: ToolCall[];
  results: ToolResult[];
  /** What it ends in, if anything follows the user message. */
  ending?: { isResult: boolean; digest: string };
}

/** One turn looks at its history several times, and each look would hash all of it. */
const known = new WeakMap<Message[], Segment[]>();

/** Splits a history at its user messages, which are the only ones that every client replays faithfully. */
export function segmentsOf(messages: Message[]): Segment[] {
  const segments = known.get(messages) ?? split(messages);
  known.set(messages, segments);
  return segments;
}

function split(messages: Message[]): Segment[] {
  const isInterruptResult = interruptResultTest(messages);
  let segment = newSegment(0, "", "");
  const segments = [segment];
  let reply: AssistantMessage[] = [];

  for (const [index, message] of messages.entries()) {
    if (message.role === "system" || isInterruptResult(message)) continue;
    if (message.role === "assistant") {
      reply.push(message);
      continue;
    }
    addReply(segment, reply);
    reply = [];
    if (message.role === "tool") {
      segment.results.push(message);
      endIn(segment, resultDigest(message), true);
    } else {
      const words = userWords(message.content);
      const user = userDigest(words);
      segment = newSegment(index, user, words === message.content ? user : userDigest(message.content));
      segments.push(segment);
    }
  }
  addReply(segment, reply);
  return segments;
}

function newSegment(from: number, user: string, wholeUser: string): Segment {
  const [others, asked] = [new Set<string>(), new Set<string>()];
  return { from, user, wholeUser, others, asked, text: "", replies: 0, calls: [], results: [] };
}

function addReply(segment: Segment, reply: AssistantMessage[]): void {
  if (reply.length === 0) return;
  const calls: ToolCall[] = [];
  let text = "";
  for (const message of reply) {
    // A turn's digest covers only what was said after its last question.
    text = message.calls.some(isInterruptCall) ? "" : text + withoutSpace(message.content);
    for (const call of message.calls) {
      if (isInterruptCall(call)) segment.asked.add(call.id);
      else calls.push(call);
    }
  }
  segment.text += text;
  segment.replies++;
  if (calls.length > 0) Object.assign(segment, { calls, results: [] });
  const callIds = calls.map((call) => call.id);
  endIn(segment, replyDigest(text, callIds), false);
}

function endIn(segment: Segment, digest: string, isResult: boolean): void {
  segment.others.add(digest);
  segment.ending = { isResult, digest };
}

function userDigest(content: Content): string {
  return digest("user", null, trimmed(content));
}

export function resultDigest({ callId, content }: ToolResult): string {
  return digest("tool", callId, trimmed(content));
}

/** The content without what clients change when they replay it. */
export function trimmed(content: Content): unknown {
  if (typeof content === "string") return content.trim();
  return content.map((part) => (part.type === "text" ? part.text.trim() : { ...part, detail: undefined }));
}

const CONTEXT_END = "</context>";

/**
 * What the person typed. With a file attached, Open WebUI puts a template and the retrieved text before
 * the latest message, and replays that message later without them.
 */
export function userWords(content: Content): Content {
  if (typeof content === "string") return unwrapped(content);
  // The same array is given back if it can be, so that its images are hashed only once.
  if (content.every((part) => part.type !== "text" || unwrapped(part.text) === part.text)) return content;
  return content.map((part) => (part.type === "text" ? { ...part, text: unwrapped(part.text) } : part));
}

function unwrapped(text: string): string {
  if (!text.startsWith("### Task:") || !/^<context>[ \t]*$/m.test(text)) return text;
  // The retrieved text may hold the closing tag too, and must not be able to speak for the person.
  const end = text.lastIndexOf(CONTEXT_END);
  return end < 0 ? text : text.slice(end + CONTEXT_END.length);
}
