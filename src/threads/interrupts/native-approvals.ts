import { isObject } from "../../core/json.ts";
import {
  type Action,
  type ApprovalRequest,
  digestOfAction,
  type GivenApproval,
  toToken,
} from "../../core/native-approvals.ts";
import { actionsIn, decisionsFor } from "./approval-middleware.ts";
import { type Checked, checkResumeValue, type Question } from "./questions.ts";

/** The name under which a question is shown that is about no tool. */
const CONFIRM = "confirm";

/** One request for each of the question's actions, or none if a yes cannot answer it. */
export function toApprovalRequests(
  question: Question,
  threadId: string,
  serverLabel: string,
): ApprovalRequest[] {
  const actions = actionsOf(question);
  // The middleware may allow only other decisions, as it does for a tool by which the model asks for details.
  const yes = resumeValueOf(
    question,
    actions.map(() => ({ approve: true, reason: undefined })),
  );
  if ("problem" in checkResumeValue(yes, question)) return [];

  return actions.map((action, index) => {
    const token = toToken({ threadId, callId: question.callId, index, actionDigest: digestOfAction(action) });
    return { ...action, token, serverLabel };
  });
}

/** `given` is sorted by index, and has none twice. */
export function resolveApprovals(given: GivenApproval[], question: Question): Checked {
  const { length } = actionsOf(question);
  if (length === 0) return { problem: "a yes or a no cannot answer it" };
  if (given.length !== length || given.at(-1)?.index !== length - 1) {
    return {
      problem: `its ${length} approval requests are one batch, and must all be answered in one request`,
    };
  }
  return checkResumeValue(resumeValueOf(question, given), question);
}

function isBoolean({ responseSchema }: Question): boolean {
  return responseSchema?.type === "boolean";
}

function actionsOf(question: Question): Action[] {
  const { payload } = question;
  if (isBoolean(question)) {
    return [
      { name: CONFIRM, arguments: JSON.stringify(isObject(payload) ? payload : { question: payload }) },
    ];
  }
  return actionsIn(payload).map(({ name, args }) => ({
    name: String(name),
    arguments: JSON.stringify(args ?? {}),
  }));
}

function resumeValueOf(question: Question, given: Pick<GivenApproval, "approve" | "reason">[]): unknown {
  return isBoolean(question) ? given[0]?.approve : decisionsFor(question.payload, given);
}
