// Deleting a response or a conversation also removes what its runs left elsewhere: pauses, replays and threads.
// That comes first, so that a request that fails halfway can be sent again.

import type { Context } from "../context/context.ts";
import type { ThreadRun } from "../core/events.ts";
import { keepsThreads } from "../graph/registry.ts";
import { stampIdOf } from "../openai/responses/resource.ts";
import { deleteConversation, getConversation, tracesOf } from "../responses/conversations.ts";
import { deleteResponse, findResponse, type Trace } from "../responses/responses.ts";
import { withdrawReplay } from "../run/idempotency.ts";
import { deleteThread, type EraseOwn, forgetRuns } from "../threads/erase.ts";
import { conversationThreadId, madeThreadId } from "../threads/keys.ts";
import { eraseOwnCheckpoints } from "./erase-thread.ts";

export async function eraseResponse(context: Context, id: string): Promise<void> {
  const { response, trace } = await findResponse(context, id);
  const runId = stampIdOf(response);
  // A run that has failed or not yet ended has left no trace, but may have made a thread.
  const thread = trace?.thread ?? { id: madeThreadId(runId), turnId: runId, runId };
  const whole = { ...trace, model: String(response.model), thread };
  await eraseTraces(context, [whole], { isStillUsed: Boolean(response.conversation) });
  await deleteResponse(context, id);
}

export async function eraseConversation(context: Context, id: string): Promise<void> {
  await getConversation(context, id);
  await eraseTraces(context, await tracesOf(context, id), { isStillUsed: false });
  for (const model of context.service.graphs.values()) {
    if (!model.features.includes("threads")) continue;
    await deleteThread(context, model.id, conversationThreadId(id), eraseOwnFor(context));
  }
  await deleteConversation(context, id);
}

async function eraseTraces(
  context: Context,
  traces: Trace[],
  options: { isStillUsed: boolean },
): Promise<void> {
  const threads = new Map<string, { model: string; threadId: string; runs: ThreadRun[] }>();
  for (const trace of traces) {
    if (trace.replay) await withdrawReplay(context, trace.replay);
    const model = context.service.graphs.get(trace.model);
    if (!trace.thread || (model && !keepsThreads(model))) continue;
    const address = JSON.stringify([trace.model, trace.thread.id]);
    const onThread = threads.get(address) ?? { model: trace.model, threadId: trace.thread.id, runs: [] };
    onThread.runs.push(trace.thread);
    threads.set(address, onThread);
  }
  for (const { runs, ...address } of threads.values()) {
    await forgetRuns(context, address, runs, { ...options, eraseOwn: eraseOwnFor(context) });
  }
}

function eraseOwnFor(context: Context): EraseOwn {
  return (erasing) => eraseOwnCheckpoints(context, erasing);
}
