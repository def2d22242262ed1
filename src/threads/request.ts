import { type ApiError, invalidValue } from "../core/errors.ts";
import { digest } from "../core/ids.ts";
import { isObject, parseOrUndefined } from "../core/json.ts";
import type { Limits } from "../core/limits.ts";
import { type Message, type ToolCall, type ToolResult, textOf } from "../core/messages.ts";
import { APPROVAL_KIND } from "../core/native-approvals.ts";
import { INTERRUPT_TOOL, METADATA, type Principal } from "../core/request.ts";
import type { Run } from "../graph/run.ts";
import { userWords } from "./history/segments.ts";
import { type GivenAnswer, toAnswers } from "./interrupts/answers.ts";
import {
  endingInterruptResults,
  interruptCallsIn,
  isInterruptCall,
  withInterruptIdsRestored,
} from "./interrupts/calls.ts";
import { fitsMarker, readMarker, readWaitingMarker } from "./interrupts/marker.ts";

/** What a request wants of a thread. */
export interface ThreadRequest {
  /** Undefined if the server is to make a thread. */
  threadId: string | undefined;
  /** Whether the client chose the id. */
  named: boolean;
  /** How questions reach this client, other than as native approvals. */
  form: "calls" | "text" | "inbox" | "none";
  /**
   * The server label on this client's native approvals. It is set only if yes-or-no questions reach it in
   * that form.
   */
  approvalLabel?: string;
  /** Empty for a new message. */
  answers: GivenAnswer[];
  /** Who gives the answers, if that is not the asker. */
  approver?: Principal | undefined;
  /** The calls that follow an answer in words. If the graph made one, that answer is past and this is a new turn. */
  laterCalls?: ToolCall[];
}

const THREAD_PARAM = `metadata.${METADATA.thread}`;

export function readThreadRequest(run: Run, limits: Limits): ThreadRequest {
  const { model, request, takesInterrupts } = run;
  const messages = withInterruptIdsRestored(run.messages);
  const results = endingInterruptResults(messages);
  const named = request.metadata[METADATA.thread];
  const replayed = replayedCall(messages, results);
  const threadId = named ?? replayed?.threadId;
  if (threadId !== undefined && (threadId === "" || threadId.length > limits.threadIdLength)) {
    throw invalidValue(THREAD_PARAM, `A thread id has from 1 to ${limits.threadIdLength} characters.`);
  }
  if (threadId === undefined && results.length > 0) {
    throw invalidValue(THREAD_PARAM, `To answer an interrupt, replay its call or set '${THREAD_PARAM}'.`);
  }

  const approvalLabel = approvalLabelOf(run, results);
  const hasText = Boolean(model.definition.textInterrupts);
  const textAnswer = hasText ? readTextAnswer(messages) : undefined;
  if (textAnswer) return { ...textAnswer, approvalLabel };

  // A client that has the thread's id only inside an approval's id has not shown that it takes calls.
  const takesCalls =
    takesInterrupts || (threadId !== undefined && (named !== undefined || !replayed?.isApproval));
  const takesText = hasText && (threadId === undefined || fitsMarker(threadId));
  const { approvers } = model.definition;
  const otherwise = approvers && approvalLabel === undefined ? "inbox" : "none";
  const form = takesCalls ? "calls" : takesText ? "text" : otherwise;
  if (form === "none" && approvalLabel === undefined && model.features.includes("interrupts")) {
    throw cannotAsk(`The model "${model.id}" may pause to ask a question.`);
  }
  return {
    threadId: threadId ?? (approvers && waitingThreadId(messages)),
    named: named !== undefined,
    form,
    approvalLabel,
    answers: toAnswers(results, limits),
  };
}

export function cannotAsk(reason: string): ApiError {
  return invalidValue(
    THREAD_PARAM,
    `${reason} Set '${THREAD_PARAM}', or declare a tool named ${INTERRUPT_TOOL}.`,
  );
}

/**
 * A client that declares the interrupt tool gets calls instead. One that answers a native approval has shown
 * that it takes them.
 */
function approvalLabelOf(
  { model, dialect, takesInterrupts }: Run,
  results: ToolResult[],
): string | undefined {
  const isWanted =
    model.definition.nativeApprovals || dialect.wantsApprovals || results.some(({ approval }) => approval);
  return isWanted && !takesInterrupts ? dialect.serverLabel : undefined;
}

/** The thread of the call that the request answers, or else of the last call in its history. */
function replayedCall(
  messages: Message[],
  results: ToolResult[],
): { threadId: string; isApproval: boolean } | undefined {
  const answered = results.at(-1)?.callId;
  const call = interruptCallsIn(messages).findLast(({ id }) => answered === undefined || id === answered);
  const args = call && parseOrUndefined(call.arguments);
  if (!isObject(args) || typeof args.thread_id !== "string") return undefined;
  return { threadId: args.thread_id, isApproval: args.kind === APPROVAL_KIND };
}

/** The thread on which a question has waited for someone else. Only that thread knows what came of it. */
function waitingThreadId(messages: Message[]): string | undefined {
  const replies = messages.filter((message) => message.role === "assistant");
  return replies.map(({ content }) => readWaitingMarker(content)?.threadId).findLast(Boolean);
}

/** A UI may add calls of its own after the person's words, each with its result. */
function readTextAnswer(messages: Message[]): ThreadRequest | undefined {
  const spoken = messages.filter(({ role }) => role !== "system");
  const at = spoken.findLastIndex(({ role }) => role === "user");
  const [question, latest, after] = [spoken[at - 1], spoken[at], spoken.slice(at + 1)];
  const marker = question?.role === "assistant" && readMarker(question.content);
  if (!marker || !latest || after.at(-1)?.role === "assistant") return undefined;

  const words = textOf(userWords(latest.content)).trim();
  const answer = { callId: marker.callId, digest: digest("words", words), value: words, param: "messages" };
  const laterCalls = after.flatMap((message) => (message.role === "assistant" ? message.calls : []));
  if (laterCalls.some(isInterruptCall)) return undefined;
  return { threadId: marker.threadId, named: false, form: "text", answers: [answer], laterCalls };
}
