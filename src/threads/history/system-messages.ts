import { digest } from "../../core/ids.ts";
import type { Message } from "../../core/messages.ts";
import type { Received } from "./exchange.ts";
import type { Match } from "./fork-point.ts";
import { trimmed } from "./segments.ts";

/** Where a system message stands in the conversation. */
export interface Place {
  /** How many of the request's user messages come before it. */
  users: number;
  /** The role of the nearest message before it that is no system message. The first ones have none. */
  after?: "user" | "assistant" | "tool";
  /** If that is a tool result, the id of its call. */
  callId?: string;
}

/** How the system messages are to be laid out anew among the messages that the graph has. */
export interface Rearrangement {
  /** By slot, the places of those that do not stand among the new messages. */
  places: Map<number, Place>;
  /** How many of the request's user messages the graph has. */
  matched: number;
  /** How many of the graph's first system messages stay. */
  kept: number;
  /** The slots whose text the graph has already. */
  unchanged: number[];
}

interface SystemPlan {
  /** The system messages from before the new messages that the graph is to get. */
  earlier: Message[];
  /** The new messages, with a slot on each system message. */
  added: Message[];
  rearrangement: Rearrangement | undefined;
  record: Pick<Received, "systems" | "preamble" | "places">;
}

/**
 * Works out how the graph comes to have this request's system messages, where the request has them. Each gets
 * a slot, and replaces the one that was in it. That is enough unless one has moved, gone or been put between others.
 */
export function planSystemMessages(
  messages: Message[],
  from: number,
  { branch, matched, users }: Match<Received>,
  isOnlyNew: boolean,
): SystemPlan {
  const base = branch.at(-1);
  // A request with neither a history nor a prompt relies on the thread for both.
  const kept = base && isOnlyNew && messages[0]?.role !== "system" ? base.preamble : 0;
  const systems = base?.systems.slice(0, kept) ?? [];
  const places: string[] = [];
  const earlierPlaces = new Map<number, Place>();
  const earlier: (Message & { slot: number })[] = [];
  const added: Message[] = [];

  let place: Place = { users: 0 };
  for (const [index, message] of messages.entries()) {
    if (message.role !== "system") {
      const callId = message.role === "tool" ? message.callId : undefined;
      place = { users: place.users + Number(message.role === "user"), after: message.role, callId };
      if (index >= from) added.push(message);
      continue;
    }
    const slot = systems.push(digest(trimmed(message.content))) - 1;
    if (place.after) places.push(`${users - matched + place.users} ${place.callId ?? place.after}`);
    if (index < from) earlierPlaces.set(slot, place);
    (index < from ? earlier : added).push({ ...message, slot });
  }

  const preamble = systems.length - places.length;
  const record = { systems, preamble, places: places.length > 0 ? places : undefined };
  const isUnchanged = (slot: number): boolean => systems[slot] === base?.systems[slot];
  const standAsBefore =
    !base ||
    (preamble === base.preamble &&
      kept + earlier.length === base.systems.length &&
      places.slice(0, base.systems.length - preamble).every((each, index) => each === base.places?.[index]));
  if (standAsBefore) {
    const changed = earlier.filter(({ slot }) => !isUnchanged(slot));
    return { earlier: changed, added, rearrangement: undefined, record };
  }
  const unchanged = [...earlierPlaces.keys()].filter(isUnchanged);
  return { earlier, added, rearrangement: { places: earlierPlaces, matched, kept, unchanged }, record };
}
