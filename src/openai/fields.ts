import * as v from "valibot";
import { unsupportedValue } from "../core/errors.ts";
import { isObject, type JsonObject } from "../core/json.ts";
import type { RequestOptions } from "../core/request.ts";
import { serverToolsIn, type ToolOptions } from "./tools.ts";
import { anyObject, integer, name, optional, unsupported, unsupportedIf } from "./validate.ts";

/** OpenAI allows 16 keys and gateways add more. There is a limit because several events repeat them all. */
const METADATA_KEYS = 1000;

/** Gateways add values that are not strings; those become their JSON. */
export const metadata = v.pipe(
  v.nullish(anyObject, {}),
  v.maxEntries(METADATA_KEYS, `it has more than ${METADATA_KEYS} keys`),
  v.transform((entries): Record<string, string> => {
    const present = Object.entries(entries).filter(([, value]) => value !== null);
    return Object.fromEntries(present.map(([key, value]) => [key, asText(value)]));
  }),
);

/** JSON that belongs in a string, whether or not the client put it in one. */
export const jsonText = v.pipe(v.nullish(v.unknown(), ""), v.transform(asText));

function asText(value: unknown): string {
  return typeof value === "string" ? value : JSON.stringify(value);
}

/** Some chat UIs send their whole user record. */
const user = v.pipe(
  v.unknown(),
  v.transform((value) => {
    const id = isObject(value) ? value.id : value;
    return typeof id === "string" || typeof id === "number" ? String(id) : undefined;
  }),
);

/** The fields that the two APIs spell alike. */
export const commonFields = v.object({
  model: name,
  stream: optional(v.boolean()),
  metadata,
  user: optional(user),
  safety_identifier: optional(v.string()),
  parallel_tool_calls: optional(v.boolean()),
  temperature: optional(finiteNumber()),
  top_p: optional(finiteNumber()),
  presence_penalty: optional(finiteNumber()),
  frequency_penalty: optional(finiteNumber()),
  seed: optional(v.number()),
  stop: optional(v.union([v.string(), v.array(v.string())])),
  n: optional(v.pipe(integer, v.minValue(1, "it is less than 1"))),
  modalities: optional(v.array(v.string())),
  moderation: optional(unsupported("this server does not moderate")),
});

function finiteNumber(): v.GenericSchema<number> {
  return v.pipe(v.number(), v.finite("it is out of range"));
}

export const imageDetail = v.fallback(v.picklist(["auto", "low", "high", "original"]), "auto");

/** A content part of an unknown type, such as a video. It is skipped only if it holds nothing. */
export const unknownPart = unsupportedIf(
  (part) => Object.keys(part).length > 1,
  "a graph cannot be given a part of this type",
  anyObject,
);

/** Clients replay their own blocks in an assistant's content, such as `tool_use`, but media would be lost. */
export const assistantMedia = Object.fromEntries(
  ["image_url", "input_image", "file", "input_file", "input_audio"].map((type) => [
    type,
    unsupported("an assistant's message can hold only text"),
  ]),
);

/** A custom tool takes free text. LangChain keeps that as the argument `input`. */
export function customArguments(input: string): string {
  return JSON.stringify({ input });
}

export const schemaFormat = v.object({
  name: v.nullish(v.string(), "response"),
  description: optional(v.string()),
  schema: v.nullish(anyObject, () => ({})),
  strict: optional(v.boolean()),
});

export const plainFormats = [
  v.object({ type: v.literal("text") }),
  v.object({ type: v.literal("json_object") }),
] as const;

type OwnOptions = Pick<
  RequestOptions,
  "api" | "dialect" | "responseFormat" | "maxTokens" | "reasoningEffort"
>;

export function toOptions(
  body: JsonObject,
  fields: v.InferOutput<typeof commonFields>,
  own: OwnOptions & ToolOptions,
): RequestOptions {
  if (fields.n && fields.n > 1) throw unsupportedValue("n", "A graph gives one answer, so 'n' must be 1.");
  if (fields.modalities?.includes("audio"))
    throw unsupportedValue("modalities", "Audio output is not supported.");

  return {
    ...own,
    model: fields.model,
    serverTools: serverToolsIn(body.tools),
    user: fields.safety_identifier ?? fields.user,
    metadata: fields.metadata,
    parallelToolCalls: fields.parallel_tool_calls,
    temperature: fields.temperature,
    topP: fields.top_p,
    presencePenalty: fields.presence_penalty,
    frequencyPenalty: fields.frequency_penalty,
    seed: fields.seed,
    stop: typeof fields.stop === "string" ? [fields.stop] : fields.stop,
    body,
  };
}
