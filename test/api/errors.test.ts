import { ApiError, memoryStore } from "langgraph-openai-edge";
import OpenAI from "openai";
import { describe, expect, test, vi } from "vitest";
import { allEvents, app, BASE_URL } from "../support/app.ts";
import { toolCall } from "../support/scripted-model.ts";
import { APIS, chat, errorOf, hello, responses, streaming, throwing } from "./helpers.ts";

const SECRET = "postgres://user:hunter2@db";
const fail = () => Promise.reject(new Error(SECRET));

describe.each(APIS)("$name", (api) => {
  test.each([
    ["node", { graph: hello.graph.withConfig({ recursionLimit: 1 }) }, "false"],
    ["output adapter", { outputToText: fail }, "false"],
    ["factory", { graph: fail }, null],
    ["input adapter", { requestToInput: fail }, null],
    ["context factory", { contextFactory: fail }, null],
  ])("a failing %s is a 500 that only onError can explain", async (_, definition, shouldRetry) => {
    const onError = vi.fn();
    const response = await app({ m: { ...hello, ...definition } }, { onError }).post(api.path, api.body());
    const requestId = response.headers.get("x-request-id");
    expect(response.headers.get("x-should-retry")).toBe(shouldRetry);
    expect(await errorOf(response)).toEqual({
      status: 500,
      type: "server_error",
      code: "server_error",
      param: null,
      message: `The server had an error. Its log has the details, under ${requestId}.`,
    });
    expect(onError.mock.calls).toEqual([[expect.any(Error), { requestId }]]);
  });

  test.each(["graph", "requestToInput", "contextFactory"])(
    "an error from `%s` is a real status for a stream too",
    async (option) => {
      const refuse = () => Promise.reject(new ApiError(403, "Not yours."));
      const { post } = app({ m: { ...hello, [option]: refuse } });
      expect((await post(api.path, api.body({ stream: true }))).status).toBe(403);
    },
  );

  test("an ApiError chooses what the client sees, and its cause goes to onError", async () => {
    const error = new ApiError(402, "Out of credit.", { code: "no_credit", param: "user", cause: SECRET });
    const { post, errors } = throwing(error);
    expect(await errorOf(post(api.path, api.body()))).toEqual({
      status: 402,
      type: "invalid_request_error",
      message: "Out of credit.",
      code: "no_credit",
      param: "user",
    });
    expect(errors).toEqual([SECRET]);
  });

  test.each([
    [{ status: 429 }, 429, "rate_limit_exceeded"],
    [{ status: 400, code: "context_length_exceeded" }, 400, "context_length_exceeded"],
    [{ status: 401, code: "invalid_api_key" }, 500, "server_error"],
    [{ name: "AbortError" }, 500, "server_error"],
  ])("a provider's %j is a %i in our words", async (fields, status, code) => {
    const { post } = throwing(Object.assign(new Error(SECRET), fields));
    const error = await errorOf(post(api.path, api.body()));
    const events = await allEvents(post(api.path, api.body({ stream: true })));
    expect(error).toMatchObject({ status, code });
    expect(events.find((event) => event.error).error.code).toBe(code);
    expect(JSON.stringify([error, events])).not.toContain("hunter2");
  });

  test("a 429 is logged unless LangChain marks it as a model's", async () => {
    for (const lc_error_code of [undefined, "MODEL_RATE_LIMIT"]) {
      const thrown = Object.assign(new Error(SECRET), { status: 429, lc_error_code });
      const { post, errors } = throwing(thrown);
      expect((await post(api.path, api.body())).status).toBe(429);
      expect(errors).toEqual(lc_error_code ? [] : [thrown]);
    }
  });

  test("the SDK does not run a failed graph again", async () => {
    const { fetch, errors } = throwing(new Error(SECRET));
    const client = new OpenAI({ fetch, baseURL: BASE_URL, apiKey: "key" });
    await expect(client.post(api.path, { body: api.body() })).rejects.toMatchObject({ status: 500 });
    expect(errors).toHaveLength(1);
  });
});

describe("a failure in mid-stream", () => {
  test("ends Chat with an error frame", async () => {
    const { post, errors } = streaming(["Half", fail]);
    const response = await post(
      chat.path,
      chat.body({ stream: true, stream_options: { include_usage: true } }),
    );
    const message = expect.stringContaining(response.headers.get("x-request-id"));
    expect((await allEvents(response)).slice(1)).toEqual([
      expect.objectContaining({ choices: [{ index: 0, delta: { content: "Half" }, finish_reason: null }] }),
      { error: { message, type: "server_error", code: "server_error", param: null } },
      "[DONE]",
    ]);
    expect(errors).toMatchObject([{ message: SECRET }]);
  });

  test("ends Responses with both shapes of error, then response.failed, which is what is stored", async () => {
    const { post, get } = streaming(["Half", fail], { store: memoryStore() });
    const [error, failed, done] = (
      await allEvents(post(responses.path, responses.body({ stream: true })))
    ).slice(-3);
    expect(error).toMatchObject({ type: "error", code: "server_error", error: { message: error.message } });
    expect(failed).toMatchObject({
      type: "response.failed",
      response: {
        status: "failed",
        error: { code: "server_error", message: error.message },
        output: [{ status: "incomplete", content: [{ text: "Half" }] }],
      },
    });
    expect(done).toBe("[DONE]");
    expect(await (await get(`/responses/${failed.response.id}`)).json()).toEqual(failed.response);
  });

  test("never marks a call that was cut short as done", async () => {
    const { post } = streaming([toolCall("pay", { sum: 100 })[0], fail], {}, { features: ["client_tools"] });
    const body = responses.body({ stream: true, tools: [responses.tool({ name: "pay" })] });
    const types = (await allEvents(post(responses.path, body))).map((event) => event.type);
    expect(types).toContain("response.function_call_arguments.delta");
    expect(types.filter((type) => type?.endsWith(".done"))).toEqual([]);
  });
});

describe("ApiError", () => {
  test("is recognised by another installed copy", async () => {
    vi.resetModules();
    const copy = await import("langgraph-openai-edge");
    expect(copy.ApiError).not.toBe(ApiError);
    expect((await throwing(new copy.ApiError(418, "Tea.")).post(chat.path, chat.body())).status).toBe(418);
  });

  test("can be subclassed", () => {
    class QuotaError extends ApiError {}
    expect(new QuotaError(402, "No.")).toBeInstanceOf(ApiError);
    expect(new QuotaError(402, "No.")).toBeInstanceOf(QuotaError);
    expect(new ApiError(400, "No.")).not.toBeInstanceOf(QuotaError);
  });

  test("refuses what could not be sent", () => {
    expect(() => new ApiError(200, "Fine.")).toThrow(/400 to 599/);
    expect(() => new ApiError(400, "No.", { headers: { note: "a\nb" } })).toThrow(TypeError);
  });
});
