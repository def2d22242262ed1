import type { BaseCheckpointSaver } from "@langchain/langgraph";
import { RowSaver } from "../../row-saver/row-saver.ts";
import type {
  Bound,
  Changes,
  Claim,
  Guard,
  HardLimit,
  Holder,
  NewRecord,
  Page,
  Store,
  StoredRecord,
  StoreSession,
} from "../../store.ts";
import { type LeaseOptions, resolveLeaseMs } from "../lease-options.ts";
import { MemoryCheckpointRows } from "./checkpoint-rows.ts";

export type MemoryStoreOptions = LeaseOptions;

/** Keeps everything in this process, and loses it when the process ends. */
export function memoryStore(options: MemoryStoreOptions = {}): Store {
  const leaseMs = resolveLeaseMs(options);
  const session = new MemorySession(leaseMs);
  return { leaseMs, durable: false, open: () => session, close: async () => {} };
}

interface Entry {
  key: string;
  value: string;
  group: string | undefined;
  parent: string | undefined;
  labels: string[];
  revision: string;
  position: number;
  expiresAt: number | undefined;
  lease: { owner: string; until: number } | undefined;
}

// No method awaits, which makes each one atomic.
class MemorySession implements StoreSession {
  readonly #entries = new Map<string, Entry>();
  readonly #groups = new Map<string, Set<Entry>>();
  readonly #labels = new Map<string, Set<Entry>>();
  readonly #checkpoints = new MemoryCheckpointRows();
  readonly #leaseMs: number;
  #writes = 0;

  constructor(leaseMs: number) {
    this.#leaseMs = leaseMs;
  }

  async connect(): Promise<void> {}

