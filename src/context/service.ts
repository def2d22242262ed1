import { DEFAULT_LIMITS, type Limits } from "../core/limits.ts";
import { checkLangGraphVersion } from "../graph/langgraph-version.ts";
import type { Run } from "../graph/run.ts";
import { normalisedPath } from "../http/router.ts";
import { memoryStore } from "../storage/drivers/memory/store.ts";
import { DEFAULT_RETENTION, type Retention } from "../storage/records.ts";
import type { Store } from "../storage/store.ts";
import type { BackgroundOptions, HandlerOptions, LongTermScope } from "./options.ts";

/** A handler's options, checked and with their defaults. */
export interface Service extends HandlerOptions {
  /** If the user gave none, this is a store in memory, which holds only the leases of graphs with a MemorySaver. */
  store: Store;
  hasStore: boolean;
  longTermStore: LongTermScope;
  basePath: string;
  limits: Limits;
  retention: Retention;
  heartbeatMs: number;
  /** The runs that are going on in this process. */
  running: Set<Run>;
}

// The types make these lists complete: an option that is missing here does not compile.
const OPTIONS = {
  graphs: true,
  auth: true,
  store: true,
  longTermStore: true,
  basePath: true,
  cors: true,
  limits: true,
  retention: true,
  heartbeatMs: true,
  callbacks: true,
  onError: true,
  beforeRun: true,
  onRun: true,
  onEvent: true,
  waitUntil: true,
  background: true,
} satisfies Record<keyof HandlerOptions, true>;

const BACKGROUND_OPTIONS = { enqueue: true, principal: true } satisfies Record<keyof BackgroundOptions, true>;

export function createService(options: HandlerOptions): Service {
  checkLangGraphVersion();
  const {
    graphs,
    auth,
    store,
    longTermStore = "principal",
    basePath = "/v1",
    heartbeatMs = 15_000,
  } = options;
  if (!(graphs instanceof Map))
    throw new TypeError("`graphs` must be the result of `createRegistry({ ... })`.");
  if (auth !== "none" && typeof auth !== "function") {
    throw new TypeError(
      '`auth` is required: give `apiKeys({ name: key })`, a function, or "none" for an open endpoint.',
    );
  }
  refuseUnknownKeys("createHandler", OPTIONS, options);
  refuseUnknownKeys("background", BACKGROUND_OPTIONS, options.background ?? {});
  if (store && typeof store.open !== "function") {
    throw new TypeError("`store` must be `postgresStore(...)`, `embeddedStore(...)` or `memoryStore()`.");
  }
  for (const { id, definition } of graphs.values()) {
    if (definition.approvers && auth === "none") {
      throw new TypeError(
        `The model "${id}" has \`approvers\`, but \`auth: "none"\` cannot tell an approver from the asker.`,
      );
    }
    if ((definition.approvers || definition.interruptTimeout) && !store) {
      throw new TypeError(
        `The model "${id}" has \`approvers\` or \`interruptTimeout\`, which need a \`store\`.`,
      );
    }
  }
  if (!["principal", "shared", "off"].includes(longTermStore)) {
    throw new TypeError('`longTermStore` takes "principal", "shared" or "off".');
  }
  if (!(heartbeatMs > 0 && heartbeatMs < 2 ** 31))
    throw new RangeError("`heartbeatMs` must be a positive number.");

  return {
    ...options,
    store: store ?? memoryStore(),
    hasStore: Boolean(store),
    longTermStore: store ? longTermStore : "off",
    basePath: normalisedPath(basePath),
    limits: withDefaults("limits", DEFAULT_LIMITS, options.limits),
    retention: withDefaults("retention", DEFAULT_RETENTION, options.retention),
    heartbeatMs,
    running: new Set(),
  };
}

/** A misspelt key would otherwise leave its default in force, unnoticed. */
function refuseUnknownKeys(owner: string, known: object, given: object): void {
  for (const [key, value] of Object.entries(given)) {
    if (value !== undefined && !Object.hasOwn(known, key)) {
      throw new TypeError(`\`${owner}\` has no "${key}". It takes: ${Object.keys(known).join(", ")}.`);
    }
  }
}

function withDefaults<Numbers extends object>(
  option: string,
  defaults: Numbers,
  given: Partial<Numbers> = {},
): Numbers {
  refuseUnknownKeys(option, defaults, given);
  const present = Object.entries(given).filter(([, value]) => value !== undefined);
  for (const [key, value] of present) {
    if (typeof value !== "number" || !(value >= 0))
      throw new RangeError(`\`${option}.${key}\` must be zero or more.`);
  }
  return { ...defaults, ...Object.fromEntries(present) };
}
