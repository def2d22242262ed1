import type { Context } from "../context/context.ts";
import { notFound } from "../core/errors.ts";
import { decode, readOne } from "../storage/records.ts";
import { type Entry, entryKey, type Filter, labelsFor } from "../threads/inbox-entry.ts";
import { groupsOf, isApprover } from "../threads/interrupts/approvers.ts";

export function isAsker({ principal }: Context, entry: Entry): boolean {
  return principal.id === entry.principalId;
}

/** To anyone but its asker and its approvers, an entry does not exist. */
export async function findEntry(
  context: Context,
  id: string,
  param?: string,
): Promise<Entry & { position: number }> {
  const record = await readOne(context, entryKey(id));
  const entry = record && decode<Entry>(record);
  if (
    !record ||
    !entry?.approvers ||
    !(isAsker(context, entry) || isApprover(context.principal, entry.approvers))
  ) {
    throw notFound("interrupt", id, param);
  }
  return { ...entry, position: record.position };
}

/** Gives up to `limit` + 1 entries, so that the caller can tell whether another page follows. */
export async function pageOfEntries(
  context: Context,
  { after, limit, order, ...filter }: Filter & { after?: string | undefined; limit: number; order: string },
): Promise<Entry[]> {
  const { principal, session } = context;
  const start = after ? await findEntry(context, after, "after") : undefined;
  const page = { after: start?.position, limit: limit + 1, descending: order === "desc" };
  const records = await session.labelled(labelsFor(principal.id, groupsOf(principal), filter), page);
  return records.map((record) => decode<Entry>(record));
}
