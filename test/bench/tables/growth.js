import { startNodeServer, stopAll } from "../harness/node-server.js";
import { chat, responses } from "../harness/protocols.js";
import { startProvider } from "../harness/provider.js";
import { figure, tenfoldVerdict } from "../harness/report.js";
import { cpuPerJob, medians } from "../harness/rounds.js";
import { bundleWorker, startWorkerd } from "../harness/workerd.js";

export { rows } from "./growth-rows.js";

export const title = "Server CPU in milliseconds, at one size and at ten times that";

const APIS = { Chat: chat, Responses: responses };

export async function* measure(picked, options) {
  const provider = await startProvider();
  const servers = {
    Node: await startNodeServer("ours-features", options, { env: provider.env }),
    workerd: await startWorkerd(await bundleWorker("features"), provider.env),
  };
  for (const row of picked) {
    const line = { Work: `${row.size} and ${row.size * 10} ${row.label}` };
    let worst = 0;
    for (const [runtime, server] of Object.entries(servers)) {
      for (const api of Object.keys(APIS)) {
        line[`${runtime}, ${api}`] = undefined;
        if (row.apis && !row.apis.includes(api)) continue;
        const { small, large } = await bothSizes(server, APIS[api], row, options);
        line[`${runtime}, ${api}`] = `${figure(small)} → ${figure(large)}`;
        worst = Math.max(worst, large / small);
      }
    }
    yield { ...line, ...tenfoldVerdict(worst) };
  }
  await stopAll({ ...servers, provider });
}

async function bothSizes(server, protocol, row, options) {
  async function sampler(size, repeats) {
    const job = await row.job(server, protocol, size);
    return async () => (await cpuPerJob(server, job, { repeats }, options)) / (row.isPerUnit ? size : 1);
  }
  // Both do the same work in a sample, or the small one's median would be a sample with no collection in it.
  const samplers = {
    small: await sampler(row.size, row.repeats * 10),
    large: await sampler(row.size * 10, row.repeats),
  };
  return medians(samplers, options, { warm: 6, rounds: 15 });
}
