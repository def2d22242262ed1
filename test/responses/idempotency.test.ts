import { describe, expect, test, vi } from "vitest";
import { storeUnavailable } from "../../src/core/errors.ts";
import { allEvents } from "../support/app.ts";
import { say, sequence } from "../support/graphs.ts";
import { gate } from "../support/scripted-model.ts";
import { conversationTexts, eventually, finished, instance, LEASE_MS, recorder, skip } from "./helpers.ts";

const keyed = (key = "k") => ({ headers: { "idempotency-key": key } });
const RESPONSES = { model: "echo", input: "Hi" };
const CHAT = { model: "echo", messages: [{ role: "user", content: "Hi" }] };

function pair(before = undefined) {
  const { seen, ...echo } = recorder(before);
  const a = instance({ echo });
  return { seen, a, b: instance({ echo }, { store: a.store }) };
}

/** Resolves once the instance has looked at the key twice, and so is waiting. */
function waiting({ link }) {
  let reads = 0;
  link.before = () => reads++;
  return eventually(() => expect(reads).toBeGreaterThan(1));
}

describe.each([
  ["/responses", RESPONSES],
  ["/chat/completions", CHAT],
])("Idempotency-Key on %s", (path, body) => {
  test.each([false, true])(
    "gives duplicates the first result, during and after (stream: %s)",
    async (stream) => {
      const held = gate();
      const { a, b, seen } = pair(held.wait);
      const send = async ({ post }) => (await post(path, { ...body, stream }, keyed())).text();
      const first = send(a);
      await held.reached;
      const duplicates = [send(b), send(b), send(a)];
      await waiting(b);
      held.open();
      const replies = [...(await Promise.all([first, ...duplicates])), await send(b)];
      expect(replies[0]).toContain("reply 1");
      expect(new Set(replies).size).toBe(1);
      expect(seen).toHaveLength(1);
    },
  );

  test("refuses another body with a 422, and keeps keys and principals apart", async () => {
    const { a, seen } = pair();
    await a.post(path, body, keyed());
    const reordered = Object.fromEntries(Object.entries(body).reverse());
    expect((await a.post(path, reordered, keyed())).status).toBe(200);
    const refused = await a.post(path, { ...body, temperature: 0 }, keyed());
    expect([refused.status, (await refused.json()).error.code]).toEqual([422, "idempotency_key_reused"]);
    expect(seen).toHaveLength(1);
    await a.post(path, body, keyed("other"));
    await a.bob.post(path, body, keyed());
    expect(seen).toHaveLength(3);
  });

  test.each([false, true])("frees the key after a failure (stream: %s)", async (stream) => {
    const { a, seen } = pair(() => seen.length === 1 && Promise.reject(new Error("Broken")));
    const send = async () => (await a.post(path, { ...body, stream }, keyed())).text();
    expect(await send()).toContain("server_error");
    expect(await send()).toContain("reply 2");
    expect(await send()).toContain("reply 2");
  });

  test("frees the key after a refusal, for the corrected request", async () => {
    const { a } = pair();
    const bad = { ...body, metadata: { langgraph_runtime_settings: "{" } };
    expect((await a.post(path, bad, keyed())).status).toBe(400);
    expect((await a.post(path, body, keyed())).status).toBe(200);
  });

  test("lets a waiting duplicate run once the first has lost its client", async () => {
    const held = gate();
    const { a, b, seen } = pair(() => seen.length === 1 && held.wait());
    const abort = new AbortController();
    const first = a.post(path, body, { ...keyed(), signal: abort.signal });
    await held.reached;
    const second = b.post(path, body, keyed());
    await waiting(b);
    abort.abort();
    await first;
    expect(await (await second).text()).toContain("reply 2");
  });

  test("lets a retry run once the first has lost its process", async () => {
    const held = gate();
    const { a, b, seen } = pair(() => seen.length === 1 && held.wait());
    const first = a.post(path, body, keyed());
    await held.reached;
    a.link.down = true;
    skip(LEASE_MS);
    expect(await (await b.post(path, body, keyed())).text()).toContain("reply 2");
    held.open();
    await first;
    expect(await (await b.post(path, body, keyed())).text()).toContain("reply 2");
  });

  test.each(["factory", "node"])(
    "keeps what a dead process had done on a thread, though a retry's %s fails",
    async (broken) => {
      const [held, act] = [gate(), vi.fn(() => ({}))];
      const hooks = { node: held.wait };
      const graph = sequence({ act, report: async () => (await hooks.node?.()) ?? say("done") });
      const model = { graph: () => hooks.factory?.() ?? graph, features: ["threads"] };
      const a = instance({ echo: model });
      const b = instance({ echo: model }, { store: a.store });
      const first = a.post(path, body, keyed());
      await held.reached;
      a.link.down = true;
      skip(LEASE_MS);

      hooks.node = undefined;
      hooks[broken] = () => Promise.reject(new Error("Broken"));
      expect((await b.post(path, body, keyed())).status).toBe(500);
      hooks[broken] = undefined;
      expect(await (await b.post(path, body, keyed())).text()).toContain("done");
      expect(act).toHaveBeenCalledOnce();
      held.open();
      await first;
    },
  );
});

