import * as v from "valibot";
import { isObject, type JsonObject } from "../../core/json.ts";
import type { Limits } from "../../core/limits.ts";
import { type Message, type Part, type ToolCall, textOf, toContent } from "../../core/messages.ts";
import type { RequestOptions } from "../../core/request.ts";
import {
  assistantMedia,
  commonFields,
  customArguments,
  imageDetail,
  jsonText,
  plainFormats,
  schemaFormat,
  toOptions,
  unknownPart,
} from "../fields.ts";
import { functionDefinition, toolChoice, toolList, toToolOptions } from "../tools.ts";
import {
  checkLength,
  integer,
  listOf,
  name,
  oneOfKinds,
  oneOfRoles,
  optional,
  refused,
  textOr,
  unsupported,
  unsupportedIf,
  validate,
  withoutAbsent,
} from "../validate.ts";

export interface ChatRequest {
  options: RequestOptions;
  messages: Message[];
  stream: boolean;
  includeUsage: boolean;
}

function part<Entries extends v.ObjectEntries>(
  entries: Entries,
  toPart: (fields: v.InferOutput<v.ObjectSchema<Entries, undefined>>) => Part,
): v.GenericSchema<unknown, Part> {
  return v.pipe(v.object(entries), v.transform(toPart)) as v.GenericSchema<unknown, Part>;
}

const textPart = part({ text: v.string() }, ({ text }) => ({ type: "text", text }));
const textParts = {
  text: textPart,
  input_text: textPart,
  output_text: textPart,
  refusal: part({ refusal: v.string() }, ({ refusal }) => ({ type: "text", text: refusal })),
};
const image = v.object({ url: name, detail: imageDetail });
const file = v.pipe(
  v.object({
    file_data: optional(v.string()),
    file_id: optional(v.string()),
    filename: optional(v.string()),
  }),
  v.check((fields) => Boolean(fields.file_data || fields.file_id), "it needs 'file_data' or 'file_id'"),
);

const anyPart = oneOfKinds(
  {
    ...textParts,
    image_url: part(
      { image_url: v.lazy((input) => (typeof input === "string" ? name : image)) },
      ({ image_url }) =>
        typeof image_url === "string" ? { type: "image", url: image_url } : { type: "image", ...image_url },
    ),
    file: part({ file }, ({ file }) => ({
      type: "file",
      data: file.file_data,
      fileId: file.file_id,
      filename: file.filename,
    })),
    input_audio: part({ input_audio: v.object({ data: name, format: name }) }, ({ input_audio }) => ({
      type: "audio",
      ...input_audio,
    })),
    input_image: refused("this API takes an image as a part of type 'image_url'"),
    input_file: refused("this API takes a file as a part of type 'file'"),
  },
  partType,
  unknownPart,
);

function partType(part: JsonObject): unknown {
  return part.type ?? "text";
}

const content = textOr(v.pipe(listOf(anyPart), v.transform(toContent)));

const assistantContent = textOr(listOf<Part>(oneOfKinds({ ...assistantMedia, ...textParts }, partType)));

const functionCall = v.pipe(
  v.object({ id: name, function: v.object({ name, arguments: jsonText }) }),
  v.transform((call): ToolCall => ({ id: call.id, ...call.function })),
);

const customCall = v.pipe(
  v.object({ id: name, custom: v.object({ name, input: jsonText }) }),
  v.transform(
    ({ id, custom }): ToolCall => ({ id, name: custom.name, arguments: customArguments(custom.input) }),
  ),
);

const toolCall = v.lazy((call) => (isObject(call) && call.type === "custom" ? customCall : functionCall));

const DEPRECATED = "function calling in this deprecated form is not supported. Use 'tools' and 'tool_choice'";

const prompt = v.object({
  role: v.picklist(["user", "system", "developer"]),
  content,
  name: optional(v.string()),
});

const message = oneOfRoles({
  user: prompt,
  system: prompt,
  developer: prompt,
  assistant: v.object({
    role: v.literal("assistant"),
    content: optional(assistantContent),
    refusal: optional(v.string()),
    tool_calls: optional(v.array(toolCall)),
    function_call: optional(unsupported(DEPRECATED)),
    audio: optional(unsupported("this server keeps no audio. Send its transcript as 'content'")),
    name: optional(v.string()),
  }),
  tool: v.object({ role: v.literal("tool"), content: optional(content), tool_call_id: name }),
  function: v.object({ role: unsupported(DEPRECATED) }),
});

