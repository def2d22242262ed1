import type { Context } from "../context/context.ts";
import type { RunRecord } from "../context/options.ts";
import type { ReadyRun, RunOutput } from "../context/ready-run.ts";
import { isDisconnect } from "../core/async.ts";
import { closingEvents } from "../core/closing-events.ts";
import { ApiError, isLeaseLost, toFailure } from "../core/errors.ts";
import type { Emit, Outcome, RunEvent } from "../core/events.ts";
import { REPLY_ID_PREFIX } from "../core/ids.ts";
import { causes, isOutageOrLeaseLost, publicError } from "../graph/failure.ts";
import type { Run } from "../graph/run.ts";

/** Where a run's output goes: to a client that is waiting, or to a background response's log. */
export interface Destination extends RunOutput {
  /** For a graph that goes on from the middle of its work: of its text, only the final answer is sent. */
  answerOnly?: boolean;
  /** Takes the events that complete the reply, and stores it. */
  end(events: RunEvent[], outcome: Outcome): Promise<void>;
}

/** Takes an opened run to its end, in the foreground or the background, and tells `onRun` how it went. */
export async function finishRun(
  context: Context,
  run: Run,
  ready: ReadyRun,
  { emit, storeWithTurn, answerOnly, end }: Destination,
): Promise<Outcome> {
  context.expectTraces();
  let timeToFirstTokenMs: number | undefined;
  const timedEmit: Emit = (event) => {
    if (event.type !== "client") {
      if (answerOnly) return undefined;
      if (event.type !== "tool") timeToFirstTokenMs ??= context.elapsedMs;
    }
    return emit?.(event);
  };

  context.service.running.add(run);
  try {
    const outcome = await ready({ emit: emit && timedEmit, storeWithTurn });
    await end(closingEvents(answerOnly ? { ...outcome, streamed: [] } : outcome), outcome);
    reportRun(context, run, nameOf(outcome), timeToFirstTokenMs);
    return outcome;
  } catch (error) {
    const isUnwanted = isDisconnect(error, run.callerSignal);
    reportRun(context, run, isUnwanted || isLeaseLost(error) ? "cancelled" : "failed", timeToFirstTokenMs);
    throw isUnwanted ? error : unrepeatable(run, error);
  } finally {
    context.service.running.delete(run);
  }
}

/** The event that ends a reply after `error`. */
export function stopEvent(context: Context, error: unknown): RunEvent {
  if (isDisconnect(error, context.abort.signal)) return { type: "cancel" };
  return { type: "fail", error: toFailure(context.report(error)) };
}

export function reportRun(
  context: Context,
  run: Run,
  outcome: RunRecord["outcome"],
  timeToFirstTokenMs?: number,
): void {
  const { onRun } = context.service;
  if (!onRun) return;
  const { requestId, request, background, threadId, callsWithUnknownUsage } = run;
  const record: RunRecord = {
    requestId,
    responseId: REPLY_ID_PREFIX[request.api] + run.id,
    threadId,
    api: request.api,
    model: request.model,
    principal: request.principal.id,
    stream: request.body.stream === true,
    background,
    outcome,
    timeToFirstTokenMs,
    durationMs: context.elapsedMs,
    // These are copies, because a model call that was left running may still report.
    usage: { ...run.usage },
    usageByModel: Object.fromEntries(Array.from(run.usageByModel, ([name, usage]) => [name, { ...usage }])),
    callsWithUnknownUsage,
  };
  context.notify(() => onRun(record, request.principal));
}

/** The error for a run that must not be sent again unseen. SDKs retry a 409, 429 or 5xx, but none retries a 400. */
export function runFailed({ requestId }: { requestId: string }, cause?: unknown): ApiError {
  const reason = publicError(cause)?.message;
  const message =
    `The run failed, and may already have acted, so check before you send it again. ${reason ? `(${reason}) ` : ""}` +
    `The server's log has the details, under ${requestId}.`;
  return new ApiError(400, message, { code: "run_failed", cause });
}

/** Turns an error into `run_failed` if a client's automatic retry could repeat an action. */
function unrepeatable(run: Run, error: unknown): unknown {
  if (!run.isResume && !run.hasStartedTool) return error;
  const known = publicError(error);
  if (isOutageOrLeaseLost(error)) {
    // A resume or a background run has checkpoints, from which the next try goes on.
    return run.isResume || run.background ? error : runFailed(run, error);
  }
  const isGraphsOwn = [...causes(error)].some((cause) => cause instanceof ApiError);
  return isGraphsOwn || known?.status === 400 ? error : runFailed(run, error);
}

function nameOf({ replayed, paused, answer }: Outcome): RunRecord["outcome"] {
  if (replayed) return "replayed";
  if (paused) return "paused";
  return answer.incomplete ? "incomplete" : "completed";
}
