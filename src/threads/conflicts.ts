import { ApiError, NO_RETRY, runBusy } from "../core/errors.ts";
import { type Question, toCall } from "./interrupts/questions.ts";

export function stateConflict(pending: Question[] = [], threadId = ""): ApiError {
  const message =
    "This answers no pending interrupt: it is unknown here, or was dropped or answered otherwise.";
  return conflictError("interrupt_state_conflict", message, pending, threadId);
}

export function interruptPending(pending: Question[], threadId: string): ApiError {
  const message =
    "This thread is waiting for an answer. Answer its calls, or replay them before a new message.";
  return conflictError("interrupt_pending", message, pending, threadId);
}

/** The pause stays, so that the answer works again if the deployment is rolled back. */
export function questionGone(): ApiError {
  const message = "The graph has changed, and no longer asks this question. The answer was not applied.";
  const cause = new Error(
    "A paused graph no longer reaches its question: its node was renamed or removed, or has stopped asking. " +
      "Roll back to answer it, or send a new message to drop it.",
  );
  return new ApiError(409, message, { code: "interrupt_state_conflict", headers: NO_RETRY, cause });
}

export function notAnApprover(): ApiError {
  return new ApiError(403, "This question is for other people to answer, and never for its asker.", {
    code: "not_an_approver",
  });
}

export function threadBusy(): ApiError {
  return runBusy("This thread is running another request.");
}

function conflictError(code: string, message: string, pending: Question[], threadId: string): ApiError {
  const calls = pending.map((question) => {
    const { id, ...call } = toCall(question, threadId);
    return { id, type: "function", function: call };
  });
  return new ApiError(409, message, {
    code,
    headers: NO_RETRY,
    extension: calls.length > 0 ? { tool_calls: calls } : undefined,
  });
}

/** The inbox's own refusal of an answer. Unlike a graph's error, it may be shown to an approver. */
export class AnswerRefused extends ApiError {
  constructor({ status, message, code, param, headers }: ApiError) {
    super(status, message, { code: code ?? undefined, param: param ?? undefined, headers });
  }
}
