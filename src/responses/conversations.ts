import type { Context } from "../context/context.ts";
import { notFound } from "../core/errors.ts";
import { newStamp } from "../core/ids.ts";
import type { Identified } from "../openai/responses/items.ts";
import type { PageQuery } from "../openai/responses/lists.ts";
import { decode, encode, hasExpired, lifetime, readOne } from "../storage/records.ts";
import type { Bound, Changes, NewRecord, Page, StoredRecord } from "../storage/store.ts";
import type { Trace } from "./responses.ts";

export interface Conversation {
  id: string;
  object: "conversation";
  created_at: number;
  metadata: Record<string, string>;
}

/** Each item is a record of its own, in its conversation's group. */
export interface KeptItem {
  conversationId: string;
  item: Identified;
  /** It is set on the items that a run has added. */
  trace?: Trace;
}

export async function createConversation(
  context: Context,
  metadata: Record<string, string>,
  items: Identified[],
): Promise<Conversation> {
  const { id, created } = newStamp();
  const conversation: Conversation = {
    id: `conv_${id}`,
    object: "conversation",
    created_at: created,
    metadata,
  };
  await context.session.commit({
    put: [toRecord(context, conversation), ...itemRecords(context, conversation.id, items)],
  });
  return conversation;
}

export async function getConversation(context: Context, id: string): Promise<Conversation> {
  const [conversation] = await readConversations(context, [id]);
  if (!conversation) throw notFound("conversation", id);
  return conversation;
}

/** Gives those of the conversations that exist and have not expired. */
export async function readConversations(context: Context, ids: string[]): Promise<Conversation[]> {
  const records = await context.session.read(ids.map((id) => context.key("conversation", id)));
  return records.filter((record) => !hasExpired(record)).map((record) => decode<Conversation>(record));
}

export async function updateConversation(
  context: Context,
  id: string,
  metadata: Record<string, string>,
): Promise<Conversation> {
  const conversation = { ...(await getConversation(context, id)), metadata };
  await change(context, id, { put: [toRecord(context, conversation)] });
  return conversation;
}

export async function deleteConversation(context: Context, id: string): Promise<void> {
  await change(context, id, { remove: [context.key("conversation", id)] });
}

/** A page is small, because an item can hold a file. */
const ITEMS_IN_PAGE = 50;

export async function tracesOf(context: Context, id: string): Promise<Trace[]> {
  const traces = new Map<string, Trace>();
  let page: StoredRecord[] = [];
  do {
    const next = { after: page.at(-1)?.position, limit: ITEMS_IN_PAGE };
    page = await context.session.list(context.key("conversation", id), next);
    for (const { trace } of page.map((record) => decode<KeptItem>(record))) {
      if (trace) traces.set(JSON.stringify(trace), trace);
    }
  } while (page.length === ITEMS_IN_PAGE);
  return [...traces.values()];
}

export async function addItems(context: Context, id: string, items: Identified[]): Promise<void> {
  await getConversation(context, id);
  await change(context, id, appending(context, id, items));
}

/** If the conversation has been deleted meanwhile, these changes do nothing. */
export function appending(context: Context, id: string, items: Identified[], trace?: Trace): Changes {
  const ttlMs = lifetime(context.retention.conversationsMs);
  return {
    put: itemRecords(context, id, items, trace),
    extend: ttlMs === undefined ? undefined : { keys: [context.key("conversation", id)], ttlMs },
  };
}

/** The conversations that hold any of these items. */
export async function holdersOf(context: Context, items: Identified[]): Promise<string[]> {
  const records = await context.session.read(items.map((item) => context.key("item", item.id)));
  return records.map((record) => decode<KeptItem>(record).conversationId);
}

export async function getItem(context: Context, id: string, itemId: string): Promise<Identified> {
  const [record] = await Promise.all([findItem(context, id, itemId), getConversation(context, id)]);
  return decode<KeptItem>(record).item;
}

export async function deleteItem(context: Context, id: string, itemId: string): Promise<Conversation> {
  const [conversation, record] = await Promise.all([
    getConversation(context, id),
    findItem(context, id, itemId),
  ]);
  await change(context, id, { remove: [record.key] });
  return conversation;
}

/** Gives one item more than `limit` if there is one, which shows that another page follows. */
export async function pageOfItems(
  context: Context,
  id: string,
  { after, limit, order }: PageQuery,
): Promise<Identified[]> {
  await getConversation(context, id);
  const start = after ? await findItem(context, id, after, "after") : undefined;
  const page = { after: start?.position, limit: limit + 1, descending: order === "desc" };
  const records = await context.session.list(context.key("conversation", id), page);
  return records.map((record) => decode<KeptItem>(record).item);
}

/** A page of items, each with its position. Undefined if the conversation is gone. */
export async function historyOf(
  context: Context,
  id: string,
  page: Page,
  bound: Bound,
): Promise<{ item: Identified; position: number }[] | undefined> {
  const records = await context.session.list(context.key("conversation", id), page, bound);
  // If conversations never expire, finding an item proves that its conversation exists, and saves a read.
  const mayBeGone = records.length === 0 || Number.isFinite(context.retention.conversationsMs);
  if (mayBeGone && (await readConversations(context, [id])).length === 0) return undefined;
  return records.map((record) => ({ item: decode<KeptItem>(record).item, position: record.position }));
}

async function findItem(context: Context, id: string, itemId: string, param?: string): Promise<StoredRecord> {
  const record = await readOne(context, context.key("item", itemId));
  if (!record || decode<KeptItem>(record).conversationId !== id) throw notFound("item", itemId, param);
  return record;
}

async function change(context: Context, id: string, changes: Changes): Promise<void> {
  const exists = await context.session.commit(changes, { key: context.key("conversation", id) });
  if (!exists) throw notFound("conversation", id);
}

function toRecord(context: Context, conversation: Conversation): NewRecord {
  const ttlMs = lifetime(context.retention.conversationsMs);
  return {
    key: context.key("conversation", conversation.id),
    value: encode(conversation),
    ttlMs,
    labels: context.labels,
  };
}

function itemRecords(
  context: Context,
  conversationId: string,
  items: Identified[],
  trace?: Trace,
): NewRecord[] {
  const group = context.key("conversation", conversationId);
  return items.map((item) => ({
    key: context.key("item", item.id),
    value: encode({ conversationId, item, trace }),
    group,
  }));
}
