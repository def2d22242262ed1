import type { RunnableConfig } from "@langchain/core/runnables";
import {
  BaseCheckpointSaver,
  type Checkpoint,
  type CheckpointTuple,
  GraphInterrupt,
} from "@langchain/langgraph";
import { InFlight } from "../../core/async.ts";
import { questionGone, stateConflict } from "../conflicts.ts";
import {
  at,
  isTaskId,
  listMarked,
  type Marks,
  marksOf,
  namespaceOf,
  type Position,
  ROOT,
  type SaverArgs,
  type Site,
  spansTurns,
  startUnlessResuming,
  withoutLaterAnswers,
  withResult,
} from "./layout.ts";
import { Progress, readTaskEnd } from "./progress.ts";
import type { Outbox } from "./storing/outbox.ts";
import { StructuredResponses } from "./structured-response.ts";

export interface RunSaverOptions {
  key: string;
  from: Position;
  turnId: string;
  /** The turns that this one builds on, oldest first. */
  earlierTurnIds: string[];
  /** Whether an earlier run may have gone on from the same position, and failed. */
  isRecovery: boolean;
  /** A dry run stores nothing, and pauses the graph where it would take its next step. */
  isDryRun?: boolean;
  /** Changes a checkpoint on its way to the graph. */
  view?(tuple: CheckpointTuple): CheckpointTuple;
  /** Throws unless the run still holds its lease. */
  confirm(): Promise<void>;
  outbox: Outbox;
  /** Whether the root graph is sure to end at this checkpoint. */
  isFinal(checkpoint: Checkpoint): boolean;
}

/** The checkpointer that one run sees. It works only under the lease, and only on the turn's own branch. */
export class RunSaver extends BaseCheckpointSaver {
  readonly progress = new Progress();
  readonly structuredResponses: StructuredResponses;
  readonly #inFlight = new InFlight();
  readonly #saver: BaseCheckpointSaver;
  readonly #options: RunSaverOptions;
  #sites: Site[] = [];
  #hasSkippedQuestion = false;
  #hasSavedRoot = false;
  #isClosed = false;

  constructor(saver: BaseCheckpointSaver, options: RunSaverOptions) {
    super(saver.serde);
    this.#saver = saver;
    this.#options = options;
    this.structuredResponses = new StructuredResponses(options.turnId);
  }

  get key(): string {
    return this.#options.key;
  }

  get isDryRun(): boolean {
    return this.#options.isDryRun === true;
  }

  get isBusy(): boolean {
    return this.#inFlight.isBusy;
  }

  /** Prepares for an invocation in which the task at each of these sites must ask its question again. */
  expectQuestions(sites: Site[]): void {
    this.#sites = sites;
    this.progress.taskEnds.clear();
  }

