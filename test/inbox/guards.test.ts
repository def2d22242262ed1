// What keeps the asker from deciding for others, and an approver from seeing more than the question.

import { interrupt } from "@langchain/langgraph";
import { ApiError } from "langgraph-openai-edge";
import { describe, expect, it } from "vitest";
import { say, sequence } from "../support/graphs.ts";
import { CONFLICT, payingAgent } from "../threads/helpers.ts";
import { office, refusal } from "./helpers.ts";

const EDITS = {
  batched: (name, to) => ({ decisions: [{ type: "edit", editedAction: { name, args: { to } } }] }),
  per_call: (name, to) => ({ type: "edit", edited_action: { name, args: { to } } }),
};

describe.each(Object.entries(EDITS))("an edit, in the middleware's %s mode", (mode, edit) => {
  function payments() {
    const { graph, paid } = payingAgent(mode);
    const approvers = (payload) =>
      (payload.actionRequests ?? [payload]).some(({ args }) => args.to === "herself") ? ["finance"] : "asker";
    return { ...office({ graph, approvers }), paid };
  }

  it("may not turn the asker's own question into one for others", async () => {
    const { asker, paid } = payments();
    const asked = await asker.chat.say("pay a");
    const { id } = asked.questions[0];
    const refused = { status: 400, message: expect.stringContaining("someone else's approval") };
    expect(await asker.chat.answer(asked, edit("pay", "herself"))).toMatchObject(refused);
    await expect(asker.inbox.answer(id, edit("pay", "herself"))).rejects.toMatchObject(refused);
    await asker.chat.answer(asked, edit("pay", "b"));
    expect(paid).toEqual(["b"]);
  });

  it("may not change the tool for an approver", async () => {
    const { asker, boss, paid } = payments();
    await asker.chat.say("pay herself");
    const [{ id }] = await boss.list();
    expect(await refusal(boss.inbox.answer(id, edit("wire", "b")))).toMatchObject({ param: "resume" });
    await boss.inbox.answer(id, edit("pay", "b"));
    expect(paid).toEqual(["b"]);
  });

  it.each([
    ["names the group by a header", (_to, key) => [key ? "finance" : "nobody"], "accepted"],
    [
      "needs a header to choose any group",
      (to, key) => (key ? [to === "a" ? "finance" : "board"] : "asker"),
      { status: 400, code: "invalid_value", param: "resume" },
    ],
  ])("is judged without the asker's request, if the rule %s", async (_name, rule, expected) => {
    const approvers = (payload, { headers }) =>
      rule((payload.actionRequests?.[0] ?? payload).args.to, headers.has("authorization"));
    const { asker, boss } = office({ graph: payingAgent(mode).graph, approvers });
    await asker.chat.say("pay a");
    const [{ id }] = await boss.list();
    expect(await refusal(boss.inbox.answer(id, edit("pay", "b")))).toEqual(expected);
  });

  it("may not take a call past the approver's own groups", async () => {
    const { graph, paid } = payingAgent(mode);
    const approvers = (payload) =>
      (payload.actionRequests?.[0] ?? payload).args.to === "abroad" ? ["board"] : ["finance"];
    const { asker, boss } = office({ graph, approvers });
    await asker.chat.say("pay a");
    const [{ id }] = await boss.list();
    await expect(boss.inbox.answer(id, edit("pay", "abroad"))).rejects.toMatchObject({
      status: 400,
      message: expect.stringContaining("someone else's approval"),
    });
    await boss.inbox.answer(id, edit("pay", "b"));
    expect(paid).toEqual(["b"]);
  });
});

it("checks each edit of a hand-written batch against the call at its own place", async () => {
  const actionRequests = ["look", "pay"].map((name) => ({ name, args: {} }));
  const graph = sequence({ ask: () => say(JSON.stringify(interrupt({ actionRequests }))) });
  const { asker, boss } = office({ graph, approvers: () => ["finance"] });
  await asker.chat.say("go");
  const [{ id }] = await boss.list();
  const editingSecond = (name) => ({ decisions: ["approve", { editedAction: { name, args: {} } }] });
  expect(await refusal(boss.inbox.answer(id, editingSecond("look")))).toMatchObject({ param: "resume" });
  expect(await refusal(boss.inbox.answer(id, editingSecond("pay")))).toBe("accepted");
});

describe("an approver", () => {
  const secret = (status) => new ApiError(status, "Her balance is 12.", { code: "low_balance" });
  async function answerAsBoss({ boss }) {
    const response = await boss.post(`/interrupts/${(await boss.list())[0].id}/answer`, { resume: true });
    const body = await response.text();
    expect(body).not.toContain("balance");
    return { status: response.status, code: JSON.parse(body).error.code };
  }

  it.each([402, 409])("is not shown a node's %i, which goes to the log", async (status) => {
    const people = office();
    people.hooks.act = () => Promise.reject(secret(status));
    await people.asker.chat.say("pay 500");
    expect(await answerAsBoss(people)).toEqual({ status: 400, code: "run_failed" });
    expect(people.errors.map(String)).toEqual([expect.stringContaining("balance")]);
  });

  it("is not shown a factory's refusal, and the question stays pending", async () => {
    function contextFactory({ headers }) {
      if (!headers.has("authorization")) throw secret(402);
    }
    const people = office({ contextFactory });
    await people.asker.chat.say("pay 500");
    expect(await answerAsBoss(people)).toEqual(CONFLICT);
    expect(await people.boss.list()).toMatchObject([{ status: "pending" }]);
  });

  it("gets a 409 from a deploy that no longer asks, and can answer after the rollback", async () => {
    const before = office();
    await before.asker.chat.say("pay 500");
    const after = office({ graph: sequence({ other: () => ({}) }) }, { store: before.store });
    expect(await answerAsBoss(after)).toEqual(CONFLICT);
    expect(String(after.errors[0])).toContain("Roll back");
    await before.boss.inbox.answer((await before.boss.list({ status: "pending" }))[0].id, true);
    expect(before.paid).toEqual(["paid 500"]);
  });
});
