import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { toNodeHandler } from "srvx/node";
import type { Fetch } from "./access.ts";
import type { PendingWork } from "./pending-work.ts";
import { codeOf, messageOf, UsageError } from "./usage-error.ts";

export interface Listener {
  url: string;
  /** Takes no more connections. Replies that have begun go on. */
  close(): void;
}

/** Longer than a load balancer's minute, or it would send requests down connections as they close. */
const KEEP_ALIVE_MS = 65_000;

export function parsePort(port: string): number {
  if (/^\d+$/.test(port.trim()) && Number(port) <= 65_535) return Number(port);
  throw new UsageError(`"${port}" is not a port. Give --port or PORT a number from 0 to 65535.`);
}

/** Each reply counts as `work` until its last byte has gone. */
export async function listen(fetch: Fetch, host: string, port: number, work: PendingWork): Promise<Listener> {
  const respond = toNodeHandler(fetch) as RequestListener;
  const server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS }, (request, response) => {
    // Otherwise a busy client could keep a closing server at work over its open connection.
    if (!server.listening) response.setHeader("connection", "close");
    work.add(new Promise((resolve) => response.once("close", resolve)));
    respond(request, response);
  });

  await once(server.listen({ host, port }), "listening").catch((error) => {
    throw new UsageError(
      codeOf(error) === "EADDRINUSE"
        ? `Port ${port} is in use. Stop what is on it, or choose another with --port or PORT.`
        : `Cannot listen there (${messageOf(error)}). Check --host and --port.`,
    );
  });
  const bound = server.address() as AddressInfo;
  const hostname = bound.family === "IPv6" ? `[${bound.address}]` : bound.address;
  return { url: `http://${hostname}:${bound.port}`, close: () => server.close() };
}
