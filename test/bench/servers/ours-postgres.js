import { postgresStore } from "langgraph-openai-edge/postgres";
import { toNodeHandler } from "srvx/node";
import { approval } from "./approval-graph.js";
import { model, reply } from "./graphs.js";
import { handlerOf } from "./handler.js";

const store = postgresStore({ connectionString: process.env.DATABASE_URL });
await store.migrate();

const graphs = {
  approval: { graph: approval.compile(), features: ["interrupts"] },
  model: { graph: model, features: ["background"] },
  reply: { graph: reply },
};

const handler = handlerOf(graphs, { store });

export const { maintain } = handler;

export default toNodeHandler(handler);
