import type { BaseCheckpointSaver } from "@langchain/langgraph";

/**
 * Keeps text records, leases on them, and LangGraph's checkpoints. It knows nothing of what the
 * records mean. Making one does no I/O.
 */
export interface Store {
  /** How long a lease lasts without renewal. */
  readonly leaseMs: number;
  /** Whether records outlive the process. */
  readonly durable: boolean;
  /** Starts one request's use of the store. It connects on first use, if ever. */
  open(): StoreSession;
  close(): Promise<void>;
}

/**
 * One request's use of a store. Each method is atomic, costs one round trip, may run beside the others, and
 * reads the store's own clock. If the store fails, a method rejects with `storeUnavailable(cause)`, and
 * so do the checkpointer's methods.
 */
export interface StoreSession {
  /** Connects, if there is no connection yet, so that an outage shows early. It costs no round trip. */
  connect(): Promise<void>;
  /** Gives the records that exist under these keys, in any order. */
  read(keys: string[], bound?: HardLimit): Promise<StoredRecord[]>;
  /** Gives a record and its ancestors by `parent`, oldest first. It stops at the first that is missing. */
  lineage(key: string, bound?: Bound): Promise<StoredRecord[]>;
  /** Gives a group's members, in the order of their `position`. */
  list(group: string, page?: Page, bound?: Bound): Promise<StoredRecord[]>;
  /**
   * Gives the records that have any of these labels, each once, in the order of their `position`. A page's
   * cost must not grow with the records that are not on it.
   */
  labelled(labels: string[], page?: Page): Promise<StoredRecord[]>;
  /** Gives expired records that are not leased, longest expired first. They stay readable until removed. */
  expired(limit: number): Promise<StoredRecord[]>;
  /**
   * Gives the milliseconds until a record next joins `expired`, or undefined if none will. One that joined within
   * the last `lookBackMs` counts, and gives zero or less. A daemon uses this to leave an idle database alone.
   */
  nextExpiry?(lookBackMs: number): Promise<number | undefined>;
  /** Removes the records that are still expired and not leased, with their members, and counts those records. */
  removeExpired(keys: string[]): Promise<number>;
  /** Writes a record and leases it, unless it has changed or is leased. Of racing claims, one wins. */
  claim(record: NewRecord, claim: Claim): Promise<boolean>;
  /** Applies all of the changes and gives true. If the guard fails, it applies none and gives false. */
  commit(changes: Changes, guard?: Guard): Promise<boolean>;
  /** Gives a checkpointer whose writes and deletions reject with `leaseLost()` unless `holder` still owns its record. */
  checkpointer(holder: Holder): BaseCheckpointSaver;
  /**
   * Like `commit`, but what `write` sends to a checkpointer is applied with the changes, or not at all.
   * A store without this method works too, and takes a round trip for each of those writes.
   */
  commitWithCheckpoints?(write: CheckpointWrites, changes: Changes, guard: LeaseGuard): Promise<boolean>;
  /** Ends the request's use of the store. It never rejects. */
  close(): Promise<void>;
}

export interface NewRecord {
  /** Keys are short ASCII. */
  key: string;
  /** Well-formed text without NUL, as `JSON.stringify` makes. */
  value: string;
  /** How long the record lives, from now. Without this the record is kept until removed. */
  ttlMs?: number;
  /** The key of the record that this one is listed under and removed with. */
  group?: string;
  /** The key that `lineage` follows. */
  parent?: string;
  /** What `labelled` finds it by. Labels are short ASCII, and each write of the record replaces them. */
  labels?: string[];
}

export interface StoredRecord {
  key: string;
  value: string;
  /** It is new with each write of the value, and is never reused for the key, even after a removal. */
  revision: string;
  /** It is set when the record is first written, and grows in the order of writing, within one commit too. */
  position: number;
  /** Whether a lease on it is still running. */
  leased: boolean;
  /** The lifetime that is left. It is zero or less once the record has expired. */
  ttlMs: number | undefined;
}

export interface Page {
  /** Only records that come after this position, in the page's order, are listed. */
  after?: number;
  limit?: number;
  descending?: boolean;
}

/** Keeps a read from filling an instance's memory. */
export type Bound = HardLimit | Cut;

/**
 * If the values add up to more than `maxBytes`, the read fetches none of them and rejects with `error()`.
 * For `list`, members beyond the page's `limit` count too.
 */
export interface HardLimit {
  maxBytes: number;
  error(): Error;
}

/**
 * A read stops before the first record that does not fit, and calls `onCut`. A lineage is counted from
 * its newest record, and a list in the order of its page.
 */
export interface Cut {
  maxBytes: number;
  onCut(): void;
}

export interface Claim {
  owner: string;
  /** The revision that the caller read, or undefined if it found no record. */
  revision: string | undefined;
  /** Whether to take the record even while another's lease is running. */
  steal?: boolean;
  /** Applied with the claim if it wins, after its record has been written. */
  changes?: Changes;
  /** Records to read in the same round trip, if the claim wins. A store may ignore this. */
  prefetch?: { keys: string[]; receive(records: StoredRecord[]): void };
}

/** Calls `put` and `putWrites` any number of times, perhaps after a `deleteThread`. It never reads. */
export type CheckpointWrites = (saver: BaseCheckpointSaver) => Promise<void>;

/** No key appears twice in one set of changes. */
export interface Changes {
  /**
   * Inserts or replaces, but leaves out a member whose group is gone. A record's lease is left as it is.
   * Commits that add to one group take their positions in turn.
   */
  put?: NewRecord[];
  /** Removes these records and their groups' members. */
  remove?: string[];
  /** Gives these records a new lifetime, and changes nothing else. */
  extend?: { keys: string[]; ttlMs: number };
}

/** A lease's owner. It still owns a lapsed lease, until it lets go or the record is claimed or removed. */
export interface Holder {
  key: string;
  owner: string;
}

/** The condition that the holder owns its record. The commit then renews or ends its lease. */
export type LeaseGuard = Holder & { lease: "renew" | "release" };

/** A condition that must hold for a commit to apply. A key alone says that its record must exist. */
export type Guard = LeaseGuard | { key: string };
