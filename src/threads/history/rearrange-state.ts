import {
  BaseMessage,
  HumanMessage,
  RemoveMessage,
  SystemMessage,
  ToolMessage,
} from "@langchain/core/messages";
import { REMOVE_ALL_MESSAGES } from "@langchain/langgraph";
import { isObject } from "../../core/json.ts";
import { compiledOf, type Runnable } from "../../graph/compiled.ts";
import { messagesIn } from "../../graph/content.ts";
import { INPUT_ID_PREFIX, SYSTEM_ID_PREFIX } from "../../graph/messages.ts";
import type { Place, Rearrangement } from "./system-messages.ts";

/**
 * Makes the input put its system messages in their places in a thread's state, and take the client's earlier
 * ones out. A reducer can only append or replace, so the input states the whole list again.
 */
export async function withSystemMessagesPlaced(
  input: unknown,
  { places, matched, kept, unchanged }: Rearrangement,
  graph: Runnable,
  readState: () => Promise<unknown>,
): Promise<unknown> {
  if (!isObject(input) || !Array.isArray(input.messages)) return input;
  if (!canRemoveMessages(graph)) {
    const known = new Set<number | undefined>(unchanged);
    return { ...input, messages: input.messages.filter((message) => !known.has(slotOf(message))) };
  }

  const old = messagesIn(await readState()).filter((message) => (slotOf(message) ?? -1) < kept);
  const placeOf = (message: unknown): Place | undefined => {
    const slot = slotOf(message);
    if (slot !== undefined) return places.get(slot);
    // An adapter has made this one itself, so it is taken for a prompt.
    return SystemMessage.isInstance(message) ? { users: 0 } : undefined;
  };
  const conversation = [...old, ...input.messages.filter((message) => !placeOf(message))];
  const indexOf = placeFinder(conversation, old.filter(isClientsUserMessage).length - matched);

  const gaps: unknown[][] = Array.from({ length: conversation.length + 1 }, () => []);
  for (const message of input.messages) {
    const place = placeOf(message);
    if (place) gaps[indexOf(place)]?.push(message);
  }
  const messages = gaps.flatMap((gap, index) => [...gap, ...conversation.slice(index, index + 1)]);
  return { ...input, messages: [removeAll(), ...messages] };
}

/**
 * Gives the index of the message that a place comes before. `offset` is how many more of the old user messages
 * the state has than the request. It is negative once a middleware has summarised some.
 */
function placeFinder(conversation: unknown[], offset: number): (place: Place) => number {
  const userIndexes: number[] = [];
  const resultEnds = new Map<string, number>();
  for (const [index, message] of conversation.entries()) {
    if (isClientsUserMessage(message)) userIndexes.push(index);
    if (ToolMessage.isInstance(message))
      resultEnds.set(`${userIndexes.length} ${message.tool_call_id}`, index + 1);
  }
  return ({ users, after, callId }) => {
    const before = offset + users;
    if (!after || before < 0) return 0;
    if (after === "user") return (userIndexes[before - 1] ?? -1) + 1;
    let index = resultEnds.get(`${before} ${callId}`) ?? userIndexes[before] ?? conversation.length;
    // Providers refuse anything between the results of one reply's calls.
    while (ToolMessage.isInstance(conversation[index])) index++;
    return index;
  };
}

function isClientsUserMessage(message: unknown): boolean {
  return HumanMessage.isInstance(message) && message.id?.startsWith(INPUT_ID_PREFIX) === true;
}

function slotOf(message: unknown): number | undefined {
  const id = BaseMessage.isInstance(message) ? message.id : undefined;
  return id?.startsWith(SYSTEM_ID_PREFIX) ? Number(id.slice(SYSTEM_ID_PREFIX.length)) : undefined;
}

/** A reducer of the user's own would keep the request to remove as one more message. */
function canRemoveMessages(graph: Runnable): boolean {
  const channel = compiledOf(graph).channels.messages?.fromCheckpoint([]);
  channel?.update([[removeAll()]]);
  return (channel?.get() as unknown[] | undefined)?.length === 0;
}

function removeAll(): RemoveMessage {
  return new RemoveMessage({ id: REMOVE_ALL_MESSAGES });
}
