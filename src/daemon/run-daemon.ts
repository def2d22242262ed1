import { once } from "node:events";
import process from "node:process";
import { setTimeout as sleep } from "node:timers/promises";
import { InFlight } from "../core/async.ts";
import type { Handler } from "../handler.ts";
import type { Store } from "../storage/store.ts";
import { Housekeeper } from "./housekeeper.ts";

interface Server {
  /** Stops taking connections, and settles once the replies that have begun are sent. */
  close(): unknown;
}

export interface DaemonOptions {
  /** It must have no `waitUntil` option, because the daemon supplies its own to learn of leftover work. */
  handler: Handler;
  /** The handler's store. It says when housekeeping is due, and is closed before the process exits. */
  store?: Store;
  /** Starts a server that answers its requests with `fetch`. */
  listen(fetch: (request: Request) => Promise<Response>): Server | Promise<Server>;
  /** The longest time between calls of `handler.maintain()`. Default: an hour, or without `store` 15 minutes. */
  housekeepingMs?: number;
  /** How long runs get to finish after a signal. Default: 25 seconds, as Kubernetes kills after 30. */
  drainMs?: number;
}

/** npm passes a signal on to its child, so one Ctrl-C arrives twice within about this time. */
const SIGNAL_ECHO_MS = 1000;

/**
 * Serves and keeps house until SIGTERM or SIGINT, on Node, Bun or Deno. Then it lets runs finish, even
 * those whose client has gone, and ends the process: with 0 if they all finished, and otherwise with 1.
 */
export async function runDaemon(options: DaemonOptions): Promise<never> {
  const { handler, store, listen, housekeepingMs = (store ? 60 : 15) * 60_000, drainMs = 25_000 } = options;
  checkDelay("housekeepingMs", housekeepingMs, 1);
  checkDelay("drainMs", drainMs, 0);

  const leftovers = new InFlight();
  const host = { waitUntil: (work: Promise<unknown>): void => void leftovers.add(work.catch(console.error)) };
  const stopSignal = new Promise((resolve) => {
    for (const signal of ["SIGTERM", "SIGINT"]) process.on(signal, resolve);
  });
  const server = await listen((request) => handler(request, host));
  // A promise that one graph leaves to reject must not end everyone's runs.
  process.on("unhandledRejection", (error) => console.error("Unhandled rejection:", error));

  const maintain = () => leftovers.add(handler.maintain());
  const housekeeper = new Housekeeper({ maintain, store, maxGapMs: housekeepingMs });
  housekeeper.start();
  await stopSignal;
  housekeeper.stop();

  async function drain(): Promise<true> {
    await server.close();
    // Work can add more work, as when a request starts a background run.
    while (leftovers.isBusy) await leftovers.settled();
    return true;
  }
  const draining = drain();
  console.log(`Stopping. Runs have ${drainMs / 1000} seconds to finish, unless you press Ctrl-C again.`);
  const secondCtrlC = sleep(SIGNAL_ECHO_MS).then(() => once(process, "SIGINT"));
  const isDrained = await Promise.race([draining, sleep(drainMs, false), secondCtrlC.then(() => false)]);
  if (!isDrained) {
    console.error("Some runs did not finish. Resumes and background runs can continue after a restart.");
  }
  await store?.close();
  process.exit(isDrained ? 0 : 1);
}

/** A timer with any other delay, `Infinity` included, would fire at once. */
function checkDelay(option: string, ms: number, least: number): void {
  const most = 2 ** 31 - 1;
  if (!(ms >= least && ms <= most)) throw new RangeError(`\`${option}\` must be from ${least} to ${most}.`);
}
