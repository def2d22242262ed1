import { sayToBare, sayToChat, sayToResponses } from "../harness/agent-clients.js";
import { ours } from "../harness/contestants.js";
import { createDatabase, roundTrips, sql, startPostgres, startProxy, through } from "../harness/database.js";
import { send } from "../harness/http.js";
import { startNodeServer } from "../harness/node-server.js";
import { counted, figure, timed, times } from "../harness/report.js";
import { mapValues, median } from "../harness/rounds.js";
import { bundleWorker, startWorkerd } from "../harness/workerd.js";
import { noise } from "../servers/script.js";

export const title = "A stock agent whose PostgreSQL is 20 ms away, beside bare LangGraph";

export const rows = {
  time,
  workers,
  "60-turns": sixtyTurns,
  "500-turns": fiveHundredTurns,
  image,
  "large-images": largeImages,
};

const DELAY_MS = 20;
const MB = 1e6;
const EXIT = 'Bare, "exit"';
const CONTESTANTS = {
  Bare: { module: "bare-agent", say: sayToBare },
  [EXIT]: { module: "bare-agent", say: sayToBare, settings: { DURABILITY: "exit" } },
  Chat: { module: "ours-agent", say: sayToChat },
  Responses: { module: "ours-agent", say: sayToResponses },
};

export async function* measure(picked, options) {
  const postgres = await startPostgres();
  for (const row of picked) yield* row(postgres, options);
  await postgres.close();
}

/** Starts the named contestants, each on a database of its own that it reaches through `link`. */
async function start(postgres, link, options, names = Object.keys(CONTESTANTS)) {
  const started = {};
  for (const name of names) {
    const { module, say, settings } = CONTESTANTS[name];
    const url = await createDatabase(postgres.url);
    const env = { DATABASE_URL: through(link, url), ...settings };
    const server = await startNodeServer(module, options, { name, env });
    started[name] = { url, server, say: (...args) => say(server, ...args) };
  }
  return started;
}

function stop(contestants) {
  return Promise.all(Object.values(contestants).map(({ server }) => server.stop()));
}

async function* time(postgres, options) {
  const proxy = await startProxy(postgres.url, { delayMs: DELAY_MS });
  yield* timeTurns(await start(postgres, proxy, options), proxy, options);
}

/** A Worker opens one connection for each request. The proxy does not delay its login, which Hyperdrive would have done already. */
async function* workers(postgres, options) {
  const proxy = await startProxy(postgres.url, { delayMs: DELAY_MS });
  const contestants = await start(postgres, proxy, options, ["Bare"]);
  const bundle = await bundleWorker("agent");
  for (const name of ["Chat", "Responses"]) {
    const server = await startWorkerd(bundle, {
      DATABASE_URL: through(proxy, await createDatabase(postgres.url)),
    });
    server.takeFirstModelCall = async () => (await send(server, "/first-model-call"))[0];
    contestants[name] = { server, say: (...args) => CONTESTANTS[name].say(server, ...args) };
  }
  yield* timeTurns(contestants, proxy, options, "On workerd: ");
}

async function* timeTurns(contestants, proxy, options, prefix = "") {
  const samples = mapValues(contestants, () => []);
  const [warm, rounds] = options.quick ? [0, 1] : [6, 11];
  for (let round = -warm; round < rounds; round++) {
    for (const [name, contestant] of Object.entries(contestants)) {
      const sample = await secondTurn(contestant, proxy);
      if (round >= 0) samples[name].push(sample);
    }
  }
  await stop(contestants);
  await proxy.close();

  const medians = (field) => mapValues(samples, (each) => median(each.map((sample) => sample[field])));
  function* lines(Work, field, maxTrips, maxRatio) {
    const [ms, trips] = [medians(`${field}Ms`), medians(`${field}Trips`)];
    const Met = counted(ours(trips) <= maxTrips);
    yield {
      Work: `${prefix}${Work}, round trips`,
      ...mapValues(trips, String),
      Target: String(maxTrips),
      Met,
    };
    const ratio = ours(ms) / ms.Bare;
    const verdict = maxRatio && {
      Target: `${maxRatio}× bare (${times(ratio)})`,
      Met: timed(ratio <= maxRatio),
    };
    yield { Work: `${prefix}${Work}, ms`, ...ms, ...verdict };
  }
  yield* lines("To the first model call", "first", 2);
  yield* lines("A turn of three tool calls and a pause", "turn", 3, 0.4);
  yield* lines("Its resume, of four steps", "resume", 4 + 2, 1.35);
}