  async read(keys: string[], bound?: HardLimit): Promise<StoredRecord[]> {
    const entries = [...new Set(keys)].flatMap((key) => this.#entries.get(key) ?? []);
    return within(bound, entries).map(toRecord);
  }

  async lineage(key: string, bound?: Bound): Promise<StoredRecord[]> {
    const line = new Set<Entry>();
    let entry = this.#entries.get(key);
    while (entry && !line.has(entry)) {
      line.add(entry);
      entry = entry.parent === undefined ? undefined : this.#entries.get(entry.parent);
    }
    return within(bound, [...line])
      .reverse()
      .map(toRecord);
  }

  async list(group: string, page: Page = {}, bound?: Bound): Promise<StoredRecord[]> {
    return within(bound, inOrder([...(this.#groups.get(group) ?? [])], page))
      .slice(0, page.limit)
      .map(toRecord);
  }

  async labelled(labels: string[], page: Page = {}): Promise<StoredRecord[]> {
    const entries = new Set(labels.flatMap((label) => [...(this.#labels.get(label) ?? [])]));
    return inOrder([...entries], page)
      .slice(0, page.limit)
      .map(toRecord);
  }

  async expired(limit: number): Promise<StoredRecord[]> {
    return [...this.#entries.values()]
      .filter(isDue)
      .sort((a, b) => expiry(a) - expiry(b))
      .slice(0, limit)
      .map(toRecord);
  }

  async nextExpiry(lookBackMs: number): Promise<number | undefined> {
    const now = Date.now();
    let next = Number.POSITIVE_INFINITY;
    for (const entry of this.#entries.values()) {
      const ms = Math.max(expiry(entry), entry.lease?.until ?? 0) - now;
      if (ms > -lookBackMs && ms < next) next = ms;
    }
    return Number.isFinite(next) ? next : undefined;
  }

  async removeExpired(keys: string[]): Promise<number> {
    const due = keys.flatMap((key) => this.#entries.get(key) ?? []).filter(isDue);
    this.#remove(due.map(({ key }) => key));
    return due.length;
  }

  async claim(record: NewRecord, { owner, revision, steal, changes = {} }: Claim): Promise<boolean> {
    const current = this.#entries.get(record.key);
    if (current?.revision !== revision || (current && isLeased(current) && !steal)) return false;
    this.#put(record).lease = { owner, until: Date.now() + this.#leaseMs };
    return this.commit(changes);
  }

  async commit({ put = [], remove = [], extend }: Changes, guard?: Guard): Promise<boolean> {
    if (guard && !this.#passGuard(guard)) return false;
    const added = new Set(put.map(({ key }) => key));
    for (const record of put) {
      const { group } = record;
      if (group === undefined || added.has(group) || this.#entries.has(group)) this.#put(record);
    }
    if (extend) this.#extend(extend.keys, extend.ttlMs);
    this.#remove(remove);
    return true;
  }

  checkpointer({ key, owner }: Holder): BaseCheckpointSaver {
    return new RowSaver(this.#checkpoints, (change) => {
      const isHeld = this.#entries.get(key)?.lease?.owner === owner;
      if (isHeld) this.#checkpoints.apply(change);
      return isHeld;
    });
  }

  async close(): Promise<void> {}

  #passGuard(guard: Guard): boolean {
    const entry = this.#entries.get(guard.key);
    if (!entry || !("owner" in guard)) return entry !== undefined;
    if (entry.lease?.owner !== guard.owner) return false;
    if (guard.lease === "renew") entry.lease.until = Date.now() + this.#leaseMs;
    else entry.lease = undefined;
    return true;
  }

  #put({ key, value, ttlMs, group, parent, labels = [] }: NewRecord): Entry {
    const previous = this.#entries.get(key);
    if (previous) this.#unlist(previous);
    const write = ++this.#writes;
    const entry: Entry = {
      key,
      value,
      group,
      parent,
      labels,
      revision: String(write),
      position: previous?.position ?? write,
      expiresAt: ttlMs === undefined ? undefined : Date.now() + ttlMs,
      lease: previous?.lease,
    };
    this.#entries.set(key, entry);
    if (group !== undefined) addTo(this.#groups, group, entry);
    for (const label of labels) addTo(this.#labels, label, entry);
    return entry;
  }

  #extend(keys: string[], ttlMs: number): void {
    for (const key of keys) {
      const entry = this.#entries.get(key);
      if (entry) entry.expiresAt = Date.now() + ttlMs;
    }
  }

  #remove(keys: string[]): void {
    // The set grows as it is walked, which reaches the members of members.
    const doomed = new Set(keys);
    for (const key of doomed) {
      for (const member of this.#groups.get(key) ?? []) doomed.add(member.key);
      const entry = this.#entries.get(key);
      if (entry) this.#unlist(entry);
      this.#entries.delete(key);
    }
  }

  #unlist(entry: Entry): void {
    if (entry.group !== undefined) removeFrom(this.#groups, entry.group, entry);
    for (const label of entry.labels) removeFrom(this.#labels, label, entry);
  }
}

function addTo(index: Map<string, Set<Entry>>, name: string, entry: Entry): void {
  index.set(name, (index.get(name) ?? new Set()).add(entry));
}

function removeFrom(index: Map<string, Set<Entry>>, name: string, entry: Entry): void {
  const entries = index.get(name);
  entries?.delete(entry);
  if (entries?.size === 0) index.delete(name);
}

/** The entries from a page's start onwards. */
function inOrder(entries: Entry[], { after, descending }: Page): Entry[] {
  const direction = descending ? -1 : 1;
  return entries
    .filter(({ position }) => after === undefined || (position - after) * direction > 0)
    .sort((a, b) => (a.position - b.position) * direction);
}

/** Counts characters in place of bytes, since encoding the values only to measure them would be a waste. */
function within(bound: Bound | undefined, entries: Entry[]): Entry[] {
  if (!bound) return entries;
  let size = 0;
  for (const [index, { value }] of entries.entries()) {
    size += value.length;
    if (size <= bound.maxBytes) continue;
    if ("error" in bound) throw bound.error();
    bound.onCut();
    return entries.slice(0, index);
  }
  return entries;
}

function expiry({ expiresAt }: Entry): number {
  return expiresAt ?? Number.POSITIVE_INFINITY;
}

function isDue(entry: Entry): boolean {
  return expiry(entry) <= Date.now() && !isLeased(entry);
}

function isLeased({ lease }: Entry): boolean {
  return lease !== undefined && lease.until > Date.now();
}

function toRecord(entry: Entry): StoredRecord {
  const { key, value, revision, position, expiresAt } = entry;
  const ttlMs = expiresAt === undefined ? undefined : expiresAt - Date.now();
  return { key, value, revision, position, leased: isLeased(entry), ttlMs };
}
