import { setTimeout as sleep } from "node:timers/promises";
import {
  Annotation,
  entrypoint,
  interrupt,
  MessagesAnnotation,
  START,
  StateGraph,
  task,
} from "@langchain/langgraph";
import { describe, expect, test } from "vitest";
import { say, sequence } from "../support/graphs.ts";
import { user } from "../support/thread-client.ts";
import { CONFLICT, failOnce, serve, sharedStore } from "./helpers.ts";

const store = sharedStore();

describe("subgraphs that one node runs side by side", () => {
  test("each act once, though the other's question ends the run first", async () => {
    const paid = [];
    const payer = sequence({
      ask: ({ messages }) => void interrupt(messages[0].text),
      pay: ({ messages }) => void paid.push(messages[0].text),
      confirm: () => sleep(20),
    });
    async function both() {
      await Promise.all(["a", "b"].map((payee) => payer.invoke({ messages: [payee] })));
      return say("done");
    }
    const { client } = serve(store, { graph: sequence({ both }) });
    let reply = await client.say("go");
    for (const _ of [1, 2]) reply = await client.answer(reply, true);
    expect([reply.text, paid.toSorted()]).toEqual(["done", ["a", "b"]]);
  });

  test("do not hold up a pause with a stream that the node has left", async () => {
    const inner = sequence({ one: () => say("1"), two: () => say("2") });
    async function peek() {
      for await (const _ of await inner.stream({ messages: [] })) break;
    }
    const { client } = serve(store, { graph: sequence({ peek, ask: () => say(interrupt("Sure?")) }) });
    expect((await client.answer(await client.say("go"), "yes")).text).toBe("yes");
  });
});

describe("another answer after a failed resume", () => {
  /** Each runs `before`, asks, runs `act` on the answer, and then runs `last`. */
  const shapes = {
    task: ({ before, act, last }) =>
      entrypoint({ name: "flow" }, async () => {
        await task("before", before)();
        const answer = interrupt("Pay?");
        if (act) await task("act", act)(answer);
        await task("last", last)();
        return say(answer);
      }),
    subgraph: ({ before, act, last }) =>
      sequence({
        async flow() {
          await sequence({ before }).invoke({ messages: [] });
          const answer = interrupt("Pay?");
          if (act) await sequence({ act: () => act(answer) }).invoke({ messages: [] });
          await last();
          return say(answer);
        },
      }),
  };

  test.each(Object.keys(shapes))("is refused once a %s has acted on the first", async (shape) => {
    const acts = [];
    const graph = shapes[shape]({
      before: () => ({}),
      act: (answer) => void acts.push(answer),
      last: failOnce(),
    });
    const { client } = serve(store, { graph });
    const pause = await client.say("go");
    expect((await client.answer(pause, "yes")).status).toBe(500);
    expect(await client.answer(pause, "no")).toMatchObject(CONFLICT);
    expect([(await client.answer(pause, "yes")).text, acts]).toEqual(["yes", ["yes"]]);
  });

  test.each(Object.keys(shapes))(
    "is asked afresh if a %s finished only before the question",
    async (shape) => {
      const { client } = serve(store, { graph: shapes[shape]({ before: () => ({}), last: failOnce() }) });
      const pause = await client.say("go");
      expect((await client.answer(pause, "yes")).status).toBe(500);
      expect((await client.answer(await client.answer(pause, "no"), "no")).text).toBe("no");
    },
  );
});

describe("a subgraph that remembers between turns", () => {
  function remembering() {
    const heard = Annotation({ reducer: (all, one) => [...all, one], default: () => [] });
    const inner = new StateGraph(Annotation.Root({ ...MessagesAnnotation.spec, heard }))
      .addSequence({
        listen: ({ messages }) => ({ heard: messages.at(-1).text }),
        recite({ heard }) {
          if (heard.at(-1) === "fail") throw new Error("It broke.");
          if (heard.at(-1) === "ask") interrupt("Sure?");
          return say(heard.join());
        },
      })
      .addEdge(START, "listen")
      .compile({ checkpointer: true });
    return serve(store, { graph: sequence({ inner }) }).client;
  }

  test("follows an edit, and a return to the branch that it left", async () => {
    const client = remembering();
    const one = await client.say("one");
    const secret = await client.follow(one, "secret");
    const edited = await client.follow(one, "edited");
    expect(edited.text).toBe("one,edited");
    expect((await client.follow(edited, "on")).text).toBe("one,edited,on");
    expect((await client.follow(secret, "back")).text).toBe("one,secret,back");
    const unrelated = [user("other"), { role: "assistant", content: "?" }, user("new")];
    expect((await client.send(unrelated)).text).toBe("new");
  });

  test("keeps a turn that was resumed, and not one that failed or was dropped", async () => {
    const client = remembering();
    const resumed = await client.answer(await client.say("ask"), true);
    expect((await client.follow(resumed, "fail")).status).toBe(500);
    const dropped = await client.follow(resumed, "ask");
    expect((await client.follow(dropped, "on")).text).toBe("ask,on");
  });
});
