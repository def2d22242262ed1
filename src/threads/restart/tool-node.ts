import type { ToolCall } from "@langchain/core/messages";
import { mergeConfigs, type RunnableConfig } from "@langchain/core/runnables";
import { AsyncLocalStorageProviderSingleton } from "@langchain/core/singletons";
import {
  Command,
  GraphInterrupt,
  getConfig,
  getCurrentTaskInput,
  isCommand,
  isGraphInterrupt,
  type LangGraphRunnableConfig,
  task,
} from "@langchain/langgraph";
import { isObject } from "../../core/json.ts";
import { toolNodeCalls } from "../../graph/calls/read.ts";
import { type Compiled, compiledOf, type Runnable } from "../../graph/compiled.ts";

/** What LangGraph's and LangChain's `ToolNode` offer to a subclass. */
interface ToolNode {
  config?: RunnableConfig;
  invoke(input: unknown, config: LangGraphRunnableConfig): Promise<unknown>;
  run(input: unknown, config: LangGraphRunnableConfig): Promise<unknown>;
  runTool(call: ToolCall, config: LangGraphRunnableConfig, state: unknown): Promise<unknown>;
}

/** Set in `configurable`: the ids of tasks that have asked a question themselves, and must restart as they were. */
export const ASKING_TASKS = "__asking_tasks";

const prepared = new WeakSet<Runnable>();

/**
 * Makes each `ToolNode` in our copy of a graph run every call as a `task()`. A finished call then keeps
 * its result over a pause, and each asking tool gets its own answer.
 */
export function giveToolsTasks(copy: Runnable): Runnable {
  const compiled = compiledOf(copy);
  if (!prepared.has(copy)) compiled.nodes = withToolTasks(compiled.nodes);
  prepared.add(copy);
  return copy;
}

/** The user's nodes and subgraphs are copied, never changed. */
function withToolTasks(nodes: Compiled["nodes"]): Compiled["nodes"] {
  const replaced = Object.entries(nodes).flatMap(([name, node]) => {
    const bound = isToolNode(node.bound) ? splitting(node.bound, name) : subgraphWithToolTasks(node.bound);
    return bound ? [[name, extend(node, { bound })]] : [];
  });
  return replaced.length > 0 ? { ...nodes, ...Object.fromEntries(replaced) } : nodes;
}

function isToolNode(runnable: unknown): runnable is ToolNode {
  return isObject(runnable) && Array.isArray(runnable.tools) && typeof runnable.runTool === "function";
}

function subgraphWithToolTasks(runnable: unknown): Compiled | undefined {
  if (!isObject(runnable) || typeof runnable.getSubgraphs !== "function") return undefined;
  const subgraph = runnable as unknown as Compiled;
  const nodes = withToolTasks(subgraph.nodes);
  return nodes === subgraph.nodes ? undefined : Object.assign(subgraph.withConfig({}), { nodes });
}

function splitting(node: ToolNode, name: string): ToolNode {
  return extend(node, {
    async invoke(input, config) {
      const asksItself = config.configurable?.[ASKING_TASKS]?.includes(config.executionInfo?.taskId);
      if (asksItself || (toolNodeCalls(input).at(-1)?.length ?? 0) < 2) return node.invoke(input, config);

      const calls: Promise<unknown>[] = [];
      function runTool(call: ToolCall, _config: unknown, state: unknown): Promise<unknown> {
        const running = runAsTask(name, config, (own) => node.runTool(call, own, state));
        calls.push(running);
        return running;
      }
      try {
        const merged = mergeConfigs(node.config, config);
        return await AsyncLocalStorageProviderSingleton.runWithConfig(merged, () =>
          extend(node, { runTool }).run(input, merged),
        );
      } catch (error) {
        throw isGraphInterrupt(error) ? await allQuestions(calls) : error;
      }
    },
  });
}

async function runAsTask(
  name: string,
  { signal }: LangGraphRunnableConfig,
  runTool: (config: LangGraphRunnableConfig) => Promise<unknown>,
): Promise<unknown> {
  const state = getCurrentTaskInput();
  const { message, command } = await task(name, async () => {
    // A tool may read the graph's state as its task's input, which here is an empty list of arguments.
    Object.assign(getCurrentTaskInput<object>(), state);
    const result = await runTool({ ...getConfig(), signal });
    if (!isCommand(result)) return { message: result };
    // A stored `Command` would come back as a plain object, and without its `graph`.
    const { graph, update, goto, resume } = result;
    return { command: { graph, update, goto, resume } };
  })();
  return command ? new Command(command) : message;
}

/** `Promise.all` gives only the first call's question, but the person should see them all at once. */
async function allQuestions(calls: Promise<unknown>[]): Promise<unknown> {
  const errors = (await Promise.allSettled(calls)).flatMap((call) => ("reason" in call ? [call.reason] : []));
  const failure = errors.find((error) => !isGraphInterrupt(error));
  return failure ?? new GraphInterrupt(errors.flatMap((error) => error.interrupts));
}

function extend<Base extends object>(base: Base, fields: Partial<Base>): Base {
  return Object.assign(Object.create(base), fields);
}
