import type { Pool, PoolClient, QueryConfig } from "pg";
import { InFlight } from "../../../core/async.ts";
import { type Database, hasCode, type Statement } from "../sql/database.ts";
import { withCure } from "./connect-errors.ts";

const QUERY_TIMEOUT_MS = 10_000;

/** PostgreSQL's code for a server that is starting up, and how long to wait before asking it again. */
const CANNOT_CONNECT_NOW = "57P03";
const STARTING_UP_WAIT_MS = 250;

function ignore(): void {}

/** Borrows a connection for one statement at a time, so runs cannot deadlock however small the pool is. */
export class PoolDatabase implements Database {
  readonly #pool: Pool;
  readonly #running = new InFlight();
  readonly #connectTimeoutMs: number;
  /** The connections on which the database has answered a statement. */
  readonly #proven = new WeakSet<PoolClient>();
  #answers = 0;

  constructor(pool: Pool, connectTimeoutMs: number) {
    this.#connectTimeoutMs = connectTimeoutMs;
    // The pool drops a broken idle connection by itself, but an error with no listener would end the process.
    this.#pool = pool.off("error", ignore).on("error", ignore);
  }

  async connect(): Promise<void> {
    // A pool that has connections has reached the database, and borrowing from it could mean a wait.
    if (!this.#pool.totalCount) (await this.#running.add(this.#borrow())).release();
  }

  query<Row>(statement: Statement): Promise<Row[]> {
    return this.#running.add(this.#run<Row>(statement));
  }

  /** Lets waiting statements finish first, because a pool that is ending would never serve them. */
  async end(): Promise<void> {
    await this.#running.settled();
    await this.#pool.end();
  }

  async #run<Row>({ timeoutMs = QUERY_TIMEOUT_MS, ...statement }: Statement): Promise<Row[]> {
    const client = await this.#borrow();
    client.on("error", ignore);
    // A pooler lets a client in at once, and holds its first statement while the database wakes.
    const limitMs = this.#proven.has(client) ? timeoutMs : Math.max(timeoutMs, this.#connectTimeoutMs);
    let broken = false;
    try {
      // The client keeps the time limit, because PgBouncer refuses statement_timeout as a startup parameter.
      const { rows } = await client.query({ ...statement, query_timeout: limitMs } as QueryConfig);
      this.#answers++;
      this.#proven.add(client);
      return rows;
    } catch (error) {
      broken = !(error instanceof Error && "severity" in error && error.severity === "ERROR");
      throw error;
    } finally {
      client.off("error", ignore).release(broken);
    }
  }

  async #borrow(): Promise<PoolClient> {
    const deadline = Date.now() + this.#connectTimeoutMs;
    for (;;) {
      const answers = this.#answers;
      try {
        return await connectInTime(this.#pool, this.#connectTimeoutMs);
      } catch (error) {
        if (hasCode(error, CANNOT_CONNECT_NOW) && Date.now() < deadline) {
          await new Promise((resolve) => setTimeout(resolve, STARTING_UP_WAIT_MS));
          continue;
        }
        // While other statements are being answered, the database is busy and not down.
        if (this.#answers === answers) throw withCure(error, usesTls(this.#pool));
      }
    }
  }
}

/** Sets a time limit on connecting, because a pool that the user made may have none. */
function connectInTime(pool: Pool, timeoutMs: number): Promise<PoolClient> {
  return new Promise((resolve, reject) => {
    const connecting = pool.connect();
    const timer = setTimeout(() => {
      reject(new Error(`PostgreSQL gave no connection within ${timeoutMs} ms.`));
      connecting.then((client) => client.release(), ignore);
    }, timeoutMs);
    connecting.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

function usesTls({ options }: Pool): boolean {
  return Boolean(options.ssl) || /[?&]sslmode=(?!disable)/.test(options.connectionString ?? "");
}
