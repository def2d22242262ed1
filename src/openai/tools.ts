import * as v from "valibot";
import { invalidValue, quote, unsupportedValue } from "../core/errors.ts";
import { isObject, type JsonObject, objectsIn } from "../core/json.ts";
import { type ClientTool, INTERRUPT_TOOL, type RequestOptions } from "../core/request.ts";
import { anyObject, listOf, name, oneOfKinds, optional, unsupported, withoutAbsent } from "./validate.ts";

export type FunctionDefinition = ClientTool["function"];

export const functionDefinition = v.object({
  name,
  description: optional(v.string()),
  parameters: optional(anyObject),
  strict: optional(v.boolean()),
});

/** Declared tools. Other kinds are skipped, because clients offer hosted tools without being asked to. */
export function toolList<Output>(
  kinds: Record<string, v.GenericSchema<unknown, Output>>,
): v.GenericSchema<unknown, Output[]> {
  return listOf<Output>(oneOfKinds(kinds, (tool) => tool.type ?? "function"));
}

/** A function as the client names it. */
export interface FunctionName {
  name: string;
  namespace?: string | undefined;
}

const mode = v.picklist(["none", "auto", "required"]);

/** Chat Completions nests the fields under a key that repeats the type, and Responses does not. */
function nestedOrFlat(key: string): v.GenericSchema<JsonObject> {
  return v.pipe(
    anyObject,
    v.transform((choice) => (isObject(choice[key]) ? choice[key] : choice)),
  );
}

const chosenFunction = v.pipe(nestedOrFlat("function"), v.object({ name, namespace: optional(v.string()) }));

interface SentChoice {
  mode: v.InferOutput<typeof mode>;
  forced?: FunctionName;
  /** The only functions that may be called. */
  allowed?: FunctionName[];
}

const modeChoice = v.pipe(
  mode,
  v.transform((mode): SentChoice => ({ mode })),
);

const objectChoice = oneOfKinds(
  {
    function: v.pipe(
      chosenFunction,
      v.transform((forced): SentChoice => ({ mode: "required", forced })),
    ),
    allowed_tools: v.pipe(
      nestedOrFlat("allowed_tools"),
      v.object({ mode: v.nullish(mode, "auto"), tools: toolList({ function: chosenFunction }) }),
      v.transform(({ mode, tools }): SentChoice => ({ mode, allowed: tools })),
    ),
    mode: v.pipe(
      v.object({ type: mode }),
      v.transform(({ type }): SentChoice => ({ mode: type })),
    ),
  },
  // Some editors send a mode as an object's type.
  ({ type = "function" }) => (v.is(mode, type) ? "mode" : type),
  unsupported("only a function can be forced. A graph decides for itself when to use its own tools"),
);

export const toolChoice = optional(
  v.lazy((input) => (typeof input === "string" ? modeChoice : objectChoice)),
);

export type ToolOptions = Pick<RequestOptions, "tools" | "toolChoice">;

/** `graphName` gives the name under which the graph knows a function that the client has chosen. */
export function toToolOptions(
  declared: FunctionDefinition[],
  choice: SentChoice | undefined,
  graphName: (chosen: FunctionName) => string = (chosen) => chosen.name,
): ToolOptions {
  const allowed = choice?.allowed && new Set([...choice.allowed.map(graphName), INTERRUPT_TOOL]);
  const functions = allowed ? declared.filter(({ name }) => allowed.has(name)) : declared;
  const tools = functions.map((tool): ClientTool => ({ type: "function", function: withoutAbsent(tool) }));

  if (choice?.forced) {
    const name = graphName(choice.forced);
    if (!functions.some((tool) => tool.name === name)) {
      throw invalidValue("tool_choice", `'tool_choice' names ${quote(name)}, which is not in 'tools'.`);
    }
    return { tools, toolChoice: { type: "function", function: { name } } };
  }
  if (choice?.mode === "required" && tools.length === 0) {
    throw unsupportedValue(
      "tool_choice",
      "'tool_choice' requires a call, but 'tools' holds no function, and only a function can be forced.",
    );
  }
  return { tools, toolChoice: choice?.mode };
}

/** OpenAI has dated and preview versions of this tool, and each SDK picks its own. */
const WEB_SEARCH = /^web_search(?:_preview)?(?:_\d{4}_\d\d_\d\d)?$/;

const NOT_SERVER_TOOLS: unknown[] = [undefined, "function", "namespace", "mcp"];

/** This server has no hosted tools, but a client may declare one to switch on one of a graph's `serverTools`. */
export function serverToolsIn(tools: unknown): string[] {
  return objectsIn(tools).flatMap(({ type, name, custom }) => {
    if (NOT_SERVER_TOOLS.includes(type)) return [];
    if (type === "custom") return String(isObject(custom) ? custom.name : name);
    return WEB_SEARCH.test(String(type)) ? ["web_search", String(type)] : String(type);
  });
}

/** An MCP tool with no address can only mean this server. Declaring one asks for native approvals. */
export function ownServerIn(tools: unknown): JsonObject | undefined {
  return objectsIn(tools).find((tool) => tool.type === "mcp" && !tool.server_url && !tool.connector_id);
}
