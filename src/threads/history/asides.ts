import type { Message } from "../../core/messages.ts";
import { isInterruptCall } from "../interrupts/calls.ts";
import { readMarker, readWaitingMarker } from "../interrupts/marker.ts";
import { allTurns, type Thread } from "../state.ts";

/**
 * The history without the user messages that started no turn: answers in words, and what the person wrote
 * while a question waited for someone else.
 */
export function withoutAsides(thread: Thread, messages: Message[]): Message[] {
  const replies = messages.flatMap((message, at) =>
    message.role === "assistant" ? { at, ...questionIn(message) } : [],
  );
  if (!replies.some(({ form }) => form === "text" || form === "waiting")) return messages;

  const turnOf = new Map<string | undefined, unknown>();
  for (const { turn } of allTurns(thread)) for (const id of turn.replies) turnOf.set(id, turn);
  for (const id of thread.open?.asked ?? []) turnOf.set(id, thread.open);

  const asides = new Set<number>();
  for (const [index, { at, form, callId }] of replies.entries()) {
    const next = replies[index + 1];
    const turn = turnOf.get(callId);
    const staysInTurn = form === "text" || (form === "waiting" && turnOf.get(next?.callId) === turn);
    if (!turn || !next || !staysInTurn) continue;
    for (let between = at + 1; between < next.at; between++) asides.add(between);
  }
  return messages.filter(({ role }, at) => role !== "user" || !asides.has(at));
}

function questionIn({ content, calls }: Message & { role: "assistant" }): { form?: string; callId?: string } {
  const [call, text, waiting] = [
    calls.find(isInterruptCall),
    readMarker(content),
    readWaitingMarker(content),
  ];
  if (call) return { form: "call", callId: call.id };
  if (text) return { form: "text", callId: text.callId };
  return waiting ? { form: "waiting", callId: waiting.callId } : {};
}
