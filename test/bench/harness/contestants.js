import { readFileSync } from "node:fs";
import { join } from "node:path";
import semver from "semver";
import { BENCH } from "./install.js";
import { startNodeServer } from "./node-server.js";
import { aiSdk, chat, embed, floor, responses } from "./protocols.js";

/** Without this a peer loses tokens when many runs end at once. It is no dearer. */
const AWAITED_CALLBACKS = { LANGCHAIN_CALLBACKS_BACKGROUND: "false" };

/** Each API has a process of its own, so that every server gets the same number of requests to warm up on. */
const CONTESTANTS = {
  Floor: { module: "floor", protocol: floor },
  Chat: { module: "ours", protocol: chat },
  Responses: { module: "ours", protocol: responses },
  "AI SDK": {
    module: "ai-sdk",
    protocol: aiSdk,
    packages: ["@ai-sdk/langchain", "ai"],
    settings: AWAITED_CALLBACKS,
  },
  Embed: {
    module: "embed",
    protocol: embed,
    packages: ["@langchain/langgraph-api"],
    settings: AWAITED_CALLBACKS,
  },
};

/** Starts those that this Node can run, and names the others. */
export async function startContestants(options, env) {
  const servers = {};
  for (const [name, { module, protocol, packages = [], settings }] of Object.entries(CONTESTANTS)) {
    const tooNew = packages
      .map(manifestOf)
      .find(({ engines }) => !semver.satisfies(process.version, engines.node));
    if (tooNew) console.error(`${name} is left out: ${tooNew.name} needs Node ${tooNew.engines.node}.`);
    else
      servers[name] = {
        ...(await startNodeServer(module, options, { name, env: { ...env, ...settings } })),
        protocol,
      };
  }
  return servers;
}

/** Both APIs are held to every target, so the dearer one is judged. */
export function ours(results) {
  return Math.max(results.Chat, results.Responses);
}

export function bestPeer(results) {
  return Math.min(results["AI SDK"] ?? Infinity, results.Embed);
}

function manifestOf(name) {
  return JSON.parse(readFileSync(join(BENCH, "node_modules", name, "package.json"), "utf8"));
}
