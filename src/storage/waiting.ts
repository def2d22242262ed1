import { sleep } from "../core/async.ts";
import { runBusy } from "../core/errors.ts";
import { randomId } from "../core/ids.ts";

/** What an attempt gives while another request is doing the same work, or has just won a race for it. */
export const WAIT = Symbol("wait");

const MAX_WAIT_MS = 60 * 60 * 1000;

/**
 * When a waiter in this process last found each piece of work unfinished. It holds no promise, so it works on
 * Workers.
 */
const lastLooks = new Map<string, number>();

/**
 * Repeats `attempt` until it gives something other than `WAIT`, for an hour at most. Waiting takes
 * no lease, so any number of duplicates may wait, and one of them goes on if the holder fails. Those that
 * name the same `work` skip a look when another has just had one.
 */
export async function pollUntilDone<Result>(
  attempt: () => Promise<Result | typeof WAIT>,
  signal?: AbortSignal,
  work: string = randomId(),
): Promise<Result> {
  try {
    for (let waitedMs = 0, pauseMs = 0; waitedMs < MAX_WAIT_MS; waitedMs += pauseMs) {
      const sinceLastLook = performance.now() - (lastLooks.get(work) ?? Number.NEGATIVE_INFINITY);
      if (waitedMs === 0 || sinceLastLook >= pauseMs / 2) {
        const result = await attempt();
        if (result !== WAIT) return result;
        lastLooks.set(work, performance.now());
      }
      pauseMs = Math.min(waitedMs + 10, 400);
      await sleep(pauseMs, signal);
    }
  } finally {
    lastLooks.delete(work);
  }
  throw runBusy("Another request is still doing this work.");
}
