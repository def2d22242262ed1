import { tool } from "@langchain/core/tools";
import { interrupt } from "@langchain/langgraph";
import { createAgent, createMiddleware, providerStrategy, toolStrategy } from "langchain";
import { memoryStore } from "langgraph-openai-edge";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { ScriptedModel, toolCall } from "../support/scripted-model.ts";
import { failOnce, serve } from "./helpers.ts";

const Quote = z.object({ price: z.number() });
const QUOTE = '{"price":7}';
const calling = (_messages, { tools }) => toolCall(tools.at(-1).function.name, { price: 7 });

describe.each([
  ["toolStrategy", toolStrategy(Quote), calling],
  ["toolStrategy with its own filler", toolStrategy(Quote, { toolMessageContent: "Quoted." }), calling],
  ["providerStrategy", providerStrategy(Quote), [QUOTE]],
])("an agent's structured response, by %s,", (_name, responseFormat, script) => {
  const agent = (hooks) =>
    createAgent({
      model: new ScriptedModel(script),
      responseFormat,
      middleware: [createMiddleware({ name: "review", ...hooks })],
    });
  const review = () => void interrupt("Send it?");

  test("outlasts a pause that follows it, on each turn", async () => {
    const { client } = serve(memoryStore(), { graph: agent({ afterAgent: review }) });
    for (const text of ["one", "two"]) {
      expect((await client.answer(await client.say(text), true)).text).toBe(QUOTE);
    }
  });

  test("outlasts a resume that fails after it, and reaches an adapter", async () => {
    const graph = agent({ beforeAgent: review, afterAgent: failOnce() });
    const outputToText = (output) => `$${output.structuredResponse.price}`;
    const { client } = serve(memoryStore(), { graph, outputToText });
    const pause = await client.say("one");
    expect((await client.answer(pause, true)).status).toBe(500);
    expect((await client.answer(pause, true)).text).toBe("$7");
  });
});

test("a tool's JSON is not taken for a structured response that was never made", async () => {
  const look = tool(() => '{"price":1}', { name: "look", description: "Looks.", schema: Quote });
  const graph = createAgent({
    model: new ScriptedModel((messages) =>
      messages.length === 1 ? toolCall("look", { price: 7 }) : ["No."],
    ),
    tools: [look],
    responseFormat: toolStrategy(Quote),
    middleware: [createMiddleware({ name: "review", afterAgent: () => void interrupt("Send it?") })],
  });
  const { client } = serve(memoryStore(), { graph });
  expect((await client.answer(await client.say("one"), true)).text).toBe("No.");
});
