import type { Context } from "../context/context.ts";
import { ApiError, notFound } from "../core/errors.ts";
import type { Limits } from "../core/limits.ts";
import { type Identified, type InputEntry, type Item, ownerOfItem } from "../openai/responses/items.ts";
import { responseId } from "../openai/responses/resource.ts";
import { decode, kindOf } from "../storage/records.ts";
import type { HardLimit } from "../storage/store.ts";
import { type KeptItem, readConversations } from "./conversations.ts";
import { historyBound } from "./history.ts";
import { inputKey, isPast, type KeptInput, responseKey, toFound } from "./responses.ts";

/** Replaces each `item_reference` with the item that it names. */
export async function expandReferences(
  context: Context,
  entries: InputEntry[],
  param: string,
  limits: Limits,
): Promise<(Item | undefined)[]> {
  const { bodyBytes } = limits;
  const ids = entries.flatMap((entry) => (entry?.type === "item_reference" ? entry.id : []));
  const found = await findItems(
    context,
    ids,
    historyBound(limits, param, "Refer only to what the model still needs."),
  );

  let size = 0;
  return entries.map((entry, index) => {
    if (entry?.type !== "item_reference") return entry;
    const item = found.get(entry.id);
    if (!item) throw notFound("item", entry.id, `${param}[${index}].id`);
    // A small body could otherwise name one large item thousands of times.
    size += JSON.stringify(item).length;
    if (size <= bodyBytes) return item;
    const message = `The items that '${param}' refers to are larger than ${bodyBytes} bytes.`;
    throw new ApiError(413, message, { code: "request_too_large", param });
  });
}

/** One round trip for the output of responses. Their inputs and conversations, seldom named, cost another. */
async function findItems(
  context: Context,
  ids: string[],
  bound: HardLimit,
): Promise<Map<string, Identified>> {
  const found = new Map<string, Identified>();
  const add = (items: Identified[]): void => {
    for (const item of items) found.set(item.id, item);
  };
  const read = async (keys: string[]) =>
    keys.length > 0 ? context.session.read([...new Set(keys)], bound) : [];
  const ownerOf = (id: string): string => responseId(ownerOfItem(id) ?? "");

  const records = await read(
    ids.flatMap((id) => [context.key("item", id), responseKey(context, ownerOf(id))]),
  );
  const responses = records
    .filter(({ key }) => kindOf(key) === "response")
    .map(toFound)
    .filter((response) => !isPast(response));
  for (const { response } of responses) add(response.output);

  const copies = records
    .filter(({ key }) => kindOf(key) === "item")
    .map((record) => decode<KeptItem>(record))
    .filter(({ item }) => !found.has(item.id));
  if (copies.length > 0) {
    const holders = await readConversations(
      context,
      copies.map((copy) => copy.conversationId),
    );
    const live = new Set(holders.map(({ id }) => id));
    add(copies.filter((copy) => live.has(copy.conversationId)).map(({ item }) => item));
  }

  const wanted = new Set(ids.filter((id) => !found.has(id)).map(ownerOf));
  const owners = responses.map(({ response }) => response.id).filter((id) => wanted.has(id));
  for (const record of await read(owners.map((id) => inputKey(context, id))))
    add(decode<KeptInput>(record).items);
  return found;
}
