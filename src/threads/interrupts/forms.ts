import { ApiError, invalidValue } from "../../core/errors.ts";
import type { Answer } from "../../core/events.ts";
import { noUsage, type Outcome, type RunEvent } from "../../core/events.ts";
import type { GivenApproval } from "../../core/native-approvals.ts";
import { unixNow } from "../../core/time.ts";
import type { Model } from "../../graph/registry.ts";
import type { Run } from "../../graph/run.ts";
import type { TextInterrupts } from "../../graph/types.ts";
import { stateConflict } from "../conflicts.ts";
import type { ThreadRequest } from "./answers.ts";
import { cannotAsk, type GivenAnswer } from "./answers.ts";
import { textApprovals } from "./approval-middleware.ts";
import { editProblem } from "./approvers.ts";
import { blockCloser } from "./markdown.ts";
import { withMarker, withWaitingMarker } from "./marker.ts";
import { resolveApprovals, toApprovalRequests } from "./native-approvals.ts";
import type { Checked } from "./questions.ts";
import { checkResumeValue, isForAsker, type Question, toCall } from "./questions.ts";
import { closerOf, withMarkupBroken } from "./ui-markup.ts";

/** How questions reach a client, and its answers come back: as tool calls, native approvals or plain text. */
export interface Form {
  ask(questions: Question[]): Promise<Answer>;
  /** The text that must follow what was streamed, for a question to show as it was written. */
  beforeAsking(streamed: RunEvent[]): string;
  /** The value to resume with, or a refusal. */
  resolve(answer: GivenAnswer, question: Question): Promise<Checked>;
  /** Tells the client that its answer does not fit: in words if it is a chat UI, or else by throwing. */
  invalid(answer: GivenAnswer, problem: string, pending: Question[]): Promise<Outcome>;
  /** Tells the client, in the same way, that the question it answered is closed. */
  conflict(pending: Question[]): Outcome;
}

function formOf(wanted: ThreadRequest, model: Model, threadId: string): Form {
  const { textInterrupts } = model.definition;
  const text = typeof textInterrupts === "object" ? textInterrupts : textApprovals;
  const plain = wanted.form === "text" ? textForm(threadId, text) : callForm(threadId);
  // Whoever sends a native approval is a program, and is told of a fault by an error, as with calls.
  const answering = wanted.answers.some(({ isNative }) => isNative) ? callForm(threadId) : plain;
  const { approvalLabel } = wanted;
  if (approvalLabel === undefined) return answering;

  async function ask(questions: Question[]): Promise<Answer> {
    const requests = questions.map((question) =>
      toApprovalRequests(question, threadId, approvalLabel as string),
    );
    const others = questions.filter((_question, index) => requests[index]?.length === 0);
    const approvals = requests.flat();
    if (others.length > 0 && wanted.form === "none") {
      throw cannotAsk(`The model "${model.id}" has a question that a yes or a no cannot answer.`);
    }
    // Text takes its answer as a new message, so such a question waits until the approvals are answered.
    if (wanted.form === "text" && approvals.length > 0) return { text: "", approvals };
    return { ...(await plain.ask(others)), approvals };
  }
  return { ...answering, ask };
}

function callForm(threadId: string): Form {
  return {
    ask: async (questions) => ({ text: "", calls: questions.map((question) => toCall(question, threadId)) }),
    beforeAsking: () => "",
    resolve: async ({ value, isNative }, question) =>
      isNative ? resolveApprovals(value as GivenApproval[], question) : checkResumeValue(value, question),
    async invalid(answer, problem) {
      throw invalidValue(answer.param, `The answer does not fit its interrupt: ${problem}. The pause stays.`);
    },
    conflict(pending) {
      throw stateConflict(pending, threadId);
    },
  };
}

function textForm(threadId: string, text: TextInterrupts): Form {
  async function ask([question]: Question[]): Promise<Answer> {
    if (!question) throw new Error("There is no question to ask.");
    const words = withMarkupBroken(await text.toText(question.payload));
    return { text: withMarker(words + blockCloser(words), { threadId, callId: question.callId }) };
  }
  return {
    ask,
    beforeAsking: (streamed) => closerOf(streamed.map(textIn).join("")),
    async resolve(answer, question) {
      const value = await text.toResume(answer.value as string, question.payload);
      // The value is stored as JSON. The graph gets that form now, as it would from a process that took over.
      return value === undefined
        ? { problem: "" }
        : checkResumeValue(JSON.parse(JSON.stringify(value)), question);
    },
    invalid: async (_answer, _problem, pending) => ({ ...said(await ask(pending)), paused: true }),
    conflict: () =>
      said({ text: "That question is closed, so this reply changed nothing. Send a new message to go on." }),
  };
}

function textIn(event: RunEvent): string {
  if (event.type === "break") return "\n\n";
  return event.type === "text" ? event.text : "";
}

export function said(answer: Answer): Outcome {
  return { streamed: [], answer, usage: noUsage(), finishedAt: unixNow() };
}

/** The inbox's own refusal of an answer. Unlike a graph's error, it may be shown to an approver. */
export class AnswerRefused extends ApiError {
  constructor({ status, message, code, param, headers }: ApiError) {
    super(status, message, { code: code ?? undefined, param: param ?? undefined, headers });
  }
}

/** The request's form, held to the rules of approvers. The asker is told to wait for other people's questions. */
export function formWithApprovers(run: Run, wanted: ThreadRequest, threadId: string): Form {
  const form = wanted.form === "inbox" ? inboxForm(threadId) : formOf(wanted, run.model, threadId);
  return {
    ...form,
    async ask(questions) {
      const own = questions.filter(isForAsker);
      return own.length > 0 ? form.ask(own) : waiting(questions, threadId);
    },
    async resolve(answer, question) {
      const checked = await form.resolve(answer, question);
      const problem = "value" in checked && (await editProblem(run, question, checked.value));
      return problem ? { problem } : checked;
    },
  };
}

/** The form for answers from the inbox, and for a client that can take a question in no other form. */
function inboxForm(threadId: string): Form {
  return {
    ask: async (questions) => waiting(questions, threadId),
    beforeAsking: () => "",
    resolve: async ({ value }, question) => checkResumeValue(value, question),
    async invalid(_answer, problem) {
      const message = `The answer does not fit its interrupt: ${problem}. It stays pending.`;
      throw new AnswerRefused(invalidValue("resume", message));
    },
    conflict() {
      throw new AnswerRefused(stateConflict());
    },
  };
}

export function waiting([question]: Question[], threadId: string): Answer {
  const text = "This is waiting for approval. Once it has been decided, write again to go on.";
  return { text: withWaitingMarker(text, { threadId, callId: question?.callId ?? "" }) };
}
