import { isObject, type JsonObject, objectsIn } from "../../core/json.ts";

/** What we know of LangChain's approval middleware, which we never import. */
interface Approval {
  actions: JsonObject[];
  /** In its batched mode, the decisions that each action allows. Its per-call mode has a schema instead. */
  allowed?: unknown[][];
}

const REJECTED = "The user did not approve this call, so it was not run.";

function approvalOf(payload: unknown): Approval | undefined {
  if (!isObject(payload)) return undefined;
  if (payload.type === "tool_approval" && typeof payload.name === "string") return { actions: [payload] };
  if (!Array.isArray(payload.actionRequests) || !Array.isArray(payload.reviewConfigs)) return undefined;
  return {
    actions: objectsIn(payload.actionRequests),
    allowed: objectsIn(payload.reviewConfigs).map((config) => [config.allowedDecisions].flat()),
  };
}

export function isToolApproval(payload: unknown): boolean {
  return approvalOf(payload) !== undefined;
}

/** The tool calls that the middleware asks about. Any other payload has none. */
export function actionsIn(payload: unknown): JsonObject[] {
  return approvalOf(payload)?.actions ?? [];
}

/** The middleware's resume value for a yes or a no to each of its actions. */
export function decisionsFor(
  payload: unknown,
  given: { approve: boolean; reason: string | undefined }[],
): unknown {
  const decisions = given.map(({ approve, reason }) => {
    if (approve) return { type: "approve" };
    return { type: "reject", message: reason === undefined ? REJECTED : `${REJECTED} They said: ${reason}` };
  });
  return approvalOf(payload)?.allowed ? { decisions } : decisions[0];
}

/** The batched mode keeps a malformed decision for good and throws on it, so it must never get one. */
export function decisionsProblem(payload: unknown, value: unknown): string | undefined {
  const allowed = approvalOf(payload)?.allowed;
  if (!allowed) return undefined;
  const decisions = isObject(value) ? value.decisions : undefined;
  if (!Array.isArray(decisions) || decisions.length !== allowed.length) {
    return `it must be {"decisions": [...]}, with ${allowed.length} in the list: one for each action`;
  }
  for (const [index, types] of allowed.entries()) {
    const problem = decisionProblem(decisions[index], types);
    if (problem) return `decisions[${index}] ${problem}`;
  }
  return undefined;
}

function decisionProblem(decision: unknown, allowed: unknown[]): string | undefined {
  if (!isObject(decision) || !allowed.includes(decision.type))
    return `needs a "type" of ${allowed.join(" or ")}`;
  const { type, message, editedAction: edit } = decision;
  if (type === "edit" && !(isObject(edit) && typeof edit.name === "string" && isObject(edit.args))) {
    return 'needs an "editedAction" with a "name" and an object of "args"';
  }
  const needsMessage = type === "respond" || (type === "reject" && message !== undefined);
  return needsMessage && typeof message !== "string" ? 'needs a string as its "message"' : undefined;
}

/**
 * The payload that the middleware would have asked with for the calls as a resume value edits them, or nothing if
 * it edits none. A hand-written payload with `actionRequests` counts too, since its edits need the same guard.
 */
export function editedPayload(
  payload: unknown,
  value: unknown,
): { payload: unknown; changesTool: boolean } | undefined {
  if (!isObject(payload) || !isObject(value)) return undefined;
  const isBatch = Array.isArray(payload.actionRequests);
  if (!isBatch && payload.type !== "tool_approval") return undefined;

  // A decision goes with the call at its own index, so nothing may be filtered out of either list.
  const actions = [isBatch ? payload.actionRequests : payload].flat().map(fieldsOf);
  const edits = isBatch
    ? [value.decisions].flat().map((each) => fieldsOf(each).editedAction)
    : [value.edited_action];
  if (!edits.some(isObject)) return undefined;
  const edited = actions.map((action, index) => {
    const edit = edits[index];
    return isObject(edit) ? { ...action, name: edit.name, args: edit.args } : action;
  });
  return {
    payload: isBatch ? { ...payload, actionRequests: edited } : edited[0],
    changesTool: edited.some(({ name }, index) => name !== actions[index]?.name),
  };
}

function fieldsOf(value: unknown): JsonObject {
  return isObject(value) ? value : {};
}
