import type { BaseCheckpointSaver } from "@langchain/langgraph";
import type { Context } from "../../context/context.ts";
import type { ReadyRun } from "../../context/ready-run.ts";
import type { Outcome } from "../../core/events.ts";
import type { JsonObject } from "../../core/json.ts";
import { resolveContext } from "../../graph/adapters.ts";
import { compiledOf, type Runnable } from "../../graph/compiled.ts";
import { isOutageOrLeaseLost } from "../../graph/failure.ts";
import { Invoker } from "../../graph/invoker.ts";
import type { Run } from "../../graph/run.ts";
import { announce } from "../../notifications/event.ts";
import type { Lease } from "../../storage/lease.ts";
import type { Changes, NewRecord } from "../../storage/store.ts";
import { isFinal, ROOT } from "../checkpoints/layout.ts";
import { saveMirror } from "../checkpoints/mirror.ts";
import { RunSaver, type RunSaverOptions } from "../checkpoints/run-saver.ts";
import type { Outbox } from "../checkpoints/storing/outbox.ts";
import { shrink } from "../checkpoints/storing/shrink-old-threads.ts";
import { ThreadSaver } from "../checkpoints/storing/thread-saver.ts";
import type { FoundThread } from "../find.ts";
import { graphFor, type ThreadGraph } from "../graph.ts";
import { claimThread, encodeThread, threadChanges } from "../record.ts";
import { repaged } from "../record-pages.ts";
import type { OpenTurn, Thread } from "../state.ts";
import { invokeWatched, type Start, type Stop } from "./invoke-watched.ts";

/** How a run leaves its thread. */
export interface Ending {
  thread: Thread;
  /** Other records that must be stored together with the thread. */
  records?: NewRecord[];
  /** The graph's text, if the turn is over. The inbox shows it to the asker. */
  finalText?: string | undefined;
}

export type EndingWithOutcome = Ending & { outcome: Outcome };

interface Claimed extends ThreadGraph {
  thread: Thread & { open: OpenTurn };
  graphContext: unknown;
  lease: Lease;
  threadSaver: ThreadSaver;
}

/**
 * A thread while one run holds its lease, from the write of `claim` to the write of `release`. In between, a
 * checkpoint takes this way to the store:
 *
 *   graph -> RunSaver (may it be written?) -> ThreadSaver (each message once) -> Outbox (when) -> Lease -> store
 *
 * A graph's own checkpointer takes the place of all that follows the `RunSaver`.
 */
export class HeldThread {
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
  readonly #threadSaver: ThreadSaver | undefined;
  /** A graph's own checkpointer, if it may outlive the store. */
  readonly #mirror: BaseCheckpointSaver | undefined;
  readonly #savers: RunSaver[] = [];
  #hasRunTool = false;

  private constructor(context: Context, run: Run, found: FoundThread, claimed: Claimed) {
    const { ownSaver, threadSaver, lease } = claimed;
    this.context = context;
    this.run = run;
    this.found = found;
    this.thread = claimed.thread;
    this.graph = claimed.graph;
    this.graphContext = claimed.graphContext;
    this.checkpoints = ownSaver ?? threadSaver;
    this.#lease = lease;
    this.#threadSaver = ownSaver ? undefined : threadSaver;
    this.#mirror = context.durable ? undefined : ownSaver;
    this.#outbox = threadSaver.writeUnder(lease, run);
  }

  /** Writes `next` and leases the thread, unless another request has changed it since it was found. */
  static async claim(
    context: Context,
    run: Run,
    found: FoundThread,
    next: Claimed["thread"],
    { settings, alongside }: { settings: JsonObject | undefined; alongside?: NewRecord[] },
  ): Promise<HeldThread | undefined> {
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
    let threadSaver = new ThreadSaver(context.session, found.key, handover);
    const lease = await claimThread(context, found, thread, {
      abort: run.abort,
      prefetch: threadSaver.prefetch,
      alongside,
    });
    if (!lease) return undefined;

    if (shrinks && !ownSaver) {
      // The thread works as it is, so a failure here is only reported.
      const shrunk = await shrink(context.session, lease, thread).catch(
        (error) => void context.report(error),
      );
      threadSaver = new ThreadSaver(context.session, found.key, shrunk);
    }
    return new HeldThread(context, run, found, { thread, graph, ownSaver, graphContext, lease, threadSaver });
  }

