import type { Context } from "../context/context.ts";
import { ApiError, type Failure, toFailure } from "../core/errors.ts";
import type { Outcome } from "../core/events.ts";
import { digest, newStamp, type ReplyStamp } from "../core/ids.ts";
import type { RequestOptions } from "../core/request.ts";
import { Lease } from "../storage/lease.ts";
import { decode, encode, hasExpired, lifetime, readOne } from "../storage/records.ts";
import { pollUntilDone, WAIT } from "../storage/waiting.ts";

/** How a key's first request ended. A background request has neither field: its stamp finds its response. */
interface Result {
  outcome?: Outcome;
  failure?: Failure;
}

export interface KeptKey {
  bodyDigest: string;
  stamp: ReplyStamp;
  result?: Result;
}

/** A request's hold on its `Idempotency-Key`: it has either the first result, or the duty to produce one. */
export interface KeyClaim {
  /** The key of its record, if the request has an `Idempotency-Key`. */
  key?: string;
  stamp: ReplyStamp;
  first?: Result;
  /** Whether an earlier request had the key. If there is no `first`, that request died, perhaps with its work done. */
  isRetry: boolean;
  /** Keeps the result for later duplicates. It never rejects, since this request's reply does not depend on it. */
  keep(result: Result): Promise<void>;
  /**
   * Frees the key after a failure, so that a retry runs. If an earlier request died with the key, its stamp stays,
   * because that is how a retry finds the work that it had done.
   */
  letGo(): Promise<void>;
}

/** Waits for any earlier request of this principal's with the same `Idempotency-Key`. A request without one gets a new stamp. */
export function claimKey(context: Context, { api, body }: RequestOptions): KeyClaim | Promise<KeyClaim> {
  const header = context.idempotencyKey;
  if (!header) return unleased(newStamp());
  context.requireStore({
    what: "an Idempotency-Key",
    param: "Idempotency-Key",
    otherwise: "leave the header out",
  });
  const key = context.key("once", header);
  const bodyDigest = digest(api, body);
  return pollUntilDone(() => tryClaim(context, key, bodyDigest), context.abort.signal, key);
}

async function tryClaim(context: Context, key: string, bodyDigest: string): Promise<KeyClaim | typeof WAIT> {
  const record = await readOne(context, key);
  const isRetry = record !== undefined && !hasExpired(record);
  const kept: KeptKey = isRetry ? decode<KeptKey>(record) : { bodyDigest, stamp: newStamp() };
  if (kept.bodyDigest !== bodyDigest) {
    throw new ApiError(422, "This Idempotency-Key was used with a different request. Use a new key.", {
      code: "idempotency_key_reused",
      param: "Idempotency-Key",
    });
  }
  if (kept.result) return { ...unleased(kept.stamp), isRetry, first: kept.result };
  if (record?.leased) return WAIT;

  const ttlMs = lifetime(context.retention.replaysMs);
  const { labels } = context;
  const lease = await Lease.claim(context, { key, value: encode(kept), ttlMs, labels }, record, {
    abort: context.abort,
  });
  if (!lease) return WAIT;
  return {
    key,
    stamp: kept.stamp,
    isRetry,
    keep: (result) =>
      lease
        .release({ put: [{ key, value: encode({ ...kept, result }), ttlMs, labels }] })
        .catch((error) => void context.report(error)),
    letGo: () => lease.letGo(isRetry ? {} : { remove: [key] }),
  };
}

/** Erases the output that is kept under a key. The key stays, or a late retry would run the graph again. */
export async function withdrawReplay(
  context: Context,
  { key, replyId }: { key: string; replyId: string },
): Promise<void> {
  const record = await readOne(context, key);
  const kept = record && decode<KeptKey>(record);
  if (kept?.stamp.id !== replyId) return;
  const failure = toFailure(
    new ApiError(404, "The response to this Idempotency-Key has been deleted.", {
      code: "not_found",
      param: "Idempotency-Key",
    }),
  );
  const value = encode({ ...kept, result: { failure } });
  await context.session.commit(
    {
      put: [
        { key, value, ttlMs: record?.ttlMs && Math.max(0, Math.ceil(record.ttlMs)), labels: context.labels },
      ],
    },
    { key },
  );
}

function unleased(stamp: ReplyStamp): KeyClaim {
  return { stamp, isRetry: false, keep: nothing, letGo: nothing };
}

async function nothing(): Promise<void> {}
