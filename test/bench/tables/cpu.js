import { bestPeer, ours, startContestants } from "../harness/contestants.js";
import { startNodeServer, stopAll } from "../harness/node-server.js";
import { ask, floor, replyWork, tokenWork } from "../harness/protocols.js";
import { startProvider } from "../harness/provider.js";
import { timed, times } from "../harness/report.js";
import { cpuPerJob, mapValues, median, medians } from "../harness/rounds.js";

export const title = "Server CPU for one request, in milliseconds";

const BASES = { floor: (results) => results.Floor, "best peer": bestPeer, embed: (results) => results.Embed };

/** Two processes of one server are optimised differently, so every row runs on several. */
const GENERATIONS = 3;

/** Many short rounds, since the machine's speed changes within a second. */
const SHORT_ROUNDS = { warm: 30, rounds: 41 };
const PACED_ROUNDS = { warm: 3, rounds: 9, together: true };

/** A target is the most that we may cost, as a multiple of a base. */
export const rows = {
  burst: {
    label: "500 tokens, no delay",
    work: tokenWork({ tokens: 500 }),
    repeats: 5,
    targets: { "best peer": 0.25 },
  },
  turns: {
    label: "500 tokens, one per event-loop turn",
    work: tokenWork({ tokens: 500, pace: "turn" }),
    repeats: 4,
    targets: { "best peer": 0.5, floor: 1.25 },
  },
  paced: {
    label: "100 tokens 20 ms apart, 16 streams",
    work: tokenWork({ tokens: 100, pace: "20ms" }),
    repeats: 1,
    lanes: 16,
    schedule: PACED_ROUNDS,
    targets: { floor: 1.25 },
  },
  reply: {
    label: "One node, 1 message",
    work: replyWork(1, false),
    repeats: 80,
    targets: { floor: 1.25, embed: 0.5 },
  },
  "reply-streamed": {
    label: "One node, 1 message, streamed",
    work: replyWork(1, true),
    repeats: 80,
    targets: { floor: 1.25, embed: 0.5 },
  },
  history: {
    label: "One node, 200 messages",
    work: replyWork(200, false),
    repeats: 25,
    targets: { floor: 1.25 },
  },
  openai: {
    label: "100 tokens 20 ms apart, 16 streams, through `ChatOpenAI`",
    work: tokenWork({ tokens: 100, pace: "20ms" }, "openai"),
    repeats: 1,
    lanes: 16,
    schedule: PACED_ROUNDS,
    targets: {},
  },
};

export async function* measure(picked, options) {
  const generations = [];
  const count = options.quick || options.profile ? 1 : GENERATIONS;
  while (generations.length < count) generations.push(await onFreshServers(picked, options));
  for (const [index, row] of picked.entries()) {
    const results = generations.map((generation) => generation[index]);
    yield toLine(row, results);
  }
}

async function onFreshServers(picked, options) {
  const provider = await startProvider();
  const { Floor, ...others } = await startContestants(options, provider.env);
  const fetchFloor = await startNodeServer("floor-fetch", options, { env: provider.env });
  const servers = { Floor, "Fetch floor": { ...fetchFloor, protocol: floor }, ...others };

  const measureRow = (row) => {
    const sampler = (server) => () =>
      cpuPerJob(server, () => ask(server, server.protocol, row.work), row, options);
    return medians(mapValues(servers, sampler), options, row.schedule ?? SHORT_ROUNDS);
  };
  // No other row sends enough requests for the code that runs once in each to be optimised.
  await measureRow(rows["reply-streamed"]);
  const results = [];
  for (const row of picked) results.push(await measureRow(row));
  await stopAll({ ...servers, provider });
  return results;
}

/** `results` has each generation's milliseconds, by server. */
function toLine({ label, targets }, results) {
  const ratios = mapValues(BASES, (base) => results.map((result) => ours(result) / base(result)));
  const withRange = (all) =>
    `${times(median(all))} (${Math.min(...all).toFixed(2)}–${Math.max(...all).toFixed(2)})`;
  const verdicts = Object.entries(targets).map(([base, most]) => ({
    base,
    most,
    ratio: Number(median(ratios[base]).toFixed(2)),
  }));
  return {
    Work: label,
    ...mapValues(results[0], (_, name) => median(results.map((result) => result[name]))),
    "Of the floor": withRange(ratios.floor),
    "Of the best peer": withRange(ratios["best peer"]),
    Target:
      verdicts.map(({ base, most, ratio }) => `${most}× ${base} (${times(ratio)})`).join(", ") || undefined,
    Met: verdicts.length > 0 ? timed(verdicts.every(({ most, ratio }) => ratio <= most)) : undefined,
  };
}
