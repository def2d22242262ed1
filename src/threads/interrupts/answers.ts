import { type ApiError, invalidValue } from "../../core/errors.ts";
import { digest } from "../../core/ids.ts";
import { isObject, parseJson } from "../../core/json.ts";
import type { Limits } from "../../core/limits.ts";
import { type ToolResult, textOf } from "../../core/messages.ts";
import type { GivenApproval } from "../../core/native-approvals.ts";
import { INTERRUPT_TOOL } from "../../core/request.ts";

/** A client's answer to one question. */
export interface GivenAnswer {
  callId: string;
  /** A repeat of the answer, by the same route, has the same digest. */
  digest: string;
  /**
   * What was sent: a resume value, the user's words or `GivenApproval`s. In an answer that is on record, it is the
   * resume value.
   */
  value: unknown;
  isNative?: boolean;
  param: string;
  /** How it came, if not in the asker's conversation. */
  via?: "inbox" | "timeout";
  /** The principal who gave it, if not the asker. */
  by?: string;
  /** When it was recorded, in milliseconds. */
  at?: number;
}

export function toAnswers(results: ToolResult[], limits: Limits): GivenAnswer[] {
  const answers = new Map<string, GivenAnswer>();
  const callAnswers = results.flatMap((result) => (result.approval ? [] : callAnswer(result, limits)));
  for (const answer of [...callAnswers, ...nativeAnswers(results)]) {
    if ((answers.get(answer.callId) ?? answer).digest !== answer.digest) throw answeredTwice(answer.param);
    answers.set(answer.callId, answer);
  }
  return [...answers.values()];
}

function callAnswer({ callId, content, params }: ToolResult, limits: Limits): GivenAnswer {
  const value = resumeValue(textOf(content), params.content, limits);
  return { callId, digest: digest("resume", value), value, param: params.content };
}

/** The approvals for one question's actions together make its answer. */
function nativeAnswers(results: ToolResult[]): GivenAnswer[] {
  const batches = new Map<string, { param: string; byIndex: Map<number, GivenApproval> }>();
  for (const { callId, approval, params } of results) {
    if (!approval) continue;
    const batch = batches.get(callId) ?? { param: params.content, byIndex: new Map() };
    if ((batch.byIndex.get(approval.index) ?? approval).approve !== approval.approve)
      throw answeredTwice(params.content);
    batches.set(callId, batch);
    batch.byIndex.set(approval.index, approval);
  }
  return Array.from(batches, ([callId, { param, byIndex }]) => {
    const approvals = [...byIndex.values()].sort((a, b) => a.index - b.index);
    // A reason does not count, because clients leave it out when they send a denial again.
    const decisions = approvals.map(({ index, approve }) => [index, approve]);
    return { callId, digest: digest("approvals", decisions), value: approvals, isNative: true, param };
  });
}

function answeredTwice(param: string): ApiError {
  return invalidValue(param, "The request answers one interrupt in two different ways.");
}

function resumeValue(text: string, param: string, limits: Limits): unknown {
  let problem =
    " For a client's own Approve and Deny, give the graph `nativeApprovals: true`, and leave this tool undeclared.";
  try {
    const result = parseJson(text, limits);
    if (isObject(result) && Object.keys(result).join() === "resume") return result.resume;
  } catch (error) {
    if (error instanceof RangeError) problem = ` This one ${error.message}.`;
  }
  throw invalidValue(
    param,
    `The result of a ${INTERRUPT_TOOL} call must be {"resume": <any JSON>}.${problem}`,
  );
}
