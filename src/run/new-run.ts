import type { Context } from "../context/context.ts";
import { noUsage } from "../core/events.ts";
import type { JsonObject } from "../core/json.ts";
import type { Message } from "../core/messages.ts";
import { type GraphRequest, INTERRUPT_TOOL, METADATA, type RequestOptions } from "../core/request.ts";
import { findModel } from "../graph/registry.ts";
import type { Continues, Run } from "../graph/run.ts";
import { LongTermStore } from "../storage/long-term/store.ts";
import { threadKey } from "../threads/keys.ts";

/** Every run is made here, so that adapters see the same request however the run was started. */
export function newRun(
  context: Context,
  { dialect, ...options }: RequestOptions,
  {
    id,
    messages,
    continues,
    background = false,
  }: { id: string; messages: Message[]; continues?: Continues; background?: boolean },
): Run {
  const { graphs, callbacks, limits } = context.service;
  const { principal, headers = new Headers() } = context;
  const abort = new AbortController();
  const model = findModel(graphs, options.model);
  const serverTools = model.serverTools?.filter((name) => options.serverTools.includes(name)) ?? [];
  const request = withoutInterruptTool({ ...options, serverTools, principal, headers, signal: abort.signal });
  // A thread id past the limit is refused or ignored later, so no time is spent on hashing it.
  const hasLongId = (request.metadata[METADATA.thread]?.length ?? 0) > limits.threadIdLength;
  return {
    id,
    requestId: context.requestId,
    model,
    messages,
    continues,
    dialect,
    takesInterrupts: request.tools.length < options.tools.length,
    background,
    mayRestart: background || context.idempotencyKey !== undefined,
    limits,
    callbacks,
    // A run that names no thread is a thread of its own, as under LangGraph's own server.
    configurable: {
      thread_id: context.requestId,
      ...configurableOf(hasLongId ? { ...request, metadata: {} } : request),
    },
    longTermStore: longTermStoreOf(context),
    callerSignal: context.abort.signal,
    abort,
    request,
    usage: noUsage(),
    usageByModel: new Map(),
    callsWithUnknownUsage: 0,
    threadId: request.metadata[METADATA.thread],
    isAdmitted: false,
    isResume: false,
    hasInvokedGraph: false,
    hasStartedTool: false,
  };
}

/** Tells a graph its caller and the thread that the request names, under the names that LangGraph's own server uses. */
export function configurableOf({ principal, model, metadata }: GraphRequest): JsonObject {
  const { id, permissions = [] } = principal;
  const threadId = metadata[METADATA.thread];
  return {
    langgraph_auth_user: {
      display_name: id,
      ...principal,
      identity: id,
      is_authenticated: true,
      permissions,
    },
    langgraph_auth_user_id: id,
    langgraph_auth_permissions: permissions,
    // Graphs keep files and sandboxes under `thread_id`, so two callers who choose one id must not share it.
    ...(threadId && { thread_id: threadKey(id, model, threadId), [METADATA.thread]: threadId }),
  };
}

/** The interrupt tool is the server's to call, so a graph must not offer it to a model. */
function withoutInterruptTool(sent: GraphRequest): GraphRequest {
  const { toolChoice, body } = sent;
  const request = { ...sent, tools: sent.tools.filter((tool) => tool.function.name !== INTERRUPT_TOOL) };
  // Providers refuse a choice among tools that they were not given.
  const noneIsLeft = request.tools.length === 0 && Array.isArray(body.tools) && body.tools.length > 0;
  if (noneIsLeft) request.toolChoice = request.parallelToolCalls = undefined;
  if (typeof toolChoice === "object" && toolChoice.function.name === INTERRUPT_TOOL) {
    request.toolChoice = undefined;
  }
  return request;
}

function longTermStoreOf(context: Context): LongTermStore | undefined {
  const scope = context.service.longTermStore;
  if (scope === "off") return undefined;
  return new LongTermStore(() => context.session, scope === "shared" ? undefined : context.principal.id);
}
