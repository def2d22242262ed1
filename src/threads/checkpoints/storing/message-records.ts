import { randomId } from "../../../core/ids.ts";
import { isObject } from "../../../core/json.ts";
import { decodeJson, encodeJson, recordKey } from "../../../storage/records.ts";
import type { NewRecord, StoredRecord, StoreSession } from "../../../storage/store.ts";
import { stateConflict } from "../../conflicts.ts";
import { type Frozen, freeze } from "./frozen.ts";
import { type Serializer, settledText } from "./message-texts.ts";

/**
 * Messages are numbered in the order in which they are first stored. A run that follows one that failed cannot
 * know which numbers are taken, so it starts a series of its own.
 */
export interface Numbering {
  series: string;
  next: number;
}

/** Messages with consecutive numbers. A conversation that only grows is one range, however long it is. */
type Range = [series: string, first: number, count: number];

/** What a checkpointer is given in place of a value: a `Frozen`, with ranges for the messages that have records. */
export interface Packed {
  __packed__: (string | (string | Range)[])[];
}

interface Message {
  series: string;
  number: number;
  text: string;
}

/** Stores each of a thread's messages once, as a record in the thread's group. */
export class MessageRecords {
  readonly #session: StoreSession;
  readonly #serde: Serializer;
  readonly #threadKey: string;
  readonly #keyPrefix: string;
  readonly #numbering: Numbering;
  readonly #textsByKey = new Map<string, string>();
  readonly #byText = new Map<string, Message>();
  /** The records of new messages, until `markStored` is told of them. */
  readonly #unsent = new Set<NewRecord>();

  constructor(session: StoreSession, serde: Serializer, threadKey: string, numbering?: Numbering) {
    this.#session = session;
    this.#serde = serde;
    this.#threadKey = threadKey;
    this.#keyPrefix = recordKey("message", threadKey);
    this.#numbering = { ...(numbering ?? { series: randomId().slice(0, 12), next: 0 }) };
  }

  get numbering(): Numbering {
    return { ...this.#numbering };
  }

  get unsent(): NewRecord[] {
    return [...this.#unsent];
  }

  markStored(records: NewRecord[]): void {
    for (const record of records) this.#unsent.delete(record);
  }

  /** The keys of the records that these values refer to, and that have not been read. */
  missingKeys(values: unknown[]): string[] {
    const items = values.filter(isPacked).flatMap((value) => value.__packed__.flat());
    const keys = items.flatMap((item) => (typeof item === "string" ? [] : this.#keysOf(item)));
    return [...new Set(keys)].filter((key) => !this.#textsByKey.has(key));
  }

  readonly receive = (records: StoredRecord[]): void => {
    for (const record of records) {
      const [series = "", number] = record.key.split(":").slice(-2);
      this.#remember({ series, number: Number(number), text: decodeJson(record) });
    }
  };

  /** Reads, in one round trip, all that `unpack` will need for these values. */
  async load(values: unknown[]): Promise<void> {
    const keys = this.missingKeys(values);
    if (keys.length > 0) this.receive(await this.#session.read(keys));
  }

  /** Puts the messages' texts back into a stored value. A value from 0.1.0 was never packed, so it is only frozen. */
  async unpack(value: unknown): Promise<Frozen> {
    if (!isPacked(value)) return this.freeze(value);
    const textsOf = (item: string | Range): string | string[] =>
      typeof item === "string" ? item : this.#keysOf(item).map((key) => this.#textOf(key));
    return value.__packed__.map((piece) => (typeof piece === "string" ? piece : piece.flatMap(textsOf)));
  }

  /** A message that is known already shares its text, so that a large one is in memory once. */
  async freeze(value: unknown): Promise<Frozen> {
    return (await freeze(this.#serde, value)).map((piece) =>
      typeof piece === "string" ? piece : piece.map((text) => this.#byText.get(text)?.text ?? text),
    );
  }

  /** Gives each message in the value a record, if it has none. */
  async add(value: Frozen): Promise<void> {
    for (const text of value.filter(Array.isArray).flat()) {
      if (this.#byText.has(text)) continue;
      const settled = await settledText(this.#serde, text);
      this.#byText.set(text, this.#byText.get(settled) ?? this.#create(settled));
    }
  }

  /** A message that has no record stays in the value. */
  pack(value: Frozen): Packed {
    return { __packed__: value.map((piece) => (typeof piece === "string" ? piece : this.#toRanges(piece))) };
  }

  #toRanges(texts: string[]): (string | Range)[] {
    const items: (string | Range)[] = [];
    for (const text of texts) {
      const message = this.#byText.get(text);
      const last = items.at(-1);
      const continues =
        Array.isArray(last) && last[0] === message?.series && last[1] + last[2] === message.number;
      if (continues) last[2]++;
      else items.push(message ? [message.series, message.number, 1] : text);
    }
    return items;
  }

  #create(text: string): Message {
    const message = { series: this.#numbering.series, number: this.#numbering.next++, text };
    this.#unsent.add({ key: this.#remember(message), value: encodeJson(text), group: this.#threadKey });
    return message;
  }

  #remember(message: Message): string {
    const key = this.#key(message.series, message.number);
    this.#textsByKey.set(key, message.text);
    this.#byText.set(message.text, message);
    return key;
  }

  #textOf(key: string): string {
    const text = this.#textsByKey.get(key);
    // The thread has been erased since its checkpoint was read.
    if (text === undefined) throw stateConflict();
    return text;
  }

  #keysOf([series, first, count]: Range): string[] {
    return Array.from({ length: count }, (_, index) => this.#key(series, first + index));
  }

  #key(series: string, number: number): string {
    return `${this.#keyPrefix}:${series}:${number}`;
  }
}

function isPacked(value: unknown): value is Packed {
  return isObject(value) && Array.isArray(value.__packed__);
}
