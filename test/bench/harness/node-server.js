import { fork } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { BENCH } from "./install.js";

/** Runs a module of servers/ in a process of its own, which ends with this one at the latest. */
export async function startNodeServer(module, { profile }, { name = module, env } = {}) {
  const profiling = profile
    ? ["--cpu-prof", `--cpu-prof-dir=${profile}`, `--cpu-prof-name=${name}.cpuprofile`]
    : [];
  const child = fork(join(BENCH, "servers/main.js"), [module], {
    execArgv: ["--expose-gc", ...profiling],
    env: { ...process.env, NODE_ENV: "production", ...env },
  });
  const exited = once(child, "exit");
  const died = new AbortController();
  child.once("exit", (code) => died.abort(new Error(`The server "${name}" ended with ${code}.`)));

  const answer = async () => (await once(child, "message", { signal: died.signal }))[0];
  const ask = (question) => {
    child.send(question);
    return answer();
  };
  return {
    port: await answer(),
    cpuMs: () => ask("cpuMs"),
    liveBytes: () => ask("liveBytes"),
    maintain: () => ask("maintain"),
    peakBytes: () => ask("peakBytes"),
    releaseModels: () => ask("releaseModels"),
    takeFirstModelCall: () => ask("takeFirstModelCall"),
    tokensWritten: () => ask("tokensWritten"),
    stop() {
      if (child.connected) child.disconnect();
      return exited;
    },
  };
}

export function stopAll(servers) {
  return Promise.all(Object.values(servers).map((server) => server.stop()));
}
