import { BaseCallbackHandler, type HandleLLMNewTokenCallbackFields } from "@langchain/core/callbacks/base";
import type { Serialized } from "@langchain/core/load/serializable";
import type { AIMessageChunk, BaseMessage } from "@langchain/core/messages";
import type { ChatGeneration, ChatGenerationChunk, LLMResult } from "@langchain/core/outputs";
import { isObject, type JsonObject } from "../../core/json.ts";
import { writtenAnswer } from "../answer.ts";
import { Attempts } from "../attempts.ts";
import { MessageMender } from "../calls/mender.ts";
import { joinPieces, messagesIn, messagesWritten, piecesOf } from "../content.ts";
import { lacksCheckpointer } from "../failure.ts";
import type { Run } from "../run.ts";
import type { StallWatch } from "../stall-watch.ts";
import type { CallStart } from "./model-call.ts";
import type { TokenTap } from "./token-tap.ts";
import type { ToolStart, ToolTap } from "./tool-tap.ts";
import { UsageMeter } from "./usage.ts";

/**
 * Watches a run through LangChain's callbacks. An awaited callback costs a third of what LangGraph's
 * stream modes do, loses no token, and lets a slow reader slow the model.
 */
export class RunObserver extends BaseCallbackHandler {
  readonly name = "langgraph-openai-edge";
  override readonly awaitHandlers = true;
  /** Lets the mender fail a model call whose message is damaged, and stop a tool whose call was cut off. */
  override readonly raiseError = true;
  /** Makes a model stream even when a node calls `invoke`. */
  lc_prefer_streaming = false;
  /** Whether a tool called `interrupt()` with no thread. A ToolNode would hand that error to the model. */
  hasHiddenPause = false;
  /** On a thread, it tells the model calls whose tokens the client had before a pause. */
  watcher: { isRepeat(runId: string): boolean } | undefined;
  readonly attempts = new Attempts();
  readonly mender = new MessageMender();
  /** The reasoning of calls that may not stream. */
  readonly privateReasoning = new Set<string>();
  /** The id of the last AI message that a node has returned. */
  writtenId: string | undefined;
  readonly #modelMessageIds = new Set<string | undefined>();
  readonly #privateCalls = new Set<string>();
  readonly #run: Run;
  readonly #stall: StallWatch;
  readonly #meter: UsageMeter;
  readonly #tap: TokenTap | undefined;
  readonly #tools: ToolTap | undefined;

  constructor(run: Run, stall: StallWatch, tap: TokenTap | undefined, tools: ToolTap | undefined) {
    super();
    this.#run = run;
    this.#stall = stall;
    this.#meter = new UsageMeter(run);
    this.#tap = tap;
    this.#tools = tools;
  }

  /** Says that the next chain to start is the graph. */
  expectGraph(): void {
    this.#tap?.expectGraph();
    this.#tools?.expectGraph();
  }

  // LangChain's declaration puts `parentRunId` last, but its callback manager passes it fourth.
  override handleChainStart(
    _chain: unknown,
    input: unknown,
    runId: string,
    parentRunId?: string,
    tags?: string[],
    metadata?: JsonObject,
    _runType?: string,
    name?: string,
  ): void {
    this.#start(runId, parentRunId, tags);
    this.#tap?.startChain(runId, parentRunId, metadata, input);
    const asTool = this.attempts.isNode(runId) ? undefined : toolStartIn(input, name);
    if (asTool) {
      this.#run.hasStartedTool = true;
      this.#tools?.start(runId, parentRunId, asTool);
    } else {
      this.#tools?.startChain(runId, parentRunId, input);
    }
    // A conditional edge reads a node's message before that node ends.
    this.mender.mendJoined(messagesIn(input).at(-1));
  }

  override handleChainEnd(output: unknown, runId: string): void {
    this.#end(runId);
    if (this.attempts.isNode(runId)) this.#noteUpdate(runId, messagesWritten(output));
    this.#tap?.endChain(runId);
    this.#tools?.endChain(runId, output);
  }

  override handleChainError(error: unknown, runId: string): void {
    this.#fail(runId, error);
    this.#tap?.endChain(runId);
    this.#tools?.fail(runId, error);
  }

  override handleToolStart(
    tool: Serialized,
    input: string,
    runId: string,
    parentRunId?: string,
    _tags?: string[],
    _metadata?: JsonObject,
    name?: string,
    callId?: string,
  ): void {
    this.mender.checkTool(name, input);
    this.#start(runId, parentRunId);
    this.#run.hasStartedTool = true;
    this.#tap?.startTool(runId, parentRunId);
    this.#tools?.start(runId, parentRunId, { name, className: String(tool.id.at(-1)), input, callId });
  }

