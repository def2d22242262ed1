import type { Context } from "../context/context.ts";
import { type ReadyRun, replay } from "../context/ready-run.ts";
import { isDisconnect } from "../core/async.ts";
import { closingEvents } from "../core/closing-events.ts";
import { fromFailure, isLeaseLost, isStoreUnavailable, NO_RETRY, toFailure } from "../core/errors.ts";
import type { Emit, Encoder, Outcome } from "../core/events.ts";
import type { Message } from "../core/messages.ts";
import type { RequestOptions } from "../core/request.ts";
import { causes, isOutageOrLeaseLost, publicError } from "../graph/failure.ts";
import type { Continues, Run } from "../graph/run.ts";
import { EventStream } from "../http/event-stream.ts";
import type { Changes } from "../storage/store.ts";
import { type Destination, finishRun, reportRun, runFailed, stopEvent } from "./finish.ts";
import type { KeyClaim } from "./idempotency.ts";
import { newRun } from "./new-run.ts";
import { openRun } from "./open.ts";

/** What a route knows of a request to create a reply, which is all that differs between the APIs. */
export interface Delivery<Reply> {
  options: RequestOptions;
  stream: boolean;
  /** It is not called if the request's `Idempotency-Key` has its result already. */
  prepare(): Prepared<Reply> | Promise<Prepared<Reply>>;
  encoder(write?: (frames: string) => void): Encoder<Reply>;
}

export interface Prepared<Reply> {
  messages: Message[];
  continues?: Continues;
  /**
   * The changes that store the reply, before the client is told that it is complete. A stream that broke off has no
   * outcome.
   */
  toStore?(reply: Reply, outcome: Outcome | undefined): Promise<Changes>;
}

/** Runs the graph for a client that is waiting, and gives its reply, whole or as a stream. */
export async function deliver<Reply>(
  context: Context,
  claim: KeyClaim,
  delivery: Delivery<Reply>,
): Promise<Reply | EventStream> {
  const { run, ready, toStore } = await open(context, claim, delivery).catch(async (error) => {
    await claim.letGo();
    throw error;
  });

  async function keep(encoder: Encoder<Reply>, outcome?: Outcome): Promise<void> {
    if (toStore) await context.session.commit(await toStore(encoder.reply(), outcome));
  }

  async function finish(encoder: Encoder<Reply>, emit?: Emit): Promise<void> {
    let isKeptWithTurn = false;
    const destination: Destination = {
      emit,
      async storeWithTurn(outcome) {
        if (!toStore) return {};
        isKeptWithTurn = true;
        // The client must not see a question before its pause is stored, so this reply has an encoder of its own.
        const unsent = delivery.encoder();
        for (const event of [...outcome.streamed, ...closingEvents(outcome)]) unsent.push(event);
        return toStore(unsent.reply(), outcome);
      },
      async end(events, outcome) {
        for (const event of events) encoder.push(event);
        if (!isKeptWithTurn) await keep(encoder, outcome);
      },
    };
    try {
      await claim.keep({ outcome: await finishRun(context, run, ready, destination) });
    } catch (error) {
      // A resume goes on from its checkpoints when it is repeated, but any other run would start its tools again.
      if (run.isResume || !run.hasStartedTool) await claim.letGo();
      else await claim.keep({ failure: toFailure(publicError(error) ?? runFailed(run)) });
      throw error;
    }
  }

  if (!delivery.stream) {
    const encoder = delivery.encoder();
    await finish(encoder).catch((error) => {
      throw wholeReplyError(context, run, error);
    });
    return encoder.reply();
  }

  let encoder: Encoder<Reply>;
  const heartbeat = (): void => encoder.push({ type: "heartbeat" });
  return streamReply(context, heartbeat, async (stream) => {
    encoder = delivery.encoder(stream.write);
    const emit: Emit = (event) => {
      encoder.push(event);
      return stream.backPressure();
    };
    try {
      await finish(encoder, emit);
    } catch (error) {
      encoder.push(stopEvent(context, error));
      // A chat UI refers to a stopped reply on its next turn, so that reply is stored too.
      if (![...causes(error)].some((cause) => isStoreUnavailable(cause) || isLeaseLost(cause))) {
        await keep(encoder).catch((unkept) => context.report(unkept));
      }
    }
    encoder.end();
  });
}

/** A stream whose frames `produce` writes. `onIdle` is called when it has been silent for `heartbeatMs`. */
export function streamReply(
  context: Context,
  onIdle: (stream: EventStream) => void,
  produce: (stream: EventStream) => Promise<void>,
): EventStream {
  const { abort } = context;
  const stream: EventStream = new EventStream({
    idleMs: context.service.heartbeatMs,
    onIdle: () => onIdle(stream),
    onCancel: () => abort.abort(),
  });
  // Some hosts signal a disconnect and never cancel the body. A resume must not wait for that reader.
  const closeIfGone = (): void => {
    if (isDisconnect(abort.signal.reason, abort.signal)) stream.close();
  };
  abort.signal.addEventListener("abort", closeIfGone);
  closeIfGone();

  context.hold(produce(stream).finally(() => stream.close()));
  return stream;
}

async function open<Reply>(
  context: Context,
  { first, stamp }: KeyClaim,
  { options, prepare }: Delivery<Reply>,
): Promise<{ run: Run; ready: ReadyRun; toStore: Prepared<Reply>["toStore"] }> {
  const { messages, continues, toStore }: Prepared<Reply> = first ? { messages: [] } : await prepare();
  const run = newRun(context, options, { id: stamp.id, messages, continues });
  if (first?.failure) {
    reportRun(context, run, "replayed");
    throw fromFailure(first.failure, NO_RETRY);
  }
  return { run, toStore, ready: first?.outcome ? replay(first.outcome) : await openRun(context, run) };
}

/**
 * Adds the `NO_RETRY` header, since a node can act without a tool. It is left out where a repeat is safe and either
 * helps, as after an outage, or would not be sent anyway, as after a 400.
 */
function wholeReplyError(context: Context, run: Run, error: unknown): unknown {
  if (isDisconnect(error, context.abort.signal)) return error;
  const needsNoHeader = publicError(error)?.status === 400 || isOutageOrLeaseLost(error);
  const isRepeatable = run.isResume || !run.hasInvokedGraph;
  if (isRepeatable && needsNoHeader) return error;
  const failure = context.report(error);
  return fromFailure(failure, { ...NO_RETRY, ...failure.headers });
}
