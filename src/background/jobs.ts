import type { Context } from "../context/context.ts";
import type { BackgroundJob } from "../context/options.ts";
import { invalidValue, unsupportedValue } from "../core/errors.ts";
import type { ReplyStamp } from "../core/ids.ts";
import type { JsonObject } from "../core/json.ts";
import { findModel } from "../graph/registry.ts";
import type { ResponsesRequest } from "../openai/responses/decode.ts";
import { newResponse, type ResponseResource, responseId } from "../openai/responses/resource.ts";
import { keptInput, resolveInput } from "../responses/input.ts";
import { deleteResponse, type FoundResponse, findResponse, readResponse } from "../responses/responses.ts";
import { reportRun } from "../run/finish.ts";
import type { KeyClaim } from "../run/idempotency.ts";
import { newRun } from "../run/new-run.ts";
import { checkRun } from "../run/open.ts";
import { Lease } from "../storage/lease.ts";
import { hasExpired } from "../storage/records.ts";
import { pollUntilDone, WAIT } from "../storage/waiting.ts";
import { type FoundJob, isJob, jobRecord, storeJob } from "./job-records.ts";
import { endJob, workOn } from "./worker.ts";

/** Answers a request to create a background response, which a retry may find to exist already. */
export async function queueJob(
  context: Context,
  request: ResponsesRequest,
  claim: KeyClaim,
): Promise<ResponseResource> {
  const response =
    (await earlierResponse(context, request, claim)) ??
    (await createJob(context, request, claim.stamp).catch(async (error) => {
      await claim.letGo();
      throw error;
    }));
  await claim.keep({});
  return response;
}

/** The response that an earlier request with the same `Idempotency-Key` created, if one did. */
async function earlierResponse(
  context: Context,
  { options }: ResponsesRequest,
  { isRetry, first, stamp, letGo }: KeyClaim,
): Promise<ResponseResource | undefined> {
  if (!isRetry) return undefined;
  const found = await (first ? findResponse : readResponse)(context, responseId(stamp.id)).catch(
    async (error) => {
      await letGo();
      throw error;
    },
  );
  if (!found) return undefined;
  continueIfLapsed(context, found);
  reportRun(context, newRun(context, options, { id: stamp.id, messages: [], background: true }), "replayed");
  return found.response;
}

/** Checks the request, stores it as `queued`, and sets it going. */
async function createJob(
  context: Context,
  request: ResponsesRequest,
  stamp: ReplyStamp,
): Promise<ResponseResource> {
  const { options } = request;
  const model = findModel(context.service.graphs, options.model);
  if (!model.features.includes("background")) {
    throw unsupportedValue("background", `The model "${model.id}" does not run in the background.`);
  }
  context.requireStore({ what: "'background'", param: "background" });
  const input = await resolveInput(context, request);
  await checkRun(
    context,
    newRun(context, options, {
      id: stamp.id,
      messages: input.messages,
      continues: input.continues,
      background: true,
    }),
  );

  const response = newResponse(request, stamp, true);
  await storeJob(context, response, { input: keptInput(input, stamp.id), body: options.body });
  try {
    await dispatch(context, response.id, options.body);
  } catch (error) {
    // The client is told that it failed, so housekeeping must not run it after all.
    await deleteResponse(context, response.id);
    throw error;
  }
  return response;
}

async function dispatch(context: Context, responseId: string, sentBody?: JsonObject): Promise<void> {
  const { background } = context.service;
  if (background?.enqueue) await background.enqueue({ responseId, principalId: context.principal.id });
  else context.hold(workOn(context, responseId, sentBody));
}

/** Sets a run going again whose process has died, or whose message its queue has lost. */
export async function redispatch(context: Context, { record, response, job }: FoundJob): Promise<void> {
  if (context.service.background?.enqueue) {
    // Rewriting the record gives it a new lifetime, so that of many polls only one enqueues.
    const resent = jobRecord(context, { response, job: { ...job, resends: job.resends + 1 } });
    const lease = await Lease.claim(context, resent, record);
    if (!lease) return;
    await lease.release();
  }
  await dispatch(context, response.id);
}

/** A job's record expires when its process has died, or its queue has lost it. */
export function continueIfLapsed(context: Context, found: FoundResponse): void {
  if (isJob(found) && hasExpired(found.record)) context.hold(redispatch(context, found));
}

/** Takes a queue's delivery. A process that holds the run may be dead, so this waits until the run has ended. */
export async function runJob(context: Context, job: BackgroundJob): Promise<void> {
  // Given the queue's own envelope, it would find no such run, and report success.
  if (typeof job?.responseId !== "string" || typeof job.principalId !== "string") {
    throw new TypeError("`runBackground` takes what `enqueue` was given: `{ responseId, principalId }`.");
  }
  context.requireStore({ what: "a background run" });
  const owner = context.as({ principal: { id: job.principalId } });
  await pollUntilDone(() => workOn(owner, job.responseId));
}

export function cancelJob(context: Context, id: string): Promise<ResponseResource> {
  return pollUntilDone(async () => {
    const found = await findResponse(context, id);
    if (!found.response.background)
      throw invalidValue(undefined, "Only a background response can be cancelled.");
    if (!isJob(found)) return found.response;
    // Another request is cancelling it already, and is left to finish.
    if (found.job.cancelled && found.record.leased) return WAIT;
    return (await endJob(context, { ...found, job: { ...found.job, cancelled: true } })) ?? WAIT;
  }, context.abort.signal);
}
