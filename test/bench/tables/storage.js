import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { chainOn } from "../harness/chain.js";
import { createDatabase, roundTrips, sql, startPostgres, startProxy, through } from "../harness/database.js";
import { send } from "../harness/http.js";
import { startNodeServer } from "../harness/node-server.js";
import { ask, replyWork, responses, tokenWork } from "../harness/protocols.js";
import { counted, times } from "../harness/report.js";
import { inParallel } from "../harness/rounds.js";

export const title = "Statements and bytes on PostgreSQL";

export const rows = { store, chain, background, duplicates, maintain };

export async function* measure(picked, options) {
  const postgres = await startPostgres();
  const proxy = await startProxy(postgres.url);
  const url = await createDatabase(postgres.url);
  const server = await startNodeServer("ours-postgres", options, {
    env: { DATABASE_URL: through(proxy, url) },
  });
  // A process reads the schema's version on its first use of the store.
  await ask(server, responses, replyWork(1, false));
  for (const row of picked) yield* row({ server, proxy, url });
  await server.stop();
  await proxy.close();
  await postgres.close();
}

async function* store({ server, proxy }) {
  const trips = await roundTrips(proxy, () => ask(server, responses, replyWork(1, false)));
  yield line("SQL round trips to store a response", trips, "1", trips === 1);
}

async function* chain({ server, proxy, url }) {
  const addTurn = chainOn(server);
  const trips = {};
  const bytes = { 0: await storedBytes(url) };
  for (let turn = 1; turn <= 200; turn++) {
    if (turn === 2 || turn === 200) trips[turn] = await roundTrips(proxy, addTurn);
    else await addTurn();
    if (turn % 100 === 0) bytes[turn] = await storedBytes(url);
  }
  yield line(
    "SQL round trips of turn 200 of a chain",
    trips[200],
    `turn 2's ${trips[2]}`,
    trips[200] <= trips[2],
  );

  const [early, late] = [bytes[100] - bytes[0], bytes[200] - bytes[100]].map((sum) => Math.round(sum / 100));
  const target = `linear: 1.1× the ${early} of turns 1 to 100 (${times(late / early)})`;
  yield line("Bytes stored by each of turns 101 to 200", late, target, late <= early * 1.1);
}

async function* background({ server, proxy }) {
  const work = { ...tokenWork({ tokens: 100, pace: "20ms" }), extra: { background: true } };
  const trips = await roundTrips(proxy, () => ask(server, responses, work));
  const writes = proxy.statements
    .slice(-trips)
    .filter((text) => /store_commit|insert|update|delete/i.test(text));
  const label = "a background stream of 100 tokens 20 ms apart";
  yield line(`SQL writes of ${label}`, writes.length, "batches: under 1 for 2 tokens", writes.length < 50);
  yield { Work: "Its reads, with its one reader's", Result: String(trips - writes.length) };
}

/** Each duplicate reads the key once when it comes. The rate is taken after that, while all of them wait. */
async function* duplicates({ server, proxy }) {
  const body = responses.body(tokenWork({ tokens: 200, pace: "20ms" }));
  const replies = inParallel(201, () => send(server, responses.path, body, { "idempotency-key": "once" }));
  await sleep(1500);
  const before = proxy.statements.length;
  await sleep(2000);
  const rate = (proxy.statements.length - before) / 2;
  assert.equal(new Set((await replies).map((events) => events.at(-1).response.id)).size, 1);
  yield { Work: "SQL statements a second, while 200 duplicates wait in one process", Result: String(rate) };
}

async function* maintain({ server, proxy, url }) {
  const threads = 100;
  for (let count = 0; count < threads; count++) {
    const metadata = { langgraph_thread_id: `thread ${count}` };
    await send(server, responses.path, { model: "approval", input: "Refund it.", metadata, store: false });
  }
  await sql(
    url,
    "UPDATE langgraph_openai_edge.store_records SET expires_at = now() WHERE key LIKE 'thread:%'",
  );
  const trips = await roundTrips(proxy, async () => assert.equal((await server.maintain()).removed, threads));
  yield {
    Work: `SQL statements for \`maintain()\` to erase ${threads} threads, 25 at a time`,
    Result: String(trips),
  };
}

function line(label, count, target, isMet) {
  return { Work: label, Result: String(count), Target: target, Met: counted(isMet) };
}

async function storedBytes(url) {
  const query = "SELECT sum(octet_length(record::text)) FROM langgraph_openai_edge.store_records record";
  return Number((await sql(url, query))[0].sum);
}
