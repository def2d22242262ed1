import { invalidValue } from "../../core/errors.ts";
import { type FinalAnswer, noUsage, type Outcome, type RunEvent } from "../../core/events.ts";
import { unixNow } from "../../core/ids.ts";
import type { GivenApproval } from "../../core/native-approvals.ts";
import type { Model } from "../../graph/registry.ts";
import type { Run } from "../../graph/run.ts";
import type { TextInterrupts } from "../../graph/types.ts";
import { AnswerRefused, stateConflict } from "../conflicts.ts";
import { cannotAsk, type ThreadRequest } from "../request.ts";
import type { GivenAnswer } from "./answers.ts";
import { editProblem } from "./approvers.ts";
import { blockCloser } from "./markdown.ts";
import { withMarker, withWaitingMarker } from "./marker.ts";
import { resolveApprovals, toApprovalRequests } from "./native-approvals.ts";
import { type Checked, checkResumeValue, isForAsker, type Question, toCall } from "./questions.ts";
import { textApprovals } from "./text-approvals.ts";
import { closerOf, withMarkupBroken } from "./ui-markup.ts";

/** How questions reach a client, and its answers come back: as tool calls, native approvals or plain text. */
export interface Form {
  ask(questions: Question[]): Promise<FinalAnswer>;
  /** The text that must follow what was streamed, for a question to show as it was written. */
  beforeAsking(streamed: RunEvent[]): string;
  /** The value to resume with, or a refusal. */
  resolve(answer: GivenAnswer, question: Question): Promise<Checked>;
  /** Tells the client that its answer does not fit: in words if it is a chat UI, or else by throwing. */
  askAgainOrThrow(answer: GivenAnswer, problem: string, pending: Question[]): Promise<Outcome>;
  /** Tells the client, in the same way, that the question it answered is closed. */
  sayClosedOrThrow(pending: Question[]): Outcome;
}

function formOf(wanted: ThreadRequest, model: Model, threadId: string): Form {
  const { textInterrupts } = model.definition;
  const text = typeof textInterrupts === "object" ? textInterrupts : textApprovals;
  const plain = wanted.form === "text" ? textForm(threadId, text) : callForm(threadId);
  // Whoever sends a native approval is a program, and is told of a fault by an error, as with calls.
  const answering = wanted.answers.some(({ isNative }) => isNative) ? callForm(threadId) : plain;
  const { approvalLabel } = wanted;
  if (approvalLabel === undefined) return answering;

  async function ask(questions: Question[]): Promise<FinalAnswer> {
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
    async askAgainOrThrow(answer, problem) {
      throw invalidValue(answer.param, `The answer does not fit its interrupt: ${problem}. The pause stays.`);
    },
    sayClosedOrThrow(pending) {
      throw stateConflict(pending, threadId);
    },
  };
}

function textForm(threadId: string, text: TextInterrupts): Form {
  async function ask([question]: Question[]): Promise<FinalAnswer> {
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
    askAgainOrThrow: async (_answer, _problem, pending) => ({ ...said(await ask(pending)), paused: true }),
    sayClosedOrThrow: () =>
      said({ text: "That question is closed, so this reply changed nothing. Send a new message to go on." }),
  };
}

function textIn(event: RunEvent): string {
  if (event.type === "break") return "\n\n";
  return event.type === "text" ? event.text : "";
}

export function said(answer: FinalAnswer): Outcome {
  return { streamed: [], answer, usage: noUsage(), finishedAt: unixNow() };
}

/** The request's form, held to the rules of approvers. The asker is told to wait for other people's questions. */
export function formWithApprovers(run: Run, wanted: ThreadRequest, threadId: string): Form {
  const form = wanted.form === "inbox" ? inboxForm(threadId) : formOf(wanted, run.model, threadId);
  return {
    ...form,
    async ask(questions) {
      const own = questions.filter(isForAsker);
      return own.length > 0 ? form.ask(own) : waitingNotice(questions, threadId);
    },
    async resolve(answer, question) {
      const checked = await form.resolve(answer, question);
      const problem =
        "value" in checked && (await editProblem(run, question, checked.value, wanted.approver));
      return problem ? { problem } : checked;
    },
  };
}

/** The form for answers from the inbox, and for a client that can take a question in no other form. */
function inboxForm(threadId: string): Form {
  return {
    ask: async (questions) => waitingNotice(questions, threadId),
    beforeAsking: () => "",
    resolve: async ({ value }, question) => checkResumeValue(value, question),
    async askAgainOrThrow(_answer, problem) {
      const message = `The answer does not fit its interrupt: ${problem}. It stays pending.`;
      throw new AnswerRefused(invalidValue("resume", message));
    },
    sayClosedOrThrow() {
      throw new AnswerRefused(stateConflict());
    },
  };
}

export function waitingNotice([question]: Question[], threadId: string): FinalAnswer {
  const text = "This is waiting for approval. Once it has been decided, write again to go on.";
  return { text: withWaitingMarker(text, { threadId, callId: question?.callId ?? "" }) };
}
