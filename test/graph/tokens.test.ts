import { AIMessage } from "@langchain/core/messages";
import { StringOutputParser } from "@langchain/core/output_parsers";
import { ChatPromptTemplate } from "@langchain/core/prompts";
import { BaseRetriever } from "@langchain/core/retrievers";
import { StructuredTool, tool } from "@langchain/core/tools";
import { FakeListChatModel, FakeStreamingChatModel, FakeStreamingLLM } from "@langchain/core/utils/testing";
import { entrypoint, MessagesAnnotation, Send, START, StateGraph, task } from "@langchain/langgraph";
import { createAgent, createMiddleware, fakeModel, modelFallbackMiddleware } from "langchain";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { app, eventsOf } from "../support/app.ts";
import { callModel, say, sequence } from "../support/graphs.ts";
import { gate, ScriptedModel, toolCall } from "../support/scripted-model.ts";
import { STREAMED } from "../support/ways.ts";

const says = (...steps) => new ScriptedModel(steps);
const all = (graph) => ({ graph, streamableNodeNames: "all" });
const fail = () => {
  throw new Error("Overloaded");
};

/** Calls the tool "ask", then answers. */
const delegator = () =>
  new ScriptedModel((messages) => (messages.at(-1).type === "tool" ? ["Do", "ne"] : toolCall("ask", {})));

