import { AIMessage, RemoveMessage } from "@langchain/core/messages";
import { Annotation, MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { createAgent, summarizationMiddleware } from "langchain";
import { describe, expect, test } from "vitest";
import { callModel, say, sequence } from "../support/graphs.ts";
import { ScriptedModel, toolCall } from "../support/scripted-model.ts";
import { declare, system, toolResult, user, WAYS } from "../support/thread-client.ts";
import { approval, failOnce, payingAgent, serve, sharedStore, transcript } from "./helpers.ts";

const store = sharedStore();

/** Replies "re: TEXT". `turns` counts in the graph's state, so it shows which checkpoint a turn built on. */
function chatting(way = {}) {
  const seen = { messages: [], turns: 0, before: () => {} };
  const turns = Annotation({ reducer: (sum, one) => sum + one, default: () => 0 });
  const model = new ScriptedModel((messages) => {
    const { text } = messages.at(-1);
    return text === "look" ? toolCall("look", { at: 1 }, { id: "call_1" }) : ["re: ", `${text}\n`];
  });
  const graph = new StateGraph(Annotation.Root({ ...MessagesAnnotation.spec, turns }))
    .addNode("reply", async (state) => {
      await seen.before();
      Object.assign(seen, {
        messages: transcript(state.messages).map((line) => line.trim()),
        turns: state.turns,
      });
      return { ...(await callModel(model)(state)), turns: 1 };
    })
    .addEdge(START, "reply")
    .compile();
  return { seen, ...serve(store, { graph, streamableNodeNames: "all" }, way) };
}

const TWO_TURNS = ["human: one", "ai: re: one", "human: two", "ai: re: two"];

describe.each(WAYS)("$api, stream: $stream", (way) => {
  async function afterTwoTurns() {
    const { client, seen } = chatting(way);
    const one = await client.say("one");
    return { client, seen, one, two: await client.follow(one, "two") };
  }

  test("the graph sees each message once, whether the client sends all or only what is new", async () => {
    const { client, seen, two } = await afterTwoTurns();
    const three = await client.say("three");
    expect(seen).toMatchObject({ messages: [...TWO_TURNS, "human: three"], turns: 2 });
    await client.send([...two.history, ...three.history, user("four")]);
    expect(seen).toMatchObject({
      messages: [...TWO_TURNS, "human: three", "ai: re: three", "human: four"],
      turns: 3,
    });
  });

  test("a replay that is trimmed, or holds only the latest messages, is no edit", async () => {
    const { client, seen, two } = await afterTwoTurns();
    const trimmed = two.history.map((message) => ({ ...message, content: message.content.trim() }));
    const three = await client.send([...trimmed, user("three")]);
    expect(seen).toMatchObject({ messages: [...TWO_TURNS, "human: three"], turns: 2 });
    await client.send([...three.history.slice(-2), user("four")]);
    expect(seen.turns).toBe(3);
    expect(seen.messages).toHaveLength(7);
  });

  test.each(["two", "edited"])("sending %j as the second turn again forks from the first", async (text) => {
    const { client, seen, one } = await afterTwoTurns();
    const fork = await client.follow(one, text);
    expect(seen).toMatchObject({ messages: ["human: one", "ai: re: one", `human: ${text}`], turns: 1 });
    await client.follow(fork, "three");
    expect(seen).toMatchObject({ turns: 2 });
    expect(seen.messages.slice(2)).toEqual([`human: ${text}`, `ai: re: ${text}`, "human: three"]);
  });

  test("a client's tool result goes on with the same state", async () => {
    const { client, seen } = chatting({ ...way, tools: [declare("look")] });
    const call = await client.say("look");
    const done = await client.send([...call.history, toolResult("call_1", "a cat")]);
    expect(seen).toMatchObject({ messages: ["human: look", "ai:", "tool: a cat"], turns: 1 });
    await client.follow(done, "look");
    await client.send([toolResult("call_1", "a dog")]);
    expect(seen.messages.slice(3)).toEqual(["ai: re: a cat", "human: look", "ai:", "tool: a dog"]);
    expect(await client.send([toolResult("call_2", "?")])).toMatchObject({ status: 400 });
  });

  test("the turn after an approval has the tool's result, which never crossed the wire", async () => {
    const { graph, model, paid } = payingAgent("per_call", { preamble: ["One moment."] });
    const { client } = serve(store, { graph, streamableNodeNames: "all" }, way);
    await client.follow(await client.answer(await client.say("pay ann"), { type: "approve" }), "thanks");
    expect(transcript(model.calls.at(-1))).toEqual([
      "human: pay ann",
      "ai: One moment.",
      "tool: paid ann",
      "ai: paid ann",
      "human: thanks",
    ]);
    expect(paid).toEqual(["ann"]);
  });
});

test("an edit of the first turn starts from nothing", async () => {
  const { client, seen } = chatting();
  const one = await client.say("one");
  await client.send([user("uno"), one.message, user("two")]);
  expect(seen).toMatchObject({ messages: ["human: uno", "ai: re: one", "human: two"], turns: 0 });
});

test("a first turn sent again is a new message", async () => {
  const { client, seen } = chatting();
  await client.say("one");
  await client.say("one");
  expect(seen.messages).toEqual(["human: one", "ai: re: one", "human: one"]);
});

test("a system message stands once, and a changed one replaces it", async () => {
  const { client, seen } = chatting();
  const one = await client.send([system("It is Monday."), user("one")]);
  const two = await client.follow(one, "two");
  expect(seen.messages).toEqual(["system: It is Monday.", ...TWO_TURNS.slice(0, 3)]);
  await client.send([system("It is Tuesday."), ...two.history.slice(1), user("three")]);
  expect(seen).toMatchObject({
    messages: ["system: It is Tuesday.", ...TWO_TURNS, "human: three"],
    turns: 2,
  });
});

test("a system message that comes later goes first, and one that is left out goes", async () => {
  const { client, seen } = chatting();
  const one = await client.say("one");
  const two = await client.send([system("Be brief."), ...one.history, user("two")]);
  expect(seen).toMatchObject({ messages: ["system: Be brief.", ...TWO_TURNS.slice(0, 3)], turns: 1 });
  await client.send([...two.history.slice(1), user("three")]);
  expect(seen).toMatchObject({ messages: [...TWO_TURNS, "human: three"], turns: 2 });
  await client.send([system("Be kind."), user("four")]);
  await client.say("five");
  expect(seen.messages.filter((line) => line.startsWith("system"))).toEqual(["system: Be kind."]);
  expect(seen.messages[0]).toBe("system: Be kind.");
});

test("a new system message doubles nothing under an agent, or a reducer of the user's own", async () => {
  const model = new ScriptedModel(["ok"]);
  const messages = Annotation({ reducer: (all, more) => all.concat(more), default: () => [] });
  const appending = new StateGraph(Annotation.Root({ messages }))
    .addNode("reply", callModel(model))
    .addEdge(START, "reply");
  const secondCall = async (graph) => {
    const { client } = serve(store, { graph });
    await client.send([system("Be brief."), ...(await client.say("one")).history, user("two")]);
    return transcript(model.calls.at(-1));
  };
  const [one, ok, brief, two] = ["human: one", "ai: ok", "system: Be brief.", "human: two"];
  expect(await secondCall(createAgent({ model }))).toEqual([brief, one, ok, two]);
  expect(await secondCall(appending.compile())).toEqual([one, ok, brief, two]);
});

test("going back to a branch that an edit left goes on from its state", async () => {
  const { client, seen } = chatting();
  const one = await client.say("one");
  const three = await client.follow(await client.follow(one, "two"), "three");
  const edited = await client.follow(one, "edited");
  await client.follow(three, "four");
  expect(seen).toMatchObject({
    messages: [...TWO_TURNS, "human: three", "ai: re: three", "human: four"],
    turns: 3,
  });
  await client.follow(edited, "back");
  expect(seen.turns).toBe(2);
  expect(seen.messages.slice(2)).toEqual(["human: edited", "ai: re: edited", "human: back"]);
});

test("a history whose call looks like a serialised class leaves the thread usable", async () => {
  const { client } = chatting();
  const args = JSON.stringify({ x: { lc: 1, type: "constructor", id: ["nope", "X"], kwargs: {} } });
  const tool_calls = [{ id: "call_9", type: "function", function: { name: "look", arguments: args } }];
  await client.send([
    user("zero"),
    { role: "assistant", tool_calls },
    toolResult("call_9", "?"),
    user("one"),
  ]);
  expect((await client.say("two")).text).toBe("re: two\n");
});

test("a turn that failed leaves no trace, even as a fork", async () => {
  const { client, seen } = chatting();
  const one = await client.say("one");
  await client.follow(one, "two");
  seen.before = failOnce().mockRejectedValueOnce(new Error("Again."));
  expect((await client.say("lost")).headers.get("x-should-retry")).toBe("false");
  expect((await client.follow(one, "lost")).status).toBe(500);
  await client.say("three");
  expect(seen).toMatchObject({ messages: [...TWO_TURNS, "human: three"], turns: 2 });
});

test("a client that only declares the tool stays on its thread, and each branch can pause", async () => {
  const { client } = serve(
    store,
    { graph: approval().graph },
    { threadId: null, tools: [declare("langgraph_interrupt")] },
  );
  const first = await client.say("one");
  const done = await client.answer(first, "yes");
  const left = await client.follow(done, "left");
  const right = await client.follow(done, "right");
  expect(left.questions[0].thread_id).toBe(first.questions[0].thread_id);
  expect((await client.answer(right, "r")).text).toBe('done, answer: "r"');
  expect((await client.answer(left, "l")).text).toBe('done, answer: "l"');
});

test("messages that a middleware has summarised are not sent again", async () => {
  const summariser = new ScriptedModel(["SUMMARY"]);
  const model = new ScriptedModel((messages) => [`re: ${messages.at(-1).text}`]);
  const middleware = [
    summarizationMiddleware({ model: summariser, trigger: { messages: 4 }, keep: { messages: 1 } }),
  ];
  const { client } = serve(
    store,
    { graph: createAgent({ model, middleware }), streamableNodeNames: "all" },
    { stream: true },
  );
  let reply = await client.say("one");
  for (const text of ["two", "three", "four"]) {
    reply = await client.follow(reply, text);
    expect(reply.text).toBe(`re: ${text}`);
  }
  expect(model.calls.at(-1).at(0).text).toContain("SUMMARY");
  expect(transcript(model.calls.at(-1)).filter((line) => /: (one|two)$/.test(line))).toEqual([]);
});

test("an earlier turn's structured response is not this turn's answer", async () => {
  const graph = new StateGraph(
    Annotation.Root({ ...MessagesAnnotation.spec, structuredResponse: Annotation() }),
  )
    .addNode("reply", ({ messages }) =>
      messages.at(-1).text === "json" ? { structuredResponse: { a: 1 } } : say("words"),
    )
    .addEdge(START, "reply")
    .compile();
  const { client } = serve(store, { graph });
  const texts = [];
  for (const text of ["json", "plain", "json"]) texts.push((await client.say(text)).text);
  expect(texts).toEqual(['{"a":1}', "words", '{"a":1}']);
});

test("an older answer that a removal uncovers is not this turn's", async () => {
  const undo = (messages) => ({ messages: messages.slice(-3).map(({ id }) => new RemoveMessage({ id })) });
  const reply = ({ messages }) => (messages.at(-1).text === "undo" ? undo(messages) : say("An answer."));
  const { client } = serve(store, { graph: sequence({ reply }) });
  for (const text of ["one", "two"]) await client.say(text);
  expect((await client.say("undo")).status).toBe(500);
});

test("a turn without an answer is an error, not the last turn's answer", async () => {
  const graph = sequence({
    reply: ({ messages }) => (messages.length === 1 ? { messages: [new AIMessage("first")] } : {}),
  });
  const { client } = serve(store, { graph });
  expect((await client.follow(await client.say("one"), "two")).status).toBe(500);
});

test("allowed_tools does not take back the declared interrupt tool", async () => {
  const { post } = serve(store, { graph: approval().graph });
  const response = await post("/chat/completions", {
    model: "graph",
    messages: [user("one")],
    tools: ["langgraph_interrupt", "look"].map((name) => ({ type: "function", function: { name } })),
    tool_choice: { type: "allowed_tools", allowed_tools: { mode: "auto", tools: [] } },
  });
  expect((await response.json()).choices[0].message.tool_calls[0].function.name).toBe("langgraph_interrupt");
});
