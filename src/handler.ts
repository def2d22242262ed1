import { AsyncLocalStorageProviderSingleton } from "@langchain/core/singletons";
import { runJob } from "./background/jobs.ts";
import { Context } from "./context/context.ts";
import type { BackgroundJob, HandlerOptions, WaitUntil } from "./context/options.ts";
import { createService } from "./context/service.ts";
import { InFlight, isDisconnect } from "./core/async.ts";
import type { Runnable } from "./graph/compiled.ts";
import { erasePrincipal } from "./housekeeping/erase-principal.ts";
import { eraseThread, type ThreadAddress } from "./housekeeping/erase-thread.ts";
import { type MaintainOptions, type MaintainResult, maintain } from "./housekeeping/maintain.ts";
import { authenticate } from "./http/auth.ts";
import { discardBody } from "./http/body.ts";
import { corsPolicy } from "./http/cors.ts";
import { EVENT_STREAM_HEADERS, EventStream } from "./http/event-stream.ts";
import { createRouter, refuseWebSocket } from "./http/router.ts";
import { errorBody } from "./openai/errors.ts";
import { HEALTH, routes } from "./routes/table.ts";
import { checkPausesCanBeKept } from "./threads/graph.ts";

export interface Handler {
  /** `host` is whatever the platform passes beside the request. */
  (request: Request, ...host: unknown[]): Promise<Response>;
  /** Removes what has expired, and continues background runs whose process has died. For a cron trigger. */
  maintain(options?: MaintainOptions): Promise<MaintainResult>;
  /** Erases a thread with its checkpoints, and stops a run that is on it. */
  deleteThread(address: ThreadAddress): Promise<void>;
  /** Erases all that a principal has stored, and stops its runs. */
  deletePrincipal(id: string): Promise<void>;
  /** For a queue's consumer. It resolves once the run has ended, and is safe to call twice. */
  runBackground(job: BackgroundJob): Promise<void>;
}

/** The status of a reply that nobody will read. Proxies log a closed request under it. */
const CLIENT_CLOSED = 499;

export function createHandler(options: HandlerOptions): Handler {
  const service = createService(options);
  for (const model of service.graphs.values()) {
    const { graph } = model.definition;
    if (typeof graph !== "function")
      checkPausesCanBeKept(model, graph as unknown as Runnable, service.hasStore);
  }
  const findRoute = createRouter(service.basePath, routes);
  const corsHeaders = service.cors ? corsPolicy(service.cors) : undefined;

  async function respond(context: Context, request: Request): Promise<Response> {
    const headers: Record<string, string> = { "x-request-id": context.requestId };
    try {
      Object.assign(headers, corsHeaders?.(request));
      if (corsHeaders && request.method === "OPTIONS") return new Response(null, { status: 204, headers });

      refuseWebSocket(request);
      const { handler: route, params } = findRoute(request.method, new URL(request.url).pathname);
      if (route === HEALTH) return jsonResponse({ status: "ok" }, 200, headers);
      const principal = await authenticate(service.auth, request);
      const caller = { principal, headers: request.headers, signal: request.signal };
      const reply = await route(context.as(caller), request, ...params);
      if (!(reply instanceof EventStream)) return jsonResponse(reply, 200, headers);
      return new Response(reply.body, { headers: { ...headers, ...EVENT_STREAM_HEADERS } });
    } catch (error) {
      discardBody(request, service.limits);
      if (isDisconnect(error, request.signal)) return new Response(null, { status: CLIENT_CLOSED, headers });
      const failure = context.report(error);
      return jsonResponse({ error: errorBody(failure) }, failure.status, { ...headers, ...failure.headers });
    }
  }

  function handler(request: Request, ...host: unknown[]): Promise<Response> {
    const context = Context.enter(service, service.waitUntil ?? hostWaitUntil(host));
    const response = outsideAnyRun(() => respond(context, request));
    context.hold(response);
    return response;
  }

  /** With no response to send first, a method settles only when all that it set going has ended. */
  async function withoutRequest<Result>(work: (context: Context) => Promise<Result>): Promise<Result> {
    const held = new InFlight();
    const context = Context.enter(service, (promise) => held.add(promise));
    const result = outsideAnyRun(() => work(context));
    context.hold(result.catch(() => {}));
    while (held.isBusy) await held.settled();
    return result;
  }

  return Object.assign(handler, {
    maintain: (budget: MaintainOptions = {}) => withoutRequest((context) => maintain(context, budget)),
    deleteThread: (address: ThreadAddress) => withoutRequest((context) => eraseThread(context, address)),
    deletePrincipal: (id: string) => withoutRequest((context) => erasePrincipal(context, id)),
    runBackground: (job: BackgroundJob) => withoutRequest((context) => runJob(context, job)),
  });
}

function jsonResponse(body: unknown, status: number, headers: Record<string, string>): Response {
  return new Response(JSON.stringify(body), {
    status,
    headers: { ...headers, "content-type": "application/json" },
  });
}

/** If a node calls the handler, LangGraph would otherwise run our graph as its subgraph, on its config and thread. */
function outsideAnyRun<Result>(work: () => Result): Result {
  return AsyncLocalStorageProviderSingleton.getInstance().run(undefined, work);
}

/** Workers pass the object with `waitUntil` third, and Netlify second. */
function hostWaitUntil(host: unknown[]): WaitUntil | undefined {
  const owner = (host as ({ waitUntil?: WaitUntil } | undefined)[]).findLast(
    (candidate) => typeof candidate?.waitUntil === "function",
  );
  return owner && ((work) => owner.waitUntil?.(work));
}
