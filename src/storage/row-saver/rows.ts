// What a store without a LangGraph saver of its own has to keep for `RowSaver`.

/** A value as LangGraph's serializer gives it. */
export type Serialized = [type: string, bytes: Uint8Array];

export interface Address {
  thread: string;
  namespace: string;
  id: string;
}

/** A channel's value. Checkpoints of one thread and namespace that name the same version share it. */
export interface ValueRow {
  channel: string;
  version: string;
  value: Serialized;
}

export interface CheckpointRow extends Address {
  parentId: string | undefined;
  /** The checkpoint without its channels' values, as JSON. */
  body: Uint8Array;
  /** JSON. */
  metadata: Uint8Array;
  versions: [channel: string, version: string][];
}

export interface WriteRow {
  taskId: string;
  /** A write replaces an earlier one of its task and index if the index is negative, and is dropped otherwise. */
  index: number;
  taskPath: string;
  channel: string;
  value: Serialized;
}

/** A checkpoint with those values of its `versions` that exist, and its writes in any order. */
export interface WholeCheckpoint {
  row: CheckpointRow;
  values: ValueRow[];
  writes: WriteRow[];
}

/** Each field that is given narrows the search. */
export interface Search extends Partial<Address> {
  /** Only checkpoints whose id is less than this. */
  before?: string;
  /** The JSON of an object, for `matchesFilter`. */
  filter?: string;
  limit?: number;
}

/** What one call of a checkpointer changes. */
export type RowChange =
  | { kind: "checkpoint"; row: CheckpointRow; values: ValueRow[] }
  | { kind: "writes"; address: Address; writes: WriteRow[] }
  | { kind: "deleteThread"; thread: string };

type Awaitable<Value> = Value | Promise<Value>;

export interface RowReader {
  /** Without an id, gives the namespace's newest checkpoint. */
  get(thread: string, namespace: string, id: string | undefined): Awaitable<WholeCheckpoint | undefined>;
  /** Newest first, which is by descending id. */
  search(search: Search): Awaitable<Address[]>;
}

/** Applies the change atomically. Once the lease is lost, it gives false and changes nothing. */
export type RowWriter = (change: RowChange) => Awaitable<boolean>;

/** Whether the metadata has each field of the filter. */
export function matchesFilter(metadata: Uint8Array, filter: string): boolean {
  const fields = JSON.parse(new TextDecoder().decode(metadata));
  return Object.entries(JSON.parse(filter)).every(
    ([name, value]) => JSON.stringify(fields?.[name]) === JSON.stringify(value),
  );
}
