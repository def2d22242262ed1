import { ApiError } from "./errors.ts";

/** Aborts `controller` when `signal` aborts, or now if it has. */
export function follow(controller: AbortController, signal: AbortSignal): void {
  if (signal.aborted) controller.abort(signal.reason);
  else signal.addEventListener("abort", () => controller.abort(signal.reason), { once: true });
}

/** Whether `error` only says that the client has gone, which is nobody's fault. */
export function isDisconnect(error: unknown, signal: AbortSignal): boolean {
  return signal.aborted && error === signal.reason && !(error instanceof ApiError);
}

/** Rejects with the signal's reason as soon as it aborts. */
export function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const abort = (): void => {
      clearTimeout(timer);
      reject(signal?.reason);
    };
    const timer = setTimeout(() => {
      signal?.removeEventListener("abort", abort);
      resolve();
    }, ms);
    signal?.addEventListener("abort", abort, { once: true });
  });
}

/** Work that has not ended yet, for its owner to wait for before it closes. */
export class InFlight {
  readonly #running = new Set<Promise<unknown>>();

  get isBusy(): boolean {
    return this.#running.size > 0;
  }

  add<Result>(work: Promise<Result>): Promise<Result> {
    const tracked = work.finally(() => this.#running.delete(tracked));
    this.#running.add(tracked);
    return tracked;
  }

  settled(): Promise<unknown> {
    return Promise.allSettled(this.#running);
  }
}
