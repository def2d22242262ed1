import type { RunnableConfig } from "@langchain/core/runnables";
import type { CheckpointTuple } from "@langchain/langgraph";
import { sleep } from "../../../core/async.ts";
import { isStoreUnavailable } from "../../../core/errors.ts";
import type { Run } from "../../../graph/run.ts";
import type { CheckpointBatch, Lease } from "../../../storage/lease.ts";
import type { Changes } from "../../../storage/store.ts";
import { namespaceOf } from "../layout.ts";
import type { Frozen } from "./frozen.ts";
import type { MessageRecords } from "./message-records.ts";
import { mapLast, mapValues, valuesOf } from "./tuples.ts";
import {
  asUnsent,
  configOf,
  isCheckpoint,
  type Unsent,
  type UnsentCheckpoint,
  type UnsentWrites,
  withCheckpoint,
  writeTo,
} from "./unsent.ts";

const ENDING_GRACE_MS = 25;

/** A run knows both of these before it claims its thread. */
export type Sending = Pick<Run, "isResume" | "mayRestart">;

/**
 * Holds a run's checkpoints, and sends them under its lease. A new turn sends them only with its ending, because no
 * run could go on from its middle. A resume, or a run that may be started again, also sends each step before the next.
 */
export class Outbox {
  readonly #lease: Lease;
  readonly #messages: MessageRecords;
  readonly #storesEachStep: boolean;
  /** How long to keep trying while the store is unavailable. */
  readonly #patienceMs: number;
  #unsent: Unsent[] = [];
  #sending: Promise<unknown> = Promise.resolve();
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(lease: Lease, messages: MessageRecords, run?: Sending) {
    this.#lease = lease;
    this.#messages = messages;
    this.#storesEachStep = Boolean(run?.isResume || run?.mayRestart);
    this.#patienceMs = run?.isResume ? lease.durationMs : 0;
  }

  addCheckpoint(checkpoint: UnsentCheckpoint): void {
    this.#unsent = withCheckpoint(this.#unsent, checkpoint);
  }

  addWrites(writes: UnsentWrites): void {
    this.#unsent.push(writes);
  }

  /** Takes a whole checkpoint, with its pending writes, to be stored as it is. */
  async adopt(given: CheckpointTuple): Promise<void> {
    const tuple = await mapValues(given, (value) => this.#messages.freeze(value));
    for (const value of Object.values(tuple.checkpoint.channel_values))
      await this.#messages.add(value as Frozen);
    this.#unsent.push(...asUnsent(tuple));
  }

  /** Sends what is unsent, if the store could not answer a read of this namespace without it. */
  async flushFor({ configurable }: RunnableConfig): Promise<void> {
    const namespace = configurable?.checkpoint_ns;
    const isAsked = (each: Unsent): boolean =>
      namespace === undefined || namespace === namespaceOf(configOf(each));
    if (this.#unsent.some(isAsked)) await this.#sendNow();
  }

  /** The graph waits for this before its next step, because it is invoked with `durability: "sync"`. */
  async beforeNextStep(): Promise<void> {
    if (this.#storesEachStep) await this.#sendNow();
  }

  /** A result goes with its step's checkpoint, or as soon as the process is idle if other nodes are still running. */
  afterResult(): void {
    this.#sendAfter(0);
  }

  /** The last step goes with the turn's ending, unless something slow comes between, such as an output adapter. */
  afterLastStep(): void {
    this.#stopTimer();
    // The time counts from when the process is idle, so that a busy one does not send the two apart.
    this.#timer = setTimeout(() => {
      this.#stopTimer();
      this.#sendAfter(ENDING_GRACE_MS);
    }, 0);
  }

  /** Stores the last checkpoints and the turn's ending in the write that releases the lease, and gives that ending. */
  async release(ending: () => Promise<Changes>): Promise<Changes> {
    const release = (): Promise<Changes> =>
      this.send(async (batch) => {
        const changes = await ending();
        await this.#lease.release(changes, batch);
        return changes;
      });
    this.#stopTimer();
    try {
      return await release();
    } catch (error) {
      if (!isStoreUnavailable(error) || this.#unsent.length === 0 || this.#patienceMs === 0) throw error;
      // The last step has acted too, so its result waits out a short outage as any other step's does.
      await this.send((batch) => this.#patiently(() => this.#lease.commit({}, batch))).catch(() =>
        Promise.reject(error),
      );
      return release();
    }
  }

  /** Keeps what a failed run has finished, if another may go on from it. */
  async afterFailure(): Promise<void> {
    this.#stopTimer();
    if (this.#storesEachStep) await this.#sendNow().catch(() => {});
  }

  /** Passes all that is unsent to `store`, after any earlier call has ended. If `store` fails, it stays unsent. */
  send<Result>(store: (batch: CheckpointBatch | undefined) => Promise<Result>): Promise<Result> {
    const sending = this.#sending.then(async () => {
      const taken = new Set(this.#unsent);
      const batch = await this.#pack([...taken]);
      const result = await store(taken.size > 0 || batch.records.length > 0 ? batch : undefined);
      this.#unsent = this.#unsent.filter((each) => !taken.has(each));
      this.#messages.markStored(batch.records);
      return result;
    });
    this.#sending = sending.catch(() => {});
    return sending;
  }

  /** Only the messages in checkpoints get records. Numbering those in writes too would split the ranges. */
  async #pack(taken: Unsent[]): Promise<CheckpointBatch> {
    const values = taken.filter(isCheckpoint).flatMap(({ tuple }) => valuesOf(tuple));
    for (const value of values) await this.#messages.add(value as Frozen);
    const pack = (value: Frozen): unknown => this.#messages.pack(value);
    const packed = await Promise.all(
      taken.map(async (each) =>
        isCheckpoint(each)
          ? { ...each, tuple: await mapValues(each.tuple, pack) }
          : { ...each, writes: await mapLast(each.writes, pack) },
      ),
    );
    return {
      records: this.#messages.unsent,
      async write(saver) {
        for (const each of packed) await writeTo(saver, each);
      },
    };
  }

  #sendNow(): Promise<void> {
    this.#stopTimer();
    return this.send(async (batch) => {
      if (!batch) return;
      await this.#patiently(async () => {
        await this.#lease.confirm();
        await this.#lease.commit({}, batch);
      });
    });
  }

  #sendAfter(delayMs: number): void {
    if (!this.#storesEachStep) return;
    // What fails to be sent here stays unsent, so the next write meets that failure.
    this.#timer ??= setTimeout(() => this.#sendNow().catch(() => {}), delayMs);
  }

  #stopTimer(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }

  /** A node whose result is not stored runs again, so a short outage is waited out. */
  async #patiently(write: () => Promise<void>): Promise<void> {
    const giveUpAt = Date.now() + this.#patienceMs;
    for (let pauseMs = 5; ; pauseMs = Math.min(pauseMs * 2, 500)) {
      try {
        return await write();
      } catch (error) {
        if (!isStoreUnavailable(error) || Date.now() >= giveUpAt) throw error;
      }
      await sleep(pauseMs);
    }
  }
}
