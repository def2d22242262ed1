import type { BaseCheckpointSaver } from "@langchain/langgraph";
import type { Context } from "../../context/context.ts";
import type { ReadyRun } from "../../context/ready-run.ts";
import type { Outcome } from "../../core/events.ts";
import type { JsonObject } from "../../core/json.ts";
import { resolveContext } from "../../graph/adapters.ts";
import type { Runnable } from "../../graph/compiled.ts";
import { compiledOf } from "../../graph/compiled.ts";
import { isStoresFault } from "../../graph/failure.ts";
import { GraphRun } from "../../graph/invoke.ts";
import type { Run } from "../../graph/run.ts";
import { announce } from "../../notifications/event.ts";
import type { Lease } from "../../storage/lease.ts";
import type { Changes, NewRecord } from "../../storage/store.ts";
import { isFinal, ROOT } from "../checkpoints/layout.ts";
import { saveMirror } from "../checkpoints/mirror.ts";
import type { Outbox } from "../checkpoints/storing/outbox.ts";
import { shrink } from "../checkpoints/storing/shrink-old-threads.ts";
import { ThreadSaver } from "../checkpoints/storing/thread-saver.ts";
import type { TurnSaverOptions } from "../checkpoints/turn-saver.ts";
import { TurnSaver } from "../checkpoints/turn-saver.ts";
import type { FoundThread } from "../find.ts";
import type { ThreadGraph } from "../graph.ts";
import { graphFor } from "../graph.ts";
import { claimThread, encodeThread, threadChanges } from "../record.ts";
import { repaged } from "../record-pages.ts";
import type { OpenTurn, Thread } from "../state.ts";
import type { Start, Stop } from "./invoke.ts";
import { invokeWatched } from "./invoke.ts";

/** How a run leaves its thread. */
export interface Ending {
  thread: Thread;
  /** Other records that must be stored together with the thread. */
  records?: NewRecord[];
  /** The graph's text, if the turn is over. The inbox shows it to the asker. */
  reply?: string | undefined;
}

interface Claimed extends ThreadGraph {
  thread: Thread & { open: OpenTurn };
  graphContext: unknown;
  lease: Lease;
  stored: ThreadSaver;
}

/** Whether the run can be started again under the same id, and must then go on from where it was. */
export function mayRestart({ background, request }: Run): boolean {
  return background || request.headers.has("idempotency-key");
}

/** One run's hold on a thread. It begins with the write of `claim`, and ends with the write of `release`. */
export class Turn {
  readonly context: Context;
  readonly run: Run;
  /** The thread as it was before the claim. */
  readonly found: FoundThread;
  /** The thread as the claim wrote it. */
  readonly thread: Claimed["thread"];
  readonly graph: Runnable;
  /** What the graph gets as LangGraph's `context`. */
  readonly graphContext: unknown;
  /** The thread's checkpoints, in the store or in the graph's own checkpointer. */
  readonly checkpoints: BaseCheckpointSaver;
  readonly #lease: Lease;
  readonly #outbox: Outbox;
  /** It is undefined if the graph has a checkpointer of its own. */
  readonly #stored: ThreadSaver | undefined;
  /** A graph's own checkpointer, if it may outlive the store. */
  readonly #mirror: BaseCheckpointSaver | undefined;
  readonly #savers: TurnSaver[] = [];
  #hasRunTool = false;