describe.each(STREAMED)("$name", ({ answer, ask, send }) => {
  const deltas = async (graph) => (await answer(graph)).deltas;

  describe("which calls stream", () => {
    const drafting = () => sequence({ draft: callModel(says("Secret")), write: callModel(says("A", "B")) });

    test("a streamable node's, one delta a token", async () => {
      expect(await deltas({ graph: drafting(), streamableNodeNames: ["write"] })).toEqual(["A", "B"]);
    });

    test("none by default", async () => {
      expect(await deltas({ graph: drafting() })).toEqual(["AB"]);
    });

    test("a node's at any depth, by the innermost name", async () => {
      const graph = sequence({ outer: sequence({ middle: drafting() }) });
      expect(await deltas({ graph, streamableNodeNames: ["write"] })).toEqual(["A", "B"]);
      expect(await deltas({ graph, streamableNodeNames: ["outer"] })).toEqual(["AB"]);
    });

    test("a subgraph's that a node invokes", async () => {
      const inner = drafting();
      const graph = new StateGraph(MessagesAnnotation)
        .addNode("outer", (state) => inner.invoke(state), { subgraphs: [inner] })
        .addEdge(START, "outer")
        .compile();
      expect(await deltas({ graph, streamableNodeNames: ["write"] })).toEqual(["A", "B"]);
    });

    test("a chain's", async () => {
      const chain = ChatPromptTemplate.fromTemplate("Hi").pipe(says("A", "B")).pipe(new StringOutputParser());
      const write = async () => {
        let text = "";
        for await (const token of await chain.stream({})) text += token;
        return say(text);
      };
      expect(await deltas(all(sequence({ write })))).toEqual(["A", "B"]);
    });

    test("an entrypoint's and its tasks'", async () => {
      const write = task("write", () => says("B", "C").invoke("Hi"));
      const graph = entrypoint("main", async () => {
        await says("A").invoke("Hi");
        return { messages: [await write()] };
      });
      expect(await deltas(all(graph))).toEqual(["A", "B", "C"]);
    });

    test.each([
      ["on the call", () => says("Secret").invoke("Hi", { tags: ["nostream"] })],
      [
        "on the model",
        () =>
          says("Secret")
            .withConfig({ tags: ["nostream"] })
            .invoke("Hi"),
      ],
      [
        "on a chain",
        () =>
          says("Secret")
            .pipe(String)
            .invoke("Hi", { tags: ["langsmith:nostream"] }),
      ],
      ["on a subgraph", () => drafting().invoke({ messages: ["Hi"] }, { tags: ["nostream"] })],
    ])("none tagged nostream %s", async (_where, summarise) => {
      const write = async (state) => {
        await summarise();
        return callModel(says("C", "D"))(state);
      };
      expect(await deltas(all(sequence({ write })))).toEqual(["C", "D"]);
    });

    const helper = () => createAgent({ model: says("Secret") });
    const delegate = async (config = undefined) =>
      (await helper().invoke({ messages: ["Hi"] }, config)).messages.at(-1).text;
    class Ask extends StructuredTool {
      name = "ask";
      description = "Asks.";
      schema = z.object({});
      _call() {
        return delegate();
      }
    }
    class Rewriter extends BaseRetriever {
      lc_namespace = [];
      async _getRelevantDocuments(_query, runManager) {
        await delegate({ callbacks: runManager.getChild() });
        return [];
      }
    }
    const asTool = (run) => tool(run, { name: "ask", schema: z.object({}) });

    test.each([
      ["a sub-agent that is passed the config", asTool((_input, config) => delegate(config))],
      ["a sub-agent that is not", asTool(() => delegate())],
      ["a sub-agent in a tool class", new Ask()],
      ["a sub-agent in a retriever", asTool(async () => String(await new Rewriter().invoke("Hi")))],
      ["a model", asTool(async () => (await says("Secret").invoke("Hi")).text)],
    ])("none beneath a tool: %s", async (_what, helperTool) => {
      const graph = createAgent({ model: delegator(), tools: [helperTool] });
      expect(await deltas(all(graph))).toEqual(["Do", "ne"]);
      expect(await deltas({ graph, streamableNodeNames: ["model_request"] })).toEqual(["Do", "ne"]);
    });

    test("a node's own, after a tool that it ran", async () => {
      const write = async (state) => {
        await new Ask().invoke({});
        return callModel(says("A", "B"))(state);
      };
      expect(await deltas(all(sequence({ write })))).toEqual(["A", "B"]);
    });

    const aside = async () => {
      await says("Secret").invoke("Is this safe?");
      await delegate();
    };
    test.each(["beforeAgent", "beforeModel", "afterModel", "afterAgent", "wrapModelCall"])(
      "none that a middleware makes in %s",
      async (hook) => {
        const wrap = (request, handler) => aside().then(() => handler(request));
        const guard = createMiddleware({ name: "guard", [hook]: hook === "wrapModelCall" ? wrap : aside });
        expect(await deltas(all(createAgent({ model: says("A", "B"), middleware: [guard] })))).toEqual([
          "A",
          "B",
        ]);
      },
    );

    test("none that a middleware makes in wrapToolCall", async () => {
      const wrapToolCall = (request, handler) => aside().then(() => handler(request));
      const middleware = [createMiddleware({ name: "guard", wrapToolCall })];
      const graph = createAgent({ model: delegator(), tools: [asTool(() => "Yes")], middleware });
      expect(await deltas(all(graph))).toEqual(["Do", "ne"]);
    });

    test("an agent's inside another graph, but not its middleware's", async () => {
      const wrapModelCall = (request, handler) => aside().then(() => handler(request));
      const middleware = [createMiddleware({ name: "guard", wrapModelCall })];
      const agent = createAgent({ model: says("A", "B"), middleware });
      for (const node of [agent.graph, (state) => agent.invoke(state)])
        expect(await deltas(all(sequence({ node })))).toEqual(["A", "B"]);
    });

    test.each(["model_request", "tools"])("those of a plain graph's node that is named %s", async (name) => {
      const graph = sequence({ [name]: async () => ({ messages: [await says("A", "B").invoke("Hi")] }) });
      expect(await deltas(all(graph))).toEqual(["A", "B"]);
    });

    test("none of a served graph that a node asks through a handler in the same process", async () => {
      const inner = app({ graph: { graph: drafting() } });
      const relay = async () => say((await ask(inner)).text);
      expect(await deltas(all(sequence({ relay })))).toEqual(["AB"]);
    });

    test("a middleware's, if its node is named", async () => {
      const greet = createMiddleware({
        name: "greet",
        beforeAgent: async () => void (await says("A").invoke("Hi")),
      });
      const graph = createAgent({ model: says("B"), middleware: [greet] });
      const streamableNodeNames = ["greet.before_agent", "model_request"];
      expect(await deltas({ graph, streamableNodeNames })).toEqual(["A", "B"]);
    });
  });

  describe("one call at a time", () => {
    test("parallel nodes don't interleave", async () => {
      const started = gate();
      const finished = gate();
      const first = says("A", started.open, finished.wait, "B");
      const second = says(started.wait, "C", "D", finished.open);
      const graph = new StateGraph(MessagesAnnotation)
        .addNode("write", async ({ model }) => ({ messages: [await model.invoke("Hi")] }))
        .addConditionalEdges(START, () => [first, second].map((model) => new Send("write", { model })))
        .compile();
      expect(await deltas(all(graph))).toEqual(["A", "B", "C", "D"]);
    });

    test("a node may call one model while it reads another's stream", async () => {
      const write = async () => {
        for await (const chunk of await says("A", "B", "C").stream("Hi"))
          if (chunk.text === "C") await says("D").invoke("Hi");
        return say("ABCD");
      };
      expect((await answer(all(sequence({ write })))).text).toBe("ABCD");
    });

    test("a stream that is broken off holds up no later node", async () => {
      const released = gate();
      const peek = async () => {
        for await (const chunk of await says("A", "B", "C").stream("Hi")) if (chunk.text === "B") break;
        return {};
      };
      const graph = sequence({ peek, write: callModel(says("D", released.wait, "E")) });
      let seen = "";
      for await (const event of eventsOf(await send(app({ graph: all(graph) })))) {
        seen += event.choices?.[0]?.delta.content ?? event.delta ?? "";
        if (seen.endsWith("D")) released.open();
      }
      expect(seen).toMatch(/^AB?DE$/);
    });
  });

  describe("a second try starts a new paragraph", () => {
    const flaky = () => {
      const model = new ScriptedModel(() => (model.calls.length === 1 ? ["Hel", fail] : ["Hel", "lo"]));
      return model;
    };
    const retried = (node) =>
      new StateGraph(MessagesAnnotation)
        .addNode("write", node, { retryPolicy: { initialInterval: 1, jitter: false, logWarning: false } })
        .addEdge(START, "write")
        .compile();
    const throwsOnce = () => {
      const model = new ScriptedModel(() => (model.calls.length === 1 ? ["Hel"] : ["Hello"]));
      return async (state) => {
        const update = await callModel(model)(state);
        return model.calls.length === 1 ? fail() : update;
      };
    };

    test.each([
      ["a node's retry", () => retried(callModel(flaky()))],
      ["a node that fails after its call", () => retried(throwsOnce())],
      ["a subgraph's retry", () => retried(sequence({ inner: throwsOnce() }))],
      ["a fallback", () => sequence({ write: callModel(says("Hel", fail).withFallbacks([says("Hello")])) })],
      [
        "fallback middleware",
        () => createAgent({ model: says("Hel", fail), middleware: [modelFallbackMiddleware(says("Hello"))] }),
      ],
    ])("%s", async (_what, graph) => {
      expect((await answer(all(graph()))).text).toBe("Hel\n\nHello");
    });

    test("but not if the first wrote nothing", async () => {
      const model = says(fail).withFallbacks([says("Hel", "lo")]);
      expect((await answer(all(sequence({ write: callModel(model) })))).text).toBe("Hello");
    });
  });

  describe("LangChain's fake models", () => {
    const list = () => new FakeListChatModel({ responses: ["Hey"] });

    test("FakeListChatModel streams, in a node and in an agent", async () => {
      expect(await deltas(all(sequence({ write: callModel(list()) })))).toEqual(["H", "e", "y"]);
      expect(await deltas(all(createAgent({ model: list() })))).toEqual(["H", "e", "y"]);
    });

    test("FakeStreamingChatModel streams", async () => {
      const model = new FakeStreamingChatModel({ responses: [new AIMessage("Hey")], sleep: 0 });
      expect(await deltas(all(createAgent({ model })))).toEqual(["H", "e", "y"]);
    });

    test("a model of plain text streams", async () => {
      const model = new FakeStreamingLLM({ responses: ["Hey"], sleep: 0 });
      const write = async () => say(await model.invoke("Hi"));
      expect(await deltas(all(sequence({ write })))).toEqual(["H", "e", "y"]);
    });

    test("a model that cannot stream is one delta", async () => {
      const model = fakeModel().respond(new AIMessage("Hey"));
      expect(await deltas(all(createAgent({ model })))).toEqual(["Hey"]);
    });
  });
});