  /** The checkpoint that an earlier run from the same position got to. */
  async reached(namespace: string): Promise<string | undefined> {
    const { key, from, isRecovery } = this.#options;
    if (!isRecovery) return undefined;
    return (await listMarked(this.#saver, at(key, namespace), { leg: from.leg }, 1))[0]?.checkpoint.id;
  }

  /**
   * Ends the run's use of the store. LangGraph gives up at the first write that fails, while another may
   * hold a finished node's result, so this waits for those that were sent.
   */
  async close(): Promise<void> {
    await this.#inFlight.settled();
    this.#isClosed = true;
  }

  getTuple(config: RunnableConfig): Promise<CheckpointTuple | undefined> {
    return this.#track(async () => {
      const namespace = namespaceOf(config);
      const stored = config.configurable?.checkpoint_id
        ? await this.#saver.getTuple(config)
        : await this.#getHead(namespace);
      // Nodes start when this returns, and the process may have been frozen since the read.
      await this.#options.confirm();
      if (!stored) return undefined;

      this.progress.read(stored);
      if (spansTurns(namespace)) startUnlessResuming(config, stored);
      const tuple = withoutLaterAnswers(this.structuredResponses.restore(stored), this.#sites);
      return this.#options.view?.(tuple) ?? tuple;
    });
  }

  put(...[config, given, metadata, versions]: SaverArgs<"put">): Promise<RunnableConfig> {
    const { from, turnId, isDryRun, outbox, confirm, isFinal } = this.#options;
    const namespace = namespaceOf(config);
    return this.#track(async () => {
      if (isDryRun) throw new GraphInterrupt([]);
      this.#refuseIf(this.progress.leavesQuestion(namespace, this.#sites));

      const checkpoint = this.structuredResponses.addToCheckpoint(namespace, given);
      const marks: Marks = { leg: from.leg, turn: turnId, structured: this.structuredResponses.wasMade };
      await confirm();
      // A `ThreadSaver` only adds this to the outbox, which then decides whether to send it now.
      const saved = await this.#saver.put(config, checkpoint, { ...metadata, ...marks }, versions);
      if (namespace === ROOT && isFinal(checkpoint)) outbox.afterLastStep();
      else await outbox.beforeNextStep();
      this.progress.saved(namespace, checkpoint);
      this.#hasSavedRoot ||= namespace === ROOT;
      await confirm();
      return saved;
    });
  }

  putWrites(...[config, given, taskId, ...rest]: SaverArgs<"putWrites">): Promise<void> {
    return this.#track(async () => {
      if (!isTaskId(taskId)) return;
      const end = readTaskEnd(config, taskId, given);
      this.progress.taskEnded(end, given);
      if (this.#options.isDryRun) return;

      this.#refuseIf(this.progress.skipsQuestion(end, this.#sites));
      const writes = this.structuredResponses.addToWrites(
        end.namespace,
        taskId,
        end.how === "finished" ? withResult(given) : given,
      );
      await this.#options.confirm();
      await this.#saver.putWrites(config, writes, taskId, ...rest);
      // A question matters only once its pause is stored, so it waits for the write that stores the pause.
      if (end.how !== "paused") this.#options.outbox.afterResult();
    });
  }

  async *list(...[config, options]: SaverArgs<"list">): AsyncGenerator<CheckpointTuple> {
    const namespace = namespaceOf(config);
    if (!options?.before || !spansTurns(namespace)) return yield* this.#saver.list(config, options);
    // In a fork, LangGraph asks in this way where a subgraph stands.
    const head = await this.getTuple(at(this.#options.key, namespace));
    if (head) yield head;
  }

  deleteThread(threadId: string): Promise<void> {
    return this.#saver.deleteThread(threadId);
  }

  override getNextVersion(current: number | undefined): number {
    return this.#saver.getNextVersion(current);
  }

  override getDeltaChannelHistory(
    ...args: SaverArgs<"getDeltaChannelHistory">
  ): ReturnType<BaseCheckpointSaver["getDeltaChannelHistory"]> {
    return this.#saver.getDeltaChannelHistory(...args);
  }

  /**
   * LangGraph raises nothing if a resumed graph no longer reaches its question: it runs on, unapproved, unless the
   * write fails. It sends the next checkpoint before it learns of that, so every later write is refused too.
   */
  #refuseIf(skipsAQuestion: boolean): void {
    this.#hasSkippedQuestion ||= skipsAQuestion;
    if (this.#hasSkippedQuestion) throw questionGone();
  }

  async #getHead(namespace: string): Promise<CheckpointTuple | undefined> {
    const { key, from } = this.#options;
    // A subgraph's namespace names its task. Once this run has taken a step its tasks are new, so the store has
    // nothing for them.
    if (this.#hasSavedRoot && !spansTurns(namespace) && !this.progress.heads.has(namespace)) return undefined;
    const id = this.progress.heads.get(namespace) ?? (await this.reached(namespace)) ?? from.heads[namespace];
    if (id === null) return undefined;
    const tuple =
      id === undefined && spansTurns(namespace)
        ? await this.#lastOnBranch(namespace)
        : await this.#saver.getTuple(at(key, namespace, id));
    // A graph's own checkpointer has been emptied. LangGraph would resume nothing, and raise nothing.
    if (id && !tuple) throw stateConflict();
    if (tuple) this.progress.standsAt(namespace, tuple.checkpoint);
    return tuple;
  }

  /** The newest checkpoint may be from a turn that failed, was dropped or has been edited away. */
  async #lastOnBranch(namespace: string): Promise<CheckpointTuple | undefined> {
    const { key, turnId, earlierTurnIds } = this.#options;
    const turns = [...earlierTurnIds, turnId].reverse();
    const newest = await this.#saver.getTuple(at(key, namespace));
    if (!newest || turns.includes(marksOf(newest).turn)) return newest;
    for (const turn of turns) {
      const [tuple] = await listMarked(this.#saver, at(key, namespace), { turn }, 1);
      if (tuple) return tuple;
    }
    return undefined;
  }

  #track<Result>(work: () => Promise<Result>): Promise<Result> {
    const working = this.#inFlight.add(work());
    // Only a subgraph that was left running can be refused now. An error would go unhandled, and end the process.
    return working.catch((error) => (this.#isClosed ? new Promise<never>(() => {}) : Promise.reject(error)));
  }
}
