import assert from "node:assert/strict";
import type { Cut, HardLimit } from "../store.ts";
import { type Check, HOUR, ODD_TEXT, range, values } from "./fixture.ts";

export const recordChecks: Record<string, Check> = {
  async "reads back what was written, and only that"({ session, key, record }) {
    assert.deepEqual(await session.read([key("a")]), []);
    const value = JSON.stringify(ODD_TEXT);
    assert.equal(await session.commit({ put: [record("a", { value })] }), true);
    const found = await session.read([key("a"), key("missing"), key("a")]);
    assert.deepEqual(
      found.map((each) => ({ ...each, revision: typeof each.revision, position: typeof each.position })),
      [{ key: key("a"), value, revision: "string", position: "number", leased: false, ttlMs: undefined }],
    );
    assert.deepEqual(await session.read([]), []);
    assert.equal(await session.commit({ put: [], remove: [], extend: { keys: [], ttlMs: 1 } }), true);
  },

  async "keeps a record's position when it is replaced, and never reuses a revision"({
    session,
    key,
    record,
    get,
  }) {
    const write = () => session.commit({ put: [record("a")] }).then(() => get("a"));
    const [first, replaced] = [await write(), await write()];
    await session.commit({ remove: [key("a")] });
    const recreated = await write();
    assert.equal(new Set([first.revision, replaced.revision, recreated.revision]).size, 3);
    assert.equal(replaced.position, first.position);
    assert.ok(recreated.position > replaced.position, "A new record must get a later position.");
  },

  async "pages through a group in the order of writing, both ways"({ session, key, record }) {
    const group = key("group");
    await session.commit({
      put: [...["c", "a", "d"].map((name) => record(name, { group })), record("group")],
    });
    await session.commit({ put: [record("b", { group }), record("c", { group }), record("other")] });
    const all = await session.list(group);
    assert.deepEqual(values(all), ["c", "a", "d", "b"]);
    assert.deepEqual(values(await session.list(group, { after: all[0]?.position, limit: 2 })), ["a", "d"]);
    assert.deepEqual(values(await session.list(group, { descending: true, limit: 1 })), ["b"]);
    const before = await session.list(group, { descending: true, after: all[2]?.position });
    assert.deepEqual(values(before), ["a", "c"]);
  },

  async "pages through the records that have any of some labels, as they were last written"({
    session,
    key,
    record,
  }) {
    const [red, blue] = [key("red"), key("blue")];
    await session.commit({
      put: [record("a", { labels: [red] }), record("b", { labels: [red, blue] }), record("c")],
    });
    await session.claim(record("d", { labels: [blue] }), { owner: "one", revision: undefined });
    const all = await session.labelled([red, blue]);
    assert.deepEqual(values(all), ["a", "b", "d"]);
    assert.deepEqual(values(await session.labelled([blue, red], { descending: true, limit: 2 })), ["d", "b"]);
    assert.deepEqual(values(await session.labelled([red, blue], { after: all[0]?.position, limit: 1 })), [
      "b",
    ]);

    await session.commit({ put: [record("a", { labels: [blue] })], remove: [key("b")] });
    assert.deepEqual(values(await session.labelled([red])), []);
    assert.deepEqual(values(await session.labelled([blue])), ["a", "d"]);
  },

  async "follows a lineage as far as the first missing record, and round a cycle once"({
    session,
    key,
    record,
  }) {
    const chain = range(300).map((n) => record(n, { parent: key(n - 1) }));
    await session.commit({ put: chain.reverse() });
    await session.commit({ put: [record("branch", { parent: key(1) }), record("x", { parent: key("x") })] });
    assert.deepEqual(values(await session.lineage(key(299))), range(300).map(String));
    assert.deepEqual(values(await session.lineage(key("branch"))), ["0", "1", "branch"]);
    assert.deepEqual(values(await session.lineage(key("x"))), ["x"]);
    await session.commit({ remove: [key(297)] });
    assert.deepEqual(values(await session.lineage(key(299))), ["298", "299"]);
    assert.deepEqual(await session.lineage(key(297)), []);
  },

  async "removes a record with its members, and theirs"({ session, key, record }) {
    const put = [
      record("a"),
      record("b", { group: key("a") }),
      record("c", { group: key("b") }),
      record("kept"),
    ];
    await session.commit({ put });
    await session.commit({ remove: [key("a")] });
    assert.deepEqual(values(await session.read(put.map((each) => each.key))), ["kept"]);
    assert.deepEqual(await session.list(key("a")), []);
  },

  async "leaves out a member whose group is gone, and writes the rest"({ session, key, record }) {
    await session.commit({ put: [record("orphan", { group: key("gone") }), record("other")] });
    assert.deepEqual(values(await session.read([key("orphan"), key("other")])), ["other"]);
  },

  async "lists expired records that are not leased, longest expired first"({ session, key, record, get }) {
    const lifetimes = { recent: -HOUR, old: -2 * HOUR, alive: HOUR, kept: undefined };
    await session.commit({ put: Object.entries(lifetimes).map(([name, ttlMs]) => record(name, { ttlMs })) });
    await session.claim(record("run", { ttlMs: -3 * HOUR }), { owner: "a", revision: undefined });
    try {
      assert.deepEqual(values(await session.expired(10)), ["old", "recent"]);
      assert.deepEqual(values(await session.expired(1)), ["old"]);
      assert.ok(Number((await get("old")).ttlMs) <= -2 * HOUR, "An expired record's ttlMs must be negative.");
    } finally {
      // `expired` sees the whole store, so these would fail this test the next time that it runs.
      await session.commit({ remove: [...Object.keys(lifetimes), "run"].map(key) });
    }
  },

  async "removes as expired only what still is, and is not leased, with its members"({
    session,
    key,
    record,
  }) {
    const put = [record("old", { ttlMs: -1 }), record("alive", { ttlMs: HOUR }), record("kept")];
    await session.commit({ put: [...put, record("member", { group: key("old") })] });
    await session.claim(record("run", { ttlMs: -1 }), { owner: "a", revision: undefined });
    const keys = ["old", "alive", "kept", "run", "missing"].map(key);
    try {
      assert.deepEqual([await session.removeExpired(keys), await session.removeExpired(keys)], [1, 0]);
      assert.deepEqual(values(await session.read([...keys, key("member")])).sort(), ["alive", "kept", "run"]);
    } finally {
      await session.commit({ remove: keys });
    }
  },

  async "refuses a read that is larger than its bound"({ session, key, record }) {
    const group = key("group");
    await session.commit({
      put: [record("group"), record("ab", { group }), record("cd", { group, parent: key("ab") })],
    });
    const upTo = (maxBytes: number): HardLimit => ({ maxBytes, error: () => new Error("Too large.") });
    const reads: ((bound: HardLimit) => Promise<string[]>)[] = [
      (bound) => session.read([key("ab"), key("cd")], bound).then((records) => values(records).sort()),
      (bound) => session.lineage(key("cd"), bound).then(values),
      (bound) => session.list(group, { limit: 5 }, bound).then(values),
    ];
    for (const read of reads) {
      for (const enough of [4, Number.POSITIVE_INFINITY])
        assert.deepEqual(await read(upTo(enough)), ["ab", "cd"]);
      await assert.rejects(read(upTo(3)), { message: "Too large." });
    }
  },

  async "cuts a lineage or a list short where it stops fitting"({ session, key, record }) {
    const group = key("group");
    await session.commit({
      put: [record("group"), record("ab", { group }), record("cd", { group, parent: key("ab") })],
    });
    let cuts = 0;
    const upTo = (maxBytes: number): Cut => ({ maxBytes, onCut: () => cuts++ });
    assert.deepEqual(values(await session.lineage(key("cd"), upTo(4))), ["ab", "cd"]);
    assert.equal(cuts, 0);
    assert.deepEqual(values(await session.lineage(key("cd"), upTo(3))), ["cd"]);
    assert.deepEqual(values(await session.list(group, {}, upTo(3))), ["ab"]);
    assert.deepEqual(values(await session.list(group, { descending: true }, upTo(3))), ["cd"]);
    assert.deepEqual(await session.list(group, {}, upTo(1)), []);
    assert.equal(cuts, 4);
  },

  async "extends a lifetime and changes nothing else"({ session, key, record, get, find }) {
    await session.commit({ put: [record("a", { ttlMs: 1 })] });
    const before = await get("a");
    await session.commit({ extend: { keys: [key("a"), key("missing")], ttlMs: 9000 * HOUR } });
    const after = await get("a");
    assert.deepEqual(
      { ...after, ttlMs: (Number(after.ttlMs) / HOUR).toFixed(1) },
      { ...before, ttlMs: "9000.0" },
    );
    assert.equal(await find("missing"), undefined);
  },

  async "commits thousands of records and a value of megabytes at once"({ session, key, record, get }) {
    const value = JSON.stringify(ODD_TEXT.repeat(100_000));
    const members = range(5000).map((n) => record(n, { group: key("big") }));
    await session.commit({ put: [...members, record("big", { value })] });
    assert.deepEqual(values(await session.list(key("big"))), range(5000).map(String));
    assert.ok((await get("big")).value === value, "The large value came back changed.");
  },

  async "does not interleave commits that add to one group"({ session, key, record }) {
    const group = key("group");
    await session.commit({ put: [record("group")] });
    const batch = (n: number) => range(50).map((item) => record(`${n}.${item}`, { group, value: `${n}` }));
    await Promise.all(range(10).map((n) => session.commit({ put: batch(n) })));
    const listed = values(await session.list(group));
    assert.equal(listed.length, 500);
    assert.equal(listed.filter((value, index) => value !== listed[index - 1]).length, 10);
  },

  async "leaves no member behind when a group is removed while others add to it"({ session, key, record }) {
    for (const round of range(10)) {
      const group = key(round);
      await session.commit({ put: [record(round)] });
      const add = (n: number) => session.commit({ put: [record(`${round}.${n}`, { group })] });
      await Promise.all(range(9).map((n) => (n === 4 ? session.commit({ remove: [group] }) : add(n))));
      assert.deepEqual(await session.list(group), []);
    }
  },
};
