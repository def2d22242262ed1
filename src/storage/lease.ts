import { leaseLost } from "../core/errors.ts";
import { randomId } from "../core/ids.ts";
import type {
  Changes,
  CheckpointWrites,
  Claim,
  Holder,
  LeaseGuard,
  NewRecord,
  StoredRecord,
  StoreSession,
} from "./store.ts";

/** The part of a `Context` that a lease needs. */
interface Leasing {
  session: StoreSession;
  leaseMs: number;
}

/** Checkpoints to store, and the records that they refer to, which must never be stored later than they are. */
export interface CheckpointBatch {
  write: CheckpointWrites;
  records: NewRecord[];
}

export interface ClaimOptions extends Pick<Claim, "steal" | "changes" | "prefetch"> {
  /** Aborted if the lease is lost. */
  abort?: AbortController;
  /** How soon a loss must be noticed, if sooner than a third of the lease. */
  noticeMs?: number;
}

/** The owner of this process's latest claim on each record, until that lease ends. */
const latestOwners = new Map<string, string>();

/** The sole right to change one record. It renews itself until it is released or lost. */
export class Lease implements Holder {
  readonly key: string;
  readonly owner = randomId();
  readonly #options: Leasing & ClaimOptions;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #renewedAt = Date.now();
  #isOver = false;

  private constructor(key: string, options: Leasing & ClaimOptions) {
    this.key = key;
    this.#options = options;
  }

  /** Writes `record` and leases it, unless it is leased or is no longer as `seen`. */
  static async claim(
    { session, leaseMs }: Leasing,
    record: NewRecord,
    seen: StoredRecord | undefined,
    { steal, changes, prefetch, ...options }: ClaimOptions = {},
  ): Promise<Lease | undefined> {
    const lease = new Lease(record.key, { ...options, session, leaseMs });
    const claim = { owner: lease.owner, revision: seen?.revision, steal, changes, prefetch };
    if (!(await session.claim(record, claim))) return undefined;
    latestOwners.set(record.key, lease.owner);
    lease.#scheduleRenewal();
    return lease;
  }

  get durationMs(): number {
    return this.#options.leaseMs;
  }

  /** Throws unless the lease still holds. It asks the store only after a stall, or another claim from this process. */
  async confirm(): Promise<void> {
    if (this.#isOver) throw leaseLost();
    const mayBeStolen = latestOwners.get(this.key) !== this.owner;
    if (mayBeStolen || this.#mayHaveLapsed()) await this.commit({});
  }

  commit(changes: Changes, batch?: CheckpointBatch): Promise<void> {
    return this.#apply(changes, "renew", batch);
  }

  /** Applies the changes and ends the lease. If that fails, renewal has still stopped, so the lease will lapse. */
  release(changes: Changes = {}, batch?: CheckpointBatch): Promise<void> {
    this.#end();
    return this.#apply(changes, "release", batch);
  }

  /** Like `release`, but it never rejects. If the store is unavailable, the lease lapses instead. */
  async letGo(changes?: Changes): Promise<void> {
    await this.release(changes).catch(() => {});
  }

  async #apply(changes: Changes, lease: LeaseGuard["lease"], batch?: CheckpointBatch): Promise<void> {
    const { session } = this.#options;
    const guard = { key: this.key, owner: this.owner, lease };
    const sentAt = Date.now();
    if (await (batch ? commitBatch(session, batch, changes, guard) : session.commit(changes, guard))) {
      this.#renewedAt = sentAt;
      return;
    }
    const error = leaseLost();
    this.#lose(error);
    throw error;
  }

  #scheduleRenewal(triesPerLease = 3): void {
    const { leaseMs, noticeMs = leaseMs } = this.#options;
    if (!this.#isOver) this.#timer = setTimeout(this.#renew, Math.min(leaseMs / triesPerLease, noticeMs));
  }

  readonly #renew = async (): Promise<void> => {
    try {
      await this.commit({});
      this.#scheduleRenewal();
    } catch (error) {
      if (this.#mayHaveLapsed()) this.#lose(error);
      // It tries again ten times as often, so that a short outage does not cost the lease.
      this.#scheduleRenewal(30);
    }
  };

  #mayHaveLapsed(): boolean {
    return Date.now() - this.#renewedAt >= this.#options.leaseMs;
  }

  #lose(reason: unknown): void {
    // A renewal that was sent just before the release fails too, which must not abort finished work.
    if (!this.#isOver) this.#options.abort?.abort(reason);
    this.#end();
  }

  #end(): void {
    this.#isOver = true;
    clearTimeout(this.#timer);
    if (latestOwners.get(this.key) === this.owner) latestOwners.delete(this.key);
  }
}

async function commitBatch(
  session: StoreSession,
  { write, records }: CheckpointBatch,
  changes: Changes,
  guard: LeaseGuard,
): Promise<boolean> {
  if (session.commitWithCheckpoints) {
    return session.commitWithCheckpoints(
      write,
      { ...changes, put: records.concat(changes.put ?? []) },
      guard,
    );
  }
  if (!(await session.commit({ put: records }, { ...guard, lease: "renew" }))) return false;
  await write(session.checkpointer(guard));
  return session.commit(changes, guard);
}
