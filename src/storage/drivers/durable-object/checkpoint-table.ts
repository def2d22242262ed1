import {
  type Address,
  type CheckpointRow,
  matchesFilter,
  type RowChange,
  type RowReader,
  type Search,
  type Serialized,
  type ValueRow,
  type WholeCheckpoint,
  type WriteRow,
} from "../../row-saver/rows.ts";
import { type Cell, type Database, NO_LIMIT } from "./database.ts";

/** A row as SQLite gives it, with its value still in a cell. */
type Stored<Row> = Omit<Row, "value"> & { type: string; value: Cell };

interface StoredCheckpoint extends Address {
  parentId: string | null;
  metadata: Cell;
  versions: string;
  body: Cell;
}

export class CheckpointTable implements RowReader {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  get(thread: string, namespace: string, id: string | undefined): WholeCheckpoint | undefined {
    const database = this.#database;
    const [condition, bindings] = whereOf({ thread, namespace, id });
    const [found] = database.query<StoredCheckpoint>(
      `SELECT thread, namespace, id, parent_id AS parentId, metadata, versions, body
      FROM checkpoints WHERE ${condition} ORDER BY id DESC LIMIT 1`,
      ...bindings,
    );
    if (!found) return undefined;

    // CROSS JOIN makes SQLite look each version up, where it might otherwise read all of the thread's values.
    const values = database.query<Stored<ValueRow>>(
      `SELECT channel, version, stored.type, stored.value FROM json_each(?) AS wanted CROSS JOIN channel_values AS stored
      WHERE thread = ? AND namespace = ? AND channel = wanted.value ->> 0 AND version = wanted.value ->> 1`,
      found.versions,
      thread,
      namespace,
    );
    const writes = database.query<Stored<WriteRow>>(
      `SELECT task_id AS taskId, number AS "index", task_path AS taskPath, channel, type, value
      FROM writes WHERE thread = ? AND namespace = ? AND id = ?`,
      thread,
      namespace,
      found.id,
    );
    const withValue = <Row>({ type, value, ...row }: Stored<Row>) => ({
      ...row,
      value: [type, database.fromCell(value)] as Serialized,
    });
    return {
      row: {
        ...found,
        parentId: found.parentId ?? undefined,
        metadata: database.fromCell(found.metadata),
        versions: JSON.parse(found.versions),
        body: database.fromCell(found.body),
      },
      values: values.map(withValue<ValueRow>),
      writes: writes.map(withValue<WriteRow>),
    };
  }

  search({ filter, limit, ...search }: Search): Address[] {
    const [condition, bindings] = whereOf(search);
    return this.#database
      .query<Address & { metadata: Cell }>(
        `SELECT thread, namespace, id, metadata FROM checkpoints WHERE ${condition} ORDER BY id DESC LIMIT ?`,
        ...bindings,
        (filter === undefined ? limit : undefined) ?? NO_LIMIT,
      )
      .filter(
        ({ metadata }) => filter === undefined || matchesFilter(this.#database.fromCell(metadata), filter),
      )
      .slice(0, limit)
      .map(({ metadata, ...address }) => address);
  }

  apply(change: RowChange): void {
    if (change.kind === "checkpoint") this.#put(change.row, change.values);
    else if (change.kind === "writes") this.#putWrites(change.address, change.writes);
    else this.#deleteThread(change.thread);
  }

  #put(
    { thread, namespace, id, parentId, metadata, versions, body }: CheckpointRow,
    values: ValueRow[],
  ): void {
    const database = this.#database;
    database.query(
      `INSERT INTO checkpoints VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
      ON CONFLICT DO UPDATE SET parent_id = ?4, metadata = ?5, versions = ?6, body = ?7`,
      ...[thread, namespace, id, parentId],
      ...[database.toCell(metadata), JSON.stringify(versions), database.toCell(body)],
    );
    for (const {
      channel,
      version,
      value: [type, bytes],
    } of values) {
      database.query(
        "INSERT INTO channel_values VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE SET type = ?5, value = ?6",
        ...[thread, namespace, channel, version, type, database.toCell(bytes)],
      );
    }
  }

  #putWrites({ thread, namespace, id }: Address, writes: WriteRow[]): void {
    const database = this.#database;
    for (const {
      taskId,
      index,
      taskPath,
      channel,
      value: [type, bytes],
    } of writes) {
      const key = [thread, namespace, id, taskId, index];
      const isRepeat = () =>
        database.query(
          "SELECT 1 FROM writes WHERE (thread, namespace, id, task_id, number) = (?, ?, ?, ?, ?)",
          ...key,
        ).length > 0;
      if (index >= 0 && isRepeat()) continue;
      database.query(
        `INSERT INTO writes VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)
        ON CONFLICT DO UPDATE SET task_path = ?6, channel = ?7, type = ?8, value = ?9`,
        ...[...key, taskPath, channel, type, database.toCell(bytes)],
      );
    }
  }

  #deleteThread(thread: string): void {
    for (const table of ["checkpoints", "channel_values", "writes"]) {
      this.#database.query(`DELETE FROM ${table} WHERE thread = ?`, thread);
    }
  }
}

/** Leaves out the conditions that are not given, so that SQLite can use its index for the rest. */
function whereOf({ thread, namespace, id, before }: Search): [condition: string, bindings: unknown[]] {
  const conditions = { "thread = ?": thread, "namespace = ?": namespace, "id = ?": id, "id < ?": before };
  const given = Object.entries(conditions).filter(([, value]) => value !== undefined);
  return [given.map(([condition]) => condition).join(" AND ") || "true", given.map(([, value]) => value)];
}
