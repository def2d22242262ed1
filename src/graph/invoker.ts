import type { BaseCallbackHandler } from "@langchain/core/callbacks/base";
import type { CallbackManager } from "@langchain/core/callbacks/manager";
import type { BaseMessage } from "@langchain/core/messages";
import { mergeConfigs, type RunnableConfig } from "@langchain/core/runnables";
import { getConfig, isInterrupted } from "@langchain/langgraph";
import {
  appendJoined,
  type Emit,
  type FinalAnswer,
  type Outcome,
  type RunEvent,
  stepsIn,
} from "../core/events.ts";
import { unixNow } from "../core/ids.ts";
import { METADATA, wantsJson } from "../core/request.ts";
import { type Baseline, checkAnswer, finalOf, lastWithText, readAnswer } from "./answer.ts";
import { callsOf } from "./calls/read.ts";
import { citationsOf } from "./citations.ts";
import { type CitationFields, isGraphEvent } from "./client-events.ts";
import { hasOwnStore, type Runnable } from "./compiled.ts";
import { causes, lacksCheckpointer, pausedWithoutFeature } from "./failure.ts";
import { reachingOwnCallbacks } from "./own-callbacks.ts";
import type { Run } from "./run.ts";
import { StallWatch } from "./stall-watch.ts";
import { RunObserver } from "./streaming/observer.ts";
import { TokenOrder } from "./streaming/token-order.ts";
import { TokenTap } from "./streaming/token-tap.ts";
import { tapTools, toolDisplayOf } from "./streaming/visible-tools.ts";

/** The thread that a graph is invoked on. */
export interface OnThread {
  configurable: Record<string, unknown>;
  /** Follows the graph's tasks. It knows the model calls that only repeat what the client has had. */
  watcher?: BaseCallbackHandler & { isRepeat(runId: string): boolean };
  /** Waits for work that LangGraph has left running. */
  waitForLeftovers?(): Promise<void>;
}

/** What a turn has written before a pause that its answer will need, and that no checkpoint holds. */
export interface Carried {
  citations: CitationFields[];
  writtenId: string | undefined;
}

const NO_TOOLS: ReadonlySet<string> = new Set();

/** Invokes a graph for a run, and collects what it streams, spends and answers. */
export class Invoker {
  readonly run: Run;
  readonly #context: unknown;
  readonly #declared: ReadonlySet<string>;
  readonly #emit: Emit | undefined;
  readonly #order: TokenOrder;
  readonly #tap: TokenTap | undefined;
  readonly #stall: StallWatch;
  readonly #observer: RunObserver;
  readonly #citations: { fields: CitationFields; runId?: string }[];

