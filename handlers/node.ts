import type { Server } from "node:http";
import { serve } from "srvx/node";
import { address, handler, runUntilSignal } from "./daemon.ts";

// Longer than a load balancer's minute, or it would send requests down connections as they close.
const keepAliveTimeout = 65_000;

const server = serve({ ...address, fetch: handler, gracefulShutdown: false, node: { keepAliveTimeout } });
await server.ready();

runUntilSignal(() => {
  // A connection that is busy now would stay open, and bring further runs.
  const http = server.node?.server as Server;
  http.prependListener("request", (_request, response) => response.setHeader("connection", "close"));
  setInterval(() => http.closeIdleConnections(), 100);
  return server.close();
});
