import type { Context } from "../context/context.ts";
import { leaseLost } from "../core/errors.ts";
import { responseId } from "../openai/responses/resource.ts";
import type { Conversation } from "../responses/conversations.ts";
import { responseKey, toFound } from "../responses/responses.ts";
import type { KeptKey } from "../run/idempotency.ts";
import { decode, kindOf, ownerLabel, UNOWNED } from "../storage/records.ts";
import type { StoredRecord } from "../storage/store.ts";
import { deleteThreadAt } from "../threads/erase.ts";
import { decodeThread } from "../threads/record.ts";
import { eraseOwnCheckpoints } from "./erase-thread.ts";

/** A page is small, because each record is read whole. */
const PAGE_SIZE = 50;

/** Erases all that a principal has stored, and stops its runs. */
export async function erasePrincipal(context: Context, id: string): Promise<void> {
  if (typeof id !== "string" || id === "") throw new TypeError("`deletePrincipal` takes a principal's id.");
  const owner = context.as({ principal: { id } });
  const failures = new Map<string, unknown>();

  await eraseAll(owner, await untracedRecordsOf(owner), failures);
  await sweep(owner, failures);
  // Runs are stopped only now, because a background run that is stopped while its record exists would be taken up
  // again.
  stopRuns(owner);
  // Erasing a thread closes its questions, and a run may have stored something meanwhile.
  while (await sweep(owner, failures));

  if (failures.size > 0) {
    throw new AggregateError(
      failures.values(),
      `${failures.size} of the principal's threads could not be erased.`,
    );
  }
}

function stopRuns({ service, principal }: Context): void {
  for (const { request, abort } of service.running) {
    try {
      if (request.principal.id === principal.id) abort.abort(leaseLost());
    } catch {
      // Workers let no request touch another's signal. A run with a lease stops when it finds that gone.
    }
  }
}

/** Gives whether it found anything. */
async function sweep(owner: Context, failures: Map<string, unknown>): Promise<boolean> {
  let hasFound = false;
  for await (const page of pagesOf(owner, ownerLabel(owner.principal.id))) {
    const keys = page.map(({ key }) => key).filter((key) => !failures.has(key));
    hasFound ||= keys.length > 0;
    await eraseAll(owner, keys, failures);
  }
  return hasFound;
}

/** A thread whose graph's own checkpointer fails must not keep the rest from being erased. */
async function eraseAll(owner: Context, keys: string[], failures: Map<string, unknown>): Promise<void> {
  const plain = keys.filter((key) => kindOf(key) !== "thread");
  if (plain.length > 0) await owner.session.commit({ remove: plain });
  for (const key of keys.filter((each) => kindOf(each) === "thread")) {
    await deleteThreadAt(owner, key, (erasing) => eraseOwnCheckpoints(owner, erasing)).catch((error) =>
      failures.set(key, error),
    );
  }
}

/**
 * The keys of the principal's records from 0.1.0, which have no owner's label. A key is a digest of the
 * owner's id, so making it again shows whose the record is.
 */
async function untracedRecordsOf(owner: Context): Promise<string[]> {
  const keys = new Set<string>();
  const replaysByResponse = new Map<string, string>();
  for await (const page of pagesOf(owner, UNOWNED)) {
    for (const record of page) {
      if (isOwnedBy(owner, record)) keys.add(record.key);
      if (kindOf(record.key) !== "once") continue;
      replaysByResponse.set(responseKey(owner, responseId(decode<KeptKey>(record).stamp.id)), record.key);
    }
  }
  return [...keys].flatMap((key) => [key, replaysByResponse.get(key) ?? []].flat());
}

function isOwnedBy(owner: Context, record: StoredRecord): boolean {
  switch (kindOf(record.key)) {
    case "thread":
      return decodeThread(record).principalId === owner.principal.id;
    case "response":
      return record.key === responseKey(owner, toFound(record).response.id);
    case "conversation":
      return record.key === owner.key("conversation", decode<Conversation>(record).id);
    default:
      return false;
  }
}

async function* pagesOf({ session }: Context, label: string): AsyncGenerator<StoredRecord[]> {
  for (let page: StoredRecord[] = []; ; ) {
    page = await session.labelled([label], { after: page.at(-1)?.position, limit: PAGE_SIZE });
    if (page.length === 0) return;
    yield page;
  }
}
