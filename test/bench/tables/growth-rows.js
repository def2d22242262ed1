// `job(server, protocol, size)` gives a function that does the work once and checks its reply.
// A row runs at `size` and at ten times that, on the APIs in `apis` (default: both).
import assert from "node:assert/strict";
import { chainOn } from "../harness/chain.js";
import { open, send } from "../harness/http.js";
import { ask, chat, finish, replyWork, tokenWork } from "../harness/protocols.js";
import { countOf } from "../servers/script.js";

const listOf = (length, make) => Array.from({ length }, (_, index) => make(index));
const user = (content) => ({ role: "user", content });

/** A job that sends the work that `toWork(size, isChat)` describes. `check` sees the reply's events. */
function asking(toWork, check) {
  return (server, protocol, size) => {
    const work = { messages: [user("Hello.")], ...toWork(size, protocol === chat) };
    return async () => {
      const events = await ask(server, protocol, work);
      check?.(events, size);
    };
  };
}

function toolsOf(count, isChat) {
  const field = { type: "string", description: "What the tool should look for, in a few words." };
  const parameters = {
    type: "object",
    properties: Object.fromEntries(listOf(5, (at) => [`field${at}`, field])),
  };
  return listOf(count, (index) => {
    const tool = { name: `tool${index}`, description: "Looks something up.", parameters };
    return { type: "function", ...(isChat ? { function: tool } : tool) };
  });
}

function toolExchange(index, isChat) {
  const id = `call_${index}`;
  const call = { name: "search", arguments: JSON.stringify({ query: `question ${index}`, limit: 10 }) };
  const result = JSON.stringify(listOf(10, (rank) => ({ rank, title: "A page that matches the query" })));
  return isChat
    ? [
        { role: "assistant", tool_calls: [{ id, type: "function", function: call }] },
        { role: "tool", tool_call_id: id, content: result },
      ]
    : [
        { type: "function_call", call_id: id, ...call },
        { type: "function_call_output", call_id: id, output: result },
      ];
}

function toolHistory(calls, isChat) {
  const messages = [user("Search."), ...listOf(calls, (index) => toolExchange(index, isChat)).flat()];
  return { model: "reply", messages, answer: countOf(messages) };
}

function image(megabytes, isChat) {
  const url = `data:image/png;base64,${"A".repeat(megabytes * 1e6)}`;
  const part = isChat ? { type: "image_url", image_url: { url } } : { type: "input_image", image_url: url };
  return { model: "image", messages: [user([part])], answer: String(url.length) };
}

function settings(count) {
  const json = JSON.stringify(Object.fromEntries(listOf(count, (index) => [`field${index}`, 1])));
  return {
    model: `settings${count}`,
    extra: { metadata: { langgraph_runtime_settings: json } },
    answer: String(count),
  };
}

const statusEvents = asking(
  (tokens) => ({
    ...tokenWork({ tokens }, "status"),
    extra: { metadata: { langgraph_stream_events: "v1" } },
  }),
  (events, count) => assert.equal(events.filter((event) => event.langgraph_openai_serve).length, count),
);

const toolArguments = asking(
  (tokens, isChat) => ({
    ...tokenWork({ tokens }, "call"),
    tokens: 0,
    answer: "",
    extra: { tools: toolsOf(1, isChat) },
  }),
  (events, tokens) => {
    const deltas = events
      .map((event) => event.delta ?? event.choices?.[0].delta.tool_calls?.[0].function.arguments)
      .filter(Boolean);
    assert.equal(deltas.length, tokens);
    assert.equal(JSON.parse(deltas.join("")).text, tokenWork({ tokens }).answer);
  },
);

/** The client sends the whole conversation each time, as chat UIs do. */
function thread(server, protocol, turns) {
  return async () => {
    const extra = { store: false, metadata: { langgraph_thread_id: crypto.randomUUID() } };
    const messages = [];
    for (let turn = 0; turn < turns; turn++) {
      messages.push(...replyWork(1).messages);
      const answer = countOf(messages);
      await ask(server, protocol, { prefix: "/stored", model: "thread", messages, extra, answer });
      messages.push({ role: "assistant", content: answer });
    }
  };
}

function chain(server, _protocol, turns) {
  return async () => {
    const addTurn = chainOn(server, "/stored");
    for (let turn = 0; turn < turns; turn++) await addTurn();
  };
}

async function replay(server, protocol, tokens) {
  const work = { ...tokenWork({ tokens }), prefix: "/stored", extra: { background: true } };
  const [{ response }] = await ask(server, protocol, work);
  const path = `/stored/v1/responses/${response.id}?stream=true`;
  return async () => finish(await open(server, path), protocol, work);
}

function modelList(server, _protocol, size) {
  return async () => assert.equal((await send(server, `/registry${size}/v1/models`))[0].data.length, size);
}

export const rows = {
  tokens: { label: "tokens", size: 500, repeats: 4, job: asking((tokens) => tokenWork({ tokens })) },
  messages: { label: "messages", size: 200, repeats: 6, job: asking((length) => replyWork(length, false)) },
  "tool-history": { label: "tool calls in the history", size: 50, repeats: 8, job: asking(toolHistory) },
  tools: {
    label: "declared tools, streamed",
    size: 10,
    repeats: 40,
    job: asking((count, isChat) => ({
      model: "tools",
      stream: true,
      extra: { tools: toolsOf(count, isChat) },
      answer: String(count),
    })),
  },
  image: { label: "MB of image", size: 1, repeats: 2, job: asking(image) },
  settings: { label: "settings", size: 5, repeats: 60, job: asking(settings) },
  status: { label: "status events, each after a token", size: 50, repeats: 5, job: statusEvents },
  arguments: { label: "deltas of a tool's arguments", size: 100, repeats: 2, job: toolArguments },
  replay: {
    label: "tokens of a background stream, replayed",
    size: 500,
    repeats: 8,
    apis: ["Responses"],
    job: replay,
  },
  registry: {
    label: "graphs, calling the last",
    size: 50,
    repeats: 60,
    job: asking((size) => ({
      prefix: `/registry${size}`,
      model: `graph${size - 1}`,
      answer: `graph${size - 1}`,
    })),
  },
  models: { label: "graphs, listed", size: 50, repeats: 60, apis: ["Chat"], job: modelList },
  openai: {
    label: "tokens through `ChatOpenAI`",
    size: 100,
    repeats: 3,
    job: asking((tokens) => tokenWork({ tokens }, "openai")),
  },
  // Last, because a row that follows the threads in one process runs slower, and most at its larger size.
  thread: { label: "turns of a thread, for each turn", size: 10, repeats: 1, isPerUnit: true, job: thread },
  chain: {
    label: "turns of a stored chain, for each turn",
    size: 10,
    repeats: 1,
    isPerUnit: true,
    apis: ["Responses"],
    job: chain,
  },
};
