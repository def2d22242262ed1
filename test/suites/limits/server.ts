// Serves a graph that says how much it was given, and sends its address to the parent process.
import { createHandler, createRegistry, defineGraph, memoryStore } from "langgraph-openai-edge";
import { serve } from "srvx";
import { say, sequence } from "../../support/graphs.ts";

function count({ messages }) {
  const characters = messages.reduce((sum, { content }) => sum + content.length, 0);
  return say(`${messages.length} messages, ${characters} characters`);
}

const store = process.argv.includes("--store") ? memoryStore() : undefined;
const counting = { graph: sequence({ count }), description: "Counts." };
const graphs = createRegistry({
  m: defineGraph(counting),
  ...(store && { threaded: defineGraph({ ...counting, features: ["interrupts"] }) }),
});
const handler = createHandler({ graphs, auth: "none", store });
const server = await serve({ fetch: handler, hostname: "127.0.0.1", port: 0, silent: true }).ready();
process.send(server.url);
process.on("disconnect", () => process.exit());
