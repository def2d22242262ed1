import assert from "node:assert/strict";
import { sleep } from "../../core/async.ts";
import type { Changes, StoredRecord } from "../store.ts";
import { type Check, type Fixture, HOUR, range, values } from "./fixture.ts";

const valueAndLease = ({ value, leased }: StoredRecord) => ({ value, leased });

export const leaseChecks: Record<string, Check> = {
  async "applies a claim's changes only if the claim wins"({ session, record, key, find }) {
    await session.commit({ put: [record("old")] });
    const claimWith = (owner: string, changes: Changes): Promise<boolean> =>
      session.claim(record("run"), { owner, revision: undefined, changes });

    const member = record("member", { group: key("run") });
    assert.equal(await claimWith("a", { put: [member], remove: [key("old")] }), true);
    assert.equal(await claimWith("b", { put: [record("late")], remove: [member.key] }), false);
    assert.deepEqual(values(await session.list(key("run"))), ["member"]);
    assert.deepEqual([await find("old"), await find("late")], [undefined, undefined]);
  },

  async "prefetches, if at all, the records that exist"({ session, record, key }) {
    await session.commit({ put: [record("wanted"), record("other")] });
    let received = ["wanted"];
    const prefetch = {
      keys: [key("wanted"), key("missing")],
      receive(records: StoredRecord[]): void {
        received = values(records);
      },
    };
    assert.equal(await session.claim(record("run"), { owner: "a", revision: undefined, prefetch }), true);
    assert.deepEqual(received, ["wanted"]);
  },

  async "lets one of many racing claims win, on a new record and on an old one"(fixture) {
    const { session, record, find, get, release } = fixture;
    for (const _ of range(2)) {
      const revision = (await find("run"))?.revision;
      const won = await Promise.all(
        range(30).map((n) => session.claim(record("run", { value: `${n}` }), { owner: `${n}`, revision })),
      );
      assert.equal(won.filter(Boolean).length, 1);
      const winner = String(won.indexOf(true));
      assert.deepEqual(valueAndLease(await get("run")), { value: winner, leased: true });
      assert.equal(await session.commit({}, release(winner)), true);
    }
  },

  async "refuses a claim on a leased record unless it steals, and always on a changed one"(fixture) {
    const { session, record, get, takeLease } = fixture;
    await takeLease("a");
    const { revision } = await get("run");
    assert.equal(await takeLease("b"), false);
    assert.equal(await takeLease("b", true), true);
    assert.equal(await session.claim(record("run"), { owner: "c", revision, steal: true }), false);
    assert.equal(await session.claim(record("run"), { owner: "c", revision: undefined, steal: true }), false);
    assert.equal(await session.claim(record("missing"), { owner: "c", revision }), false);
  },

  async "applies nothing when a guard fails"({ session, key, record, find, get, takeLease, release }) {
    await takeLease("a");
    await session.commit({ put: [record("x"), record("y")] });
    const changes = { put: [record("new")], remove: [key("x")], extend: { keys: [key("y")], ttlMs: HOUR } };
    assert.equal(await session.commit(changes, release("b")), false);
    assert.equal(await session.commit(changes, { key: key("missing") }), false);
    assert.equal(await find("new"), undefined);
    assert.equal((await get("x")).value, "x");
    assert.equal((await get("y")).ttlMs, undefined);
    assert.equal((await get("run")).leased, true);
  },

  async "leaves the revision alone on renewal, and the lease alone on replacement"(fixture) {
    const { session, record, get, takeLease, renewal } = fixture;
    await takeLease("a");
    const before = await get("run");
    assert.equal(await session.commit({}, renewal("a")), true);
    assert.deepEqual(await get("run"), before);
    await session.commit({ put: [record("run", { value: "new" })] });
    assert.deepEqual(valueAndLease(await get("run")), { value: "new", leased: true });
  },

  async "lets a holder replace or remove its own record as it lets go"(fixture) {
    const { session, key, record, find, get, takeLease, renewal, release } = fixture;
    await takeLease("a");
    assert.equal(await session.commit({ put: [record("run", { value: "done" })] }, release("a")), true);
    assert.deepEqual(valueAndLease(await get("run")), { value: "done", leased: false });
    assert.equal(await session.commit({}, renewal("a")), false);
    await takeLease("a");
    assert.equal(await session.commit({ remove: [key("run")] }, release("a")), true);
    assert.equal(await find("run"), undefined);
  },
};

/** These need a store whose leases are short. */
export const lapsedLeaseChecks: Record<string, Check> = {
  async "lets the owner of a lapsed lease carry on if nobody took over"(fixture) {
    const { session, save, saverOf, renewal } = fixture;
    await takeAndLetLapse(fixture, "a");
    await save(saverOf("a"));
    assert.equal(await session.commit({}, renewal("a")), true);
  },

  async "lets another claim a lapsed lease, and shuts out the first owner"(fixture) {
    const { session, takeLease, renewal } = fixture;
    await takeAndLetLapse(fixture, "a");
    assert.equal(await takeLease("b"), true);
    assert.equal(await session.commit({}, renewal("a")), false);
  },
};

async function takeAndLetLapse({ takeLease, get }: Fixture, owner: string): Promise<void> {
  await takeLease(owner);
  const deadline = Date.now() + 10_000;
  while ((await get("run")).leased) {
    assert.ok(
      Date.now() < deadline,
      "The lease never lapsed. Does the store use the leaseMs that it is given?",
    );
    await sleep(20);
  }
}
