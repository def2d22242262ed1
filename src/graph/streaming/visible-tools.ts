import type { ToolActivity } from "../../core/events.ts";
import { endingResults, type Message } from "../../core/messages.ts";
import { digestOfAction } from "../../core/native-approvals.ts";
import { METADATA } from "../../core/request.ts";
import type { Run } from "../run.ts";
import type { TokenOrder } from "./token-order.ts";
import { ToolTap } from "./tool-tap.ts";

/** How a client sees the graph's visible tools. */
export type ToolDisplay = "events" | "reasoning";

/** The most characters of a call's arguments or result in a line of reasoning. */
const LINE_LENGTH = 200;

/** Gives nothing if this client has no way to show them. */
export function toolDisplayOf(
  { model, request, dialect }: Run,
  isStreamed: boolean,
): ToolDisplay | undefined {
  if (dialect.serverLabel !== undefined) return "events";
  if (!isStreamed) return undefined;
  if (request.metadata[METADATA.events] === "v1") return "events";
  return model.definition.statusAsReasoning ? "reasoning" : undefined;
}

export function tapTools(
  { model, dialect, messages }: Run,
  display: ToolDisplay,
  order: TokenOrder,
): ToolTap {
  const { serverLabel } = dialect;
  const approvalOf = approvalFinder(messages);
  return new ToolTap(model.definition.visibleTools ?? [], (activity) => {
    if (display === "events")
      order.sayAlone({ type: "tool", activity, serverLabel, approvalId: approvalOf(activity) });
    else order.aside({ type: "reasoning", text: `${lineFor(activity)}\n\n` });
  });
}

/** Finds the approval, among those that end the request, which allowed a call. Each allows one call. */
function approvalFinder(messages: Message[]): (activity: ToolActivity) => string | undefined {
  const unused = endingResults(messages).flatMap(({ approval }) => (approval?.approve ? approval : []));
  const used = new Map<string, string | undefined>();
  return (activity) => {
    if (unused.length > 0 && activity.status === "in_progress") {
      const wanted = digestOfAction(activity);
      const at = unused.findIndex(({ actionDigest }) => actionDigest === wanted);
      if (at !== -1) used.set(activity.id, unused.splice(at, 1)[0]?.requestId);
    }
    return used.get(activity.id);
  };
}

function lineFor({ name, arguments: args, status, output = "" }: ToolActivity): string {
  switch (status) {
    case "in_progress":
      return `Calling ${name} with ${quoted(args)}`;
    case "completed":
      return output.trim() === "" ? `${name} finished.` : `${name} returned ${quoted(output)}`;
    case "failed":
      return `${name} failed.`;
    case "incomplete":
      return `${name} is waiting for an answer.`;
  }
}

/** Chat UIs render reasoning as Markdown. In a code span, a tool's text cannot load an image or end the block. */
function quoted(text: string): string {
  const characters = [...text.slice(0, 2 * LINE_LENGTH + 1).replace(/[\s`]+/g, " ")];
  const start = characters.slice(0, LINE_LENGTH).join("").replaceAll("<", "<\u200b");
  return `\`${start.trim()}${characters.length > LINE_LENGTH ? "…" : ""}\``;
}
