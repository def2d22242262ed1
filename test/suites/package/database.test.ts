import { afterAll, beforeAll, expect, it, vi } from "vitest";
import { createDatabase, sql, startPostgres } from "../../support/postgres.ts";
import { answerOf, manifestOf, project } from "./project.ts";

let postgres;
beforeAll(async () => {
  postgres = await startPostgres();
});
afterAll(() => postgres?.close());

const records = (url, schema = "langgraph_openai_edge") =>
  sql(url, `SELECT key FROM ${schema}.store_records`);

it("migrates a database, any number of times", async () => {
  const DATABASE_URL = await createDatabase(postgres.url);
  const { run } = project("packed", { ".env": `DATABASE_URL=${DATABASE_URL}` });
  for (const _ of [1, 2])
    expect(await run(["migrate"])).toEqual({ code: 0, output: "The database is up to date.\n" });
  expect(await records(DATABASE_URL)).toEqual([]);
});

it("prints SQL that does the same", async () => {
  const url = await createDatabase(postgres.url);
  await sql(url, (await project("packed").run(["migrate", "--print", "--schema", "mine"])).output);
  expect(await records(url, "mine")).toEqual([]);
});

it("says why it cannot migrate", async () => {
  const { run } = project("packed");
  expect(await run(["migrate"])).toMatchObject({
    code: 1,
    output: expect.stringContaining("Set DATABASE_URL"),
  });
  expect(await run(["migrate"], { DATABASE_URL: new URL("/absent", postgres.url).href })).toMatchObject({
    code: 1,
    output: expect.stringContaining('database "absent" does not exist'),
  });
});

it("keeps responses at DATABASE_URL, and removes those that have expired", async () => {
  const DATABASE_URL = await createDatabase(postgres.url);
  const { serve } = project("packed", manifestOf("compiled"));
  await answerOf(await serve([], { DATABASE_URL }), "compiled");
  expect(await records(DATABASE_URL)).not.toEqual([]);

  await sql(DATABASE_URL, "UPDATE langgraph_openai_edge.store_records SET expires_at = now()");
  await serve([], { DATABASE_URL });
  await vi.waitFor(async () => expect(await records(DATABASE_URL)).toEqual([]), { timeout: 30_000 });
});

it("shares the graphs' long-term store between servers", async () => {
  const DATABASE_URL = await createDatabase(postgres.url);
  const { serve } = project("packed", manifestOf("remembers"));
  const [one, other] = [await serve([], { DATABASE_URL }), await serve([], { DATABASE_URL })];
  expect([await answerOf(one, "remembers"), await answerOf(other, "remembers")]).toEqual([
    "Visit 1",
    "Visit 2",
  ]);
});

it("starts while the database is unusable, says so, and serves what needs no store", async () => {
  const DATABASE_URL = new URL("/absent", postgres.url).href;
  const server = await project("packed", manifestOf("compiled")).serve([], { DATABASE_URL });
  await server.waitFor(/Housekeeping failed: .*"absent" does not exist/);
  expect(await answerOf(server, "compiled", "Hi", { store: false })).toBe("Hello there.");
});
