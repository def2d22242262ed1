import type { Context } from "../context/context.ts";
import { ApiError, isLeaseLost, isStoreUnavailable } from "../core/errors.ts";
import type { Emit, RunEvent } from "../core/events.ts";
import type { JsonObject } from "../core/json.ts";
import { publicError } from "../graph/failure.ts";
import { keepsThreads } from "../graph/registry.ts";
import { announce, eventRecords } from "../notifications/event.ts";
import { decodeResponses } from "../openai/responses/decode.ts";
import { ResponsesEncoder } from "../openai/responses/encode.ts";
import { asQueued, type ResponseResource, stampIdOf } from "../openai/responses/resource.ts";
import { type Finished, finishedChanges } from "../responses/finish.ts";
import { resolveInput } from "../responses/input.ts";
import { readResponse, responseRecord, traceOf } from "../responses/responses.ts";
import { finishRun, stopEvent } from "../run/finish.ts";
import { newRun } from "../run/new-run.ts";
import { openRun } from "../run/open.ts";
import { Lease } from "../storage/lease.ts";
import { WAIT } from "../storage/waiting.ts";
import { deleteThread } from "../threads/erase.ts";
import { madeThreadId } from "../threads/keys.ts";
import { LogWriter, readLog } from "./event-log.ts";
import { bodyKey, type FoundJob, isJob, jobRecord, readJobRequest } from "./job-records.ts";

/** A try that an outage cuts short counts too, since it may be the run that brings the store down. */
const MAX_TAKEOVERS = 3;

/** How often a run asks whether it has been cancelled. */
const CANCEL_CHECK_MS = 750;

/**
 * Runs a background response to its end, unless it has ended. Gives `WAIT` if another process has it.
 * The request that created it passes `sentBody`, which has the credentials that the stored body lacks.
 */
export async function workOn(
  context: Context,
  responseId: string,
  sentBody?: JsonObject,
): Promise<undefined | typeof WAIT> {
  const found = await readResponse(context, responseId);
  if (!isJob(found)) return undefined;
  if (found.record.leased) return WAIT;

  const started: FoundJob = {
    ...found,
    response: { ...found.response, status: "in_progress" },
    job: { ...found.job, starts: found.job.starts + 1, resends: 0 },
  };
  return (await endJob(context, started, sentBody)) ? undefined : WAIT;
}

/**
 * Writes the job as `found` has it, leases it, and ends it: by running its graph, or as cancelled. Gives the
 * final response, or undefined if another request has changed the job. It throws only if the store fails.
 */
export async function endJob(
  caller: Context,
  found: FoundJob,
  sentBody?: JsonObject,
): Promise<ResponseResource | undefined> {
  // The run outlives the request that drives it, so it stops for a lost lease and not for a disconnect.
  const context = caller.as({ principal: caller.principal, headers: caller.headers });
  // A cancel takes the lease from a live run, which notices at its next renewal.
  const options = { abort: context.abort, noticeMs: CANCEL_CHECK_MS, steal: found.job.cancelled };
  const lease = await Lease.claim(context, jobRecord(context, found), found.record, options);
  if (!lease) return undefined;

  let response: ResponseResource | undefined;
  try {
    response = await endUnderLease(context, found, lease, sentBody);
  } catch (error) {
    await lease.letGo();
    if (!isLeaseLost(error)) throw error;
    // A process that took the job over needs its thread. After a cancel or a deletion, nobody does.
    if (isJob(await readResponse(context, found.response.id))) return undefined;
  }
  context.hold(erasePrivateThread(context, found.response));
  return response;
}

/** Logs this try's events after those of earlier tries, and stores the response that they add up to. */
async function endUnderLease(
  context: Context,
  { job, record, response: started }: FoundJob,
  lease: Lease,
  sentBody: JsonObject | undefined,
): Promise<ResponseResource> {
  const earlier = await readLog(context.session, record);
  const encoder = new ResponsesEncoder(asQueued(started));
  for (const event of earlier.events) encoder.push(event);
  const log = new LogWriter(lease, earlier.batches, (error) => context.abort.abort(error));

  const add: Emit = (event) => {
    encoder.push(event);
    return log.add(event);
  };

  async function end(events: RunEvent[], answered?: Omit<Finished, "response">): Promise<void> {
    log.stop();
    for (const event of events) encoder.push(event);
    const response = encoder.reply();
    const type = `response.${response.status}` as "response.completed";
    const ended = eventRecords(context, context.principal.id, { type, data: { id: response.id } });
    const put = [
      responseRecord(context, { response, trace: answered?.trace }),
      await log.close(events),
      ...ended,
    ];
    // It is one commit under the lease, so that a run that was cancelled adds nothing to its conversation.
    const changes = answered ? await finishedChanges(context, { ...answered, response }, put) : { put };
    await lease.release({ ...changes, remove: [bodyKey(context, response.id)] });
    announce(context, ended);
  }

  async function runGraph(): Promise<void> {
    const isTakeover = job.starts > 1;
    if (isTakeover) add({ type: "restart" });
    if (job.starts > 1 + MAX_TAKEOVERS) {
      const message = `The run was cut short ${job.starts - 1} times, and has been given up.`;
      throw new ApiError(500, message, { code: "server_error" });
    }
    const { input, body } = await readJobRequest(context, started.id);
    const request = decodeResponses(sentBody ?? body, context.limits);
    if (request.stream) log.keepAlive(context.service.heartbeatMs);

    const { messages, continues, history } = await resolveInput(context, request, input);
    const asker = await context.withClaims();
    const run = newRun(asker, request.options, {
      id: stampIdOf(started),
      messages,
      continues,
      background: true,
    });
    await finishRun(asker, run, await openRun(asker, run), {
      emit: request.stream ? add : undefined,
      answerOnly: isTakeover,
      end: (events, outcome) =>
        end(events, {
          input,
          outlived: history.outlived,
          origin: outcome.origin,
          trace: traceOf(started, outcome),
        }),
    });
  }

  try {
    await (job.cancelled ? end([{ type: "cancel" }]) : runGraph());
  } catch (error) {
    log.stop();
    // A lost lease or an outage is no fault of the run's, so the job is left for a later try.
    context.abort.signal.throwIfAborted();
    if (log.isClosed || isStoreUnavailable(publicError(error))) throw error;
    await end([stopEvent(context, error)]);
  }
  return encoder.reply();
}

/** A graph that keeps no threads had a thread only so that its run could be taken over. */
async function erasePrivateThread(context: Context, response: ResponseResource): Promise<void> {
  const model = context.service.graphs.get(response.model as string);
  if (!model || keepsThreads(model)) return;
  await deleteThread(context, model.id, madeThreadId(stampIdOf(response)));
}