  override handleToolEnd(output: unknown, runId: string): void {
    this.#end(runId);
    this.#tap?.endTool(runId);
    this.#tools?.end(runId, output);
  }

  override handleToolError(error: unknown, runId: string): void {
    this.#fail(runId, error);
    this.hasHiddenPause ||= lacksCheckpointer(error);
    this.#tap?.endTool(runId);
    this.#tools?.fail(runId, error);
  }

  override handleChatModelStart(
    _model: unknown,
    [messages = []]: BaseMessage[][],
    runId: string,
    parentRunId?: string,
    params?: JsonObject,
    tags?: string[],
    metadata?: JsonObject,
  ): void {
    this.#startCall(runId, parentRunId, { tags, metadata, messages, params });
  }

  /** For models that complete text instead of a chat. */
  override handleLLMStart(
    _model: unknown,
    _prompts: string[],
    runId: string,
    parentRunId?: string,
    params?: JsonObject,
    tags?: string[],
    metadata?: JsonObject,
  ): void {
    this.#startCall(runId, parentRunId, { tags, metadata, messages: [], params });
  }

  override handleLLMNewToken(
    token: string,
    _indexes: unknown,
    runId: string,
    _parentRunId?: string,
    _tags?: string[],
    fields?: HandleLLMNewTokenCallbackFields,
  ): Promise<void> | undefined {
    this.#stall.noteProgress();
    const generation = fields?.chunk as ChatGenerationChunk | undefined;
    const chunk = generation?.message as AIMessageChunk | undefined;
    if (chunk?.usage_metadata) this.#meter.chunk(runId, chunk.usage_metadata);
    const deltas = generation && chunk && this.mender.chunk(runId, generation);
    return this.#tap?.call(runId)?.token(token, chunk, deltas);
  }

  override handleLLMEnd(result: LLMResult, runId: string): void {
    const generation: Partial<ChatGeneration> = result.generations[0]?.[0] ?? {};
    const { message, generationInfo } = generation;
    this.#meter.end(runId, message, result.llmOutput?.tokenUsage);
    if (message) {
      // This holds the finish reason. LangChain copies it too, except in an `invoke` that we made stream.
      if (generationInfo) message.response_metadata = { ...generationInfo, ...message.response_metadata };
      if (message.id) this.#modelMessageIds.add(message.id);
      generation.message = this.mender.end(runId, message);
      if (this.#privateCalls.delete(runId))
        this.privateReasoning.add(joinPieces(piecesOf(message), "reasoning"));
    }
    this.#end(runId);
    this.#tap?.endCall(runId, generation.message);
  }

  override handleLLMError(error: unknown, runId: string): void {
    this.mender.fail(runId);
    this.#fail(runId, error);
  }

  #noteUpdate(runId: string, written: unknown[]): void {
    this.mender.mendJoined(written.at(-1));
    const answer = writtenAnswer(written);
    this.writtenId = answer?.id ?? this.writtenId;
    if (answer && !this.#modelMessageIds.has(answer.id)) this.#tap?.addNodesOwn(runId, answer);
  }

  #startCall(runId: string, parentRunId: string | undefined, start: CallStart): void {
    this.#start(runId, parentRunId);
    this.#meter.start(runId, start);
    this.mender.start(runId, start.messages);
    const isTagged = start.tags?.includes("nostream") || start.tags?.includes("langsmith:nostream");
    if (!isTagged && !this.watcher?.isRepeat(runId)) this.#tap?.startCall(runId, parentRunId, start);
    if (isTagged || (this.lc_prefer_streaming && !this.#tap?.call(runId))) this.#privateCalls.add(runId);
  }

  #start(runId: string, parentRunId: string | undefined, tags?: string[]): void {
    this.#stall.noteProgress();
    this.attempts.start(runId, parentRunId, tags);
  }

  #end(runId: string): void {
    this.#stall.noteProgress();
    this.attempts.finish(runId);
  }

  #fail(runId: string, error: unknown): void {
    this.#stall.noteProgress();
    this.attempts.fail(runId, error);
    this.#tap?.retract((callId) => this.attempts.hasFailed(callId));
  }
}

/** What `asTool` makes is reported as a chain, which has the tool's name and is given the model's call. */
function toolStartIn(input: unknown, name: string | undefined): ToolStart | undefined {
  if (!isObject(input) || input.type !== "tool_call" || name === undefined || input.name !== name)
    return undefined;
  return { name, className: name, input: JSON.stringify(input.args ?? {}), callId: String(input.id) };
}
