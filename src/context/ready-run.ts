import { type Emit, type Outcome, stepsIn } from "../core/events.ts";
import type { Changes } from "../storage/store.ts";

/** Starts a run that has passed every check. The run may hold a lease, so this must be called. */
export type ReadyRun = (output: RunOutput) => Promise<Outcome>;

export interface RunOutput {
  /** Takes the events that come while the graph runs. Without it, nothing is streamed. */
  emit?: Emit;
  /**
   * Gives the changes that store a Responses reply, and none for Chat. A run on a thread calls it, and adds them to the write that ends its
   * turn.
   */
  storeWithTurn?(outcome: Outcome): Promise<Changes>;
}

/** Sends an earlier run's outcome again. */
export function replay(outcome: Outcome): ReadyRun {
  return async ({ emit }) => {
    const { streamed, steps } = outcome;
    if (!emit) return { ...outcome, streamed: [], steps: steps ?? stepsIn(streamed), replayed: true };
    for (const event of streamed) await emit(event);
    return { ...outcome, replayed: true };
  };
}
