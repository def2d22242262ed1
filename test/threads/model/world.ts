import { setImmediate as nextTurn } from "node:timers/promises";
import { memoryStore } from "langgraph-openai-edge";
import { vi } from "vitest";
import { app } from "../../support/app.ts";
import { threadClient } from "../../support/thread-client.ts";
import { watchedStore } from "../../support/watched-store.ts";
import { Process } from "./process.ts";

/** One thread, the processes that serve it, and what its nodes have done. It notes each broken invariant. */
export class World {
  violations = [];
  /** The choices that the client has sent for each question, under that question's own call id. */
  given = new Map();
  #store = memoryStore();
  #finished = new Set();
  #running = new Map();
  #runs = 0;
  #leaseMayBeHeld = false;
  /** The owner of a lease that has neither lapsed nor been released. */
  #holder;

  constructor(graph) {
    this.graph = graph;
  }

  get isBusy() {
    return this.#running.size > 0;
  }

  check(holds, violation) {
    if (!holds) this.violations.push(violation);
  }

  newRun() {
    return ++this.#runs;
  }

  nodeStarts(name, questions, process) {
    // A node that only asks is asked afresh when its answer changes.
    const isAskedAfresh = questions.some((question) => this.given.get(question)?.size > 1);
    this.check(
      process.isDead || isAskedAfresh || !this.#finished.has(name),
      `finished node ${name} ran again`,
    );
  }

  nodeGets(question, answer) {
    const wasGiven = answer.question === question && this.given.get(question)?.has(answer.choice);
    this.check(wasGiven, `${question} got an answer that was not given to it: ${JSON.stringify(answer)}`);
    return answer.choice;
  }

  /** In a process that lives on, an approved node has finished as soon as it returns. */
  acted(name, process) {
    if (!process.mayLoseWork) this.#finished.add(name);
  }

  /** Resolves once the request has ended or stands still. `onReply` gets what the client sees, if anything. */
  async request(messages, way, fault, onReply) {
    const process = new Process(fault);
    const isCalm = !fault && !this.#leaseMayBeHeld;
    if (fault) this.#leaseMayBeHeld = true;
    const store = watchedStore(this.#store, (name, call, args) =>
      process.storeCall(name, async () => {
        const result = await call();
        this.#noteStored(name, args);
        if (result === true) this.#noteLease(name, args);
        return result;
      }),
    );
    const held = [];
    const definition = {
      graph: this.graph,
      features: ["interrupts"],
      contextFactory: () => ({ world: this, process }),
    };
    const { openai, errors } = app({ graph: definition }, { store, waitUntil: (work) => held.push(work) });

    const client = threadClient(openai, { threadId: "thread", signal: process.disconnect.signal, ...way });
    const ended = client.send(messages).then(async (reply) => {
      await Promise.all(held);
      this.#running.delete(process);
      const isStuck = reply.code === "run_busy" || ![200, 400, 409].includes(reply.status);
      this.check(!(isCalm && isStuck), `the thread is stuck: ${reply.message} ${errors}`);
      if (!process.isDead) onReply(reply);
    });
    this.#running.set(process, ended);
    await this.#settle(process);
  }

  lapseLeases() {
    vi.setSystemTime(Date.now() + this.#store.leaseMs + 1);
    this.#leaseMayBeHeld = this.isBusy;
    this.#holder = undefined;
  }

  async thaw() {
    for (const process of [...this.#running.keys()]) {
      process.thaw();
      await this.#settle(process);
    }
  }

  /** Lets every request end, and every lease lapse. */
  async calmDown() {
    while (this.isBusy) {
      await this.thaw();
      this.lapseLeases();
    }
    this.lapseLeases();
  }

  async #settle(process) {
    await Promise.race([this.#running.get(process), process.stopped]);
    if (this.#running.has(process)) this.#leaseMayBeHeld = true;
    await nextTurn();
  }

  #noteLease(name, [, { owner, lease }]) {
    if (name === "claim") this.check(this.#holder === undefined, "a live run lost its lease");
    this.#holder = lease === "release" ? undefined : owner;
  }

  /** Whatever became of its process, a node has finished once the store has its result. */
  #noteStored(name, [, written]) {
    const finished =
      (name === "put" && written.channel_values.finished) ||
      (name === "putWrites" && written.find(([channel]) => channel === "finished")?.[1]);
    if (finished) this.#finished.add(finished);
  }
}
