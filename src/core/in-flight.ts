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
