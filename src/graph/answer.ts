import {
  AIMessage,
  BaseMessage,
  type ChatMessage,
  coerceMessageLikeToMessage,
} from "@langchain/core/messages";
import { quote, unsupportedValue } from "../core/errors.ts";
import type { FinalAnswer, RunEvent } from "../core/events.ts";
import { isObject, type JsonObject, objectsIn } from "../core/json.ts";
import { wantsJson } from "../core/request.ts";
import { parsedCalls } from "./calls/read.ts";
import { incompleteOf, joinPieces, marksOf, messagesIn, piecesOf } from "./content.ts";
import { INPUT_ID_PREFIX } from "./messages.ts";
import type { Run } from "./run.ts";
import type { GraphDefinition } from "./types.ts";

/** What was in the graph's state before the turn began, and so is not its answer. */
export interface Baseline {
  /** The messages of the input, which an adapter may have made itself. */
  input?: unknown[];
  /** The messages in the state that the turn began with, if this run has read that state. */
  state?: unknown[];
  /** The id of the last AI or tool message of the turn before. */
  messageId?: string;
  structuredResponse?: boolean;
}

/**
 * The final message, or the answer's text where there is no message. `writtenId` is the id of the last
 * AI message that a node returned in this run.
 */
export async function finalOf(
  { outputToText, outputToMessage }: GraphDefinition,
  output: unknown,
  baseline: Baseline,
  writtenId: string | undefined,
): Promise<BaseMessage | string> {
  if (outputToText) {
    const text = await outputToText(output);
    if (typeof text !== "string")
      throw new TypeError(`\`outputToText\` must return a string, not ${typeof text}.`);
    return text;
  }
  if (outputToMessage) {
    const message = await outputToMessage(output);
    if (!BaseMessage.isInstance(message))
      throw new TypeError("`outputToMessage` must return a LangChain message.");
    if (isEarlier(message, baseline) && !isRewritten(message, baseline, writtenId))
      throw new Error("`outputToMessage` gave a message from before this turn.");
    return message;
  }

  const structured = isObject(output) && !baseline.structuredResponse ? output.structuredResponse : undefined;
  if (structured !== undefined && structured !== null) return JSON.stringify(structured);
  const message = newAnswerIn(output, baseline);
  if (message?.type === "ai" && parsedCalls(message).length === 0) return message;
  const messages = messagesIn(output);
  const rewritten = messages.findLastIndex((entry) => isRewritten(entry, baseline, writtenId));
  const lastInput = messages.findLastIndex((entry) => isObject(entry) && entry.type === "human");
  if (rewritten !== -1 && (!message || rewritten < lastInput)) return messages[rewritten] as BaseMessage;
  if (message) return message;
  throw new Error(
    "The graph ended without a new AI or tool message in `messages`. If its answer is elsewhere, give it `outputToText`.",
  );
}

/** The answer among what a node has `written`. A subgraph returns the whole conversation, which is skipped. */
export function writtenAnswer(written: unknown[]): AIMessage | undefined {
  const last = written.at(-1);
  if (!AIMessage.isInstance(last) || last.tool_calls?.length || last.id?.startsWith(INPUT_ID_PREFIX))
    return undefined;
  return written.some((entry) => isObject(entry) && entry.type === "human") ? undefined : last;
}

export function lastAnswerId(state: unknown): string | undefined {
  return messagesIn(state)
    .filter((entry) => BaseMessage.isInstance(entry))
    .findLast(canAnswer)?.id;
}

function newAnswerIn(output: unknown, baseline: Baseline): BaseMessage | undefined {
  const messages = messagesIn(output);
  for (let index = messages.length - 1; index >= 0; index--) {
    const message = coerceMessageLikeToMessage(messages[index] as BaseMessage);
    if (isEarlier(message, baseline)) return undefined;
    if (isRebuiltInput(messages, index, baseline.input ?? [])) return undefined;
    if (canAnswer(message)) return message;
  }
  return undefined;
}

function isEarlier(message: BaseMessage, { input, state, messageId }: Baseline): boolean {
  const { id } = message;
  if (id && (id.startsWith(INPUT_ID_PREFIX) || id === messageId)) return true;
  return [input, state].some((messages) => messages?.includes(message));
}

/** An answer that reuses an earlier turn's id replaces that message, and so stands before this turn's input. */
function isRewritten(entry: unknown, { input, state }: Baseline, writtenId: string | undefined): boolean {
  if (writtenId === undefined || !AIMessage.isInstance(entry) || entry.id !== writtenId) return false;
  return !isEarlier(entry, { input, state });
}

