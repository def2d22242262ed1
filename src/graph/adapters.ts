import type { BaseCheckpointSaver } from "@langchain/langgraph";
import type { JsonObject } from "../core/json.ts";
import type { Message } from "../core/messages.ts";
import { type GraphRequest, METADATA } from "../core/request.ts";
import { ownCheckpointer, type Runnable } from "./compiled.ts";
import { checkGraph } from "./define.ts";
import { toLangChain } from "./messages.ts";
import { keepsThreads, type Model } from "./registry.ts";
import type { Run } from "./run.ts";
import { refuseSettings } from "./settings/parse.ts";

const MAX_SEEN = 100;

/** For each model with a factory, the checkpointers that its latest graphs had. `undefined` stands for none. */
const seen = new WeakMap<Model, Set<BaseCheckpointSaver | undefined>>();

/** Gives the request's settings, or refuses them. It runs none of the user's adapters. */
export function readSettings(model: Model, request: GraphRequest): JsonObject | undefined {
  const json = request.metadata[METADATA.settings];
  if (model.settings) return model.settings.parse(json);
  return json === undefined ? undefined : refuseSettings(json);
}

export async function resolveGraph(model: Model, request: GraphRequest): Promise<Runnable> {
  const { definition } = model;
  if (typeof definition.graph !== "function") return definition.graph as Runnable;
  const graph = checkGraph(await definition.graph(request), definition);
  if (keepsThreads(model)) remember(model, ownCheckpointer(graph));
  return graph;
}

/** Erasing a thread has no client's request to give a factory, so it may need these. The newest comes first. */
export function checkpointersSeen(model: Model): (BaseCheckpointSaver | undefined)[] {
  return [...(seen.get(model) ?? [])].reverse();
}

function remember(model: Model, checkpointer: BaseCheckpointSaver | undefined): void {
  const checkpointers = seen.get(model) ?? new Set();
  seen.set(model, checkpointers);
  checkpointers.delete(checkpointer);
  checkpointers.add(checkpointer);
  if (checkpointers.size > MAX_SEEN) checkpointers.delete(checkpointers.values().next().value);
}

export async function resolveContext(
  { definition }: Model,
  request: GraphRequest,
  settings: JsonObject | undefined,
): Promise<unknown> {
  if (!definition.contextFactory) return settings;
  return (await definition.contextFactory(request, settings)) ?? undefined;
}

export async function inputFor({ model, request }: Run, messages: Message[]): Promise<unknown> {
  const { requestToInput } = model.definition;
  const converted = toLangChain(messages);
  return requestToInput ? requestToInput(request, converted) : { messages: converted };
}
