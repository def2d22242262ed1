import { Validator } from "@langchain/core/utils/json_schema";
import { hasProtoKey, type JsonObject, looksSerialized } from "../../core/json.ts";
import type { ToolCall } from "../../core/messages.ts";
import { INTERRUPT_TOOL } from "../../core/request.ts";
import type { Approvers } from "../../graph/types.ts";
import type { Site } from "../checkpoints/layout.ts";
import type { TaskEnd } from "../checkpoints/progress.ts";
import { decisionsProblem } from "./approval-middleware.ts";
import { callIdOf } from "./calls.ts";

/** An interrupt as a client was shown it. */
export interface Question {
  /**
   * This is a digest of the payload too, because a restarted node can ask something else under the same
   * interrupt id.
   */
  callId: string;
  interruptId: string;
  payload: unknown;
  responseSchema?: JsonObject;
  site: Site;
  /** Whether it was asked in place of a question that had changed by the time of its answer. */
  isReplacement?: boolean;
  /** It is set if the graph has `approvers` or an `interruptTimeout`. Times are in milliseconds. */
  raised?: { at: number; threadId: string; approvers?: Approvers; expiresAt?: number };
}

export function isForAsker({ raised }: Question): boolean {
  return !Array.isArray(raised?.approvers);
}

export function isPastDeadline({ raised }: Question): boolean {
  return raised?.expiresAt !== undefined && raised.expiresAt <= Date.now();
}

export function asksTheSame(one: Question, other: Question): boolean {
  return callIdOf(one.interruptId, one.payload) === callIdOf(other.interruptId, other.payload);
}

/**
 * A node that asks the same thing twice would give both questions one id. In the inbox, the second would then
 * overwrite the first one's decision, and take a repeat of its answer.
 */
export function withOwnId(question: Question, asked: Question[]): Question {
  const { callId, interruptId, payload, site } = question;
  const isAskedAgain = asked.some(
    (each) => each.raised && each.callId === callId && each.site.answers < site.answers,
  );
  return isAskedAgain
    ? { ...question, callId: callIdOf(`${interruptId} ${site.answers}`, payload) }
    : question;
}

/** `paused` lists each task that asked before the tasks around it, which pass the same interrupt on. */
export function toQuestions(paused: TaskEnd[], before: Question[]): Question[] {
  const questions = new Map<string, Question>();
  for (const { interrupts, namespace, taskId, answers } of paused) {
    for (const interrupt of interrupts) {
      const { id, value } = interrupt;
      if (!id)
        throw new Error("The graph paused without an interrupt id. Use `interrupt()`, not `NodeInterrupt`.");
      if (questions.has(id)) continue;
      const interruptId = distinctId(id, answers, before);
      const payload: unknown = JSON.parse(JSON.stringify(value) ?? "null");
      const callId = callIdOf(interruptId, payload);
      const responseSchema = (interrupt as { response_schema?: JsonObject }).response_schema;
      const site = { namespace, taskId, answers };
      questions.set(id, { callId, interruptId, payload, responseSchema, site });
    }
  }
  return [...questions.values()];
}

/** Before 1.7, LangGraph gives all of a task's questions one id. Each after the first then gets its number added. */
function distinctId(id: string, answers: number, before: Question[]): string {
  const namesake = before.find((question) => resumeIdOf(question) === id);
  if (namesake?.site.answers === answers) return namesake.interruptId;
  return namesake && answers > 0 ? `${id}.${answers}` : id;
}

/** The id under which LangGraph takes the question's answer. */
export function resumeIdOf({ interruptId }: Question): string {
  return interruptId.replace(/\.\d+$/, "");
}

export function toCall(question: Question, threadId: string): ToolCall {
  return {
    id: question.callId,
    name: INTERRUPT_TOOL,
    arguments: JSON.stringify({
      version: 1,
      kind: "hitl.interrupt",
      thread_id: threadId,
      interrupt_id: question.interruptId,
      payload: question.payload,
      response_schema: question.responseSchema,
    }),
  };
}

export type Checked = { value: unknown } | { problem: string };

/** A node keeps the first value that it takes, so one that cannot fit must never reach it. */
export function checkResumeValue(value: unknown, { payload, responseSchema }: Question): Checked {
  if (looksSerialized(value)) return { problem: `an object with "lc" and "type" is reserved for LangChain` };
  if (hasProtoKey(value)) return { problem: `the key "__proto__" is not allowed` };
  const problem = responseSchema ? schemaProblem(responseSchema, value) : decisionsProblem(payload, value);
  return problem === undefined ? { value } : { problem };
}

function schemaProblem(schema: object, value: unknown): string | undefined {
  let errors: { keyword: string; instanceLocation: string; error: string }[];
  try {
    ({ errors } = new Validator(structuredClone(schema), "2020-12").validate(value));
  } catch {
    // A pattern that this validator cannot compile is left to the graph's own schema.
    return undefined;
  }
  if (errors.length === 0) return undefined;
  // A union has a fault for each member, and we cannot tell which member the client meant.
  const isUnion = errors.some(({ keyword }) => keyword === "anyOf" || keyword === "oneOf");
  const fault = isUnion ? undefined : errors.findLast(({ keyword }) => keyword !== "false");
  const detail = fault && ` (at ${fault.instanceLocation.slice(0, 100)}: ${fault.error.slice(0, 300)})`;
  return `it does not match the call's response_schema${detail ?? ""}`;
}
