import type { Context } from "../context/context.ts";
import { leaseLost } from "../core/errors.ts";
import { isObject, type JsonObject } from "../core/json.ts";
import type { ResponseResource } from "../openai/responses/resource.ts";
import {
  type FoundResponse,
  inputKey,
  type Job,
  type KeptInput,
  requestRecords,
  responseKey,
  responseRecord,
} from "../responses/responses.ts";
import { decode, encode } from "../storage/records.ts";
import type { NewRecord } from "../storage/store.ts";

/** A background response that has not finished. */
export interface FoundJob extends FoundResponse {
  job: Job;
}

/** What another process needs to run a job. */
export interface JobRequest {
  input: KeptInput;
  body: JsonObject;
}

export function isJob(found: FoundResponse | undefined): found is FoundJob {
  return found?.job !== undefined;
}

const MAX_DOUBLINGS = 5;

/**
 * A job's record expires early, after the store's `leaseMs`, which is how a job is found whose process died or whose
 * message was lost. A job that only waits in a long queue looks the same, so each resending doubles the wait, to keep
 * the copies few.
 */
export function jobRecord(
  context: Context,
  { response, job }: Pick<FoundJob, "response" | "job">,
): NewRecord {
  const takeOverAfterMs = context.leaseMs * 2 ** Math.min(job.resends, MAX_DOUBLINGS);
  return { ...responseRecord(context, { response, job }), ttlMs: takeOverAfterMs };
}

/** The body is kept only until the run has ended. */
export function bodyKey(context: Context, id: string): string {
  return context.key("item", id, "body");
}

export async function storeJob(
  context: Context,
  response: ResponseResource,
  { input, body }: JobRequest,
): Promise<void> {
  const job = { principalId: context.principal.id, starts: 0, resends: 0 };
  const group = responseKey(context, response.id);
  await context.session.commit({
    put: [
      ...requestRecords(context, response, input),
      { key: bodyKey(context, response.id), value: encode(withoutCredentials(body)), group },
      // The response comes last, so that every later member of its group is a part of its log.
      jobRecord(context, { response, job }),
    ],
  });
}

export async function readJobRequest(context: Context, id: string): Promise<JobRequest> {
  const keys = [inputKey(context, id), bodyKey(context, id)];
  const records = await context.session.read(keys);
  const [input, body] = keys.map((key) => records.find((record) => record.key === key));
  if (!input || !body) throw leaseLost();
  return { input: decode(input), body: decode(body) };
}

/** Tools of these types are defined without any credential. */
const PLAIN_TOOL =
  /^(function|custom|namespace|web_search|file_search|image_generation|computer|tool_search)/;

/** These fields say which tool is meant. */
const NAMING_FIELDS = new Set(["type", "name", "server_label", "connector_id", "require_approval"]);

/**
 * Another hosted tool, such as an MCP server, can hold a token in any string, its URL included. Those strings
 * are masked. The tool keeps its place and its shape, so that the body decodes to the same request.
 */
function withoutCredentials(body: JsonObject): JsonObject {
  if (!Array.isArray(body.tools)) return body;
  const isPlain = (tool: unknown): boolean =>
    isObject(tool) && PLAIN_TOOL.test(String(tool.type ?? "function"));
  return { ...body, tools: body.tools.map((tool) => (isPlain(tool) ? tool : masked(tool, true))) };
}

function masked(value: unknown, isTool = false): unknown {
  if (typeof value === "string") return "redacted";
  if (Array.isArray(value)) return value.map((each) => masked(each));
  if (!isObject(value)) return value;
  const isKept = (field: string): boolean => isTool && NAMING_FIELDS.has(field);
  return Object.fromEntries(
    Object.entries(value).map(([field, each]) => [field, isKept(field) ? each : masked(each)]),
  );
}