test("a key that one route has used is refused on the other", async () => {
  const { a } = pair();
  await a.post("/responses", RESPONSES, keyed());
  expect((await a.post("/chat/completions", CHAT, keyed())).status).toBe(422);
});

test("a repeated turn is in its conversation once", async () => {
  const { a } = pair();
  const { id } = await a.openai.conversations.create();
  for (const _ of [1, 2]) await a.openai.responses.create({ ...RESPONSES, conversation: id }, keyed());
  expect(await conversationTexts(a, id)).toEqual(["Hi", "reply 1"]);
});

describe("in the background", () => {
  const body = { ...RESPONSES, background: true };

  test("duplicates get one response, as it now is", async () => {
    const { a, b, seen } = pair();
    const create = ({ openai }) => openai.responses.create(body, keyed());
    const ids = (await Promise.all([a, b, a, b].map(create))).map(({ id }) => id);
    expect(new Set(ids).size).toBe(1);
    const response = await finished(a, ids[0]);
    expect(await create(b)).toEqual(response);
    expect(seen).toHaveLength(1);
  });

  test("duplicates get one stream", async () => {
    const { a, b } = pair();
    const stream = ({ post }) => allEvents(post("/responses", { ...body, stream: true }, keyed()));
    const [first, second] = await Promise.all([a, b].map(stream));
    expect(first.at(-2).type).toBe("response.completed");
    expect([second, await stream(b)]).toEqual([first, first]);
  });

  test("a retry finds the run of a request that died before it could note it", async () => {
    const { a, b, seen } = pair();
    a.link.before = (method, [, guard]) => {
      if (method === "commit" && guard?.key.startsWith("once:")) throw new Error("Lost");
    };
    const response = await finished(b, (await a.openai.responses.create(body, keyed())).id);
    await a.idle();
    skip(LEASE_MS);
    expect(await b.openai.responses.create(body, keyed())).toEqual(response);
    await b.idle();
    expect(seen).toHaveLength(1);
  });
});

test("a store error in the retry of a background request frees its key, and starts no second run", async () => {
  const { a, b, seen } = pair();
  const send = ({ post }) => post("/responses", { ...RESPONSES, background: true }, keyed());
  const failOn = ({ link }, matches) => {
    link.before = (method, [argument]) => {
      if (matches(method, argument)) throw storeUnavailable(new Error("A hiccup."));
    };
  };
  failOn(a, (method, changes) => method === "commit" && changes.put?.[0]?.key.startsWith("once:"));
  const { id } = await (await send(a)).json();
  await finished(a, id);
  skip(LEASE_MS);

  failOn(b, (method, keys) => method === "read" && keys[0].startsWith("response:"));
  expect((await send(b)).status).toBe(503);
  failOn(b, () => false);
  expect(await (await send(b)).json()).toMatchObject({ id, status: "completed" });
  expect(seen).toHaveLength(1);
});
