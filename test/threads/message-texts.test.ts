import {
  AIMessage,
  AIMessageChunk,
  ChatMessage,
  HumanMessage,
  SystemMessage,
  ToolMessage,
} from "@langchain/core/messages";
import { MemorySaver } from "@langchain/langgraph";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { readMessages, settledText, toJson } from "../../src/threads/checkpoints/storing/message-texts.ts";

const { serde } = new MemorySaver();

const special = fc.constantFrom(
  new Map([["a", 1]]),
  new Set([1]),
  undefined,
  new Uint8Array([1, 2]),
  new HumanMessage("inner"),
  { lc: 1, type: "secret", id: ["KEY"] },
  { __lc_escaped__: { a: 1 } },
  JSON.parse('{"__proto__":{"a":1}}'),
  '"lc":1',
);
const bag = fc.dictionary(
  fc.constantFrom("a", "snake_case", "camelCase"),
  fc.oneof({ arbitrary: fc.jsonValue({ maxDepth: 2 }), weight: 6 }, special),
);
const content = fc.oneof(
  fc.string({ unit: "binary" }),
  fc.array(fc.record({ type: fc.constant("text"), text: fc.string() })),
);
const some = (fields) => fc.record({ content, ...fields }, { requiredKeys: ["content"] });
const common = {
  id: fc.string(),
  name: fc.string(),
  additional_kwargs: bag,
  response_metadata: bag,
};
const usage_metadata = fc.constant({ input_tokens: 1, output_tokens: 2, total_tokens: 3 });
const call = { id: fc.constant("call_1"), name: fc.constant("pay") };
const made = (Class, fields, fixed) =>
  some({ ...common, ...fields }).map((given) => new Class({ ...given, ...fixed }));

const message = fc.oneof(
  made(HumanMessage),
  made(HumanMessage, { own_field: fc.string() }),
  made(SystemMessage),
  made(ChatMessage, {}, { role: "critic" }),
  made(AIMessage, {
    usage_metadata,
    tool_calls: fc.array(fc.record({ ...call, args: bag }), { maxLength: 2 }),
  }),
  made(AIMessageChunk, {
    usage_metadata,
    tool_call_chunks: fc.array(fc.record({ ...call, args: fc.constantFrom("{}", '{"a":') }), {
      maxLength: 1,
    }),
  }),
  made(
    ToolMessage,
    { status: fc.constant("error"), artifact: bag, metadata: bag },
    { tool_call_id: "call_1" },
  ),
  fc.string().map((text) => new HumanMessage({ contentBlocks: [{ type: "text", text }] })),
);

test("a stored message is read back as LangGraph's serializer reads it", async () => {
  const watched = { loadsTyped: vi.fn((...args) => serde.loadsTyped(...args)) };
  const numRuns = 1500;
  const outcome = (reading) => reading.catch((error) => error.message);
  await fc.assert(
    fc.asyncProperty(message, fc.boolean(), async (given, isSettled) => {
      const written = await toJson(serde, given);
      const text = isSettled ? await settledText(serde, written) : written;
      const read = await outcome(readMessages(watched, [text]).then(([first]) => first));
      expect(read).toStrictEqual(await outcome(serde.loadsTyped("json", text)));
    }),
    { seed: 1, numRuns },
  );
  // Both ways of reading must have had their share.
  expect(watched.loadsTyped.mock.calls.length / numRuns).toSatisfy((share) => share > 0.1 && share < 0.9);
});
