// A server's process. It serves one module's default export, a node:http listener, and reports on itself.
import { createServer } from "node:http";
import { tokensWritten } from "./model.js";
import { releaseModels, takeFirstModelCall } from "./script.js";
import { cpuMs, liveBytes, peakBytes } from "./usage.js";

const { default: listener, maintain } = await import(`./${process.argv[2]}.js`);

const ANSWERS = { cpuMs, liveBytes, maintain, peakBytes, releaseModels, takeFirstModelCall, tokensWritten };

process.on("message", async (question) => process.send((await ANSWERS[question]()) ?? null));
process.on("disconnect", () => process.exit());

const server = createServer({ keepAliveTimeout: 600_000 }, listener);
server.listen({ host: "127.0.0.1", port: 0, backlog: 2048 }, () => process.send(server.address().port));
