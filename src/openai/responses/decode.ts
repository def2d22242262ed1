import * as v from "valibot";
import { invalidValue } from "../../core/errors.ts";
import { isObject, type JsonObject } from "../../core/json.ts";
import type { Limits } from "../../core/limits.ts";
import type { RequestOptions, ResponseFormat } from "../../core/request.ts";
import { commonFields, plainFormats, schemaFormat, toOptions } from "../fields.ts";
import { functionDefinition, ownServerIn, toolChoice, toolList, toToolOptions } from "../tools.ts";
import {
  checkLength,
  integer,
  name,
  optional,
  refused,
  textOr,
  unsupported,
  validate,
  withoutAbsent,
} from "../validate.ts";
import { inputEntry } from "./decode-items.ts";
import { type InputEntry, messageItem } from "./items.ts";
import { DEFAULT_SERVER_LABEL } from "./mcp-output.ts";
import { type DeclaredTool, flattenTools, graphNames, type Namespaced, namespaceTool } from "./namespaces.ts";

export interface ResponsesRequest {
  options: RequestOptions;
  instructions: string | undefined;
  input: InputEntry[];
  previousResponseId: string | undefined;
  conversationId: string | undefined;
  stream: boolean;
  /** Whether the client lets us keep the response. */
  store: boolean;
  background: boolean;
  /** With "auto", a stored history that has outgrown the limits loses its oldest turns. */
  truncation: "auto" | "disabled";
  namespaced: Namespaced;
}

const format = v.pipe(
  v.variant("type", [...plainFormats, v.object({ type: v.literal("json_schema"), ...schemaFormat.entries })]),
  v.transform((sent): ResponseFormat => {
    if (sent.type !== "json_schema") return sent;
    const { type, ...schema } = sent;
    return { type, json_schema: withoutAbsent(schema) };
  }),
);

const responsesBody = v.object({
  ...commonFields.entries,
  input: optional(textOr(v.array(inputEntry))),
  instructions: optional(v.string()),
  tools: optional(toolList<DeclaredTool>({ function: functionDefinition, namespace: namespaceTool })),
  tool_choice: toolChoice,
  text: optional(v.object({ format: optional(format) })),
  max_output_tokens: optional(integer),
  reasoning: optional(v.object({ effort: optional(v.string()) })),
  previous_response_id: optional(v.string()),
  conversation: optional(v.union([v.string(), v.object({ id: name })])),
  store: optional(v.boolean()),
  background: optional(v.boolean()),
  truncation: optional(v.picklist(["auto", "disabled"])),
  prompt: optional(unsupported("this server has no stored prompts. Send the text as 'instructions'")),
  messages: optional(refused("this API takes the conversation as 'input'")),
  response_format: optional(refused("this API takes a format as 'text.format'")),
});

export function decodeResponses(body: JsonObject, limits: Limits): ResponsesRequest {
  checkLength(body.input, "input", limits.messages);
  checkLength(body.tools, "tools", limits.tools);
  checkLength(withMembers(body.tools), "tools", limits.tools);
  const fields = validate(responsesBody, body);
  const { input = [], conversation } = fields;
  const { functions, namespaced } = flattenTools(fields.tools ?? []);
  const ownServer = ownServerIn(body.tools);
  const label = ownServer?.server_label;

  const request: ResponsesRequest = {
    options: toOptions(body, fields, {
      api: "responses",
      dialect: {
        messagesParam: "input",
        formatParam: "text.format",
        joinsText: false,
        namespacedTools: namespaced,
        serverLabel: typeof label === "string" && label !== "" ? label : DEFAULT_SERVER_LABEL,
        wantsApprovals: ownServer !== undefined,
      },
      ...toToolOptions(functions, fields.tool_choice, graphNames(namespaced)),
      responseFormat: fields.text?.format,
      maxTokens: fields.max_output_tokens,
      reasoningEffort: fields.reasoning?.effort,
    }),
    instructions: fields.instructions,
    input: typeof input === "string" ? [messageItem("user", input)] : input,
    previousResponseId: fields.previous_response_id || undefined,
    conversationId: (typeof conversation === "object" ? conversation.id : conversation) || undefined,
    stream: fields.stream ?? false,
    store: fields.store ?? true,
    background: fields.background ?? false,
    truncation: fields.truncation ?? "disabled",
    namespaced,
  };

  if (request.input.length === 0 && !request.previousResponseId && !request.conversationId) {
    throw invalidValue("input", "Give 'input', 'previous_response_id' or 'conversation'.");
  }
  if (request.previousResponseId && request.conversationId) {
    throw invalidValue("conversation", "Give 'conversation' or 'previous_response_id', not both.");
  }
  if (request.background && !request.store) {
    throw invalidValue("store", "A background response must be stored: leave 'store' out.");
  }
  return request;
}

/** The tools with each namespace's members in its place, since those count towards the limit. */
function withMembers(tools: unknown): unknown[] {
  return Array.isArray(tools) ? tools.flatMap((tool) => (isObject(tool) && tool.tools) || tool) : [];
}
