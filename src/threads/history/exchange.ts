import { closingEvents, withoutSpace } from "../../core/closing-events.ts";
import type { Outcome, RunEvent } from "../../core/events.ts";
import { digest } from "../../core/ids.ts";
import { sliceText, type ToolCall } from "../../core/messages.ts";
import { parsedArguments } from "../interrupts/calls.ts";

/** What the client sent for one turn. The graph's state cannot tell us, because middleware rewrites it. */
export interface Received {
  /** The digests of the new user messages. In a turn that 0.1.0 stored, `others` are among them. */
  inputs: string[];
  /** The digests of the new tool results, and of assistant messages that the client wrote. */
  others?: string[];
  /** Set if the request held only some of the thread's user messages, or none. */
  partial?: "some" | "none";
  /** The ids of the client's calls that this turn or an earlier one closed without a result. */
  unanswered?: string[];
  /** The digests of the system messages in the graph's state. */
  systems: string[];
  /** How many of those stand before the conversation. */
  preamble: number;
  /** Where each of the others stands. */
  places?: string[];
}

/** What the client got for one turn. */
export interface Replied {
  /** A digest for each form in which the reply may come back unchanged, and the ids of the turn's questions. */
  replies: string[];
  /** The start and end of the reply's text, by which a shortened or decorated copy is recognised. */
  excerpts?: [opening: string, ending: string];
  /** For a graph with `threads`, these recognise each form of the whole text inside other text. */
  prints?: Print[];
  /** The ids of the calls that the client is to run. */
  clientCalls: string[];
  /** For each of those calls, what identifies it if the client rewrites its id. */
  callDigests?: string[];
}

export type Exchange = Received & Replied;

/** A turn in a thread's tree of turns. */
export interface Linked<Turn> {
  turn: Turn;
  id: string;
  parent: string | undefined;
}

const EXCERPT_LENGTH = 32;

/** A replay of the outcome may be streamed where the first reply was not, so both forms count. */
export function repliedWith(outcome: Outcome, withPrints = false): Replied {
  const streamed = contentOf([...outcome.streamed, ...closingEvents(outcome)]);
  const whole = contentOf(closingEvents({ ...outcome, streamed: [] }));
  const forms = [streamed, whole].filter(({ text, callIds }) => text !== "" || callIds.length > 0);
  const { calls = [] } = outcome.answer;
  const excerpt = (start: number, end?: number): string => sliceText(streamed.text, start, end);
  return {
    replies: [...new Set(forms.map(({ text, callIds }) => replyDigest(text, callIds)))],
    excerpts: streamed.text === "" ? undefined : [excerpt(0, EXCERPT_LENGTH), excerpt(-EXCERPT_LENGTH)],
    prints: withPrints ? [...new Set([streamed.text, whole.text || streamed.text])].map(printOf) : undefined,
    clientCalls: calls.map((call) => call.id),
    callDigests: calls.length > 0 ? calls.map(callDigest) : undefined,
  };
}

function contentOf(events: RunEvent[]): { text: string; callIds: string[] } {
  const texts = events.map((event) => (event.type === "text" || event.type === "refusal" ? event.text : ""));
  const callIds = events.flatMap((event) => (event.type === "call" ? event.id : []));
  return { text: withoutSpace(texts.join("")), callIds };
}

/** `text` must have no white space, because each client joins a reply's paragraphs in its own way. */
export function replyDigest(text: string, callIds: string[]): string {
  return digest("assistant", text, callIds);
}

export function callDigest(call: ToolCall): string {
  return digest(call.name, parsedArguments(call));
}

/** The fields of a turn that are about its request, without any others that the object has. */
export function receivedOf(turn: Received): Received {
  const { inputs, others, partial, unanswered, systems, preamble, places } = turn;
  return { inputs, others, partial, unanswered, systems, preamble, places };
}

/** Recognises a text inside a longer one, without holding it. Neither may have white space. */
export type Print = [opening: string, length: number, digest: string];

/** A text that repeats the opening throughout would otherwise cost a digest for each of its characters. */
const MAX_TRIES = 16;

function printOf(text: string): Print {
  return [sliceText(text, 0, EXCERPT_LENGTH), text.length, digest(text)];
}

export function holds(text: string, [opening, length, wanted]: Print): boolean {
  let at = text.indexOf(opening);
  for (let tries = 0; at !== -1 && tries < MAX_TRIES; tries++) {
    if (digest(text.slice(at, at + length)) === wanted) return true;
    at = text.indexOf(opening, at + 1);
  }
  return false;
}