  private constructor(context: Context, run: Run, found: FoundThread, claimed: Claimed) {
    const { ownSaver, stored, lease } = claimed;
    this.context = context;
    this.run = run;
    this.found = found;
    this.thread = claimed.thread;
    this.graph = claimed.graph;
    this.graphContext = claimed.graphContext;
    this.checkpoints = ownSaver ?? stored;
    this.#lease = lease;
    this.#stored = ownSaver ? undefined : stored;
    this.#mirror = context.durable ? undefined : ownSaver;
    this.#outbox = stored.writeUnder(lease, {
      storesEachStep: !ownSaver && (run.isResume || mayRestart(run)),
      patienceMs: run.isResume ? context.leaseMs : 0,
    });
  }

  /** Writes `next` and leases the thread, unless another request has changed it since it was found. */
  static async claim(
    context: Context,
    run: Run,
    found: FoundThread,
    next: Claimed["thread"],
    { settings, alongside }: { settings: JsonObject | undefined; alongside?: NewRecord[] },
  ): Promise<Turn | undefined> {
    // All of the user's code that can refuse a request runs before anything is written.
    const { graph, ownSaver } = await graphFor(context, run);
    const graphContext = await resolveContext(run.model, run.request, settings);
    run.request.signal.throwIfAborted();

    const { open, handover, isCompact = !found.record } = found.thread;
    // A run that has stopped halfway may need any of its checkpoints, so its thread cannot be shrunk yet.
    const shrinks = !isCompact && (!open || (open.pause !== undefined && !open.answers));
    const thread = {
      ...next,
      ownCheckpointer: Boolean(ownSaver),
      handover: undefined,
      isCompact: isCompact || shrinks,
    };
    let stored = new ThreadSaver(context.session, found.key, handover);
    const lease = await claimThread(context, found, thread, {
      abort: run.abort,
      prefetch: stored.prefetch,
      alongside,
    });
    if (!lease) return undefined;

    if (shrinks && !ownSaver) {
      // The thread works as it is, so a failure here is only reported.
      const shrunk = await shrink(context.session, lease, thread).catch(
        (error) => void context.toPublic(error),
      );
      stored = new ThreadSaver(context.session, found.key, shrunk);
    }
    return new Turn(context, run, found, { thread, graph, ownSaver, graphContext, lease, stored });
  }

  /** Gives a run that does `work`, and then releases the thread with the ending that it returns. */
  ready(work: (graphRun: GraphRun) => Promise<Ending & { outcome: Outcome }>): ReadyRun {
    return async ({ emit, storeWithTurn }) => {
      const graphRun = new GraphRun(this.run, this.graphContext, emit, this.thread.open.carried);
      try {
        await this.#saveMirror(this.thread);
        const ending = await work(graphRun);
        await this.release(ending, await storeWithTurn?.(ending.outcome));
        return ending.outcome;
      } catch (error) {
        await this.#abandon(graphRun, error);
        throw error;
      }
    };
  }

  /** Gives a checkpointer for the graph, which starts at `from`. */
  openSaver(options: Pick<TurnSaverOptions, "from" | "isRecovery" | "isDryRun" | "view">): TurnSaver {
    const { turns, open } = this.thread;
    const saver = new TurnSaver(this.checkpoints, {
      ...options,
      key: this.found.key,
      turnId: open.runId,
      earlierTurnIds: turns.slice(0, open.after).flatMap((turn) => turn.runId ?? []),
      // A graph's own checkpointer refuses no write, and asking a store in memory costs nothing.
      confirm: () => (this.#mirror ? this.#lease.commit({}) : this.#lease.confirm()),
      outbox: this.#outbox,
      isFinal: (checkpoint) => isFinal(checkpoint, compiledOf(this.graph)),
    });
    this.#savers.push(saver);
    return saver;
  }

  /** Runs the graph to its next stop. */
  async invoke(graphRun: GraphRun, saver: TurnSaver, start: Start): Promise<Stop> {
    const stop = await invokeWatched(graphRun, this.graph, saver, start);
    this.#hasRunTool ||= stop.toolOutputs.length > 0;
    return stop;
  }

  /** Ends the lease, in one write with the ending, the run's last checkpoints and the changes that store its response. */
  async release({ thread: ended, records = [], reply }: Ending, response: Changes = {}): Promise<void> {
    const { context, found, thread } = this;
    await this.#closeSavers();
    await this.#saveMirror(ended);

    const pages = repaged(found.key, ended);
    const heads = ended.open?.pause?.position.heads ?? {
      [ROOT]: ended.turns.at(-1)?.end.checkpointId ?? null,
    };
    const stored = await this.#outbox.release(async () => {
      const next = {
        ...pages.thread,
        handover: await this.#stored?.handOver(heads),
        isCompact: thread.isCompact,
      };
      const own = threadChanges(context, found.key, thread, next, reply);
      return {
        put: [...own.put, ...pages.put, ...records, ...(response.put ?? [])],
        remove: [...own.remove, ...pages.remove, ...(response.remove ?? [])],
        extend: response.extend,
      };
    });
    announce(context, stored.put);
  }

  /** Lets go after a failure. The claim has recorded a resume's answers, and this adds what no checkpoint shows. */
  async #abandon({ carried }: GraphRun, error: unknown): Promise<void> {
    const { context, found, thread } = this;
    await this.#closeSavers();
    await this.#outbox.abandon();
    if (this.run.isResume) {
      const hasRunTool = thread.open.hasRunTool || this.#hasRunTool;
      const open = { ...thread.open, carried, hasRunTool, hasFailed: !isStoresFault(error) };
      const changes = threadChanges(context, found.key, thread, { ...thread, open });
      await this.#lease.commit(changes).then(
        () => announce(context, changes.put),
        () => {},
      );
    }
    await this.#lease.abandon();
  }

  async #closeSavers(): Promise<void> {
    await Promise.all(this.#savers.map((saver) => saver.close()));
  }

  async #saveMirror(thread: Thread): Promise<void> {
    if (!this.#mirror) return;
    await this.#lease.commit({});
    await saveMirror(this.#mirror, this.found.key, encodeThread({ ...thread, pages: undefined }));
  }
}
