import type { RunnableConfig } from "@langchain/core/runnables";
import { BaseCheckpointSaver, type Checkpoint, type CheckpointTuple } from "@langchain/langgraph";
import type { Lease } from "../../../storage/lease.ts";
import type { Claim, StoreSession } from "../../../storage/store.ts";
import {
  addressOf,
  at,
  namespaceOf,
  type PendingWrite,
  type Position,
  type SaverArgs,
  spansTurns,
} from "../layout.ts";
import { type Frozen, thaw } from "./frozen.ts";
import { MessageRecords, type Numbering } from "./message-records.ts";
import { Outbox, type Sending } from "./outbox.ts";
import {
  type Histories,
  mapHistories,
  mapLast,
  mapValues,
  valuesInHistories,
  valuesOf,
  withWrites,
} from "./tuples.ts";

/**
 * What a run that ends leaves in the thread's record, in the write that stores its checkpoints. The next claim
 * takes it out again, so it is never out of date.
 */
export interface Handover {
  numbering: Numbering;
  /** A copy of the checkpoints from which the next run will start, which saves it from reading them. */
  heads: CheckpointTuple[];
  /** For each subgraph that remembers between turns, the id of the checkpoint that it wrote last. */
  latest: Record<string, string>;
}

/** A copy saves two round trips, but each request on the thread reads it, so larger checkpoints are left out. */
const MAX_COPIED_CHARACTERS = 200_000;

/**
 * A thread's checkpoints in the store, as one request sees them. Messages are stored once, and the store's
 * checkpointer gets references. Writes go to an `Outbox`, which sends them together.
 */
export class ThreadSaver extends BaseCheckpointSaver {
  readonly #key: string;
  readonly #driverSaver: BaseCheckpointSaver;
  readonly #messages: MessageRecords;
  readonly #copies: Map<string, CheckpointTuple>;
  /** The checkpoints that were last read or written, by address. Their values are `Frozen`. */
  readonly #held = new Map<string, CheckpointTuple>();
  readonly #latest: Map<string, string>;
  /** The histories of delta channels that have been read, since a recheck and its resume ask for the same ones. */
  readonly #histories = new Map<string, Histories>();
  /** A subgraph that does not wait for its checkpoints can write a task's result on one before it has put it. */
  readonly #earlyWrites = new Map<string, PendingWrite[]>();
  #outbox: Outbox | undefined;

  constructor(session: StoreSession, key: string, handover?: Handover) {
    // This checkpointer owns no lease, so it can only read.
    const driverSaver = session.checkpointer({ key, owner: "reader" });
    super(driverSaver.serde);
    this.#key = key;
    this.#driverSaver = driverSaver;
    this.#messages = new MessageRecords(session, this.serde, key, handover?.numbering);
    this.#copies = new Map(handover?.heads.map((tuple) => [addressOf(tuple.config), tuple]));
    this.#latest = new Map(Object.entries(handover?.latest ?? {}));
  }

