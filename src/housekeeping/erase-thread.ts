import type { BaseCheckpointSaver } from "@langchain/langgraph";
import type { Context } from "../context/context.ts";
import { randomId } from "../core/ids.ts";
import { checkpointersSeen, resolveGraph } from "../graph/adapters.ts";
import { ownCheckpointer } from "../graph/compiled.ts";
import { keepsThreads, type Model } from "../graph/registry.ts";
import { blankOptions } from "../openai/blank-options.ts";
import { newRun } from "../run/new-run.ts";
import { deleteThread, type Erasing } from "../threads/erase.ts";

export interface ThreadAddress {
  /** The principal, or its id. */
  principal: string | { id: string };
  model: string;
  threadId: string;
  /** The graph's own checkpointer, if its factory cannot make the graph without a client's request. */
  checkpointer?: BaseCheckpointSaver;
}

export async function eraseThread(context: Context, address: ThreadAddress): Promise<void> {
  const { model, threadId, checkpointer } = address;
  const principal = typeof address.principal === "string" ? { id: address.principal } : address.principal;
  if (![principal?.id, model, threadId].every((part) => typeof part === "string")) {
    throw new TypeError("`deleteThread` takes `{ principal, model, threadId }`.");
  }
  const owner = context.as({ principal });
  await deleteThread(owner, model, threadId, (erasing) =>
    checkpointer ? checkpointer.deleteThread(erasing.key) : eraseOwnCheckpoints(owner, erasing),
  );
}

/**
 * Erases a thread from its graph's own checkpointer. A factory may need a header to make its graph, or may
 * choose a checkpointer by one, so those that it has given this process for real requests are searched too.
 */
export async function eraseOwnCheckpoints(owner: Context, { key, record, thread }: Erasing): Promise<void> {
  const model = owner.service.graphs.get(thread.model);
  if (!model || !keepsThreads(model)) return;

  const [made] = await Promise.allSettled([checkpointerWithoutRequest(owner, model)]);
  const expected = made.status === "fulfilled" ? made.value : undefined;
  const seen = checkpointersSeen(model);
  for (const checkpointer of new Set([expected, ...seen])) {
    if (checkpointer && (await holds(checkpointer, key))) return checkpointer.deleteThread(key);
  }
  if (made.status === "fulfilled") return expected?.deleteThread(key);
  // Neither the store nor any checkpointer that the factory is known to use has heard of this thread.
  if (!record && seen.length > 0) return;
  throw new Error(
    `The store's part of the thread is erased, but the graph of "${model.id}" may keep checkpoints in a ` +
      "checkpointer of its own, and its factory throws without a client's request. Pass that checkpointer as " +
      "`deleteThread({ principal, model, threadId, checkpointer })`, or compile the graph without one.",
    { cause: made.reason },
  );
}

/** A factory gets what a queued background run's would: the principal, and no header. */
async function checkpointerWithoutRequest(
  owner: Context,
  model: Model,
): Promise<BaseCheckpointSaver | undefined> {
  const options = blankOptions(model.id, owner.limits);
  const { request } = newRun(await owner.withClaims(), options, { id: randomId(), messages: [] });
  return ownCheckpointer(await resolveGraph(model, request));
}

/** A checkpointer that was made for an earlier request may have been closed since, and then holds nothing. */
async function holds(checkpointer: BaseCheckpointSaver, key: string): Promise<boolean> {
  return Boolean(await checkpointer.getTuple({ configurable: { thread_id: key } }).catch(() => undefined));
}
