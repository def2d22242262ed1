import { isObject, type JsonObject, objectsIn } from "../../core/json.ts";
import type { TextInterrupts } from "../../graph/types.ts";
import { MARKUP_START } from "./ui-markup.ts";

/** What we know of LangChain's approval middleware, which we never import. */
interface Approval {
  actions: JsonObject[];
  /** In its batched mode, the decisions that each action allows. Its per-call mode has a schema instead. */
  allowed?: unknown[][];
}

const YES = /^(?:please,? +)?(?:yes|y|ok|okay|approved?|confirm(?:ed)?)(?:,? +please)?(?:\.|!+)?$/i;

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

/** What `textInterrupts: true` stands for. */
export const textApprovals: TextInterrupts = {
  toText(payload: unknown): string {
    const { actions } = requireApproval(payload);
    const question =
      actions.length === 1 ? "May I run this tool?" : `May I run these ${actions.length} tools?`;
    return [question, ...actions.map(describe), "Reply **yes** to approve. Any other reply rejects."].join(
      "\n\n",
    );
  },

  toResume(reply: string, payload: unknown): unknown {
    const given = { approve: YES.test(reply), reason: reply };
    return decisionsFor(
      payload,
      requireApproval(payload).actions.map(() => given),
    );
  },
};

function requireApproval(payload: unknown): Approval {
  const approval = approvalOf(payload);
  if (approval) return approval;
  throw new Error(
    "`textInterrupts: true` covers only LangChain's approval middleware. For other interrupts, give it `{ toText, toResume }`.",
  );
}

/** A model wrote the arguments. In a code block they cannot hide themselves or pose as our words. */
function describe({ name, args }: JsonObject): string {
  const call = `${JSON.stringify(String(name)).slice(1, -1)} ${JSON.stringify(args ?? {}, null, 2)}`;
  // No line of JSON starts with a backtick, so nothing can end the block. A UI finds its own markup even there.
  const shown = call
    .replace(/[\p{Cf}\p{Co}\u2028\u2029]/gu, (hidden) => `\\u{${hexOf(hidden)}}`)
    .replace(MARKUP_START, (start) => `\\u${hexOf(start).padStart(4, "0")}`);
  return `\`\`\`\n${shown}\n\`\`\``;
}

function hexOf(character: string): string {
  return (character.codePointAt(0) as number).toString(16);
}