/** Times a turn and its resume, on a thread that has had one short turn. */
async function secondTurn({ server, say }, proxy) {
  const thread = crypto.randomUUID();
  const now = () => performance.timeOrigin + performance.now();
  const sample = {};
  let approve;
  await say(thread, "hello");
  await server.takeFirstModelCall();

  sample.turnTrips = await roundTrips(proxy, async () => {
    const [startedAt, earlier] = [now(), proxy.statements.length];
    approve = await say(thread, "pay");
    sample.turnMs = now() - startedAt;
    const calledAt = await server.takeFirstModelCall();
    sample.firstMs = calledAt - startedAt;
    // A statement that was sent less than one delay before the call had not been answered, so nothing waited for it.
    sample.firstTrips = proxy.sentAt
      .slice(earlier)
      .filter((sentAt) => sentAt + DELAY_MS - 1 <= calledAt).length;
  });
  sample.resumeTrips = await roundTrips(proxy, async () => {
    const startedAt = now();
    await approve();
    sample.resumeMs = now() - startedAt;
  });
  return sample;
}

/** The megabytes that `converse` adds to each contestant's database, with no delay on the link. */
async function onDisk(postgres, options, converse, names) {
  const contestants = await start(postgres, postgres, options, names);
  const sizes = {};
  for (const [name, { url, say }] of Object.entries(contestants)) {
    const before = await databaseBytes(url);
    await converse((...args) => say("thread", ...args), url, name);
    sizes[name] = ((await databaseBytes(url)) - before) / MB;
  }
  await stop(contestants);
  return sizes;
}

/** Tables, their indexes and their large values, without the rows that are dead. */
async function databaseBytes(url) {
  const tables = "FROM pg_stat_user_tables";
  const [{ names }] = await sql(url, `SELECT string_agg(relid::regclass::text, ', ') AS names ${tables}`);
  await sql(url, `VACUUM FULL ${names}`);
  return Number((await sql(url, `SELECT sum(pg_total_relation_size(relid)) ${tables}`))[0].sum);
}

async function* sixtyTurns(postgres, options) {
  const turns = options.quick ? 3 : 60;
  const sizes = await onDisk(postgres, options, async (say) => {
    for (let turn = 0; turn < turns; turn++) await (await say(`pay${noise(497)}`))();
  });
  const ratio = ours(sizes) / sizes.Bare;
  const Work = `${turns} such turns of 1.5 KB, MB on disk`;
  yield { Work, ...sizes, Target: `0.1× bare (${times(ratio)})`, Met: timed(ratio <= 0.1) };
}

/** Bare LangGraph is left out: it takes minutes, and hundreds of megabytes. */
async function* fiveHundredTurns(postgres, options) {
  const turns = options.quick ? 10 : 500;
  const [halfway, lastMs] = [{}, {}];
  async function converse(say, url, name) {
    const before = await databaseBytes(url);
    const durations = [];
    for (let turn = 1; turn <= turns; turn++) {
      const startedAt = performance.now();
      await say(noise(500));
      durations.push(performance.now() - startedAt);
      if (turn === turns / 2) halfway[name] = ((await databaseBytes(url)) - before) / MB;
    }
    lastMs[name] = median(durations.slice(-9));
  }
  const sizes = await onDisk(postgres, options, converse, ["Chat", "Responses"]);
  const [ratio, growth] = [ours(sizes) / (turns / 1000), ours(sizes) / ours(halfway)];
  const Target = `10× the content (${figure(ratio)}×), linear (${times(growth)} half the turns)`;
  yield {
    Work: `${turns} turns of 1 KB, MB on disk`,
    ...sizes,
    Target,
    Met: timed(ratio <= 10 && growth <= 2.1),
  };
  yield { Work: "The last of those turns, ms with no delay", ...lastMs };
}

async function* image(postgres, options) {
  const url = `data:image/png;base64,${noise(0.5 * MB)}`;
  const sizes = await onDisk(postgres, options, async (say) => {
    await say("What is this?", url);
    for (let turn = 0; turn < (options.quick ? 1 : 19); turn++) await say(`Question ${turn}`);
  });
  const ratio = ours(sizes) / 0.5;
  const Work = "A 0.5 MB image, then 19 short turns, MB on disk";
  yield { Work, ...sizes, Target: `3× the image (${times(ratio)})`, Met: timed(ratio <= 3) };
}

/** Bare LangGraph is left out here too. The figure includes garbage that was not yet collected. */
async function* largeImages(postgres, options) {
  const contestants = await start(postgres, postgres, options, ["Chat", "Responses"]);
  const growth = {};
  for (const [name, { server, say }] of Object.entries(contestants)) {
    await say("thread", "hello");
    const before = await server.peakBytes();
    for (let turn = 0; turn < (options.quick ? 1 : 8); turn++) {
      await say("thread", "What is this?", `data:image/png;base64,${noise(5 * MB)}`);
    }
    growth[name] = ((await server.peakBytes()) - before) / MB;
  }
  await stop(contestants);
  yield { Work: "Eight 5 MB images in a thread, MB added to the process's peak memory", ...growth };
}