  /** The messages of the checkpoints that were handed over, for the claim to read. */
  get prefetch(): Claim["prefetch"] {
    const keys = this.#messages.missingKeys([...this.#copies.values()].flatMap(valuesOf));
    return { keys, receive: this.#messages.receive };
  }

  /** Without this call, the saver can only read. What it is given from now on waits in the outbox. */
  writeUnder(lease: Lease, run?: Sending): Outbox {
    this.#outbox = new Outbox(lease, this.#messages, run);
    return this.#outbox;
  }

  async getTuple(asked: RunnableConfig): Promise<CheckpointTuple | undefined> {
    const namespace = namespaceOf(asked);
    const config = at(this.#key, namespace, asked.configurable?.checkpoint_id ?? this.#latest.get(namespace));
    const held = this.#held.get(addressOf(config)) ?? (await this.#read(config));
    return held && mapValues(held, this.#thaw);
  }

  async *list(...[config, options]: SaverArgs<"list">): AsyncGenerator<CheckpointTuple> {
    await this.#outbox?.flushFor(config);
    for await (const tuple of this.#driverSaver.list(config, options)) {
      yield mapValues(await this.#hold(tuple), this.#thaw);
    }
  }

  override async getDeltaChannelHistory(
    ...[options]: SaverArgs<"getDeltaChannelHistory">
  ): Promise<Histories> {
    const name = `${addressOf(options.config)} ${options.channels}`;
    let histories = this.#histories.get(name);
    if (!histories) {
      await this.#outbox?.flushFor(options.config);
      const stored = await this.#driverSaver.getDeltaChannelHistory(options);
      await this.#messages.load(valuesInHistories(stored));
      histories = await mapHistories(stored, (value) => this.#messages.unpack(value));
      this.#histories.set(name, histories);
    }
    return mapHistories(histories, this.#thaw);
  }

  async put(...[parentConfig, given, metadata, versions]: SaverArgs<"put">): Promise<RunnableConfig> {
    const [namespace, parentId] = [namespaceOf(parentConfig), parentConfig.configurable?.checkpoint_id];
    const inherited = Object.entries(
      this.#held.get(addressOf(parentConfig))?.checkpoint.channel_values ?? {},
    );
    const unchanged = new Map(
      inherited.filter(([channel]) => channel in given.channel_versions && !(channel in versions)),
    );
    const others = Object.entries(given.channel_values).filter(
      ([channel]) => channel in given.channel_versions && !unchanged.has(channel),
    );
    const values = [...unchanged, ...(await mapLast(others, this.#freeze))];
    const checkpoint: Checkpoint = { ...given, channel_values: Object.fromEntries(values) };

    const config = at(this.#key, namespace, checkpoint.id);
    const tuple = {
      config,
      parentConfig: parentId && at(this.#key, namespace, parentId),
      checkpoint,
      metadata,
    };
    this.#writes.addCheckpoint({ tuple, changed: Object.keys(versions) });
    this.#held.set(addressOf(config), { ...tuple, pendingWrites: this.#earlyWrites.get(addressOf(config)) });
    this.#held.delete(addressOf(parentConfig));
    if (spansTurns(namespace)) this.#latest.set(namespace, checkpoint.id);
    return config;
  }

  async putWrites(...[{ configurable }, given, taskId, taskPath]: SaverArgs<"putWrites">): Promise<void> {
    const config = at(this.#key, namespaceOf({ configurable }), configurable?.checkpoint_id);
    const writes = await mapLast(given, this.#freeze);
    this.#writes.addWrites({ config, writes, taskId, taskPath });
    const address = addressOf(config);
    this.#copies.delete(address);
    const held = this.#held.get(address);
    const earlier = held ? held.pendingWrites : this.#earlyWrites.get(address);
    const pendingWrites = withWrites(earlier ?? [], taskId, writes);
    if (held) this.#held.set(address, { ...held, pendingWrites });
    else this.#earlyWrites.set(address, pendingWrites);
  }

  deleteThread(threadId: string): Promise<void> {
    return this.#driverSaver.deleteThread(threadId);
  }

  override getNextVersion(current: number | undefined): number {
    return this.#driverSaver.getNextVersion(current);
  }

  /** To be stored with the last batch. `heads` says where the next run will start. */
  async handOver(heads: Position["heads"]): Promise<Handover> {
    const latest = Object.fromEntries(this.#latest);
    const copies: CheckpointTuple[] = [];
    for (const [namespace, id] of Object.entries({ ...latest, ...heads })) {
      const address = addressOf(at(this.#key, namespace, id));
      const held = this.#held.get(address);
      const copy = held ? await mapValues(held, this.#toPacked) : this.#copies.get(address);
      if (copy) copies.push(copy);
    }
    const isSmall = JSON.stringify(copies).length <= MAX_COPIED_CHARACTERS;
    return { numbering: this.#messages.numbering, heads: isSmall ? copies : [], latest };
  }

  async #read(config: RunnableConfig): Promise<CheckpointTuple | undefined> {
    await this.#outbox?.flushFor(config);
    const tuple = this.#copies.get(addressOf(config)) ?? (await this.#driverSaver.getTuple(config));
    return tuple && this.#hold(tuple);
  }

  async #hold(stored: CheckpointTuple): Promise<CheckpointTuple> {
    await this.#messages.load(valuesOf(stored));
    const config = at(this.#key, namespaceOf(stored.config), stored.checkpoint.id);
    const tuple = await mapValues({ ...stored, config }, (value) => this.#messages.unpack(value));
    this.#held.set(addressOf(config), tuple);
    return tuple;
  }

  get #writes(): Outbox {
    if (!this.#outbox) throw new Error("A thread's checkpoints can be written only under its lease.");
    return this.#outbox;
  }

  readonly #freeze = (value: unknown): Promise<Frozen> => this.#messages.freeze(value);
  readonly #thaw = (value: Frozen): Promise<unknown> => thaw(this.serde, value);
  readonly #toPacked = (value: Frozen): unknown => this.#messages.pack(value);
}
