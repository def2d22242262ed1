import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { toNodeHandler } from "srvx/node";
import { InFlight } from "../core/async.ts";

export interface Address {
  hostname: string;
  /** With 0, the system chooses a free port. */
  port: number;
}

export interface NodeServer {
  url: string;
  /** Stops taking connections, and resolves once the replies that have begun are sent. */
  close(): Promise<void>;
}

/** Longer than a load balancer's minute, or it would send requests down connections as they close. */
const KEEP_ALIVE_MS = 65_000;

/** Serves `fetch` with `node:http`, as `Bun.serve` and `Deno.serve` do on their runtimes. */
export async function listenOnNode(
  fetch: (request: Request) => Response | Promise<Response>,
  { hostname, port }: Address,
): Promise<NodeServer> {
  const respond = toNodeHandler(fetch) as RequestListener;
  const replies = new InFlight();
  const server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS }, (request, response) => {
    // Otherwise a busy client could keep a closing server at work over its open connection.
    if (!server.listening) response.setHeader("connection", "close");
    void replies.add(new Promise((resolve) => response.once("close", resolve)));
    respond(request, response);
  });
  await once(server.listen({ host: hostname, port }), "listening");

  const bound = server.address() as AddressInfo;
  return {
    url: `http://${bound.family === "IPv6" ? `[${bound.address}]` : bound.address}:${bound.port}`,
    async close() {
      server.close();
      while (replies.isBusy) await replies.settled();
      // A connection that was busy until now would stay open, and could bring further runs.
      server.closeAllConnections();
    },
  };
}
