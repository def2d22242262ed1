import type { JsonObject } from "../../core/json.ts";
import type { TextInterrupts } from "../../graph/types.ts";
import { actionsIn, decisionsFor, isToolApproval } from "./approval-middleware.ts";
import { MARKUP_START } from "./ui-markup.ts";

const YES = /^(?:please,? +)?(?:yes|y|ok|okay|approved?|confirm(?:ed)?)(?:,? +please)?(?:\.|!+)?$/i;

/** What `textInterrupts: true` stands for. */
export const textApprovals: TextInterrupts = {
  toText(payload: unknown): string {
    const actions = requireActions(payload);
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
      requireActions(payload).map(() => given),
    );
  },
};

function requireActions(payload: unknown): JsonObject[] {
  if (isToolApproval(payload)) return actionsIn(payload);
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
