import { MemorySaver } from "@langchain/langgraph";
import type { Context } from "../context/context.ts";
import type { ReadyRun } from "../context/ready-run.ts";
import { follow } from "../core/async.ts";
import { unsupportedValue } from "../core/errors.ts";
import { checkArguments, checkConversation } from "../core/messages.ts";
import { wantsJson } from "../core/request.ts";
import { inputFor, readSettings, resolveContext, resolveGraph } from "../graph/adapters.ts";
import { needsThread, withCheckpointer } from "../graph/compiled.ts";
import { messagesIn } from "../graph/content.ts";
import { Invoker } from "../graph/invoker.ts";
import { keepsThreads } from "../graph/registry.ts";
import type { Run } from "../graph/run.ts";
import { stateConflict } from "../threads/conflicts.ts";
import { endingInterruptResults, visibleToGraph } from "../threads/interrupts/calls.ts";
import { checkThread, openThread } from "../threads/open.ts";
import { readThreadRequest, type ThreadRequest } from "../threads/request.ts";
import { reportRun } from "./finish.ts";

const PRIVATE_THREAD: ThreadRequest = { threadId: undefined, named: false, form: "calls", answers: [] };

/** Does all that can refuse a run before a reply's first byte. What it gives must go to `finishRun`. */
export function openRun(context: Context, run: Run): Promise<ReadyRun> {
  checkAgainstModel(run);
  // A background run was admitted by `checkRun`, while its client could still be refused.
  run.isAdmitted = run.background;
  const wanted = threadRequestOf(run);
  return wanted ? openOnThread(context, run, wanted) : openWithoutThread(context, run);
}

async function openWithoutThread(context: Context, run: Run): Promise<ReadyRun> {
  const { model, request } = run;
  follow(run.abort, run.callerSignal);
  const visible = visibleToGraph(run.messages);
  checkConversation(visible, run.dialect.messagesParam);
  const settings = readSettings(model, request);
  await context.admit(run);
  const graph = await resolveGraph(model, request);
  const graphContext = await resolveContext(model, request, settings);
  const input = await inputFor(run, visible);

  return async ({ emit }) => {
    const invoker = new Invoker(run, graphContext, emit);
    // A graph's own checkpointer is set aside: it would keep every run, and could mix two runs' state.
    const { output } = needsThread(graph)
      ? await withCheckpointer(graph, new MemorySaver(), (copy) =>
          invoker.invoke(copy, input, { configurable: {} }),
        )
      : await invoker.invoke(graph, input);
    return invoker.outcome(await invoker.answer(output, { input: messagesIn(input) }));
  };
}

/** A recheck can call a model and then refuse the answer. Those tokens were spent, so `onRun` is told. */
export function openOnThread(context: Context, run: Run, wanted: ThreadRequest): Promise<ReadyRun> {
  return openThread(context, run, wanted).catch((error) => {
    if (run.usage.totalTokens > 0 || run.callsWithUnknownUsage > 0) {
      context.expectTraces();
      reportRun(context, run, "failed");
    }
    throw error;
  });
}

/** Makes the checks of `openRun` that don't need the graph, for a run that will start later. */
export async function checkRun(context: Context, run: Run): Promise<void> {
  checkAgainstModel(run);
  const wanted = threadRequestOf(run);
  if (wanted) await checkThread(context, run, wanted);
}

function checkAgainstModel({ model, request, messages, dialect, limits }: Run): void {
  checkArguments(messages, dialect.messagesParam, limits.jsonValues);
  if (wantsJson(request) && !model.features.includes("structured_output")) {
    throw unsupportedValue(dialect.formatParam, `The model "${model.id}" does not promise JSON output.`);
  }
  const answersNothing =
    !model.features.includes("interrupts") && endingInterruptResults(messages).length > 0;
  if (answersNothing) throw stateConflict();
}

function threadRequestOf(run: Run): ThreadRequest | undefined {
  if (keepsThreads(run.model)) return readThreadRequest(run, run.limits);
  return run.background ? PRIVATE_THREAD : undefined;
}