/** Whether the messages up to `index` end as the input does. A reducer or a node may have copied it under new ids. */
function isRebuiltInput(messages: unknown[], index: number, input: unknown[]): boolean {
  const ending = input.slice(-2);
  const start = index + 1 - ending.length;
  return (
    ending.length > 0 && start >= 0 && ending.every((entry, at) => isCopyOf(entry, messages[start + at]))
  );
}

function isCopyOf(original: unknown, copy: unknown): boolean {
  const [a, b] = [original, copy].map((entry) => coerceMessageLikeToMessage(entry as BaseMessage));
  return a?.type === b?.type && a?.text === b?.text;
}

function canAnswer(message: BaseMessage): boolean {
  // A node gets a message with no role when it joins the chunks of a provider that sends none.
  if (message.type === "generic") return !(message as ChatMessage).role;
  return message.type === "ai" || message.type === "tool";
}

/**
 * The last of the `written` messages that has text. A guard may have edited or removed its text since,
 * so the copy in the graph's `output` counts where there is one.
 */
export function lastWithText(written: BaseMessage[], output: unknown): BaseMessage | undefined {
  const kept = messagesIn(output).filter((entry) => BaseMessage.isInstance(entry));
  return written
    .map((message) => kept.find(({ id }) => id !== undefined && id === message.id) ?? message)
    .findLast((message) => joinPieces(piecesOf(message), "text").trim() !== "");
}

/** All of an answer but its calls and citations. */
export function readAnswer(message: BaseMessage): FinalAnswer {
  const pieces = piecesOf(message);
  const marks = marksOf(message);
  const answer: FinalAnswer = {
    text: joinPieces(pieces, "text"),
    reasoning: joinPieces(pieces, "reasoning"),
    refusal: refusalOf(message, marks),
    incomplete: incompleteOf(marks),
  };
  // Anthropic marks a refusal in `stop_reason`, and leaves its words in the text.
  if (marks.stop_reason === "refusal" && !answer.refusal) {
    return { ...answer, text: "", refusal: answer.text || "The model declined to answer." };
  }
  return answer;
}

function refusalOf(message: BaseMessage, marks: JsonObject): string | undefined {
  const blocks = objectsIn(message.content).map((block) => (isObject(block.value) ? block.value : block));
  const refusal =
    blocks.map((block) => (block.type === "refusal" ? block.refusal : "")).join("") ||
    marks.refusal ||
    (marks.stop_reason === "refusal" && isObject(marks.stop_details) && marks.stop_details.explanation);
  return typeof refusal === "string" ? refusal : undefined;
}

/** Fails a reply that would mislead its client, given what has been `streamed` already. */
export function checkAnswer(run: Run, streamed: RunEvent[], answer: FinalAnswer): void {
  checkStreamedCalls(streamed, answer);
  if (wantsJson(run.request) && streamed.some((event) => event.type === "retract")) {
    throw new Error(
      "An attempt failed after it had streamed some JSON, so the reply could not be parsed. " +
        "Tag the call `nostream` if it has a retry or a fallback.",
    );
  }
  // The question was the call that a resumed turn owed, and the action that it approved must be reported.
  if (!run.isResume) checkToolChoice(run, answer);
}

/** A call cannot be taken back, so the reply must fail before the client runs one that the graph dropped. */
function checkStreamedCalls(streamed: RunEvent[], { calls = [] }: FinalAnswer): void {
  const final = new Set(calls.map((call) => call.id));
  for (const event of streamed) {
    if (event.type !== "call" || final.delete(event.id)) continue;
    throw new Error(
      `A call to the client's tool "${event.name}" was streamed, but is not in the final message. ` +
        'With "client_tools", such a call must end the run, and cannot be retried or dropped.',
    );
  }
}

/** OpenAI too may refuse, or run out of tokens, before it makes a forced call. */
function checkToolChoice(
  { request: { toolChoice } }: Run,
  { calls = [], refusal, incomplete }: FinalAnswer,
): void {
  const forced = typeof toolChoice === "object" ? toolChoice.function.name : undefined;
  if ((!forced && toolChoice !== "required") || refusal || incomplete) return;
  if (calls.some(({ name }) => !forced || name === forced)) return;
  throw unsupportedValue(
    "tool_choice",
    `'tool_choice' demands a call${forced ? ` to ${quote(forced)}` : ""}, but this model answered without one. ` +
      "Its graph may not pass the client's tools on.",
  );
}
