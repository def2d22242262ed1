import { AIMessage, RemoveMessage } from "@langchain/core/messages";
import {
  Annotation,
  DeltaChannel,
  interrupt,
  MessagesAnnotation,
  messagesDeltaReducer,
  START,
  StateGraph,
} from "@langchain/langgraph";
import { memoryStore } from "langgraph-openai-edge";
import { describe, expect, test } from "vitest";
import { say, sequence } from "../support/graphs.ts";
import { gate } from "../support/scripted-model.ts";
import { user } from "../support/thread-client.ts";
import { watchedStore } from "../support/watched-store.ts";
import { payingAgent, serve, sharedStore } from "./helpers.ts";

const APPROVE = { decisions: [{ type: "approve" }] };

/** Keeps all that is ever written, since a database does not give back at once the room of what is replaced. */
function recording(base = memoryStore()) {
  const written = [];
  const read = [];
  const store = watchedStore(base, async (name, call, args) => {
    if (name === "claim" || name === "commit") written.push(JSON.stringify(args[0]));
    if (name === "put" || name === "putWrites") written.push(JSON.stringify(args.slice(1)));
    const result = await call();
    if (name === "read") read.push(JSON.stringify(result));
    return result;
  });
  return { store, written, read };
}

const occurrences = (texts, part) => texts.join().split(part).length - 1;

test.each([
  ["plain turns", (client, turn) => client.say(`turn ${turn}`)],
  ["approvals", async (client, turn) => client.answer(await client.say(`pay ${turn}`), APPROVE)],
])("late %s write no more than early ones", async (_name, takeTurn) => {
  const { store, written } = recording();
  // An answer is noted in the thread's record for as long as it can be replayed.
  const { client } = serve(store, { graph: payingAgent().graph }, {}, { retention: { replaysMs: 1 } });
  const sizes = [];
  for (let turn = 10; turn < 46; turn++) {
    expect((await takeTurn(client, turn)).status).toBe(200);
    if (turn % 12 === 9) sizes.push(written.splice(0).join().length);
  }
  expect(sizes[2]).toBeLessThan(sizes[1] * 1.02);
});

test("an image is written once, through pauses, Sends and later turns", async () => {
  const { store, written } = recording();
  const { client } = serve(store, { graph: payingAgent().graph });
  const image = { type: "image_url", image_url: { url: "data:image/png;base64,SU1BR0U=" } };
  await client.send([user([{ type: "text", text: "look" }, image])]);
  for (const payee of ["ann", "bob"]) await client.answer(await client.say(`pay ${payee}`), APPROVE);
  expect(occurrences(written, "SU1BR0U=")).toBe(1);
});

test("a turn reads only the messages that its state still has", async () => {
  const { store, read } = recording();
  const trim = ({ messages }) => ({
    messages: messages.slice(0, -1).map(({ id }) => new RemoveMessage({ id })),
  });
  const { client } = serve(store, { graph: sequence({ trim, reply: () => say("ok") }) });
  for (const text of ["first words", "second words"]) await client.say(text);
  read.length = 0;
  await client.say("third");
  expect([occurrences(read, "first words"), occurrences(read, "second words")]).toEqual([0, 1]);
});

test("a node that changes its state in place before it asks finds it unchanged on resume", async () => {
  const ask = ({ messages }) => {
    messages[0].content += "!";
    interrupt("?");
    return say(messages[0].content);
  };
  const { client } = serve(memoryStore(), { graph: sequence({ ask }) });
  expect((await client.answer(await client.say("go"), "yes")).text).toBe("go!");
});

test("a change that a node makes in place to an old message is stored with the next one", async () => {
  const mark = ({ messages: [first] }) => {
    first.additional_kwargs.marks ??= [];
    return say(String(first.additional_kwargs.marks.push("x")));
  };
  const { client } = serve(memoryStore(), { graph: sequence({ mark }) });
  for (const count of ["1", "2", "3"]) expect((await client.say(`turn ${count}`)).text).toBe(count);
});

const embedded = sharedStore();

describe.each([
  ["in memory", memoryStore()],
  ["in SQL", embedded],
])("%s", (_name, store) => {
  test("an edit forks from any turn of a long thread, and the old branch can be taken up again", async () => {
    const { client } = serve(store, {
      graph: sequence({ count: ({ messages }) => say(`${messages.length} after ${messages.at(-3)?.text}`) }),
    });
    const replies = [{ history: [] }];
    for (let turn = 0; turn < 11; turn++) replies.push(await client.follow(replies.at(-1), `turn ${turn}`));
    for (const turn of [9, 1, 5, 10]) {
      const edited = await client.follow(replies[turn], "turn edited");
      expect(edited.text).toBe(replies[turn + 1].text);
    }
  });

  test("a conversation that splits while it is busy takes along what its subgraph remembers", async () => {
    const slow = gate();
    const counting = new StateGraph(Annotation.Root({ ...MessagesAnnotation.spec, calls: Annotation }))
      .addNode("count", async ({ calls = 0, messages }) => {
        if (messages.at(-1).text === "slow") await slow.wait();
        return { calls: calls + 1, ...say(`call ${calls + 1}`) };
      })
      .addEdge(START, "count")
      .compile({ checkpointer: true });
    const { client } = serve(
      store,
      { graph: sequence({ counting }), features: ["threads"] },
      { threadId: null },
    );
    const start = await client.follow(await client.say("one"), "two");
    const held = client.follow(start, "slow");
    await slow.reached;
    expect((await client.follow(start, "quick")).text).toBe("call 3");
    slow.open();
    expect((await held).text).toBe("call 3");
  });

  test("state of any kind comes back as it was", async () => {
    const kept = {
      bytes: new Uint8Array([0, 255]),
      set: new Set(["\0", "\ud800"]),
      large: "x".repeat(250_000),
      nested: [
        { chat: [{ role: "user", content: "plain" }], sameShape: { __packed__: [[["series", 0, 1]]] } },
      ],
    };
    const seen = [];
    const State = Annotation.Root({
      messages: Annotation,
      bytes: Annotation,
      set: Annotation,
      large: Annotation,
      nested: Annotation,
    });
    const graph = new StateGraph(State)
      .addNode("keep", () => kept)
      .addNode("ask", (state) => {
        interrupt("?");
        seen.push(state);
        return say("done");
      })
      .addEdge(START, "keep")
      .addEdge("keep", "ask")
      .compile();
    const { client } = serve(store, { graph });
    await client.answer(await client.say("go"), "yes");
    expect(seen).toMatchObject([kept]);
  });

  test("a delta channel is rebuilt across turns, pauses, snapshots and edits", async () => {
    const State = Annotation.Root({
      messages: () => new DeltaChannel(messagesDeltaReducer, { snapshotFrequency: 5 }),
    });
    const graph = new StateGraph(State)
      .addNode("note", () => ({ messages: [new AIMessage("n")] }))
      .addNode("ask", ({ messages }) =>
        say(`${interrupt("?")}${messages.map(({ text }) => text[0]).join("")}`),
      )
      .addEdge(START, "note")
      .addEdge("note", "ask")
      .compile();
    const { client } = serve(store, { graph });
    const takeTurn = async (after, text) =>
      client.answer(await client.follow(after, text), text.toUpperCase());
    const replies = [{ history: [] }];
    for (const text of "abcd") replies.push(await takeTurn(replies.at(-1), text));
    expect(replies[4].text).toBe("DanAbnBcnCdn");
    expect((await takeTurn(replies[2], "x")).text).toBe("XanAbnBxn");
  });
});