  /** Gives a run that does `work`, and then releases the thread with the ending that it returns. */
  ready(work: (invoker: Invoker) => Promise<EndingWithOutcome>): ReadyRun {
    return async ({ emit, storeWithTurn }) => {
      const invoker = new Invoker(this.run, this.graphContext, emit, this.thread.open.carried);
      try {
        await this.#saveMirror(this.thread);
        const ending = await work(invoker);
        await this.release(ending, await storeWithTurn?.(ending.outcome));
        return ending.outcome;
      } catch (error) {
        await this.#abandon(invoker, error);
        throw error;
      }
    };
  }

  /** Gives a checkpointer for the graph, which starts at `from`. */
  openSaver(options: Pick<RunSaverOptions, "from" | "isRecovery" | "isDryRun" | "view">): RunSaver {
    const { turns, open } = this.thread;
    const saver = new RunSaver(this.checkpoints, {
      ...options,
      key: this.found.key,
      turnId: open.runId,
      earlierTurnIds: turns.slice(0, open.after).flatMap((turn) => turn.runId ?? []),
      // A graph's own checkpointer does not check the lease. A store in memory is asked at each step, since that is
      // free. Any other is asked only if the lease may have been lost.
      confirm: () => (this.#mirror ? this.#lease.commit({}) : this.#lease.confirm()),
      outbox: this.#outbox,
      isFinal: (checkpoint) => isFinal(checkpoint, compiledOf(this.graph)),
    });
    this.#savers.push(saver);
    return saver;
  }

  /** Runs the graph to its next stop. */
  async invoke(invoker: Invoker, saver: RunSaver, start: Start): Promise<Stop> {
    const stop = await invokeWatched(invoker, this.graph, saver, start);
    this.#hasRunTool ||= stop.toolOutputs.length > 0;
    return stop;
  }

  /** Ends the lease, in one write with the ending, the run's last checkpoints and the changes that store its response. */
  async release({ thread: ended, records = [], finalText }: Ending, response: Changes = {}): Promise<void> {
    const { context, found, thread } = this;
    await this.#closeSavers();
    await this.#saveMirror(ended);

    const pages = repaged(found.key, ended);
    const heads = ended.open?.pause?.position.heads ?? {
      [ROOT]: ended.turns.at(-1)?.end.checkpointId ?? null,
    };
    const committed = await this.#outbox.release(async () => {
      const next = {
        ...pages.thread,
        handover: await this.#threadSaver?.handOver(heads),
        isCompact: thread.isCompact,
      };
      const own = threadChanges(context, found.key, thread, next, finalText);
      return {
        put: [...own.put, ...pages.put, ...records, ...(response.put ?? [])],
        remove: [...own.remove, ...pages.remove, ...(response.remove ?? [])],
        extend: response.extend,
      };
    });
    announce(context, committed.put);
  }

  /** Releases the thread as it was found, before the run has started. */
  async giveBack(): Promise<void> {
    await this.release({ thread: this.found.thread }).catch(async (error) => {
      await this.#lease.letGo();
      throw error;
    });
  }

  /** Lets go after a failure. The claim has recorded a resume's answers, and this adds what no checkpoint shows. */
  async #abandon({ carried }: Invoker, error: unknown): Promise<void> {
    const { context, found, thread } = this;
    await this.#closeSavers();
    await this.#outbox.afterFailure();
    if (this.run.isResume) {
      const hasRunTool = thread.open.hasRunTool || this.#hasRunTool;
      const open = { ...thread.open, carried, hasRunTool, hasFailed: !isOutageOrLeaseLost(error) };
      const changes = threadChanges(context, found.key, thread, { ...thread, open });
      await this.#lease.commit(changes).then(
        () => announce(context, changes.put),
        () => {},
      );
    }
    await this.#lease.letGo();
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
