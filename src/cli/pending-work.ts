/** What the process must finish before it exits. */
export class PendingWork {
  readonly #pending = new Set<Promise<unknown>>();

  readonly add = (work: Promise<unknown>): void => {
    const tracked = work.catch(console.error).finally(() => this.#pending.delete(tracked));
    this.#pending.add(tracked);
  };

  /** Waits for work that is added meanwhile too, as when a request starts a background run. */
  async finished(): Promise<void> {
    while (this.#pending.size > 0) await Promise.all(this.#pending);
  }
}
