// Who may answer a question, until when, and what their answer may change.

import { canonicalJson } from "../../core/json.ts";
import type { Principal } from "../../core/request.ts";
import type { Run } from "../../graph/run.ts";
import type { Approvers } from "../../graph/types.ts";
import { editedPayload } from "./approval-middleware.ts";
import { isForAsker, type Question } from "./questions.ts";

/** Notes who may answer each new question, and until when. One that was in the last pause keeps what it had. */
export async function withApprovers(
  run: Run,
  threadId: string,
  questions: Question[],
  lastPause: Question[] = [],
): Promise<Question[]> {
  const { approvers, interruptTimeout } = run.model.definition;
  const raiseOne = async (question: Question): Promise<Question> => {
    const carriedOver = lastPause.find(({ callId }) => callId === question.callId);
    if (carriedOver || !(approvers || interruptTimeout)) return { ...question, raised: carriedOver?.raised };

    const at = Date.now();
    const chosen = await approversOf(run, question.payload);
    return {
      ...question,
      raised: { at, threadId, approvers: chosen, expiresAt: interruptTimeout && at + interruptTimeout.ms },
    };
  };
  return Promise.all(questions.map(raiseOne));
}

/** Who may answer a question with this payload. It gives nothing for a graph without `approvers`. */
async function approversOf({ model, request }: Run, payload: unknown): Promise<Approvers | undefined> {
  const { approvers } = model.definition;
  return approvers && checked(await approvers(structuredClone(payload), request));
}

function checked(chosen: unknown): Approvers {
  if (chosen === "asker") return chosen;
  // The list is copied first, because `every` passes over the holes of a sparse array.
  const groups: unknown[] = Array.isArray(chosen) ? [...new Set(chosen)] : [];
  if (groups.length > 0 && groups.every((name) => typeof name === "string" && name !== ""))
    return groups as string[];
  throw new TypeError(
    `\`approvers\` must return "asker", or a list of one or more group names, not ${JSON.stringify(chosen)}.`,
  );
}

/** A claim of any other shape, such as one string, gives no group. */
export function groupsOf({ groups }: Principal): string[] {
  return Array.isArray(groups) ? groups.filter((group) => typeof group === "string") : [];
}

export function isApprover(principal: Principal, approvers: Approvers | undefined): boolean {
  return Array.isArray(approvers) && groupsOf(principal).some((group) => approvers.includes(group));
}

/** A question for groups is never its asker's to answer, even if the asker is in one of them. */
export function mayAnswer(principal: Principal, askerId: string, approvers: Approvers | undefined): boolean {
  return principal.id === askerId ? approvers === "asker" : isApprover(principal, approvers);
}

/**
 * LangChain's approval middleware runs an edited call with no further question. So an approver may not change its
 * tool, and nobody may turn a call into one that would have gone to a group that they are not in. `approver` is absent for the asker.
 */
export async function editProblem(
  run: Run,
  question: Question,
  value: unknown,
  approver: Principal | undefined,
): Promise<string | undefined> {
  const edited = question.raised?.approvers && editedPayload(question.payload, value);
  if (!edited) return undefined;
  if (!isForAsker(question)) {
    if (edited.changesTool) return "an edit may change a call's arguments, but not which tool is called";
    // A time-out's answer comes from the graph's own definition.
    if (!approver) return undefined;
  }
  const isAllowed = await mayDecide(run, question, edited.payload, approver);
  return isAllowed ? undefined : "the edited call would need someone else's approval";
}

async function mayDecide(
  run: Run,
  question: Question,
  edited: unknown,
  approver: Principal | undefined,
): Promise<boolean> {
  const approvers = await approversOf(run, edited);
  if (!approver) return !Array.isArray(approvers);

  const unedited = await approversOf(run, question.payload);
  if (canonicalJson(unedited) === canonicalJson(question.raised?.approvers)) {
    return !Array.isArray(approvers) || isApprover(approver, approvers);
  }
  // The rule reads something of the asker's request that is gone, such as a header. Its groups then mean nothing,
  // and all that can be seen is whether the edit changes them.
  return Array.isArray(approvers) && canonicalJson(approvers) === canonicalJson(unedited);
}
