import { awaitAllCallbacks } from "@langchain/core/callbacks/promises";
import { follow } from "../core/async.ts";
import { ApiError } from "../core/errors.ts";
import { randomId } from "../core/ids.ts";
import type { Limits } from "../core/limits.ts";
import type { Principal } from "../core/request.ts";
import { publicError } from "../graph/failure.ts";
import type { Run } from "../graph/run.ts";
import { noteUse } from "../storage/activity.ts";
import { ownerLabel, type RecordKind, type Retention, recordKey } from "../storage/records.ts";
import type { StoreSession } from "../storage/store.ts";
import type { WaitUntil } from "./options.ts";
import type { Service } from "./service.ts";

/** Whom a context acts for. */
interface Caller {
  principal: Principal;
  /** Absent when no request of the principal's is behind the work. */
  headers?: Headers;
  /** Aborts when nobody wants the work any more. */
  signal?: AbortSignal;
}

/** What the contexts of one entry into the handler have in common. */
interface Shared {
  requestId: string;
  startedAt: number;
  waitUntil: WaitUntil | undefined;
  session?: StoreSession;
  /** How many pieces of work have been passed to `hold` and have not ended. */
  held: number;
  hasTraces: boolean;
}

/** One entry into the handler: a request, a queue's delivery or a round of housekeeping. */
export class Context {
  readonly service: Service;
  readonly #shared: Shared;
  readonly #caller: Caller | undefined;
  #abort: AbortController | undefined;

  /** A new entry acts for nobody until `as` names a principal. */
  static enter(service: Service, waitUntil: WaitUntil | undefined): Context {
    const requestId = `req_${randomId()}`;
    return new Context(service, {
      requestId,
      startedAt: performance.now(),
      waitUntil,
      held: 0,
      hasTraces: false,
    });
  }

  private constructor(service: Service, shared: Shared, caller?: Caller) {
    this.service = service;
    this.#shared = shared;
    this.#caller = caller;
  }

  /** The same entry, with the same request id and store session, acting for `caller`. */
  as(caller: Caller): Context {
    return new Context(this.service, this.#shared, caller);
  }

  /** Only a principal's id is stored, so without a request its other claims come from `background.principal`. */
  async withClaims(): Promise<Context> {
    if (this.headers) return this;
    const { id } = this.principal;
    const claims = await this.service.background?.principal?.(id);
    return this.as({ principal: { ...this.principal, ...claims, id }, signal: this.abort.signal });
  }

  get requestId(): string {
    return this.#shared.requestId;
  }

  get elapsedMs(): number {
    return Math.round(performance.now() - this.#shared.startedAt);
  }

  get principal(): Principal {
    if (!this.#caller) throw new Error("This context acts for nobody. Name a principal with `as`.");
    return this.#caller.principal;
  }

  get headers(): Headers | undefined {
    return this.#caller?.headers;
  }

  /** An empty header counts as none. */
  get idempotencyKey(): string | undefined {
    return this.headers?.get("idempotency-key") || undefined;
  }

  /** Stops the work that is done for the caller. It aborts by itself when the caller's signal does. */
  get abort(): AbortController {
    if (!this.#abort) {
      this.#abort = new AbortController();
      if (this.#caller?.signal) follow(this.#abort, this.#caller.signal);
    }
    return this.#abort;
  }

  get limits(): Limits {
    return this.service.limits;
  }

  get retention(): Retention {
    return this.service.retention;
  }

  get leaseMs(): number {
    return this.service.store.leaseMs;
  }

  get durable(): boolean {
    return this.service.store.durable;
  }

  /** Opened on first use, and closed when the last held work ends. */
  get session(): StoreSession {
    this.#shared.session ??= this.service.store.open();
    return this.#shared.session;
  }

  /** The key of one of the principal's records. */
  key(kind: RecordKind, ...parts: string[]): string {
    return recordKey(kind, this.principal.id, ...parts);
  }

  /** The labels for a record of the principal's that is in no group. */
  get labels(): string[] {
    return [ownerLabel(this.principal.id)];
  }

  /** Throws a 400 if the handler has no store. `need` says what asks for one, and how to do without. */
  requireStore(need: { what: string; param?: string; otherwise?: string }): void {
    if (this.service.hasStore) return;
    const fix = `give createHandler a \`store\`${need.otherwise ? `, or ${need.otherwise}` : ""}`;
    throw new ApiError(400, `This server has no store, which ${need.what} needs: ${fix}.`, {
      code: "unsupported_value",
      param: need.param,
    });
  }

  /**
   * Lets `beforeRun` refuse a new turn. Call it after the request's own checks, and before anything is written.
   * A run that loses a race for its thread comes here again, and the hook is not asked twice.
   */
  async admit(run: Run): Promise<void> {
    if (run.isAdmitted) return;
    await this.service.beforeRun?.(run.request);
    run.isAdmitted = true;
  }

  /** Keeps the store's session and the instance alive until `work` has ended, and reports its failure. */
  hold(work: Promise<unknown>): void {
    this.#shared.held++;
    const held = work.catch((error) => this.report(error)).then(() => this.#letGo());
    this.#shared.waitUntil?.(held);
  }

  /** Notes that a graph has run, whose traces must be sent before a serverless instance freezes. */
  expectTraces(): void {
    this.#shared.hasTraces = true;
  }

  /** Sends `onError` what a client may not see of an error, and gives what it may be told. */
  report(error: unknown): ApiError {
    const known = publicError(error);
    if (known?.cause !== undefined) this.#log(known.cause);
    if (known) return known;
    this.#log(error);
    return new ApiError(500, `The server had an error. Its log has the details, under ${this.requestId}.`, {
      code: "server_error",
    });
  }

  /** Calls one of the user's hooks, whose failure must not become the request's. */
  notify(hook: () => unknown): void {
    const call = async (): Promise<unknown> => hook();
    this.hold(call().catch((error) => console.error(`[${this.requestId}] A hook failed:`, error)));
  }

  #log(error: unknown): void {
    const { requestId } = this;
    const { onError } = this.service;
    if (onError) this.notify(() => onError(error, { requestId }));
    else console.error(`[${requestId}]`, error);
  }

  async #letGo(): Promise<void> {
    const shared = this.#shared;
    if (--shared.held > 0) return;
    if (shared.session) {
      await shared.session.close();
      noteUse(this.service.store);
    }
    if (!shared.waitUntil || !shared.hasTraces) return;
    await flushTraces(this.service).catch((error) =>
      console.error(`[${this.requestId}] Traces were not sent:`, error),
    );
  }
}

/** A LangSmith tracer, which may have a client of its own. */
interface Tracer {
  client?: { awaitPendingTraceBatches?(): Promise<void> };
}

async function flushTraces({ callbacks = [] }: Service): Promise<void> {
  await awaitAllCallbacks();
  const tracers = (Array.isArray(callbacks) ? callbacks : callbacks.handlers) as Tracer[];
  await Promise.allSettled(tracers.map((tracer) => tracer.client?.awaitPendingTraceBatches?.()));
}
