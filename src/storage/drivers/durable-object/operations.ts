import type { RowChange } from "../../row-saver/rows.ts";
import type { Guard, Holder, NewRecord } from "../../store.ts";
import { CheckpointTable } from "./checkpoint-table.ts";
import type { Database } from "./database.ts";
import { type Encoded, type EncodedChanges, type Found, RecordTable } from "./record-table.ts";

interface ClaimCall {
  record: Encoded<NewRecord>;
  owner: string;
  revision: string | undefined;
  steal: boolean | undefined;
  leaseMs: number;
  changes: EncodedChanges;
  prefetch: string[];
}

interface CommitCall {
  changes: EncodedChanges;
  checkpoints: RowChange[];
  guard: Guard | undefined;
  leaseMs: number;
}

export type Operations = ReturnType<typeof operationsOn>;

/** All that a Worker can ask of the object. */
export function operationsOn(database: Database) {
  const records = new RecordTable(database);
  const checkpoints = new CheckpointTable(database);

  function passGuard(guard: Guard, leaseMs: number): boolean {
    if (!("owner" in guard)) return records.has(guard.key);
    if (!records.isOwnedBy(guard)) return false;
    if (guard.lease === "renew") records.lease(guard, leaseMs);
    else records.release(guard);
    return true;
  }

  return {
    read: records.read.bind(records),
    lineage: records.lineage.bind(records),
    list: records.list.bind(records),
    labelled: records.labelled.bind(records),
    expired: records.expired.bind(records),
    removeExpired: records.removeExpired.bind(records),
    getCheckpoint: checkpoints.get.bind(checkpoints),
    searchCheckpoints: checkpoints.search.bind(checkpoints),

    /** Gives the prefetched records if the claim wins. */
    claim({ record, owner, revision, steal, leaseMs, changes, prefetch }: ClaimCall): Found | undefined {
      if (!records.canClaim(record.key, revision, steal)) return undefined;
      records.put(record);
      records.lease({ key: record.key, owner }, leaseMs);
      records.apply(changes);
      return records.read(prefetch);
    },

    commit(call: CommitCall): boolean {
      if (call.guard && !passGuard(call.guard, call.leaseMs)) return false;
      for (const change of call.checkpoints) checkpoints.apply(change);
      records.apply(call.changes);
      return true;
    },

    changeCheckpoints(change: RowChange, holder: Holder): boolean {
      if (!records.isOwnedBy(holder)) return false;
      checkpoints.apply(change);
      return true;
    },
  };
}
