import type { FinalAnswer, Outcome, RunEvent } from "./events.ts";
import { isSameJson } from "./json.ts";

/** The events that take a client from what was streamed to the whole answer. */
export function closingEvents({ streamed, steps = [], answer, usage, finishedAt }: Outcome): RunEvent[] {
  const events = streamed.length === 0 ? [...steps] : [];
  const sent = paragraphs(streamed.length === 0 ? steps : streamed);
  const hasReasoning = streamed.length > 0 || steps.some(({ type }) => type === "reasoning");
  if (answer.reasoning && !hasReasoning) events.push({ type: "reasoning", text: answer.reasoning });
  const missing = missingText(sent, answer.text);
  if (missing[0]?.type === "text" && openIsRetracted(streamed)) events.push({ type: "break" });
  events.push(...missing);
  if (answer.citations?.length)
    events.push({ type: "citations", text: answer.text, citations: answer.citations });
  if (answer.refusal) events.push({ type: "refusal", text: answer.refusal });
  for (const event of missingCalls(streamed, answer)) events.push(event);
  for (const request of answer.approvals ?? []) events.push({ type: "approval", request });
  events.push({ type: "finish", usage, finishedAt, incomplete: answer.incomplete });
  return events;
}

export function withoutSpace(text: string): string {
  return text.replace(/\s+/g, "");
}

/** Whether the streamed text ends with `answer`, white space aside. An answer with no text does not count. */
export function endsWithAnswer(streamed: RunEvent[], answer: string): boolean {
  const wanted = withoutSpace(answer);
  return wanted !== "" && withoutSpace(paragraphs(streamed).join("")).endsWith(wanted);
}

/** The streamed text, split at its breaks. The last paragraph is the open one. A retracted one is empty. */
function paragraphs(events: RunEvent[]): string[] {
  const found = [""];
  for (const event of events) {
    if (event.type === "break") found.push("");
    else if (event.type === "text") found[found.length - 1] += event.text;
  }
  for (const event of events) if (event.type === "retract") found[event.paragraph] = "";
  return found;
}

function openIsRetracted(events: RunEvent[]): boolean {
  const retracted = events.filter((event) => event.type === "retract");
  return retracted.some(({ paragraph }) => paragraph === paragraphs(events).length - 1);
}

function missingText(sent: string[], answer: string): RunEvent[] {
  const open = sent.at(-1) ?? "";
  const all = sent.join("");
  if (answer === "" || answer === open) return [];
  if (all === "") return [{ type: "text", text: answer }];

  const rest = open.trim() === "" ? undefined : (restAfter(all, answer) ?? restAfter(open, answer));
  if (rest !== undefined) return rest === "" ? [] : [{ type: "text", text: rest }];
  if (withoutSpace(all).endsWith(withoutSpace(answer))) return [];
  // A schema may reorder the keys of the JSON that a model streamed, and sending both would spoil it.
  if (isSameJson(sent.findLast(Boolean) ?? "", answer)) return [];
  return [{ type: "break" }, { type: "text", text: answer }];
}

/** What `answer` adds to `sent`, if it begins with it, white space aside. */
function restAfter(sent: string, answer: string): string | undefined {
  if (answer.startsWith(sent)) return answer.slice(sent.length);
  const wanted = withoutSpace(sent);
  if (!withoutSpace(answer).startsWith(wanted)) return undefined;

  const visible = /\S/g;
  for (let count = 0; count < wanted.length; count++) visible.test(answer);
  const rest = answer.slice(visible.lastIndex);
  return sent.trimEnd() === sent && rest.trim() !== "" ? rest : rest.trimStart();
}

function* missingCalls(streamed: RunEvent[], { calls = [] }: FinalAnswer): Generator<RunEvent> {
  const opened = new Set(streamed.flatMap((event) => (event.type === "call" ? event.id : [])));
  const written = new Set(streamed.flatMap((event) => (event.type === "arguments" ? event.id : [])));
  for (const { id, name, declaredAs, arguments: text } of calls) {
    if (!opened.has(id)) yield { type: "call", id, name, declaredAs };
    if (!written.has(id)) yield { type: "arguments", id, text };
  }
}
