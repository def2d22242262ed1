// A stored response is two records, itself and its input. Each is the parent of the one after it:
//
//   input 1 <- response 1 <- input 2 <- response 2
//
// So a chain grows linearly and is read in one round trip, and a poll or a reference to an output item
// does not read the input, which may be a whole conversation. The instructions and tools that a response
// echoes are a third record, outside the chain, since a client repeats them on every turn.

import type { Context } from "../context/context.ts";
import { notFound } from "../core/errors.ts";
import type { Outcome, ThreadRun } from "../core/events.ts";
import type { Identified } from "../openai/responses/items.ts";
import type { PageQuery } from "../openai/responses/lists.ts";
import type { ResponseResource } from "../openai/responses/resource.ts";
import { decode, encode, hasExpired, lifetime, readOne } from "../storage/records.ts";
import type { NewRecord, StoredRecord } from "../storage/store.ts";

export interface KeptResponse {
  response: ResponseResource;
  /** Present only while a background run has not finished. */
  job?: Job;
  trace?: Trace;
}

/** What a response's run has left elsewhere in the store, which must go when the response does. */
export interface Trace {
  model: string;
  thread?: ThreadRun | undefined;
  /** The record of the request's `Idempotency-Key`, and the id of the reply that it replays. */
  replay?: { key: string; replyId: string } | undefined;
}

export interface KeptInput {
  /** References are stored as the items that they named, so deleting those items loses nothing here. */
  items: Identified[];
  /** In a conversation, the position of the last item that the run saw. */
  conversationEnd?: number;
}

/** An unfinished background run. It holds no header or claim, since either could carry a credential. */
export interface Job {
  principalId: string;
  /** How often a process has started it. */
  starts: number;
  /** How often it has been sent to its queue again since it last started. */
  resends: number;
  cancelled?: boolean;
}

export interface FoundResponse extends KeptResponse {
  record: StoredRecord;
}

export function traceOf(
  { model }: ResponseResource,
  outcome: Outcome | undefined,
  replay?: Trace["replay"],
): Trace | undefined {
  const thread = outcome?.thread;
  return (thread || replay) && { model: String(model), thread, replay };
}

export function responseKey(context: Context, id: string): string {
  return context.key("response", id);
}

export function inputKey(context: Context, id: string): string {
  return context.key("item", id, "input");
}

function echoKey(context: Context, id: string): string {
  return context.key("item", id, "echo");
}

/** Whether the response has outlived its retention. An expired job has not: it is waiting to be continued. */
export function isPast({ job, record }: FoundResponse): boolean {
  return !job && hasExpired(record);
}

/** Decodes a response's record, which lacks the instructions and tools that the response echoes. */
export function toFound(record: StoredRecord): FoundResponse {
  return { ...decode<KeptResponse>(record), record };
}

export async function readResponse(context: Context, id: string): Promise<FoundResponse | undefined> {
  const keys = [responseKey(context, id), echoKey(context, id)];
  const records = await context.session.read(keys);
  const [record, echo] = keys.map((key) => records.find((candidate) => candidate.key === key));
  const found = record && toFound(record);
  if (!found || isPast(found)) return undefined;
  if (echo) Object.assign(found.response, decode(echo));
  return found;
}

export async function findResponse(context: Context, id: string): Promise<FoundResponse> {
  const found = await readResponse(context, id);
  if (!found) throw notFound("response", id);
  return found;
}

export function responseRecord(context: Context, { response, job, trace }: KeptResponse): NewRecord {
  return {
    key: responseKey(context, response.id),
    value: encode({ response: { ...response, instructions: null, tools: [] }, job, trace }),
    parent: inputKey(context, response.id),
    labels: context.labels,
    ttlMs: lifetime(context.retention.responsesMs),
  };
}

/** The records of a response's input and echo. They never change, and are removed with the response. */
export function requestRecords(context: Context, response: ResponseResource, input: KeptInput): NewRecord[] {
  const { id, previous_response_id: previous, instructions, tools } = response;
  const group = responseKey(context, id);
  const parent = previous ? responseKey(context, previous) : undefined;
  const own = { key: inputKey(context, id), value: encode(input), group, parent };
  if (instructions === null && tools.length === 0) return [own];
  return [own, { key: echoKey(context, id), value: encode({ instructions, tools }), group }];
}

export async function deleteResponse(context: Context, id: string): Promise<void> {
  const key = responseKey(context, id);
  if (!(await context.session.commit({ remove: [key] }, { key }))) throw notFound("response", id);
}

/** Gives one item more than `limit` if there is one, which shows that another page follows. */
export async function pageOfInput(
  context: Context,
  id: string,
  { after, limit, order }: PageQuery,
): Promise<Identified[]> {
  const [record] = await Promise.all([readOne(context, inputKey(context, id)), findResponse(context, id)]);
  if (!record) throw notFound("response", id);
  const { items } = decode<KeptInput>(record);
  if (order === "desc") items.reverse();
  const start = after ? items.findIndex((item) => item.id === after) + 1 : 0;
  if (after && start === 0) throw notFound("item", after, "after");
  return items.slice(start, start + limit + 1);
}

/** Whether the run stopped before the graph had answered, so that its output breaks off. */
export function wasStopped({ status }: ResponseResource): boolean {
  return status === "failed" || status === "cancelled";
}
