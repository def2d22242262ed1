import type { Context } from "../context/context.ts";
import { type Identified, withoutFailedAttempts } from "../openai/responses/items.ts";
import { type ResponseResource, stampIdOf } from "../openai/responses/resource.ts";
import { lifetime } from "../storage/records.ts";
import type { Changes, NewRecord } from "../storage/store.ts";
import { appending, holdersOf } from "./conversations.ts";
import { type KeptInput, type Trace, wasStopped } from "./responses.ts";

export interface Finished {
  response: ResponseResource;
  input: KeptInput;
  /** The keys of earlier records in its chain that would expire before this response does. */
  outlived: string[];
  /** The reply that first carried this output, if it is a replay. */
  origin?: string;
  trace?: Trace;
}

/** A chain is renewed for a little longer than it needs, so that it is not rewritten on every turn. */
const CHAIN_SLACK = 1.03;

/** The one commit that ends a response: it writes its `own` records, and adds to its conversation or renews its chain. */
export async function finishedChanges(
  context: Context,
  finished: Finished,
  own: NewRecord[],
): Promise<Changes> {
  const { response, outlived } = finished;
  if (response.conversation && !wasStopped(response)) {
    const { id } = response.conversation;
    const { put = [], extend } = appending(
      context,
      id,
      await newItems(context, id, finished),
      finished.trace,
    );
    return { put: [...own, ...put], extend };
  }
  const ttlMs = lifetime(context.retention.responsesMs * CHAIN_SLACK);
  return { put: own, extend: ttlMs && outlived.length > 0 ? { keys: outlived, ttlMs } : undefined };
}

/** The items to append. A replay appends none to a conversation that already has its turn. */
async function newItems(context: Context, conversationId: string, finished: Finished): Promise<Identified[]> {
  const { response, input, origin } = finished;
  const items = [input.items, response.output].flatMap(withoutFailedAttempts);
  const own = stampIdOf(response);
  if (origin === undefined || origin === own) return items;

  const asFirst = items.map((item) => ({ ...item, id: item.id.replace(own, origin) }));
  const holders = await holdersOf(context, asFirst);
  // The first reply may be about to write these items. Using its ids makes the two writes one set, not two.
  if (holders.length === 0) return asFirst;
  return holders.includes(conversationId) ? [] : items;
}