  constructor(run: Run, context: unknown, emit?: Emit, carried?: Carried) {
    const { model, request } = run;
    this.#citations = carried?.citations.map((fields) => ({ fields })) ?? [];
    this.run = run;
    this.#context = context;
    this.#declared =
      request.tools.length > 0 ? new Set(request.tools.map((tool) => tool.function.name)) : NO_TOOLS;

    this.#stall = new StallWatch(run);
    this.#emit = emit;
    const display = model.definition.visibleTools?.length ? toolDisplayOf(run, this.#isStreamed) : undefined;
    // A whole reply that shows tools needs the order of events too, though nothing is sent yet.
    this.#order = new TokenOrder(emit ? this.#stall.excusing(emit) : display && (() => undefined));

    const nodes = model.definition.streamableNodeNames;
    if (nodes?.length) {
      this.#tap = new TokenTap(this.#order, nodes, {
        streamedTools: model.features.includes("client_tools") ? this.#declared : NO_TOOLS,
        namespacedTools: run.dialect.namespacedTools,
        jsonOnly: wantsJson(request),
      });
    }
    this.#observer = new RunObserver(
      run,
      this.#stall,
      this.#tap,
      display && tapTools(run, display, this.#order),
    );
    this.#observer.writtenId = carried?.writtenId;
    this.#observer.lc_prefer_streaming = emit !== undefined && this.#tap !== undefined;
  }

  /** The citations that nodes and tools have written, less those of attempts that failed. */
  get citations(): CitationFields[] {
    const { attempts } = this.#observer;
    return this.#citations.flatMap(({ fields, runId }) => (attempts.hasFailed(runId) ? [] : fields));
  }

  get carried(): Carried {
    return { citations: this.citations, writtenId: this.#observer.writtenId };
  }

  async invoke(
    graph: Runnable,
    input: unknown,
    thread?: OnThread,
  ): Promise<{ output: unknown; isPaused: boolean }> {
    const { model, request } = this.run;
    request.signal.throwIfAborted();
    this.#order.open();
    this.#observer.watcher = thread?.watcher;
    this.#observer.expectGraph();
    this.#observer.attempts.keepsFinishedNodes = thread !== undefined;
    this.#stall.start();
    this.run.hasInvokedGraph = true;
    try {
      const output = await this.#runToEnd(graph, input, thread);
      const isPaused = isInterrupted(output);
      if (this.#observer.hasHiddenPause || (isPaused && !model.features.includes("interrupts"))) {
        throw pausedWithoutFeature();
      }
      return { output, isPaused };
    } catch (error) {
      // LangGraph's error for an abort does not always say why.
      if (request.signal.aborted) throw request.signal.reason;
      throw [...causes(error)].some(lacksCheckpointer) ? pausedWithoutFeature() : error;
    } finally {
      this.#stall.stop();
      this.#order.close();
    }
  }

  async answer(output: unknown, baseline: Baseline): Promise<FinalAnswer> {
    const final = await finalOf(this.run.model.definition, output, baseline, this.#observer.writtenId);
    const answer =
      typeof final === "string"
        ? { text: final, citations: citationsOf(final, undefined, this.citations) }
        : this.#answerIn(final, output);
    this.#order.sendRetractions(answer.text);
    checkAnswer(this.run, this.#streamed, answer);
    return answer;
  }

  outcome(answer: FinalAnswer): Outcome {
    this.#order.sendRetractions();
    const { usage } = this.run;
    return { streamed: this.#streamed, steps: this.#steps(), answer, usage, finishedAt: unixNow() };
  }

  /** Adds the server's own text to what was streamed, after the graph has stopped. */
  async append(text: string): Promise<void> {
    appendJoined(this.#order.streamed, { type: "text", text });
    await this.#emit?.({ type: "text", text });
  }

  get #isStreamed(): boolean {
    return this.#emit !== undefined;
  }

  get #streamed(): RunEvent[] {
    return this.#isStreamed ? this.#order.streamed : [];
  }

  /** A background run keeps its steps even when it streams, because after a takeover it sends only its ending. */
  #steps(): RunEvent[] | undefined {
    if (this.#isStreamed && !this.run.background) return undefined;
    const steps = stepsIn(this.#order.streamed);
    return wantsJson(this.run.request) ? steps?.filter(({ type }) => type === "tool") : steps;
  }

  #answerIn(final: BaseMessage, output: unknown): FinalAnswer {
    const { mender, privateReasoning } = this.#observer;
    const answer = readAnswer(final);
    if (!this.#tap || privateReasoning.has(answer.reasoning ?? "")) answer.reasoning = undefined;
    // Calls to tools that the client did not declare are the graph's own.
    const calls = this.#declared.size > 0 ? callsOf(final, mender.written) : [];
    answer.calls = calls
      .filter((call) => this.#declared.has(call.name))
      .map((call) => ({ ...call, declaredAs: this.run.dialect.namespacedTools?.get(call.name) }));

    // A model may answer beside a tool call, and have nothing to add after the result.
    const isEmpty = answer.text.trim() === "" && answer.calls.length === 0 && !answer.refusal;
    const source = (isEmpty && lastWithText(this.#tap?.messages() ?? [], output)) || final;
    if (source !== final) answer.text = readAnswer(source).text;
    answer.citations = citationsOf(answer.text, source, this.citations);
    return answer;
  }

  async #runToEnd(graph: Runnable, input: unknown, thread: OnThread | undefined): Promise<unknown> {
    try {
      const handlers = thread?.watcher ? [thread.watcher, this.#observer] : [this.#observer];
      const config = this.#config(graph, handlers, thread?.configurable);
      return await reachingOwnCallbacks(handlers, () => graph.invoke(input, config));
    } finally {
      await thread?.waitForLeftovers?.();
    }
  }

  #config(graph: Runnable, handlers: BaseCallbackHandler[], thread: object | undefined): object {
    const { model, request, requestId, callbacks, longTermStore, configurable, threadId } = this.run;
    const threadName = threadId === undefined ? undefined : { [METADATA.thread]: threadId };
    const metadata = {
      request_id: requestId,
      model_name: model.id,
      principal_id: request.principal.id,
      ...threadName,
    };
    const own: RunnableConfig = { callbacks: handlers, metadata };
    const given = model.definition.config;
    const config = given || callbacks ? mergeConfigs(given, { callbacks }, own) : own;
    return {
      ...(longTermStore && !hasOwnStore(graph) && { store: longTermStore }),
      ...config,
      // A tool's config loses `writer`, so `getWriter()` finds it in `configurable` there.
      configurable: {
        ...configurable,
        ...threadName,
        ...config.configurable,
        ...thread,
        writer: this.#write,
      },
      ...(thread && { durability: "sync" }),
      context: this.#context,
      signal: request.signal,
      streamMode: "values",
      // Unlike the "custom" stream mode, this keeps events in order with the tokens.
      writer: this.#write,
    };
  }

  readonly #write = (chunk: unknown): Promise<void> | undefined => {
    this.#stall.noteProgress();
    if (!isGraphEvent(chunk)) return undefined;
    if (chunk.type === "citation") {
      const runId = (getConfig()?.callbacks as CallbackManager | undefined)?.getParentRunId?.();
      this.#citations.push({ fields: chunk.data, runId });
      return undefined;
    }
    const { model, request } = this.run;
    if (!model.features.includes("client_events")) return undefined;

    const { type, namespace, data } = chunk;
    if (request.metadata[METADATA.events] === "v1") {
      const node = getConfig()?.metadata?.langgraph_checkpoint_ns;
      return this.#order.announce(node, { type: "client", event: { type, namespace, data } });
    }
    if (!model.definition.statusAsReasoning || type !== "status") return undefined;
    const { description, hidden } = data as { description: string; hidden: boolean };
    return hidden ? undefined : this.#order.aside({ type: "reasoning", text: `${description}\n\n` });
  };
}
