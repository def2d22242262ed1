import type { ClientEvent } from "../core/events.ts";

/** Takes whole server-sent events. */
export type Write = (frames: string) => void;

export const DONE = "data: [DONE]\n\n";

export const KEEP_ALIVE = ": keep-alive\n\n";

export function clientEventField(event: ClientEvent): object {
  return { langgraph_openai_serve: { schema_version: 1, event } };
}

/** An object's JSON without its braces. */
export function members(value: object): string {
  return JSON.stringify(value).slice(1, -1);
}
