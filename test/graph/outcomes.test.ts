import { AIMessage } from "@langchain/core/messages";
import { tool } from "@langchain/core/tools";
import { getWriter } from "@langchain/langgraph";
import { createAgent } from "langchain";
import { ApiError, citationEvent } from "langgraph-openai-edge";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { callModel, say, sequence } from "../support/graphs.ts";
import { ScriptedModel, toolCall, usage } from "../support/scripted-model.ts";
import { WAYS } from "../support/ways.ts";

const returns = (fields) => ({ graph: sequence({ write: () => ({ messages: [new AIMessage(fields)] }) }) });
const throws = (error) => () => {
  throw error;
};
const thinker = (thought, text) =>
  callModel(new ScriptedModel([{ content: [{ type: "reasoning", reasoning: thought }] }, text]));

describe.each(WAYS)("$name", ({ answer, failure, stream }) => {
  test.each([
    { content: "", additional_kwargs: { refusal: "No." } },
    { content: [{ type: "refusal", refusal: "No." }] },
    { content: [{ type: "non_standard", value: { type: "refusal", refusal: "No." } }] },
    { content: "No.", response_metadata: { stop_reason: "refusal" } },
  ])("reads a refusal from %j", async (fields) => {
    expect(await answer(returns(fields))).toMatchObject({ text: "", refusal: "No." });
  });

  test.each([
    [{ finish_reason: "length" }, "max_output_tokens"],
    [{ finish_reason: "content_filter" }, "content_filter"],
    [{ incomplete_details: { reason: "max_output_tokens" } }, "max_output_tokens"],
    [{ stop_reason: "max_tokens" }, "max_output_tokens"],
    [{ finishReason: "MAX_TOKENS" }, "max_output_tokens"],
    [{ finishReason: "SAFETY" }, "content_filter"],
    [{ finish_reason: "stop" }, undefined],
  ])("reads %j as %s", async (response_metadata, incomplete) => {
    expect(await answer(returns({ content: "Half", response_metadata }))).toMatchObject({
      text: "Half",
      incomplete,
    });
  });

  test("an earlier message's truncation is not the answer's", async () => {
    const draft = callModel(new ScriptedModel([{ response_metadata: { finish_reason: "length" } }]));
    const graph = sequence({ draft, write: () => say("Whole") });
    expect((await answer({ graph, streamableNodeNames: "all" })).incomplete).toBeUndefined();
  });

  describe("reasoning", () => {
    const graph = () =>
      sequence({ plan: thinker("Plan.", ""), write: thinker("Check.", "Yes"), idle: () => ({}) });
    const reasoning = async (streamableNodeNames) =>
      (await answer({ graph: graph(), streamableNodeNames })).reasoning;

    test("streams from streamable nodes, and is otherwise the final message's", async () => {
      expect(await reasoning("all")).toBe(stream ? "Plan.Check." : "Check.");
      expect(await reasoning(["plan"])).toBe(stream ? "Plan." : "Check.");
      expect(await reasoning(["idle"])).toBe(stream ? "" : "Check.");
    });

    test("stays private if no node is streamable", async () => {
      expect(await reasoning(undefined)).toBe("");
    });

    test("stays private in a call tagged nostream, even in the final message", async () => {
      const model = new ScriptedModel([{ content: [{ type: "reasoning", reasoning: "Secret." }] }, "Yes"]);
      const graph = sequence({ write: callModel(model.withConfig({ tags: ["nostream"] })) });
      expect(await answer({ graph, streamableNodeNames: "all" })).toMatchObject({
        text: "Yes",
        reasoning: "",
      });
    });

    test("may come from a message that no model wrote", async () => {
      const graph = returns({ content: "Yes", additional_kwargs: { reasoning_content: "Hmm." } });
      expect(await answer({ ...graph, streamableNodeNames: "all" })).toMatchObject({
        text: "Yes",
        reasoning: "Hmm.",
      });
    });
  });

  describe("citations", () => {
    const url = "https://example.com/a";
    const cited = ({ text, citations }) =>
      citations.map((note) => text.slice(note.start_index, note.end_index));

    test("come from events, once each, and cover the answer by default", async () => {
      const write = (_state, config) => {
        config.writer(citationEvent({ url }));
        getWriter()(citationEvent({ url }));
        getWriter()(citationEvent({ url, title: "A", startIndex: 4, endIndex: 99 }));
        return say("Sky is blue");
      };
      expect((await answer({ graph: sequence({ inner: sequence({ write }) }) })).citations).toEqual([
        { url, title: url, start_index: 0, end_index: 11 },
        { url, title: "A", start_index: 4, end_index: 11 },
      ]);
    });

    const content = [
      { type: "text", text: "Sky " },
      { type: "text", text: "is blue", annotations: [{ type: "citation", url, startIndex: 3, endIndex: 7 }] },
    ];

    test("come from a message's blocks, counted in the whole text", async () => {
      expect(cited(await answer(returns({ content })))).toEqual(["blue"]);
    });

    test("count in what was sent, when other text went first", async () => {
      const graph = sequence({
        first: callModel(new ScriptedModel(["Well. "])),
        write: callModel(new ScriptedModel([{ content }])),
      });
      expect(cited(await answer({ graph, streamableNodeNames: "all" }))).toEqual(["blue"]);
    });
  });

  describe("usage", () => {
    test("sums every call: private, nested and beneath tools", async () => {
      const details = { input_token_details: { cache_read: 4 }, output_token_details: { reasoning: 1 } };
      const helper = createAgent({ model: new ScriptedModel(["x", usage(100, 10, details)]) });
      const ask = tool(async () => String(await helper.invoke({ messages: ["Hi"] })), {
        name: "ask",
        schema: z.object({}),
      });
      const model = new ScriptedModel((messages) => [
        ...(messages.length === 1 ? toolCall("ask", {}) : ["Done"]),
        usage(5, 0),
        usage(0, 2),
      ]);
      const graph = sequence({ agent: createAgent({ model, tools: [ask] }).graph });
      for (const streamableNodeNames of [undefined, "all"]) {
        const reply = await answer({ graph, streamableNodeNames });
        expect(reply.usage).toEqual({ input: 110, output: 14, total: 124, cached: 4, reasoning: 1 });
      }
    });

    test("counts what a stream reported before it was broken off", async () => {
      const write = async () => {
        for await (const chunk of await new ScriptedModel([usage(7, 1), "A", "B"]).stream("Hi"))
          if (chunk.text) break;
        return say("A");
      };
      expect((await answer({ graph: sequence({ write }) })).usage).toMatchObject({ input: 7, output: 1 });
    });

    test("is never estimated", async () => {
      const graph = sequence({ write: callModel(new ScriptedModel(["Some", " text"])) });
      expect((await answer({ graph, streamableNodeNames: "all" })).usage.total).toBe(0);
    });
  });

  describe("errors", () => {
    const secret = (fields) => Object.assign(new Error("Secret"), fields);

    test.each([
      ["an ApiError", new ApiError(403, "Not yours.", { code: "forbidden" }), "forbidden"],
      ["a rate limit", secret({ status: 429 }), "rate_limit_exceeded"],
      ["a wrapped rate limit", secret({ cause: secret({ status: 429 }) }), "rate_limit_exceeded"],
      ["an overflow", secret({ code: "context_length_exceeded" }), "context_length_exceeded"],
      ["a provider's 401", secret({ status: 401 }), "server_error"],
      ["a string", "Secret", "server_error"],
    ])("%s from a nested node keeps its kind and none of its text", async (_what, thrown, code) => {
      const { error } = await failure({ graph: sequence({ outer: sequence({ write: throws(thrown) }) }) });
      expect(error.code).toBe(code);
      expect(error.message).not.toContain("Secret");
    });
  });
});