test.each(STREAMED)(
  "$name sends the answer of a race whose loser streams on past the run",
  async ({ answer }) => {
    const [started, over, lost] = [gate(), gate(), gate()];
    const slow = sequence({
      write: callModel(new ScriptedModel(["slow ", started.open, over.wait, "more"])),
    });
    const fast = sequence({ write: callModel(new ScriptedModel([started.wait, "fast"])) });
    const race = (state) => Promise.race([slow.invoke(state).finally(lost.open), fast.invoke(state)]);
    async function outputToText({ messages }) {
      over.open();
      await lost.wait();
      return messages.at(-1).text;
    }
    const reply = await answer({ graph: sequence({ race }), streamableNodeNames: "all", outputToText });
    expect(reply.text).toBe("slow \n\nfast");
  },
);

test.each(STREAMED)(
  "$name starts a paragraph for a fallback after a parser has failed",
  async ({ answer }) => {
    const refuse = () => Promise.reject(new Error("It does not parse."));
    const chain = new ScriptedModel(["bad"]).pipe(refuse).withFallbacks([new ScriptedModel(["good"])]);
    const reply = await answer({ graph: sequence({ write: callModel(chain) }), streamableNodeNames: "all" });
    expect(reply.text).toBe("bad\n\ngood");
  },
);
