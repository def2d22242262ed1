import type { BaseMessage } from "@langchain/core/messages";
import { isObject, type JsonObject, objectsIn } from "../../core/json.ts";
import { messagesIn } from "../content.ts";
import { type CallStart, ModelCall, type StreamRules } from "./model-call.ts";
import type { TokenOrder } from "./token-order.ts";

/** One attempt of one node. */
interface NodeScope {
  /** The run that opened the scope, and whose end closes it. */
  runId: string;
  namespace: unknown;
  isStreamable: boolean;
  /** In an agent's model node, the messages that it was given. */
  conversation: unknown[] | undefined;
  runningTools: number;
  callIds: string[];
}

/**
 * Follows LangChain's tree of runs, to know which model calls may stream and when each is over.
 * Tools, retrievers and middleware get no scope, and so neither does anything beneath them.
 */
export class TokenTap {
  readonly #order: TokenOrder;
  readonly #rules: StreamRules;
  readonly #nodes: readonly string[] | "all";
  readonly #scopes = new Map<string | undefined, NodeScope>();
  readonly #toolScopes = new Map<string, NodeScope>();
  readonly #running = new Map<string, ModelCall>();
  /** The calls, and the nodes' own messages, that no failure has undone, oldest first. */
  readonly #standing = new Map<string, { message: BaseMessage | undefined; retract?(): void }>();
  #nextIsGraph = false;

  constructor(order: TokenOrder, nodes: readonly string[] | "all", rules: StreamRules) {
    this.#order = order;
    this.#nodes = nodes;
    this.#rules = rules;
  }

  /**
   * Says that the next chain is the graph. Having no parent is no sign, since a chain with its own
   * `callbacks` has none either.
   */
  expectGraph(): void {
    this.#nextIsGraph = true;
  }

  startChain(
    runId: string,
    parentRunId: string | undefined,
    metadata: JsonObject | undefined,
    input: unknown,
  ): void {
    const parent = this.#openScope(parentRunId);
    if (!parent && !this.#nextIsGraph) return;
    this.#nextIsGraph = false;

    const namespace = metadata?.langgraph_checkpoint_ns;
    if (parent && parent.namespace === namespace) {
      this.#scopes.set(runId, parent);
    } else if (!parent?.conversation && (!isMiddlewareNode(metadata) || this.#isNamed(metadata))) {
      const isStreamable = this.#nodes === "all" || this.#isNamed(metadata);
      const conversation = agentConversation(metadata, input);
      this.#scopes.set(runId, { runId, namespace, isStreamable, conversation, runningTools: 0, callIds: [] });
    }
  }

  endChain(runId: string): void {
    const scope = this.#scopes.get(runId);
    this.#scopes.delete(runId);
    // A node that breaks out of a stream never ends that call.
    if (scope?.runId === runId) for (const callId of scope.callIds) this.endCall(callId, undefined);
  }

  startTool(runId: string, parentRunId: string | undefined): void {
    const scope = this.#scopes.get(parentRunId);
    if (!scope) return;
    scope.runningTools++;
    this.#toolScopes.set(runId, scope);
  }

  endTool(runId: string): void {
    const scope = this.#toolScopes.get(runId);
    this.#toolScopes.delete(runId);
    if (scope) scope.runningTools--;
  }

  startCall(runId: string, parentRunId: string | undefined, start: CallStart): void {
    const scope = this.#openScope(parentRunId);
    if (!scope?.isStreamable) return;
    if (scope.conversation && !isAgentsOwnCall(start, scope.conversation)) return;

    const call = new ModelCall(this.#order, this.#rules, scope.namespace);
    this.#running.set(runId, call);
    this.#standing.set(runId, call);
    scope.callIds.push(runId);
  }

  call(runId: string): ModelCall | undefined {
    return this.#running.get(runId);
  }

  endCall(runId: string, message: BaseMessage | undefined): void {
    this.#running.get(runId)?.end(message);
    this.#running.delete(runId);
  }

  /** Notes a message that a node wrote without a model. It does not stream, but may become the answer. */
  addNodesOwn(runId: string, message: BaseMessage): void {
    if (this.#scopes.get(runId)?.isStreamable && !this.#rules.jsonOnly)
      this.#standing.set(runId, { message });
  }

  /** Takes back the calls that have failed, or whose chain or node has. */
  retract(hasFailed: (runId: string) => boolean): void {
    // The newest go first, or ending an older call would release the tokens that they hold.
    for (const [runId, call] of [...this.#standing].reverse()) {
      if (!hasFailed(runId)) continue;
      this.#running.delete(runId);
      this.#standing.delete(runId);
      call.retract?.();
    }
  }

  /** What streamable nodes have written, oldest first. */
  messages(): BaseMessage[] {
    return [...this.#standing.values()].flatMap((call) => call.message ?? []);
  }

  /** A tool class does not pass its config on, so what it runs would look like its node's own work. */
  #openScope(runId: string | undefined): NodeScope | undefined {
    const scope = this.#scopes.get(runId);
    return scope?.runningTools === 0 ? scope : undefined;
  }

  #isNamed(metadata: JsonObject | undefined): boolean {
    return this.#nodes !== "all" && this.#nodes.includes(String(metadata?.langgraph_node));
  }
}

/** The nodes that `createAgent` and `createReactAgent` make for hooks. */
const HOOK_NODE = /\.(before|after)_(agent|model)$|^(pre|post)_model_hook$/;

/** An agent's tool node counts too, because a model call in it, outside any tool, comes from `wrapToolCall`. */
function isMiddlewareNode(metadata: JsonObject | undefined): boolean {
  return HOOK_NODE.test(String(metadata?.langgraph_node)) || isAgentNode(metadata, "tools");
}

/** The messages that an agent's model node was given, or undefined for any other node. */
function agentConversation(metadata: JsonObject | undefined, state: unknown): unknown[] | undefined {
  return isAgentNode(metadata, "model_request") ? messagesIn(state) : undefined;
}

/** `ls_integration` tells an agent from a plain graph. A subgraph inherits its parent's, so there only the name can. */
function isAgentNode(metadata: JsonObject | undefined, name: string): boolean {
  if (metadata?.langgraph_node !== name) return false;
  return metadata.ls_integration !== "langgraph" || String(metadata.langgraph_checkpoint_ns).includes("|");
}

/**
 * Tells an agent's own model call from one that `wrapModelCall` makes in the same node, as deepagents
 * does to summarise. The agent binds tools to its call, even an empty list. If the integration does not
 * report bound tools, the agent's call is taken to be the one that is given the conversation.
 */
function isAgentsOwnCall({ messages, metadata, params }: CallStart, conversation: unknown[]): boolean {
  const { options, invocation_params: sent } = params ?? {};
  if (objectsIn([options, sent]).some(({ tools }) => tools !== undefined)) return true;
  const showsTools =
    (isObject(sent) && "tools" in sent) || String(metadata?.ls_provider).startsWith("google");
  if (showsTools) return false;
  const ids = new Set(objectsIn(conversation).map(({ id }) => id));
  return messages.some(({ id }) => id !== undefined && ids.has(id));
}
