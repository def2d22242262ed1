import type { BaseCheckpointSaver } from "@langchain/langgraph";
import { storeUnavailable } from "../../../core/errors.ts";
import { RowSaver } from "../../row-saver/row-saver.ts";
import type { RowChange, RowReader } from "../../row-saver/rows.ts";
import type {
  Bound,
  Changes,
  CheckpointWrites,
  Claim,
  Guard,
  HardLimit,
  Holder,
  LeaseGuard,
  NewRecord,
  Page,
  StoredRecord,
  StoreSession,
} from "../../store.ts";
import type { Operations } from "./operations.ts";
import type { Budget, Encoded, EncodedChanges, Found } from "./record-table.ts";
import { decode, encode } from "./wire.ts";

type Send = (body: Blob) => Promise<ArrayBuffer>;

/** The Worker's side of the store. Each method is one call to the object. */
export class ObjectSession implements StoreSession {
  readonly #send: Send;
  readonly #leaseMs: number;
  readonly #checkpoints: RowReader = {
    get: (...args) => this.#call("getCheckpoint", ...args),
    search: (search) => this.#call("searchCheckpoints", search),
  };

  constructor(send: Send, leaseMs: number) {
    this.#send = send;
    this.#leaseMs = leaseMs;
  }

  async connect(): Promise<void> {}

  async read(keys: string[], bound?: HardLimit): Promise<StoredRecord[]> {
    return recordsOf(await this.#call("read", keys, budgetOf(bound)), bound);
  }

  async lineage(key: string, bound?: Bound): Promise<StoredRecord[]> {
    return recordsOf(await this.#call("lineage", key, budgetOf(bound)), bound);
  }

  async list(group: string, page: Page = {}, bound?: Bound): Promise<StoredRecord[]> {
    return recordsOf(await this.#call("list", group, page, budgetOf(bound)), bound);
  }

  async labelled(labels: string[], page: Page = {}): Promise<StoredRecord[]> {
    return recordsOf(await this.#call("labelled", labels, page));
  }

  async expired(limit: number): Promise<StoredRecord[]> {
    return recordsOf(await this.#call("expired", limit));
  }

  removeExpired(keys: string[]): Promise<number> {
    return this.#call("removeExpired", keys);
  }

  async claim(
    record: NewRecord,
    { owner, revision, steal, changes = {}, prefetch }: Claim,
  ): Promise<boolean> {
    const prefetched = await this.#call("claim", {
      record: encodeRecord(record),
      owner,
      revision,
      steal,
      leaseMs: this.#leaseMs,
      changes: encodeChanges(changes),
      prefetch: prefetch?.keys ?? [],
    });
    if (prefetched) prefetch?.receive(recordsOf(prefetched));
    return prefetched !== undefined;
  }

  commit(changes: Changes, guard?: Guard): Promise<boolean> {
    return this.#commit(changes, guard, []);
  }

  async commitWithCheckpoints(
    write: CheckpointWrites,
    changes: Changes,
    guard: LeaseGuard,
  ): Promise<boolean> {
    const checkpoints: RowChange[] = [];
    await write(
      new RowSaver(this.#checkpoints, (change) => {
        checkpoints.push(change);
        return true;
      }),
    );
    return this.#commit(changes, guard, checkpoints);
  }

  checkpointer({ key, owner }: Holder): BaseCheckpointSaver {
    return new RowSaver(this.#checkpoints, (change) =>
      this.#call("changeCheckpoints", change, { key, owner }),
    );
  }

  async close(): Promise<void> {}

  #commit(changes: Changes, guard: Guard | undefined, checkpoints: RowChange[]): Promise<boolean> {
    return this.#call("commit", {
      changes: encodeChanges(changes),
      checkpoints,
      guard,
      leaseMs: this.#leaseMs,
    });
  }

  async #call<Name extends keyof Operations>(
    name: Name,
    ...args: Parameters<Operations[Name]>
  ): Promise<ReturnType<Operations[Name]>> {
    try {
      return decode(await this.#send(encode([name, ...args])));
    } catch (error) {
      throw storeUnavailable(error);
    }
  }
}

function budgetOf(bound: Bound | undefined): Budget | undefined {
  return bound && { maxBytes: bound.maxBytes, refuses: "error" in bound };
}

function encodeRecord(record: NewRecord): Encoded<NewRecord> {
  return { ...record, value: new TextEncoder().encode(record.value) };
}

function encodeChanges(changes: Changes): EncodedChanges {
  return { ...changes, put: changes.put?.map(encodeRecord) };
}

function recordsOf({ records, isOverBudget }: Found, bound?: Bound): StoredRecord[] {
  if (bound && isOverBudget) {
    if ("error" in bound) throw bound.error();
    bound.onCut();
  }
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  return records.map((record) => ({ ...record, value: decoder.decode(record.value), ttlMs: record.ttlMs }));
}
