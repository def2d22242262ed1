import type { Context } from "../context/context.ts";
import { ApiError, invalidValue, notFound, quote, runBusy } from "../core/errors.ts";
import type { Limits } from "../core/limits.ts";
import type { ResponsesRequest } from "../openai/responses/decode.ts";
import { type Item, withoutFailedAttempts } from "../openai/responses/items.ts";
import type { ResponseResource } from "../openai/responses/resource.ts";
import { decode, kindOf } from "../storage/records.ts";
import type { Bound, HardLimit, StoredRecord } from "../storage/store.ts";
import { historyOf } from "./conversations.ts";
import { type FoundResponse, isPast, type KeptInput, responseKey, toFound, wasStopped } from "./responses.ts";
import { fromTurnStart, Truncation, withoutStrayResults } from "./truncation.ts";

/** What stands in front of a request's input. */
export interface History {
  items: Item[];
  conversationEnd?: number;
  /** The thread on which the chain last ran, with the model of this request. */
  threadId?: string;
  /** The chain's records that would expire before a response stored now. */
  outlived: string[];
}

export const NO_HISTORY: History = { items: [], outlived: [] };

const TRUNCATE = 'Send truncation: "auto" to drop the oldest turns, or start afresh.';

/** Refuses a read of stored items that would fill an instance's memory. `fix` ends the error's message. */
export function historyBound({ historyBytes }: Limits, param: string, fix: string): HardLimit {
  const message =
    `What '${param}' refers to is stored in more than ${historyBytes} bytes, which is the limit ` +
    `(\`limits.historyBytes\`). ${fix}`;
  return {
    maxBytes: historyBytes,
    error: () => new ApiError(413, message, { code: "request_too_large", param }),
  };
}

/** `accepted` is for a run that starts later: it gets the history as it was when its request came. */
export async function loadHistory(
  context: Context,
  { previousResponseId, conversationId, input, truncation, options }: ResponsesRequest,
  limits: Limits,
  accepted?: KeptInput,
): Promise<History> {
  const id = previousResponseId ?? conversationId;
  if (!id) return NO_HISTORY;
  const param = previousResponseId ? "previous_response_id" : "conversation";
  const bound =
    truncation === "auto" ? new Truncation(limits.historyBytes) : historyBound(limits, param, TRUNCATE);
  const history = previousResponseId
    ? await chainHistory(context, id, bound, {
        limits,
        model: options.model,
        isAccepted: accepted !== undefined,
      })
    : await conversationHistory(context, id, limits, bound, accepted?.conversationEnd);
  if (!history) throw notFound("conversation", id, param);

  const excess = history.items.length + input.length - limits.messages;
  if (excess > 0 && truncation !== "auto") {
    throw invalidValue(
      param,
      `With its history, the input has more than ${limits.messages} items, which is the limit. ${TRUNCATE}`,
    );
  }
  const isTruncated = excess > 0 || (bound instanceof Truncation && bound.wasCut);
  const items = isTruncated ? fromTurnStart(history.items.slice(Math.max(0, excess)), input) : history.items;
  return { ...history, items: isTruncated || conversationId ? withoutStrayResults(items) : items };
}

/** The newest items, up to the position `end`. Undefined if the conversation is gone. */
async function conversationHistory(
  context: Context,
  id: string,
  limits: Limits,
  bound: Bound,
  end?: number,
): Promise<History | undefined> {
  const page = {
    after: end === undefined ? undefined : end + 1,
    limit: limits.messages + 1,
    descending: true,
  };
  const newest = await historyOf(context, id, page, bound);
  if (!newest) return undefined;
  return {
    items: newest.map(({ item }) => item).reverse(),
    conversationEnd: newest[0]?.position ?? -1,
    outlived: [],
  };
}

async function chainHistory(
  context: Context,
  id: string,
  bound: Bound,
  { limits, model, isAccepted }: { limits: Limits; model: string; isAccepted: boolean },
): Promise<History> {
  const chain = turnsOf(await context.session.lineage(responseKey(context, id), bound));
  if (chain.length === 0 && bound instanceof Truncation && bound.wasCut) return NO_HISTORY;
  const [first, last] = [chain[0], chain.at(-1)];
  // Only the last link must be within its lifetime. Continuing it renews the others.
  if (!first || !last || (isPast(last) && !isAccepted))
    throw chainBroken(`The previous response ${quote(id)} was not found.`);
  if (last.job) throw runBusy(`The previous response ${quote(id)} has not finished.`);

  const { previous_response_id: lost, conversation } = first.response;
  let before = NO_HISTORY;
  if (lost) {
    if ("error" in bound) throw historyGone(id, lost);
    // The links that truncation leaves unread are not renewed, so a missing one counts as dropped.
    bound.onCut();
  } else if (conversation && first.input) {
    const found = await conversationHistory(
      context,
      conversation.id,
      limits,
      bound,
      first.input.conversationEnd,
    );
    if (!found) throw historyGone(id, conversation.id);
    before = found;
  }

  const turns = chain.flatMap(({ input, response }) =>
    [input?.items ?? [], usableOutput(response)].flatMap(withoutFailedAttempts),
  );
  return {
    items: [...before.items, ...turns],
    threadId: chain.findLast(({ trace }) => trace?.model === model && trace.thread)?.trace?.thread?.id,
    outlived: chain
      .filter(({ record }) => (record.ttlMs ?? Number.POSITIVE_INFINITY) <= context.retention.responsesMs)
      .map(({ record }) => record.key),
  };
}

/** A lineage alternates between inputs and their responses. One that was cut may lack its first input. */
function turnsOf(lineage: StoredRecord[]): (FoundResponse & { input: KeptInput | undefined })[] {
  return lineage.flatMap((record, index) => {
    if (kindOf(record.key) !== "response") return [];
    const input = lineage[index - 1];
    return { ...toFound(record), input: input && decode<KeptInput>(input) };
  });
}

/** A call that broke off is left out, because its arguments are only a fragment. */
function usableOutput(response: ResponseResource): Item[] {
  if (!wasStopped(response)) return response.output;
  return response.output.filter((item) => item.type !== "function_call" || item.status === "completed");
}

function historyGone(id: string, lost: string): ApiError {
  return chainBroken(`The history of ${quote(id)} goes back to ${quote(lost)}, which was deleted.`);
}

function chainBroken(message: string): ApiError {
  return new ApiError(404, message, { code: "previous_response_not_found", param: "previous_response_id" });
}
