// Who may answer a question, until when, and what their answer may change.

import { isObject, type JsonObject, objectsIn } from "../../core/json.ts";
import type { Principal } from "../../core/request.ts";
import type { Run } from "../../graph/run.ts";
import type { Approvers } from "../../graph/types.ts";
import { isForAsker, type Question } from "./questions.ts";

/** Notes who may answer each new question, and until when. One that was in the last pause keeps what it had. */
export async function raise(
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
export async function approversOf({ model, request }: Run, payload: unknown): Promise<Approvers | undefined> {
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
 * LangChain's approval middleware runs an edited call with no further question. So an approver may not change
 * its tool, and the asker may not turn their own question into one that would have gone to other people.
 */
export async function editProblem(run: Run, question: Question, value: unknown): Promise<string | undefined> {
  const { payload, raised } = question;
  if (!raised?.approvers || !isObject(payload) || !isObject(value)) return undefined;
  const isBatch = Array.isArray(payload.actionRequests);
  if (!isBatch && payload.type !== "tool_approval") return undefined;

  const actions = isBatch ? objectsIn(payload.actionRequests) : [payload];
  const edits = isBatch ? objectsIn(value.decisions).map((each) => each.editedAction) : [value.edited_action];
  if (!edits.some(isObject)) return undefined;
  const edited = actions.map((action, index) => withEdit(action, edits[index]));

  if (!isForAsker(question)) {
    const keepsTools = edited.every(({ name }, index) => name === actions[index]?.name);
    return keepsTools ? undefined : "an edit may change a call's arguments, but not which tool is called";
  }
  const approvers = await approversOf(run, isBatch ? { ...payload, actionRequests: edited } : edited[0]);
  return Array.isArray(approvers) ? "the edited call would need someone else's approval" : undefined;
}

function withEdit(action: JsonObject, edit: unknown): JsonObject {
  return isObject(edit) ? { ...action, name: edit.name, args: edit.args } : action;
}
