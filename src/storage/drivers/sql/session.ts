import type { BaseCheckpointSaver } from "@langchain/langgraph";
import { storeUnavailable } from "../../../core/errors.ts";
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
  Store,
  StoredRecord,
  StoreSession,
} from "../../store.ts";
import { type Database, uncacheable } from "./database.ts";
import { fencedSaver, writeIf } from "./saver/fenced-saver.ts";

export interface SqlStore extends Store {
  /** Brings the tables up to date now, instead of on first use. */
  migrate(): Promise<void>;
}

/** The database as one request uses it, which is closed when the request ends. */
export interface Connection extends Database {
  close(): Promise<void>;
}

type Row = Omit<StoredRecord, "ttlMs"> & { ttl: number | null };

// The casts leave only types that every driver parses alike, however it is set up.
const COLUMNS = `key, revision::text, position::float8, coalesce(leased_until > now(), false) AS leased,
  ceil(extract(epoch FROM expires_at - now()) * 1000)::float8 AS ttl`;
const NOT_LEASED = "(leased_until IS NULL OR leased_until <= now())";
const DUE = `expires_at <= now() AND ${NOT_LEASED}`;

export class SqlSession implements StoreSession {
  readonly #connection: Connection;
  readonly #schema: string;
  readonly #records: string;
  readonly #leaseMs: number;

  constructor(connection: Connection, schema: string, leaseMs: number) {
    this.#connection = connection;
    this.#schema = schema;
    this.#records = `"${schema}".store_records`;
    this.#leaseMs = leaseMs;
  }

  connect(): Promise<void> {
    return orUnavailable(() => this.#connection.connect());
  }

  read(keys: string[], bound?: HardLimit): Promise<StoredRecord[]> {
    return this.#select(`${this.#records} WHERE key = ANY ($1::text[])`, [keys], bound);
  }

  lineage(key: string, bound?: Bound): Promise<StoredRecord[]> {
    // With joins in place of the subqueries, the planner could scan the table at each step. UNION ends a cycle.
    return this.#select(
      `unnest(ARRAY(
        WITH RECURSIVE line(link) AS (
          SELECT $1::text COLLATE "C"
          UNION SELECT (SELECT parent_key FROM ${this.#records} WHERE key = link) FROM line
        ) SELECT link FROM line
      )) WITH ORDINALITY AS line(link, depth),
      LATERAL (SELECT * FROM ${this.#records} WHERE key = link LIMIT 1) AS ancestor
      ORDER BY depth DESC`,
      [key],
      bound,
      "depth",
    );
  }

