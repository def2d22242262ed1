import { InFlight } from "../core/in-flight.ts";

/** What the process must finish before it exits. */
export class PendingWork {
  readonly #pending = new InFlight();

  readonly add = (work: Promise<unknown>): void => {
    void this.#pending.add(work.catch(console.error));
  };

  /** Waits for work that is added meanwhile too, as when a request starts a background run. */
  async finished(): Promise<void> {
    while (this.#pending.isBusy) await this.#pending.settled();
  }
}
