import type { RunnableConfig } from "@langchain/core/runnables";
import { BaseCheckpointSaver, type Checkpoint, type CheckpointTuple } from "@langchain/langgraph";
import { TASKS, WRITES_IDX_MAP } from "@langchain/langgraph-checkpoint";
import { leaseLost } from "../../core/errors.ts";
import type { Address, RowChange, RowReader, RowWriter, WholeCheckpoint, WriteRow } from "./rows.ts";

type Args<Method extends "list" | "put"> = Parameters<BaseCheckpointSaver[Method]>;

/** LangGraph's checkpointer, over any store's rows. A channel's value is stored only when it changes. */
export class RowSaver extends BaseCheckpointSaver {
  readonly #rows: RowReader;
  readonly #write: RowWriter;

  constructor(rows: RowReader, write: RowWriter) {
    super();
    this.#rows = rows;
    this.#write = write;
  }

  async getTuple({ configurable = {} }: RunnableConfig): Promise<CheckpointTuple | undefined> {
    const { thread_id, checkpoint_ns = "", checkpoint_id } = configurable;
    if (thread_id === undefined) return undefined;
    const found = await this.#rows.get(thread_id, checkpoint_ns, checkpoint_id || undefined);
    return found && this.#toTuple(found);
  }

  /** Reads one checkpoint at a time, since a thread's history may not fit in memory. */
  async *list(...[{ configurable = {} }, options = {}]: Args<"list">): AsyncGenerator<CheckpointTuple> {
    const addresses = await this.#rows.search({
      thread: configurable.thread_id,
      namespace: configurable.checkpoint_ns,
      id: configurable.checkpoint_id || undefined,
      before: options.before?.configurable?.checkpoint_id,
      filter: JSON.stringify(options.filter),
      limit: options.limit,
    });
    for (const address of addresses) {
      const tuple = await this.getTuple(configOf(address));
      if (tuple) yield tuple;
    }
  }

  async put(...[config, checkpoint, metadata, newVersions]: Args<"put">): Promise<RunnableConfig> {
    const address = addressOf(config, checkpoint.id);
    const { channel_values: state, ...rest } = checkpoint;
    const changed = Object.entries(newVersions).filter(([channel]) => Object.hasOwn(state, channel));
    const versions = Object.entries(rest.channel_versions).map(([channel, version]): [string, string] => [
      channel,
      String(version),
    ]);
    // Everything is serialized before the first wait, while the graph cannot yet have changed it.
    const [[, body], [, metadataJson], ...values] = await Promise.all([
      this.serde.dumpsTyped(rest),
      this.serde.dumpsTyped(metadata),
      ...changed.map(async ([channel, version]) => ({
        channel,
        version: String(version),
        value: await this.serde.dumpsTyped(state[channel]),
      })),
    ]);
    const parentId = config.configurable?.checkpoint_id;
    const row = { ...address, parentId, body, metadata: metadataJson, versions };
    await this.#apply({ kind: "checkpoint", row, values });
    return configOf(address);
  }

  async putWrites(
    config: RunnableConfig,
    writes: [string, unknown][],
    taskId: string,
    taskPath = "",
  ): Promise<void> {
    const address = addressOf(config, config.configurable?.checkpoint_id);
    const rows = writes.map(async ([channel, value], position) => ({
      taskId,
      index: SPECIAL_INDEXES.get(channel) ?? position,
      taskPath,
      channel,
      value: await this.serde.dumpsTyped(value),
    }));
    await this.#apply({ kind: "writes", address, writes: await Promise.all(rows) });
  }

  deleteThread(thread: string): Promise<void> {
    return this.#apply({ kind: "deleteThread", thread });
  }

  /** Without the random part, two branches from one checkpoint would store their values under one version. */
  override getNextVersion(current: number | undefined): number {
    return Math.floor(current ?? 0) + 1 + Math.random();
  }

  async #apply(change: RowChange): Promise<void> {
    if (!(await this.#write(change))) throw leaseLost();
  }

  async #toTuple({ row, values, writes }: WholeCheckpoint): Promise<CheckpointTuple> {
    const state = values.map(async ({ channel, value }) => [channel, await this.serde.loadsTyped(...value)]);
    const checkpoint: Checkpoint = {
      ...(await this.serde.loadsTyped("json", row.body)),
      channel_values: Object.fromEntries(await Promise.all(state)),
    };
    const parentConfig = row.parentId === undefined ? undefined : configOf({ ...row, id: row.parentId });
    if (checkpoint.v < 4 && parentConfig) await this.#addSends(checkpoint, parentConfig);
    return {
      config: configOf(row),
      parentConfig,
      checkpoint,
      metadata: await this.serde.loadsTyped("json", row.metadata),
      pendingWrites: await Promise.all(
        writes
          .toSorted(inAppliedOrder)
          .map(async ({ taskId, channel, value }) => [
            taskId,
            channel,
            await this.serde.loadsTyped(...value),
          ]),
      ),
    };
  }

  /** Before version 4 of LangGraph's format, a checkpoint's `Send`s were among its parent's writes. */
  async #addSends({ channel_values, channel_versions }: Checkpoint, parent: RunnableConfig): Promise<void> {
    const writes = (await this.getTuple(parent))?.pendingWrites ?? [];
    channel_values[TASKS] = writes.filter(([, channel]) => channel === TASKS).map(([, , send]) => send);
    channel_versions[TASKS] = Math.max(1, ...Object.values(channel_versions).map(Number));
  }
}

/** Errors, interrupts and answers each have a negative index of their own. */
const SPECIAL_INDEXES = new Map(Object.entries(WRITES_IDX_MAP));

function addressOf({ configurable = {} }: RunnableConfig, id: string | undefined): Address {
  const { thread_id: thread, checkpoint_ns: namespace = "" } = configurable;
  if (thread === undefined || id === undefined) {
    throw new TypeError("A write to the checkpointer needs a `thread_id` and a checkpoint's id.");
  }
  return { thread, namespace, id };
}

function configOf({ thread, namespace, id }: Address): RunnableConfig {
  return { configurable: { thread_id: thread, checkpoint_ns: namespace, checkpoint_id: id } };
}

/** LangGraph replays stored writes in the order that it gets them, which must be that of a live run. */
function inAppliedOrder(a: WriteRow, b: WriteRow): number {
  return byCodePoint(a.taskPath, b.taskPath) || byCodePoint(a.taskId, b.taskId) || a.index - b.index;
}

function byCodePoint(a: string, b: string): number {
  let at = 0;
  while (at < a.length && a[at] === b[at]) at++;
  return (a.codePointAt(at) ?? -1) - (b.codePointAt(at) ?? -1);
}
