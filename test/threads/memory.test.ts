import { AIMessage, RemoveMessage } from "@langchain/core/messages";
import { Annotation, MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { createAgent, summarizationMiddleware } from "langchain";
import { describe, expect, test } from "vitest";
import { NOT_COMPLETED } from "../../src/core/messages.ts";
import { callModel, say, sequence } from "../support/graphs.ts";
import { ScriptedModel, toolCall } from "../support/scripted-model.ts";
import { answerTo, declare, system, toolResult, user, WAYS } from "../support/thread-client.ts";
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

const assistant = (content) => ({ role: "assistant", content });

test.each([
  ["whole", (text) => text],
  ["shortened", (text) => text.slice(0, 6)],
  ["decorated", (text) => `Thought for a while.\n${text}\nSources: none`],
])("a history finds the regenerated branch whose reply it holds %s", async (_how, change) => {
  const drafts = ["Hello.", "First draft.", "Second draft."];
  const model = new ScriptedModel(() => [drafts.shift() ?? "ok"]);
  const { client } = serve(store, { graph: sequence({ reply: callModel(model) }) });
  const one = await client.say("one");
  const [first] = [await client.follow(one, "two"), await client.follow(one, "two")];
  await client.send([...one.history, user("two"), assistant(change(first.text)), user("three")]);
  expect(transcript(model.calls.at(-1)).slice(2)).toEqual(["human: two", "ai: First draft.", "human: three"]);
});

test("a window over a user who always says the same goes on from the thread's end", async () => {
  const model = new ScriptedModel((messages) => [`${messages.length} so far`]);
  const { client } = serve(store, { graph: sequence({ reply: callModel(model) }) });
  let reply = await client.say("more");
  for (let turn = 0; turn < 5; turn++) reply = await client.send([...reply.history.slice(-4), user("more")]);
  expect(reply.text).toBe("11 so far");
});

test("a client that keeps the first turn and the last does not fork", async () => {
  const { client, seen } = chatting();
  const three = await client.follow(await client.follow(await client.say("one"), "two"), "three");
  await client.send([...three.history.toSpliced(2, 2), user("four")]);
  expect(seen.messages).toEqual([...TWO_TURNS, "human: three", "ai: re: three", "human: four"]);
});

test("a request that adds only a system message goes on from the last reply", async () => {
  const { client, seen } = chatting();
  await client.send([...(await client.say("one")).history, system("Say goodbye.")]);
  expect(seen).toMatchObject({ messages: ["human: one", "ai: re: one", "system: Say goodbye."], turns: 1 });
  await client.say("two");
  expect(seen.messages).toEqual(["human: one", "ai: re: one", "ai: re: Say goodbye.", "human: two"]);
});

test("an action that another tab approved is known to a tab that never saw the reply", async () => {
  const { graph, model } = payingAgent("per_call");
  const { client } = serve(store, { graph });
  await client.answer(await client.say("pay ann"), { type: "approve" });
  await client.send([user("pay ann"), user("any news?")]);
  expect(transcript(model.calls.at(-1))).toEqual([
    "human: pay ann",
    "ai: ",
    "tool: paid ann",
    "ai: paid ann",
    "human: any news?",
  ]);
});

describe("a client's call that is left without a result", () => {
  const CLOSED = ["human: look", "ai:", `tool: ${NOT_COMPLETED}`, "human: never mind", "ai: re: never mind"];
  const result = toolResult("call_1", "a cat");

  test("is closed, and a late result without its call is refused alone", async () => {
    const { client, seen } = chatting({ tools: [declare("look")] });
    await client.say("look");
    await client.say("never mind");
    expect((await client.send([result])).status).toBe(400);
    await client.say("hello");
    expect(seen.messages).toEqual([...CLOSED, "human: hello"]);
  });

  test.each([
    ["beside its call", (history) => [...history.toSpliced(2, 0, result), user("well?")]],
    ["before the new message", (history) => [...history, result, user("well?")]],
    ["after the new message", (history) => [...history, user("well?"), result]],
    ["alone", (history) => [...history, result]],
  ])("gets a late result once, if it comes %s", async (_where, withResult) => {
    const { client, seen } = chatting({ tools: [declare("look")] });
    const movedOn = await client.follow(await client.say("look"), "never mind");
    await client.follow(await client.send(withResult(movedOn.history)), "thanks");
    expect(seen.messages.slice(0, 7)).toEqual([...CLOSED, "ai:", "tool: a cat"]);
    expect(seen.messages.filter((line) => line === "tool: a cat")).toHaveLength(1);
    expect(seen.turns).toBe(3);
  });
});

test("a call with a rewritten id is answered only if its payload is unchanged", async () => {
  const { client } = serve(store, { graph: approval().graph });
  const [{ function: asked }] = (await client.say("one")).calls;
  const answer = (args) => {
    const tool_calls = [{ id: "c1", type: "function", function: { ...asked, arguments: args } }];
    return client.send([user("one"), { role: "assistant", tool_calls }, answerTo({ id: "c1" }, "yes")]);
  };
  expect((await answer(asked.arguments.replace('"one"', '"two"'))).status).toBe(409);
  expect((await answer(JSON.stringify(JSON.parse(asked.arguments), null, 2))).text).toBe(
    'done, answer: "yes"',
  );
});
