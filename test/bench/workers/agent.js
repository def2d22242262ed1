import { postgresStore } from "langgraph-openai-edge/postgres";
import { stockAgent } from "../servers/agent.js";
import { handlerOf } from "../servers/handler.js";
import { takeFirstModelCall } from "../servers/script.js";

const store = postgresStore({ connectionString: () => process.env.DATABASE_URL });
const handler = handlerOf({ agent: { graph: stockAgent(), features: ["interrupts"] } }, { store });

export default {
  fetch: (request, ...host) =>
    request.url.endsWith("/first-model-call")
      ? Response.json(takeFirstModelCall() ?? null)
      : handler(request, ...host),
};