const functionTool = v.pipe(
  v.object({ function: functionDefinition }),
  v.transform((tool) => tool.function),
);

const chatBody = v.object({
  ...commonFields.entries,
  messages: v.pipe(v.array(message), v.nonEmpty("it is empty")),
  tools: optional(toolList({ function: functionTool })),
  tool_choice: toolChoice,
  functions: optional(unsupportedIf((functions) => functions.length > 0, DEPRECATED, v.array(v.unknown()))),
  function_call: optional(unsupportedIf(isObject, DEPRECATED)),
  web_search_options: optional(
    unsupported(`if the model has a search, switch it on with {"type": "web_search"} in 'tools'`),
  ),
  response_format: optional(
    v.variant("type", [
      ...plainFormats,
      v.object({
        type: v.literal("json_schema"),
        json_schema: v.pipe(schemaFormat, v.transform(withoutAbsent)),
      }),
    ]),
  ),
  max_completion_tokens: optional(integer),
  max_tokens: optional(integer),
  reasoning_effort: optional(v.string()),
  stream_options: optional(v.object({ include_usage: optional(v.boolean()) })),
});

export function decodeChat(body: JsonObject, limits: Limits): ChatRequest {
  checkLength(body.messages, "messages", limits.messages);
  checkLength(body.tools, "tools", limits.tools);
  const fields = validate(chatBody, body);
  return {
    options: toOptions(body, fields, {
      api: "chat",
      dialect: { messagesParam: "messages", formatParam: "response_format", joinsText: true },
      ...toToolOptions(fields.tools ?? [], fields.tool_choice),
      responseFormat: fields.response_format,
      maxTokens: fields.max_completion_tokens ?? fields.max_tokens,
      reasoningEffort: fields.reasoning_effort,
    }),
    messages: toMessages(fields.messages, body.messages as JsonObject[]),
    stream: fields.stream ?? false,
    includeUsage: fields.stream_options?.include_usage ?? false,
  };
}

/** `sent` holds the same messages as `checked`, with the fields that no standard covers. */
function toMessages(checked: v.InferOutput<typeof message>[], sent: JsonObject[]): Message[] {
  const messages: Message[] = [];
  for (const [index, entry] of checked.entries()) {
    if (entry.role === "assistant") {
      const content = textOf(entry.content ?? "") + (entry.refusal ?? "");
      const calls = entry.tool_calls ?? [];
      if (content === "" && calls.length === 0) continue;
      const reasoning = reasoningOf(sent[index] as JsonObject);
      messages.push({ role: "assistant", content, calls, name: entry.name, reasoning });
    } else if (entry.role === "tool") {
      const params = { callId: `messages[${index}].tool_call_id`, content: `messages[${index}].content` };
      messages.push({ role: "tool", content: entry.content ?? "", callId: entry.tool_call_id, params });
    } else if (entry.role) {
      const role = entry.role === "user" ? "user" : "system";
      messages.push({ role, content: entry.content, name: entry.name });
    }
  }
  return messages;
}

/** Where servers and gateways put an assistant message's reasoning. Clients hand it back in the same place. */
const REASONING_FIELDS = [
  "reasoning_content",
  "reasoning",
  "reasoning_text",
  "reasoning_details",
  "thinking",
  "thinking_blocks",
];

/** No standard covers these fields, so a shape that holds no text is skipped and never refused. */
function reasoningOf(message: JsonObject): string | undefined {
  for (const field of REASONING_FIELDS) {
    const text = textIn(message[field]);
    if (text) return text;
  }
  if (!Array.isArray(message.content)) return undefined;
  return (
    textIn(message.content.filter(({ type }) => type === "reasoning" || type === "thinking")) || undefined
  );
}

function textIn(value: unknown): string {
  if (typeof value === "string") return value;
  if (Array.isArray(value)) return value.map(textIn).join("");
  return isObject(value) ? textIn(value.text ?? value.reasoning ?? value.thinking ?? value.summary) : "";
}