  list(group: string, { after, limit, descending }: Page = {}, bound?: Bound): Promise<StoredRecord[]> {
    const [past, order] = descending ? ["<", "DESC"] : [">", "ASC"];
    return this.#select(
      `${this.#records} AS member WHERE group_key = $1 AND ($2::bigint IS NULL OR position ${past} $2)
      ORDER BY member.position ${order} LIMIT $3`,
      [group, after, limit],
      bound,
      `member.position ${order}`,
    );
  }

  labelled(labels: string[], { after, limit, descending }: Page = {}): Promise<StoredRecord[]> {
    const [past, order, start] = descending ? ["<", "DESC", Number.MAX_SAFE_INTEGER] : [">", "ASC", -1];
    return this.#select(
      `${this.#records} AS record WHERE key = ANY (ARRAY(
        SELECT key FROM unnest($1::text[]) AS wanted(name), LATERAL (
          SELECT key FROM "${this.#schema}".store_labels
          WHERE label = name COLLATE "C" AND position ${past} $2 ORDER BY position ${order} LIMIT $3
        ) AS page
      )) ORDER BY record.position ${order} LIMIT $3`,
      [labels, after ?? start, limit],
    );
  }

  expired(limit: number): Promise<StoredRecord[]> {
    return this.#select(`${this.#records} WHERE ${DUE} ORDER BY expires_at LIMIT $1`, [limit]);
  }

  async nextExpiry(lookBackMs: number): Promise<number | undefined> {
    const since = "now() - $1::float8 * interval '1 ms'";
    const [next] = await this.#query<{ ms: number | null }>(
      `SELECT ceil(extract(epoch FROM least(
        (SELECT min(expires_at) FROM ${this.#records} WHERE expires_at > ${since}),
        (SELECT min(leased_until) FROM ${this.#records} WHERE expires_at <= ${since} AND leased_until > ${since})
      ) - now()) * 1000)::float8 AS ms`,
      [lookBackMs],
    );
    return next?.ms ?? undefined;
  }

  async removeExpired(keys: string[]): Promise<number> {
    // The lock keeps a record expired until it is removed. One that is locked already is in use, and is skipped.
    const [result] = await this.#query<{ removed: number }>(
      uncacheable(`SELECT count(*)::int AS removed,
        "${this.#schema}".store_commit(NULL, NULL, NULL, NULL, NULL, NULL, array_agg(key))
      FROM (SELECT key FROM ${this.#records} WHERE key = ANY ($1::text[]) AND ${DUE} FOR UPDATE SKIP LOCKED) AS due`),
      [keys],
    );
    return result?.removed ?? 0;
  }

  async claim(record: NewRecord, claim: Claim): Promise<boolean> {
    const { owner, revision, steal = false, changes = {}, prefetch } = claim;
    const { key, value, ttlMs, group, parent, labels } = record;
    const columns = "(key, value, expires_at, group_key, parent_key, labels, owner, leased_until)";
    const row = "($9, $10, now() + $11 * interval '1 ms', $12, $13, $14, $15, now() + $16 * interval '1 ms')";
    const write =
      revision === undefined
        ? `INSERT INTO ${this.#records} ${columns} VALUES ${row} ON CONFLICT DO NOTHING`
        : `UPDATE ${this.#records} SET ${columns} = ${row}, revision = DEFAULT
          WHERE key = $9 AND revision::text = $17 AND ($18 OR ${NOT_LEASED})`;
    const commit = this.#commitCall(changes);
    // A claim that wins gives at least one row, which is all nulls if there is nothing to read.
    const rows = await this.#query<Row>(
      `WITH claimed AS (${write} RETURNING 1), won AS (SELECT ${commit.text} FROM claimed)
      SELECT value, ${COLUMNS} FROM won LEFT JOIN ${this.#records} ON key = ANY ($8::text[])`,
      [
        ...commit.values,
        prefetch?.keys,
        ...[key, value, ttlMs, group, parent, labels, owner, this.#leaseMs],
        ...(revision === undefined ? [] : [revision, steal]),
      ],
    );
    if (rows.length === 0) return false;
    prefetch?.receive(rows.filter(hasValue).map(toRecord));
    return true;
  }

  async commit(changes: Changes, guard?: Guard): Promise<boolean> {
    const { text, values } = this.#commitCall(changes, guard);
    const [result] = await this.#query<{ applied: boolean }>(
      uncacheable(`SELECT ${text} AS applied`),
      values,
    );
    return result?.applied === true;
  }

  commitWithCheckpoints(write: CheckpointWrites, changes: Changes, guard: LeaseGuard): Promise<boolean> {
    return writeIf(this.#connection, this.#schema, this.#commitCall(changes, guard), write);
  }

  checkpointer(holder: Holder): BaseCheckpointSaver {
    return fencedSaver(this.#connection, this.#schema, holder);
  }

  close(): Promise<void> {
    return this.#connection.close();
  }

  /** An SQL expression with seven parameters, which applies the changes and is true, unless the guard fails. */
  #commitCall({ put, remove, extend }: Changes, guard?: Guard): { text: string; values: unknown[] } {
    const holder = guard && "owner" in guard ? guard : undefined;
    return {
      text: `"${this.#schema}".store_commit($1, $2, $3, $4, $5, $6, $7)`,
      values: [
        guard?.key,
        holder?.owner,
        holder?.lease === "renew" ? this.#leaseMs : undefined,
        put?.length ? JSON.stringify(put) : undefined,
        extend?.keys,
        extend?.ttlMs,
        remove,
      ],
    };
  }

  /** `cutOrder` is the order in which records count towards a `Cut`. */
  async #select(from: string, values: unknown[], bound?: Bound, cutOrder?: string): Promise<StoredRecord[]> {
    const window = bound && "onCut" in bound ? `ORDER BY ${cutOrder}` : "";
    const value = bound
      ? `CASE WHEN sum(octet_length(value)) OVER (${window}) <= $${values.length + 1}::float8 THEN value END AS value`
      : "value";
    const rows = await this.#query<Row>(
      uncacheable(`SELECT ${value}, ${COLUMNS} FROM ${from}`),
      bound ? [...values, bound.maxBytes] : values,
    );
    const fitting = rows.filter(hasValue);
    if (bound && fitting.length < rows.length) {
      if ("error" in bound) throw bound.error();
      bound.onCut();
    }
    return fitting.map(toRecord);
  }

  #query<Result>(text: string, values: unknown[]): Promise<Result[]> {
    return orUnavailable(() => this.#connection.query<Result>({ text, values }));
  }
}

function hasValue({ value }: Row): boolean {
  return value !== null;
}

function toRecord({ ttl, ...record }: Row): StoredRecord {
  return { ...record, ttlMs: ttl ?? undefined };
}

async function orUnavailable<Result>(work: () => Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    throw storeUnavailable(error);
  }
}
