// Between a question and its answer, the world or the code may change.
import { tool } from "@langchain/core/tools";
import { interrupt, MemorySaver } from "@langchain/langgraph";
import { createAgent, humanInTheLoopMiddleware } from "langchain";
import { memoryStore } from "langgraph-openai-edge";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { say, sequence } from "../support/graphs.ts";
import { ScriptedModel, toolCall } from "../support/scripted-model.ts";
import { WAYS } from "../support/thread-client.ts";
import { CONFLICT, payloads, serve } from "./helpers.ts";

/** Gives a function that serves a version of the graph, always on the same store and thread. */
function deployments(way = {}) {
  const store = memoryStore();
  return (graph, definition = {}) => serve(store, { graph, ...definition }, { threadId: "t", ...way });
}

function shop() {
  const shelf = { price: 20, paid: [] };
  function buy() {
    const { price } = shelf;
    if (interrupt({ order: { price } })) shelf.paid.push(price);
    return say("done");
  }
  return { shelf, graph: sequence({ buy }) };
}

describe.each(WAYS)("$api, stream: $stream", (way) => {
  test("a price that has moved is asked about again, and the old answer buys nothing", async () => {
    const { shelf, graph } = shop();
    const { client } = deployments(way)(graph);
    const pause = await client.say("buy");
    shelf.price = 2000;
    const again = await client.answer(pause, true);
    expect([payloads(again), shelf.paid]).toEqual([[{ order: { price: 2000 } }], []]);
    expect((await client.answer(pause, true)).calls).toEqual(again.calls);
    expect([(await client.answer(again, true)).text, shelf.paid]).toEqual(["done", [2000]]);
  });

  test("after a node is renamed the answer is a conflict, and after a rollback any answer works", async () => {
    const deploy = deployments(way);
    const act = vi.fn(() => ({}));
    const version = (name) => sequence({ [name]: () => say(interrupt("Refund?")), act });
    const pause = await deploy(version("ask")).client.say("go");
    const renamed = deploy(version("confirm"));
    expect(await renamed.client.answer(pause, "yes")).toMatchObject(CONFLICT);
    expect(renamed.errors[0].message).toMatch(/renamed or removed/);
    expect(act).not.toHaveBeenCalled();
    expect((await deploy(version("ask")).client.answer(pause, "no")).text).toBe("no");
  });
});

test("a question that changes twice in a row fails, and the log names the field and the fix", async () => {
  const { shelf, graph } = shop();
  const { client, errors } = deployments()(graph);
  const pause = await client.say("buy");
  shelf.price++;
  const again = await client.answer(pause, true);
  shelf.price++;
  expect(await client.answer(again, true)).toMatchObject({ status: 400, code: "run_failed" });
  expect(errors[0].message).toMatch(/payload\.order\.price.*`task\(\)`/);
  expect(shelf.paid).toEqual([]);
});

test("`recheckQuestions: false` applies the answer whatever the node would ask now", async () => {
  const { shelf, graph } = shop();
  const { client } = deployments()(graph, { recheckQuestions: false });
  const pause = await client.say("buy");
  shelf.price = 21;
  expect([(await client.answer(pause, true)).text, shelf.paid]).toEqual(["done", [21]]);
});

test("an earlier question of the same node is rechecked too", async () => {
  const shelf = { price: 20, paid: [] };
  function buy() {
    const { price } = shelf;
    if (interrupt({ price }) && interrupt("Is the address right?")) shelf.paid.push(price);
    return say("done");
  }
  const { client } = deployments()(sequence({ buy }));
  const address = await client.answer(await client.say("buy"), true);
  shelf.price = 2000;
  const again = await client.answer(address, true);
  expect([payloads(again), shelf.paid]).toEqual([[{ price: 2000 }], []]);
  await client.answer(await client.answer(again, true), true);
  expect(shelf.paid).toEqual([2000]);
});

test("a new first question does not take the answer to the old one", async () => {
  const deploy = deployments();
  const done = [];
  const version = (...questions) =>
    sequence({
      ask() {
        for (const question of questions) if (interrupt(question)) done.push(question);
        return say("done");
      },
    });
  const pause = await deploy(version("Refund?")).client.say("go");
  const reply = await deploy(version("Close the account?", "Refund?")).client.answer(pause, true);
  expect([payloads(reply), done]).toEqual([["Close the account?"], []]);
});

describe.each([
  ["batched", { decisions: [{ type: "reject" }] }],
  ["per_call", { type: "reject" }],
])("a tool that is no longer guarded (%s)", (interruptMode, rejection) => {
  test("does not run for a rejection, and the pause stays", async () => {
    const deploy = deployments();
    const run = vi.fn(() => "paid");
    const pay = tool(run, { name: "pay", description: "Pays.", schema: z.object({}) });
    const model = new ScriptedModel((messages) =>
      messages.length === 1 ? toolCall("pay", {}) : ["Not paid."],
    );
    const version = (isGuarded) => {
      const middleware = [humanInTheLoopMiddleware({ interruptOn: { pay: isGuarded }, interruptMode })];
      return createAgent({ model, tools: [pay], middleware });
    };
    const pause = await deploy(version(true)).client.say("go");
    expect(await deploy(version(false)).client.answer(pause, rejection)).toMatchObject(CONFLICT);
    expect((await deploy(version(true)).client.answer(pause, rejection)).text).toBe("Not paid.");
    expect(run).not.toHaveBeenCalled();
  });
});

test.each([
  ["renamed", { confirm: () => say(interrupt("Refund?")) }],
  ["no longer asks", { ask: () => ({}) }],
])("without the recheck, a node that is %s still leads to no later node", async (_how, changed) => {
  const deploy = deployments();
  const act = vi.fn(() => ({}));
  const old = sequence({ plan: () => say("Refunding."), ask: () => say(interrupt("Refund?")), act });
  const pause = await deploy(old).client.say("go");
  const { client } = deploy(sequence({ plan: () => ({}), ...changed, act }), { recheckQuestions: false });
  expect(await client.answer(pause, "yes")).toMatchObject(CONFLICT);
  expect(act).not.toHaveBeenCalled();
  expect((await deploy(old).client.answer(pause, "yes")).text).toBe("yes");
});

test("a thread is free again if its graph's own checkpointer fails while an answer is refused", async () => {
  const [deploy, checkpointer] = [deployments(), new MemorySaver()];
  const version = (name) => sequence({ [name]: () => say(interrupt("Refund?")) }, { checkpointer });
  const pause = await deploy(version("ask")).client.say("go");
  vi.spyOn(checkpointer, "put").mockRejectedValueOnce(new Error("Broken"));
  expect((await deploy(version("confirm")).client.answer(pause, "yes")).status).toBe(500);
  expect((await deploy(version("ask")).client.answer(pause, "yes")).text).toBe("yes");
}, 5000);
