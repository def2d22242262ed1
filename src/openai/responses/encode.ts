import type { Encoder, RunEvent } from "../../core/events.ts";
import { type ErrorBody, errorBody } from "../errors.ts";
import { clientEventField } from "../frames.ts";
import { type EventWriter, isShort } from "./event-writer.ts";
import { isAside } from "./items.ts";
import { approvalRequestItem, mcpCallItem } from "./mcp-output.ts";
import { Output } from "./output.ts";
import { type ResponseResource, stampIdOf, toResponseError, toResponseUsage } from "./resource.ts";

/** The same events always give the same frames, which is how a background stream resumes anywhere. */
export class ResponsesEncoder implements Encoder<ResponseResource> {
  readonly #response: ResponseResource;
  readonly #events: EventWriter | undefined;
  readonly #output: Output;
  /** Items before this one were written by a process that died. */
  #firstKept = 0;
  #error: ErrorBody | undefined;

  constructor(initial: ResponseResource, events?: EventWriter) {
    this.#events = events;
    this.#output = new Output(stampIdOf(initial), events);
    this.#response = { ...initial, output: this.#output.items };
    this.#sendResponse("response.created");
    if (initial.status === "queued") this.#sendResponse("response.queued");
    this.#response.status = "in_progress";
    this.#sendResponse("response.in_progress");
  }

  push(event: RunEvent): void {
    switch (event.type) {
      case "text":
      case "reasoning":
      case "refusal":
        this.#output.addText(event.type, event.text);
        break;
      case "break":
        this.#output.addBreak();
        break;
      case "retract":
        this.#output.retract(event.paragraph);
        break;
      case "call":
        this.#output.addCall(event.id, event.declaredAs ?? { name: event.name });
        break;
      case "arguments":
        this.#output.addArguments(event.id, event.text);
        break;
      case "tool":
        this.#output.addTool(event.activity.id, mcpCallItem(event));
        break;
      case "approval":
        this.#output.addApprovalRequest(approvalRequestItem(event.request), event.request.token);
        break;
      case "citations":
        this.#output.addCitations(event);
        break;
      case "client":
        this.#events?.outline(this.#response, clientEventField(event.event));
        break;
      case "heartbeat":
        this.#keepAlive();
        break;
      case "restart":
        this.#output.restart();
        this.#firstKept = this.#output.items.length;
        break;
      case "finish":
        this.#finish(event);
        break;
      case "fail":
        this.#error = errorBody(event.error);
        this.#stop({ status: "failed", error: toResponseError(this.#error) });
        break;
      case "cancel":
        this.#stop({ status: "cancelled" });
        break;
    }
  }

  reply(): ResponseResource {
    return { ...this.#response, output: this.#output.items.slice(this.#firstKept) };
  }

  /** `response` is the final object, if one was stored. */
  end(response: ResponseResource = this.reply()): void {
    if (this.#error) this.#events?.error(this.#error);
    // The API has no event for a cancelled response.
    const type = response.status === "cancelled" ? "incomplete" : response.status;
    this.#events?.snapshot(`response.${type}`, response);
    this.#events?.done();
  }

  #finish({ usage, finishedAt, incomplete }: RunEvent & { type: "finish" }): void {
    // An empty message is added where there is none, or the Agents SDK would ask again without end.
    // One also follows a failed attempt, which as the last message would pass for a truncated answer.
    const last = this.reply().output.findLast((item) => !isAside(item));
    if (!last || (last.type === "message" && last.status === "incomplete")) {
      this.#output.addBreak();
      this.#output.addText("text", "");
    }
    const status = incomplete ? "incomplete" : "completed";
    this.#output.finish(status);
    Object.assign(this.#response, {
      status,
      usage: toResponseUsage(usage),
      completed_at: incomplete ? null : finishedAt,
      incomplete_details: incomplete ? { reason: incomplete } : null,
    });
  }

  /** Ends a run that failed or was cancelled. It sends no `done` events, on which a client would run a cut-off call. */
  #stop(fields: Partial<ResponseResource>): void {
    for (const item of this.#output.items) {
      if ("status" in item && item.status === "in_progress") item.status = "incomplete";
    }
    Object.assign(this.#response, { completed_at: null, incomplete_details: null }, fields);
  }

  /** An outline leaves out a long text, which OpenAI's stream helper would then forget, so a delta is sent instead. */
  #keepAlive(): void {
    const last = this.#output.items.at(-1);
    if (last && !isShort(last) && this.#output.sendEmptyDelta()) return;
    this.#events?.outline(this.#response);
  }

  #sendResponse(type: string): void {
    this.#events?.snapshot(type, this.#response);
  }
}
