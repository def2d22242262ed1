import * as v from "valibot";
import type { Context } from "../context/context.ts";
import { invalidValue } from "../core/errors.ts";
import { readJson } from "../http/body.ts";
import { answerEntry, cancelEntry } from "../inbox/answer.ts";
import { findEntry, isAsker, pageOfEntries } from "../inbox/list.ts";
import type { InterruptResource } from "../openai/interrupt.ts";
import { decodePageQuery, itemList } from "../openai/responses/lists.ts";
import { optional, validate } from "../openai/validate.ts";
import { type Entry, STATUSES } from "../threads/inbox-entry.ts";

const filterQuery = v.object({ status: optional(v.picklist(STATUSES)), model: optional(v.string()) });

export async function list(context: Context, http: Request): Promise<object> {
  const query = new URL(http.url).searchParams;
  const page = { ...decodePageQuery(query), ...validate(filterQuery, Object.fromEntries(query)) };
  const entries = await pageOfEntries(context, page);
  return itemList(
    entries.map((entry) => toResource(context, entry)),
    page.limit,
  );
}

export async function retrieve(context: Context, _http: Request, id: string): Promise<object> {
  return toResource(context, await findEntry(context, id));
}

export async function answer(context: Context, http: Request, id: string): Promise<object> {
  const body = await readJson(http, context.limits);
  if (!("resume" in body)) throw invalidValue("resume", "Missing required parameter: 'resume'.");
  return toResource(context, await answerEntry(context, id, body.resume));
}

export async function cancel(context: Context, _http: Request, id: string): Promise<object> {
  return toResource(context, await cancelEntry(context, id));
}

function toResource(context: Context, entry: Entry): InterruptResource {
  const { answer, expiresAt, closedAt = 0 } = entry;
  const showsReply = isAsker(context, entry) && Date.now() < closedAt + context.retention.replaysMs;
  return {
    id: entry.id,
    object: "interrupt",
    model: entry.model,
    thread_id: entry.threadId,
    principal: entry.principalId,
    approvers: entry.approvers ?? "asker",
    payload: entry.payload,
    response_schema: entry.responseSchema ?? null,
    status: entry.status,
    created_at: toSeconds(entry.raisedAt),
    expires_at: expiresAt === undefined ? null : toSeconds(expiresAt),
    answer: answer ? { resume: answer.resume, by: answer.by, at: toSeconds(answer.at) } : null,
    reply: (showsReply ? entry.reply : undefined) ?? null,
  };
}

function toSeconds(ms: number): number {
  return Math.floor(ms / 1000);
}
