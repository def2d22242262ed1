import {
  type Address,
  type CheckpointRow,
  matchesFilter,
  type RowChange,
  type RowReader,
  type Search,
  type ValueRow,
  type WholeCheckpoint,
  type WriteRow,
} from "../../row-saver/rows.ts";

/** One thread's rows. Each map's key is made by `keyOf`, from a namespace and what tells its rows apart. */
interface ThreadRows {
  checkpoints: Map<string, CheckpointRow>;
  values: Map<string, ValueRow>;
  writes: Map<string, Map<string, WriteRow>>;
}

export class MemoryCheckpointRows implements RowReader {
  readonly #threads = new Map<string, ThreadRows>();

  get(thread: string, namespace: string, id: string | undefined): WholeCheckpoint | undefined {
    const rows = this.#threads.get(thread);
    const key = keyOf(namespace, id ?? this.search({ thread, namespace, limit: 1 })[0]?.id);
    const row = rows?.checkpoints.get(key);
    if (!rows || !row) return undefined;
    return {
      row,
      values: row.versions.flatMap((version) => rows.values.get(keyOf(namespace, ...version)) ?? []),
      writes: [...(rows.writes.get(key)?.values() ?? [])],
    };
  }

  search({ thread, namespace, id, before, filter, limit }: Search): Address[] {
    return (thread === undefined ? [...this.#threads.values()] : [this.#threads.get(thread)])
      .flatMap((rows) => [...(rows?.checkpoints.values() ?? [])])
      .filter(
        (row) =>
          (namespace === undefined || row.namespace === namespace) &&
          (id === undefined || row.id === id) &&
          (before === undefined || row.id < before) &&
          (filter === undefined || matchesFilter(row.metadata, filter)),
      )
      .sort((a, b) => (a.id < b.id ? 1 : -1))
      .slice(0, limit);
  }

  apply(change: RowChange): void {
    if (change.kind === "checkpoint") this.#put(change.row, change.values);
    else if (change.kind === "writes") this.#putWrites(change.address, change.writes);
    else this.#threads.delete(change.thread);
  }

  #put(row: CheckpointRow, values: ValueRow[]): void {
    const rows = this.#rowsOf(row.thread);
    rows.checkpoints.set(keyOf(row.namespace, row.id), row);
    for (const value of values) rows.values.set(keyOf(row.namespace, value.channel, value.version), value);
  }

  #putWrites({ thread, namespace, id }: Address, writes: WriteRow[]): void {
    const byCheckpoint = this.#rowsOf(thread).writes;
    const stored = byCheckpoint.get(keyOf(namespace, id)) ?? new Map();
    byCheckpoint.set(keyOf(namespace, id), stored);
    for (const write of writes) {
      const key = keyOf(write.taskId, write.index);
      if (write.index < 0 || !stored.has(key)) stored.set(key, write);
    }
  }

  #rowsOf(thread: string): ThreadRows {
    const rows = this.#threads.get(thread) ?? {
      checkpoints: new Map(),
      values: new Map(),
      writes: new Map(),
    };
    this.#threads.set(thread, rows);
    return rows;
  }
}

function keyOf(...parts: unknown[]): string {
  return JSON.stringify(parts);
}
