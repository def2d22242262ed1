import type { ErrorBody } from "../errors.ts";
import { DONE, members, type Write } from "../frames.ts";
import type { Item } from "./items.ts";
import { progressOf, type ResponseResource } from "./resource.ts";

/** Numbers and frames the events of one Responses stream. */
export class EventWriter {
  readonly #write: Write;
  readonly #startingAfter: number;
  #sequence = 0;
  /** The JSON of the response's fields that no run changes. */
  #unchanging: string | undefined;

  /** Events up to `startingAfter` are numbered but not written: the client has them. */
  constructor(write: Write, startingAfter = -1) {
    this.#write = write;
    this.#startingAfter = startingAfter;
  }

  /** `fields` must not be empty. */
  send(type: string, fields: object): void {
    this.#send(start(type), members(fields));
  }

  /** Sends an event that carries the whole response. */
  snapshot(type: string, response: ResponseResource): void {
    this.#unchanging ??= members({ ...response, ...progressOf({}) });
    this.#send(start(type), `"response":{${this.#unchanging},${members(progressOf(response))}}`);
  }

  /** Sends `response.in_progress` again, as a heartbeat or to carry an extension. */
  outline(response: ResponseResource, extension?: object): void {
    this.send("response.in_progress", { response: outlineOf(response), ...extension });
  }

  /** Gives a function that sends one item's deltas. The fields that they share are serialised once. */
  deltas(type: string, fields: object): (delta: string) => void {
    const shared = `${start(type)}${members(fields)},"delta":`;
    return (delta) => this.#send(shared, JSON.stringify(delta));
  }

  error(error: ErrorBody): void {
    this.send("error", errorFields(error));
  }

  /** Ends a stream that could not be read to its end. It takes no number, so the client resumes where it was. */
  abort(error: ErrorBody): void {
    const sequence = Math.max(this.#sequence - 1, this.#startingAfter);
    this.#write(start("error") + members(errorFields(error)) + end(sequence));
    this.done();
  }

  done(): void {
    this.#write(DONE);
  }

  #send(opening: string, rest: string): void {
    const sequence = this.#sequence++;
    if (sequence > this.#startingAfter) this.#write(opening + rest + end(sequence));
  }
}

function start(type: string): string {
  return `event: ${type}\ndata: {"type":"${type}",`;
}

function end(sequence: number): string {
  return `,"sequence_number":${sequence}}\n\n`;
}

/** Some clients read an error event's own fields, and some its `error` object. */
function errorFields(error: ErrorBody): object {
  return { code: error.code, message: error.message, param: error.param, error };
}

/** The most characters of an unfinished item that an outline repeats. */
const MAX_REPEATED = 1000;

/**
 * A response without its bulk, for the events that must carry one though they say nothing about it.
 * The items keep their places: OpenAI's stream helper adopts this response, and looks later deltas up in it.
 */
export function outlineOf(response: ResponseResource): ResponseResource {
  const last = response.output.at(-1);
  const output = response.output.map((item) => (item === last && isShort(item) ? item : emptied(item)));
  return { ...response, instructions: null, tools: [], metadata: {}, output };
}

export function isShort(item: Item): boolean {
  if (item.type === "mcp_call") return item.arguments.length + (item.output?.length ?? 0) <= MAX_REPEATED;
  if (item.type === "function_call") return item.arguments.length <= MAX_REPEATED;
  const parts = item.type === "message" ? item.content : item.type === "reasoning" ? item.summary : [];
  return parts.every((part) => ("text" in part ? part.text.length : 0) <= MAX_REPEATED);
}

function emptied<Kind extends Item>(item: Kind): Kind {
  switch (item.type) {
    case "message":
      return {
        ...item,
        content: item.content.map((part) => ("text" in part ? { ...part, text: "" } : part)),
      };
    case "reasoning":
      return { ...item, summary: item.summary.map((part) => ({ ...part, text: "" })) };
    case "function_call":
      return { ...item, arguments: "" };
    case "mcp_call":
      return { ...item, arguments: "", output: null };
    default:
      return item;
  }
}
